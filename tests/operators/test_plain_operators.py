"""The operators in plain C that serve every back end give exactly the reference's results."""

import itertools

import numpy as np
import pytest

import pynn
from pynn import layers

RNG = np.random.default_rng(0)


def build(descriptor, *arrays):
    network = pynn.Network()
    inputs = [network.input(f"in{i}", array.shape, array.dtype) for i, array in enumerate(arrays)]
    results = network.add(descriptor, *inputs)
    for i, result in enumerate(results if isinstance(results, tuple) else (results,)):
        network.output(f"out{i}", result)
    return network


def check(descriptor, *arrays):
    network = build(descriptor, *arrays)
    model = network.compile(threads=2)
    np.testing.assert_equal(model(*arrays), network.compile(backend="reference")(*arrays))
    assert "reference" not in [step.kernel for step in model.profile(*arrays, runs=1).steps]


@pytest.mark.parametrize("layout", ["channels_last", "channels_first"])
@pytest.mark.parametrize("indexing", ["tensor", "column_major", "window"])
@pytest.mark.parametrize("seed", range(6))
def test_max_pooling_with_indices_keeps_the_first_largest_or_nan(layout, indexing, seed):
    rng = np.random.default_rng(seed)
    axes = 1 + seed % 3
    size, stride, dilation = (tuple(rng.integers(1, 4, axes).tolist()) for _ in range(3))
    padding = [tuple(pair) for pair in rng.integers(0, 4, (axes, 2)).tolist()]
    shape = (2, *[9] * axes, 700 if seed < 2 else 8)
    x = rng.choice(np.float32([np.nan, -np.inf, *range(-9, 9)]), shape)
    fields = {"padding": padding, "indexing": indexing, "layout": layout}
    check(layers.MaxPoolWithIndices(size, stride, dilation, **fields), x)


@pytest.mark.parametrize("dtype", ["float32", "int32", "int64"])
def test_cumulative_sums(dtype):
    x = RNG.standard_normal((3, 50, 7)) * (1 if dtype == "float32" else 2**29)
    for axis, exclusive, reverse in itertools.product((0, 1, -1), (False, True), (False, True)):
        check(layers.CumulativeSum(axis, exclusive, reverse), x.clip(-2e9, 2e9).astype(dtype))


@pytest.mark.parametrize("dtype", ["int8", "float32", "int64"])
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_gathering_elements(dtype, axis):
    x = RNG.integers(-99, 99, (4, 30, 11)).astype(dtype)
    shape = list(x.shape)
    shape[axis] = 300
    indices = RNG.integers(-x.shape[axis], x.shape[axis], shape)
    check(layers.GatherElements(axis), x, indices)
    indices[1, 2, 3] = x.shape[axis]
    with pytest.raises(pynn.InputError, match="index"):
        build(layers.GatherElements(axis), x, indices).compile()(x, indices)
