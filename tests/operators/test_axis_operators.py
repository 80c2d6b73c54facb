"""Reductions, softmax and normalization equal the reference kernels."""

import numpy as np
import pytest
from support.elementwise import ACTIVATION_TYPES, Case, jobs

import pynn
from pynn import layers

REDUCTIONS = [
    ((2, 7, 7, 70), (1, 2)),
    ((1, 40, 45, 24), (1, 2)),
    ((70, 1100), (0,)),
    ((1100, 19), (-1,)),
    ((3, 1, 5, 4), (0, 2)),
    ((9, 130), (0, 1)),
    ((4, 1, 5), (1,)),
]


@pytest.mark.parametrize("dtype", ACTIVATION_TYPES)
@pytest.mark.parametrize(("shape", "axes"), REDUCTIONS, ids=str)
def test_reductions_along_neighbouring_axes(dtype, shape, axes):
    case = Case(dtype)
    x = case.input(shape)
    case.check(
        case.add(layers.Mean(axes), x, reach=1),
        case.add(layers.Reduce("sum", axes, keep_dims=True), x, reach=100),
        case.network.add(layers.Reduce("max", axes), x),
        case.network.add(layers.Reduce("min", axes), x),
        tolerance=1e-4,
    )


@pytest.mark.parametrize("axis", [0, 1])
def test_reductions_of_nan_and_infinity(axis):
    case = Case(special=True)
    x = case.input((21, 37))
    functions = ["mean", "max", "min"]
    case.check(*(case.add(layers.Reduce(function, (axis,)), x) for function in functions))


@pytest.mark.parametrize("dtype", ACTIVATION_TYPES)
@pytest.mark.parametrize("shape", [(1100, 2, 21), (2, 300, 17), (3, 5, 1), (70, 4, 3)], ids=str)
def test_the_first_extreme_is_found(dtype, shape):
    case = Case(dtype, special=True)
    x = case.input(shape)
    add = case.network.add
    case.check(
        *(add(layers.ArgMinMax("max", axis), x) for axis in range(3)),
        *(add(layers.ArgMinMax("min", axis), x, dtype="int64") for axis in range(3)),
    )


@pytest.mark.parametrize("dtype", ACTIVATION_TYPES)
@pytest.mark.parametrize("shape", [(50, 2), (1, 1001), (2, 40, 128), (2, 5000), (3, 1)], ids=str)
def test_softmax_matches_reference(dtype, shape):
    case = Case(dtype)
    x = case.input(shape)
    outputs = [case.network.add(layers.Softmax(beta), x) for beta in (0.01, 1, 3)]
    if dtype == "float32":
        outputs += [case.add(layers.LogSoftmax(), x), case.add(layers.Softmax(axis=0), x)]
        outputs.append(case.add(layers.LogSoftmax(axis=-2), x))
    case.check(*outputs)


def test_softmax_of_nan_and_infinity():
    case = Case(special=True)
    x = case.input((60, 9))
    case.check(case.add(layers.Softmax(), x), case.add(layers.LogSoftmax(), x))


def test_softmax_from_8_bits_to_16():
    case = Case("int8")
    encoding = pynn.Quantization(2**-16, -32768)
    x = case.input((5, 77))
    case.check(case.network.add(layers.Softmax(), x, dtype="int16", quantization=encoding))


def layer_normalization(case, x):
    mean = case.add(layers.Mean((-1,), keep_dims=True), x, reach=1)
    squares = case.add(layers.ElementwiseBinary("squared_difference"), x, mean, reach=20)
    variance = case.add(layers.Mean((-1,), keep_dims=True), squares, reach=10)
    epsilon = np.array(0.01, np.float32)
    if case.dtype != "float32":
        epsilon = pynn.Tensor.quantize(epsilon, case.dtype)
    positive = None if case.dtype == "float32" else pynn.Quantization.from_range(0, 10, case.dtype)
    variance = case.network.add(layers.Addition(), variance, epsilon, quantization=positive)
    scale = case.add(layers.ElementwiseUnary("rsqrt"), variance, reach=1)
    y = case.binary("mul", case.binary("sub", x, mean), scale)
    return case.binary(
        "add", case.binary("mul", y, case.constant(x.shape[-1:])), case.constant(x.shape[-1:])
    )


@pytest.mark.parametrize("dtype", ["float32", "int8"])
@pytest.mark.parametrize("shape", [(2, 33, 100), (3, 2048), (1500, 7)], ids=str)
def test_a_decomposed_layer_normalization_is_one_step(dtype, shape):
    case = Case(dtype)
    kernels = case.check(layer_normalization(case, case.input(shape)), tolerance=1e-5)
    assert jobs(kernels) == ["layer_normalization" if dtype == "float32" else "rowwise"]


@pytest.mark.parametrize("shape", [(2, 33, 100), (3, 2048), (1500, 7), (3, 2049)], ids=str)
def test_reductions_of_rows_join_a_chain_unless_the_rows_are_too_long(shape):
    case = Case()
    x = case.input(shape)
    centred = case.binary("sub", x, case.add(layers.Mean((-1,), keep_dims=True), x))
    largest = case.add(layers.Reduce("max", (-1,), keep_dims=True), centred)
    kernels = case.check(case.binary("div", centred, largest), tolerance=1e-5)
    assert (jobs(kernels) == ["rowwise"]) == (shape[-1] <= 2048)


@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
@pytest.mark.parametrize("shape", [(2, 19, 17, 70), (3, 70, 5, 3), (2, 6, 1, 1)], ids=str)
def test_normalizations_match_reference(layout, shape):
    case = Case()
    x = case.input(shape)
    channels = shape[3 if layout == "NHWC" else 1]
    mean, variance, beta, gamma = (case.array((channels,)) for _ in range(4))
    case.check(
        case.add(layers.BatchNormalization(layout=layout), x, mean, abs(variance) + 1, beta, gamma),
        case.add(layers.InstanceNormalization(1.5, -0.5, 1e-3, layout), x),
        case.add(layers.L2Normalization(layout=layout), x),
        case.add(layers.L2Normalization(200, layout=layout), x),
        tolerance=1e-5,
    )


@pytest.mark.parametrize(("channels", "size"), [(1, 5), (3, 11), (20, 1), (67, 5), (2100, 3)])
def test_local_response_normalization_matches_reference(channels, size):
    case = Case(special=True)
    x = case.input((2, 9, 7, channels))
    case.check(case.add(layers.Normalization(size, alpha=0.1, beta=0.75, k=2), x))
