"""The field `arithmetic` of quantized layers, against NumPy and between back ends."""

import tempfile

import numpy as np
import pytest
from support.matrix import Case

import pynn
from pynn import Quantization, Tensor, layers

INTEGERS = ["int8", "uint8", "int8_to_int16", "int16", "int16_narrow_bias"]


def on_every_backend(network, *inputs):
    return [network.compile(backend=name, threads=2)(*inputs) for name in pynn.backends()]


@pytest.mark.parametrize(
    ("arithmetic", "expected"),
    [
        ("tflite-2.19", [-2, -1, 0, 1, 1, 2, 2, 3]),
        ("litert-2", [-2, -1, 0, 0, 1, 1, 2, 3]),
        ("onnx", [-2, 0, 0, 0, 0, 1, 2, 2]),
    ],
)
def test_each_arithmetic_rounds_quarters_its_own_way(arithmetic, expected):
    network = pynn.Network()
    x = network.input("x", (8, 1), "int8", Quantization(1))
    one = Tensor(np.ones((1, 1), np.int8), Quantization(1))
    descriptor = layers.FullyConnected(arithmetic=arithmetic)
    network.output("y", network.add(descriptor, x, one, quantization=Quantization(4)))
    for found in on_every_backend(network, np.int8([[-6, -2, -1, 1, 2, 5, 6, 10]]).T):
        assert found.ravel().tolist() == expected


@pytest.mark.parametrize("arithmetic", ["litert-2", "onnx"])
@pytest.mark.parametrize("types", INTEGERS)
def test_products_match_reference(arithmetic, types):
    case = Case(1, types)
    descriptor = layers.FullyConnected(True, case.pick("none", "relu"), arithmetic=arithmetic)
    case.check(case.weighted(descriptor, case.data((50, 70)), (85, 70)))


@pytest.mark.parametrize("types", INTEGERS)
@pytest.mark.parametrize(
    ("layer", "shape", "axis"),
    [
        (layers.Convolution2d, (40, 3, 3, 32), 0),
        (layers.DepthwiseConvolution2d, (1, 3, 3, 32), 3),
        (layers.TransposeConvolution2d, (5, 2, 2, 32), 0),
    ],
)
def test_convolutions_round_as_onnx_on_every_backend(layer, shape, axis, types):
    case = Case(2, types)
    y = case.weighted(layer(arithmetic="onnx"), case.data((1, 14, 14, 32)), shape, axis)
    case.network.output("y", y)
    *fast, reference = on_every_backend(case.network, *case.values)
    assert len(np.unique(reference)) > 50
    for found in fast:
        np.testing.assert_array_equal(found, reference)


@pytest.mark.parametrize("types", ["int8", "uint8", "int16_narrow_bias"])
def test_an_int32_output_keeps_the_sums(types):
    case = Case(3, types)
    x = case.data((1, 5, 6, 9))
    weights = case.rng.integers(0, 256, (20, 1, 1, 9), np.uint8)
    y = case.network.add(
        layers.Convolution2d(), x, Tensor(weights, Quantization(1, 7)), dtype="int32"
    )
    case.check(y)
    centred = case.values[0].astype(int) - x.info.quantization.zero_point
    expected = centred @ (weights[:, 0, 0].astype(int) - 7).T
    np.testing.assert_array_equal(case.network.compile()(*case.values), expected)


def dynamic_layer(descriptor, shape, stored, zero_point):
    scales = np.linspace(0.01, 0.02, len(stored), dtype=np.float32)
    bias = np.linspace(-1, 1, len(stored), dtype=np.float32)
    network = pynn.Network()
    weights = Tensor(stored, Quantization(scales, zero_point, 0))
    network.output("y", network.add(descriptor, network.input("x", shape), weights, bias))
    return network, scales, bias


@pytest.mark.parametrize(("dtype", "zero_point"), [("int8", 0), ("uint8", 131)])
@pytest.mark.parametrize("rows", [1, 7, 700])
def test_dynamic_products_give_the_bits_of_onnx_formula(rows, dtype, zero_point):
    rng = np.random.default_rng(rows)
    x = rng.normal(1, 2, (rows, 130)).astype(np.float32)
    stored = rng.integers(0, 256, (37, 130)).astype(dtype)
    descriptor = layers.FullyConnected(True, arithmetic="onnx-dynamic")
    network, scales, bias = dynamic_layer(descriptor, x.shape, stored, zero_point)
    scale = (x.max() - x.min()) / np.float32(255)
    zero = np.rint(-x.min() / scale)
    centred = (np.clip(np.rint(x / scale) + zero, 0, 255) - zero).astype(int)
    sums = centred @ (stored.astype(int) - zero_point).T
    for found in on_every_backend(network, x):
        np.testing.assert_array_equal(found, sums.astype(np.float32) * (scale * scales) + bias)
    for found in on_every_backend(network, x * 0):
        np.testing.assert_array_equal(found, np.broadcast_to(bias, found.shape))
    x[-1, -1] = np.inf
    assert np.isnan(on_every_backend(network, x)).all()


@pytest.mark.parametrize("inputs", [6, 3, 1])
def test_a_dynamic_convolution_pads_with_its_zero_point(inputs):
    rng = np.random.default_rng(inputs)
    x = rng.normal(1, 2, (2, 9, 8, 6)).astype(np.float32)
    stored = rng.integers(0, 256, (12, 3, 3, inputs), np.uint8)
    descriptor = layers.Convolution2d(padding="same", arithmetic="onnx-dynamic")
    *fast, reference = on_every_backend(dynamic_layer(descriptor, x.shape, stored, 99)[0], x)
    for found in fast:
        np.testing.assert_array_equal(found, reference)


def onnx_layer(descriptor, values, rules, dtype, rule):
    """The results of a layer that has a fast kernel: on every back end, and once saved."""
    network = pynn.Network()
    sources = [network.input(f"x{i}", x.shape, x.dtype, rules[i]) for i, x in enumerate(values)]
    network.output("y", network.add(descriptor, *sources, dtype=dtype, quantization=rule))
    assert "reference" not in network.compile().profile(*values, runs=1).steps[0].kernel
    with tempfile.TemporaryDirectory() as folder:
        network.save(f"{folder}/layer.armnn")
        saved = pynn.load(f"{folder}/layer.armnn")(*values)
    return [*on_every_backend(network, *values), saved]


def to_even(real, dtype, rule):
    limits = np.iinfo(dtype)
    steps = np.rint(np.nan_to_num(real) / np.float32(rule.scale)) + rule.zero_point
    return np.clip(steps, limits.min, limits.max).astype(dtype)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16"])
def test_quantize_takes_ties_to_even(dtype):
    x = np.float32([*np.arange(-300, 300) / 4, np.nan, np.inf, -np.inf, 1e30])
    rule = Quantization(0.5, 3)
    with np.errstate(over="ignore"):
        expected = to_even(x, dtype, rule)
    for found in onnx_layer(layers.Quantize("onnx"), [x], [None], dtype, rule):
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("scales", [(0.5, 0.25, 1), (0.013, 0.07, 0.041), (3, 1e-3, 1e-4)])
@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@pytest.mark.parametrize("function", ["add", "sub", "mul"])
def test_every_pair_of_bytes_gives_the_float32_result(function, dtype, scales):
    everything = np.arange(256).astype(dtype)
    values = [everything[:, None], everything]
    rules = [Quantization(scale, zero) for scale, zero in zip(scales, (5, 100, 61), strict=True)]
    x, y = (Tensor(v, rule).dequantize() for v, rule in zip(values, rules, strict=False))
    expected = to_even({"add": x + y, "sub": x - y, "mul": x * y}[function], dtype, rules[2])
    descriptor = layers.ElementwiseBinary(function, arithmetic="onnx")
    for found in onnx_layer(descriptor, values, rules, dtype, rules[2]):
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("scale", [0.1, 0.037])
@pytest.mark.parametrize("method", ["exclude", "ignore_value"])
def test_an_average_is_rounded_once_to_even(method, scale):
    x = np.random.default_rng(0).integers(0, 256, (2, 6, 7, 21), np.uint8)
    padded = np.pad(x - 120.0, [(0, 0), (1, 0), (1, 1), (0, 0)], constant_values=np.nan)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (2, 3), (1, 2))
    counts = np.isfinite(windows).sum((4, 5)) if method == "exclude" else 6
    step = np.float32(scale) / np.float32(0.1) * np.float32(counts)
    expected = to_even(np.float32(np.nansum(windows, (4, 5))) / step, "int8", Quantization(1, -3))
    descriptor = layers.Pooling2d("average", (2, 3), 1, ((1, 0), (1, 1)), method, arithmetic="onnx")
    rules = [Quantization(0.1, 120)]
    for found in onnx_layer(descriptor, [x], rules, "int8", Quantization(scale, -3)):
        np.testing.assert_array_equal(found, expected)
