"""The option quantize_activations, against NumPy and between back ends."""

import numpy as np
import pytest
from support.matrix import Case

import pynn
from pynn import layers

OPTION = {"quantize_activations": True}


def rounded(values):
    """Each row on the 256 steps that span it and 0."""
    low, high = values.min(-1, keepdims=True, initial=0), values.max(-1, keepdims=True, initial=0)
    scale = np.maximum((high.astype(np.float64) - low) / 255, 1e-30)
    zero = np.floor(0.5 - low / scale)
    return (np.clip(np.rint(values * np.float32(1 / scale)) + zero, 0, 255) - zero) * scale


def add_weighted(case, descriptor, data, shape, axis=0):
    scales = case.rng.uniform(0.5, 1, shape[axis]) / (64 * np.sqrt(np.prod(shape) / shape[axis]))
    stored = case.rng.integers(-128, 128, shape, np.int8)
    weights = pynn.Tensor(stored, pynn.Quantization(scales, 0, axis))
    bias = case.rng.standard_normal(shape[axis], np.float32)
    return case.network.add(descriptor, data, weights, bias), weights.dequantize(), bias


@pytest.mark.parametrize("backend", pynn.backends())
def test_each_row_is_rounded_to_steps_of_its_own(backend):
    case = Case(0)
    x = case.data((7, 70))
    (rows,) = case.values
    rows[1], rows[2], rows[3], rows[4] = abs(rows[1]), -abs(rows[2]), 0, rows[4] * 1e20
    rows[5] *= np.float32(1e-42)
    y, weights, bias = add_weighted(case, layers.FullyConnected(), x, (70, 19), axis=1)
    case.network.output("y", y)
    found = case.network.compile(backend=backend, **OPTION)(rows)
    np.testing.assert_allclose(found, rounded(rows) @ weights + bias, 1e-4, 1e-5)
    assert not np.allclose(found, case.network.compile(backend=backend)(rows), 1e-4, 1e-5)


@pytest.mark.parametrize("seed", range(12))
def test_fully_connected_matches_reference(seed):
    case = Case(seed)
    inputs, outputs = case.pick(1, 3, 16, 63, 64, 65, 300), case.pick(1, 8, 17, 24, 64, 130)
    x = case.data((case.pick(1, 6, 49, 500), inputs))
    case.values[0][-1, 0] = case.pick(1, np.nan, np.inf, -np.inf)
    descriptor = layers.FullyConnected(True, case.pick("none", "relu6"))
    y, _, _ = add_weighted(case, descriptor, x, (outputs, inputs))
    case.check(y, "int8_gemm", **OPTION)


@pytest.mark.parametrize("seed", range(24))
def test_convolution_matches_reference(seed):
    case = Case(seed)
    size, groups, inputs = case.pick(1, 1, 3, 3, 4), case.pick(1, 1, 2), case.pick(2, 3, 8, 33)
    x = case.data((case.pick(1, 3), *case.pick((4, 4), (9, 40)), groups * inputs))
    case.values[0][0] += 2  # so that the images' zero points differ
    case.values[0][-1, 0, 0, 0] = case.pick(1, 1, np.nan, np.inf)
    descriptor = layers.Convolution2d(case.pick(1, 2), case.pick("same", "valid", 4))
    shape = (groups * case.pick(1, 17, 70), size, size, inputs)
    y, _, _ = add_weighted(case, descriptor, x, shape)
    y = case.network.add(layers.Addition(), y, case.data(y.shape))
    case.check(case.network.add(layers.Activation("tanh"), y), "int8_gemm", **OPTION)


@pytest.mark.parametrize(("terms", "zero_point"), [(2**16 + 1, 0), (4, 3)])
def test_long_sums_and_asymmetric_weights_stay_in_float(terms, zero_point):
    network = pynn.Network()
    weights = pynn.Tensor(np.ones((terms, 2), np.int8), pynn.Quantization(0.5, zero_point))
    network.output(
        "y", network.add(layers.FullyConnected(), network.input("x", (1, terms)), weights)
    )
    x = np.random.default_rng(0).random((1, terms), np.float32)
    np.testing.assert_array_equal(network.compile(**OPTION)(x), network.compile()(x))
