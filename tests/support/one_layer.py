"""Runs one layer on the reference back end, and checks what it gives."""

import numpy as np

import pynn

DTYPES = ["float32", "float16", "float64", "complex64", "int8", "uint8", "int16", "int32", "int64"]


def sample(shape, dtype="float32", seed=0):
    """Values from 1 to 120 in a seeded order, distinct as far as the size allows."""
    count = int(np.prod(shape, dtype=int))
    values = np.random.default_rng(seed).permutation(count) % 120 + 1
    return values.reshape(shape).astype(dtype)


def quantized(values, dtype, scale, zero_point, axis=None):
    return pynn.Tensor(np.asarray(values, dtype), pynn.Quantization(scale, zero_point, axis))


def ints(values):
    return np.array(values, np.int32)


def real(values):
    """What a quantized Tensor stands for, in float64. An array stands for itself."""
    if not isinstance(values, pynn.Tensor):
        return values
    q = values.quantization
    along = [-1 if axis == q.axis else 1 for axis in range(len(values.shape))]
    centred = values.numpy().astype(np.float64) - np.reshape(q.zero_point, along)
    return centred * np.reshape(q.scale, along)


def _add(network, descriptor, sources, **options):
    results = network.add(descriptor, *sources, name="tested", **options)
    return results if isinstance(results, tuple) else (results,)


def run(descriptor, *values, **options):
    """The layer's output, or a tuple of several. Each value but None arrives at run time."""
    network = pynn.Network()
    sources = []
    arrays = []
    for index, value in enumerate(values):
        if value is None:
            sources.append(None)
            continue
        array = np.asarray(value)
        quantization = getattr(value, "quantization", None)
        arrays.append(array)
        sources.append(
            network.input(f"in{index}", array.shape, dtype=array.dtype, quantization=quantization)
        )
    for index, result in enumerate(_add(network, descriptor, sources, **options)):
        network.output(f"out{index}", result)
    return network.compile(backend="reference")(*arrays)


def inferred(descriptor, *shapes):
    """The shapes that the layer's rule gives for inputs of these, whose values are unknown."""
    network = pynn.Network()
    sources = [network.input(f"in{i}", shape, dtype="int32") for i, shape in enumerate(shapes)]
    return [result.shape for result in _add(network, descriptor, sources)]


def assert_same(actual, expected):
    """Equal in shape, type and values; for several outputs, each of them."""
    if isinstance(expected, list | tuple):
        actual = actual if isinstance(actual, tuple) else (actual,)
        for one, other in zip(actual, expected, strict=True):
            assert_same(one, other)
    else:
        np.testing.assert_array_equal(actual, expected, strict=True)


def assert_steps(actual, expected, quantization, steps=None):
    """Stored integers are within `steps` of real values, which saturate.

    By default they are within one step of those values' nearest integers.
    """
    limits = np.iinfo(actual.dtype)
    exact = expected / quantization.scale
    stored = (np.round(exact) if steps is None else exact) + quantization.zero_point
    assert actual.shape == np.shape(stored)
    np.testing.assert_allclose(
        actual, np.clip(stored, limits.min, limits.max), rtol=0, atol=1 if steps is None else steps
    )
