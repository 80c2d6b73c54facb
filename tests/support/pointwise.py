"""Running one layer on the reference back end, with plain or quantized arrays."""

import numpy as np

import pynn


def apply(descriptor, *operands, **declared):
    """The result of one layer whose operands, arrays or Tensors, all arrive at run time."""
    tensors = [x if isinstance(x, pynn.Tensor) else pynn.Tensor(np.asarray(x)) for x in operands]
    arrays = [tensor.numpy() for tensor in tensors]
    net = pynn.Network()
    slots = [
        net.input(f"x{i}", array.shape, dtype=array.dtype, quantization=tensor.quantization)
        for i, (tensor, array) in enumerate(zip(tensors, arrays, strict=True))
    ]
    result = net.add(descriptor, *slots, **declared)
    for i, slot in enumerate(result if isinstance(result, tuple) else [result]):
        net.output(f"y{i}", slot)
    return net.compile(backend="reference")(*arrays)


def floats(*shape, low=-4.0, high=4.0, seed=0):
    return np.random.default_rng(seed).uniform(low, high, shape).astype(np.float32)


def integers(dtype, *shape, seed=0):
    """Random values from the whole range of the type."""
    limits = np.iinfo(dtype)
    return np.random.default_rng(seed).integers(limits.min, limits.max, shape, dtype, endpoint=True)


def spanning(low, high, dtype):
    """A quantization that covers a range, symmetrically for int16."""
    if np.dtype(dtype) == np.int16:
        return pynn.Quantization(float(np.float32(max(-low, high) / 32767)), 0)
    scale = float(np.float32((high - low) / 255))
    return pynn.Quantization(scale, int(np.iinfo(dtype).min - round(low / scale)))


def quantized(dtype, *shape, low=-4.0, high=4.0, seed=0):
    return pynn.Tensor(integers(dtype, *shape, seed=seed), spanning(low, high, dtype))


def reals(tensor):
    q = tensor.quantization
    return (tensor.numpy().astype(np.float64) - q.zero_point) * q.scale


def assert_identical(found, expected):
    np.testing.assert_array_equal(found, expected, strict=True)


def assert_within_a_step(found, expected_reals, quantization):
    limits = np.iinfo(found.dtype)
    expected = np.round(expected_reals / quantization.scale) + quantization.zero_point
    assert found.shape == expected.shape
    np.testing.assert_allclose(found, np.clip(expected, limits.min, limits.max), rtol=0, atol=1)
