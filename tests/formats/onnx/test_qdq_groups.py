"""Float operators between DequantizeLinear and QuantizeLinear become integer layers."""

import numpy as np
import pytest
from support.onnx_models import Const, assert_runs, floats, run_onnxruntime
from support.onnx_quantized import (
    Builder,
    assert_integer_only,
    check_exact,
    check_to_a_tie,
    integers,
    kernels_of,
    layers_of,
    run_everywhere,
    scale,
    scales,
)

import pynn

BYTES = [np.uint8, np.int8]
STEP = np.float32(0.0213)


def middle(dtype, offset=0):
    return dtype((128 if dtype == np.uint8 else 0) + offset)


def data(g, dtype, *shape, step=STEP, offset=-9):
    return g.real(integers(dtype, *shape, seed=len(g.nodes)), step, middle(dtype, offset))


def weights(g, dtype, shape, axis, channels=None):
    """The real weights and bias. Without an axis, there is one scale."""
    grain = () if axis is None else (shape[axis],)
    steps = scales(*grain, around=0.003)
    zero_points = middle(dtype) + integers(np.int8, *grain, bits=3).astype(dtype)
    w = g.real(Const(integers(dtype, *shape)), steps, zero_points, axis=axis or 0)
    if channels is None:
        return w
    bias = Const(integers(np.int32, channels, bits=15))
    return w, g("DequantizeLinear", bias, scale(STEP * steps), axis=0)


def check_group(g, y, dtype, step=0.031, exact=False, fast=True):
    proto, feeds = g.build(g.stored(y, step, middle(dtype, -20)))
    (check_exact if exact else check_to_a_tie)(proto, feeds)
    assert [kind for kind, dtype in layers_of(proto) if "float" in dtype] == []
    assert not fast or "reference" not in kernels_of(proto, feeds)
    return proto, feeds


@pytest.mark.parametrize(("dtype", "weight_type"), [(a, b) for a in BYTES for b in BYTES])
@pytest.mark.parametrize("axis", [None, 0])
@pytest.mark.parametrize(
    ("x", "w", "attributes"),
    [
        ((2, 5, 9, 8), (7, 5, 3, 3), {"pads": [1, 2, 1, 0]}),
        ((1, 6, 9, 8), (6, 1, 3, 3), {"group": 6, "strides": [2, 2], "auto_pad": "SAME_UPPER"}),
        ((1, 8, 9, 8), (16, 4, 2, 2), {"group": 2, "auto_pad": "SAME_LOWER"}),
        ((2, 5, 30), (7, 5, 3), {"dilations": [2], "pads": [2, 2]}),
        ((1, 3, 4, 5, 6), (4, 3, 2, 2, 3), {}),
    ],
)
def test_convolutions(dtype, weight_type, axis, x, w, attributes):
    g = Builder()
    y = g("Conv", data(g, dtype, *x), *weights(g, weight_type, w, axis, w[0]), **attributes)
    check_group(g, y, dtype, fast=len(x) < 5)


@pytest.mark.parametrize("axis", [None, 1])
@pytest.mark.parametrize(("x", "w"), [((1, 5, 6, 7), (5, 4, 2, 2)), ((1, 5, 20), (5, 4, 3))])
def test_transposed_convolutions(axis, x, w):
    g = Builder()
    operands = data(g, np.uint8, *x), *weights(g, np.int8, w, axis, 4)
    check_group(g, g("ConvTranspose", *operands, strides=[2] * (len(x) - 2)), np.uint8, 0.011)


@pytest.mark.parametrize("dtype", BYTES)
@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize("form", ["MatMul", "Gemm", "Gemm of rows", "Transpose", "Add"])
def test_matrix_products(dtype, per_channel, form):
    g = Builder()
    x = data(g, dtype, 11, 40)
    rows = form in {"Gemm of rows", "Transpose"}
    axis = int(not rows) if per_channel else None
    w, b = weights(g, np.int8, (24, 40) if rows else (40, 24), axis, 24)
    if form.startswith("Gemm"):
        y = g("Gemm", x, w, b, transB=rows)
    else:
        y = g("MatMul", x, g("Transpose", w) if rows else w)
        y = g("Add", b, y) if form == "Add" else y
    proto, _ = check_group(g, y, dtype)
    assert [kind for kind, _ in layers_of(proto)] == ["FullyConnected"]


def test_a_product_of_two_activations():
    g = Builder()
    keys = g("Transpose", data(g, np.uint8, 2, 3, 9, 16, offset=5), perm=[0, 1, 3, 2])
    check_group(g, g("MatMul", data(g, np.uint8, 2, 3, 7, 16), keys), np.uint8, 0.3)


def test_no_sum_saturates():
    g = Builder()
    x = g.real(np.full((1, 64), 255, np.uint8), 1, np.uint8(0))
    w = g.real(Const(np.full((64, 1), 127, np.int8)), 1, np.int8(0))
    assert run_everywhere(*g.build(g("MatMul", x, w))) == [64 * 255 * 127]


def test_a_sum_or_a_bias_beyond_32_bits_does_not_wrap():
    g = Builder()
    x = g.real(np.full((1, 40000), 255, np.uint8), 1, np.uint8(0))
    w = g.real(Const(np.full((40000, 1), 255, np.uint8)), 1, np.uint8(0))
    long = g.stored(g("MatMul", x, w), 40000 * 255 * 255 / 100, np.uint8(0))
    x, w = (g.real(v, 1, np.uint8(0)) for v in (np.uint8([[255]]), Const(np.uint8([[255]]))))
    bias = g("DequantizeLinear", Const(np.int32([2**31 - 9])), scale(1))
    biased = g.stored(g("Gemm", x, w, bias), 2**24, np.uint8(0))
    assert run_everywhere(*g.build(long, biased)) == [100, 128]


def test_a_huge_bias_of_a_channel_without_weights_stays_in_the_integer_layer():
    g = Builder()
    values, steps = integers(np.int8, 8, 64), scales(8, around=0.003)
    biases = integers(np.int32, 8, bits=15)
    values[3], steps[3], biases[3] = 0, 2e-8, 2**31 - 1000
    w = g.real(Const(values), steps, np.zeros(8, np.int8), axis=0)
    b = g("DequantizeLinear", Const(biases), scale(STEP * steps), axis=0)
    check_group(g, g("Gemm", data(g, np.uint8, 11, 64), w, b, transB=1), np.uint8)


def test_float_weights_and_bias_as_training_exports_them():
    g = Builder()
    steps, zeros = Const(scales(6, around=0.02)), Const(np.zeros(6, np.int8))
    w = g("QuantizeLinear", Const(floats(6, 4, 3, 3)), steps, zeros, axis=0)
    w = g("DequantizeLinear", w, steps, zeros, axis=0)
    y = g("Conv", data(g, np.int8, 1, 4, 9, 9), w, Const(floats(6)))
    check_group(g, g("Relu", y), np.int8, 0.2)


@pytest.mark.parametrize(
    ("bounds", "step"), [((0, None), 0.03), ((0, 6), 0.05), ((0, 6), 4), ((-1.3, 0.7), 0.02)]
)
def test_a_clamp_before_the_quantization(bounds, step):
    g = Builder()
    y = g("Conv", data(g, np.uint8, 1, 5, 9, 8), *weights(g, np.int8, (7, 5, 3, 3), 0, 7))
    y = g("Clip", y, *(None if bound is None else scale(bound) for bound in bounds))
    proto, feeds = g.build(g.stored(y, step, np.uint8(100)))
    got, want = run_everywhere(proto, feeds)[0], run_onnxruntime(proto, feeds)[0]
    assert (got != want).mean() < 0.005
    assert (got.min(), got.max()) == (want.min(), want.max())
    assert_integer_only(proto, feeds)


def test_a_bound_at_a_tie_goes_to_even():
    g = Builder()
    x = g.real(np.uint8([[0, 50, 255]]), 1, np.uint8(0))
    y = g("MatMul", x, g.real(Const(np.eye(3, dtype=np.int8)), 1, np.int8(0)))
    y = g.stored(g("Clip", y, scale(0), scale(6)), 12, np.uint8(0))
    check_exact(*g.build(y), lambda *_: [np.uint8([[0, 0, 0]])])


@pytest.mark.parametrize("dtype", BYTES)
@pytest.mark.parametrize("operator", ["Add", "Sub", "Mul"])
@pytest.mark.parametrize("shape", [(2, 8, 5, 6), (8, 1, 1), ()])
def test_arithmetic(dtype, operator, shape):
    g = Builder()
    y = g(operator, data(g, dtype, 2, 8, 5, 6), data(g, dtype, *shape, step=0.013, offset=30))
    check_group(g, y, dtype, exact=True)


@pytest.mark.parametrize("operator", ["Relu", "LeakyRelu", "Sigmoid", "Tanh", "HardSwish", "Elu"])
def test_activations(operator):
    g = Builder()
    check_group(g, g(operator, data(g, np.uint8, 3, 400)), np.uint8, 0.009)


@pytest.mark.parametrize(
    ("operator", "shape", "more", "attributes"),
    [
        ("AveragePool", (2, 9, 8, 8), (), {"kernel_shape": [3, 3], "pads": [1] * 4}),
        (
            "AveragePool",
            (2, 9, 8),
            (),
            {"kernel_shape": [3], "pads": [1, 1], "count_include_pad": 1},
        ),
        ("GlobalAveragePool", (2, 40, 3, 5), (), {}),
        ("GlobalAveragePool", (2, 40, 7), (), {}),
        ("ReduceMean", (2, 40, 3, 5), (Const([-1, -2]),), {"keepdims": 0}),
        ("ReduceMean", (2, 3, 5, 40), (Const([1, 2]),), {"keepdims": 0}),
    ],
)
def test_averages(operator, shape, more, attributes):
    g = Builder()
    y = g(operator, data(g, np.int8, *shape), *more, **attributes)
    check_group(g, y, np.int8, 0.0117)


MOVES = [
    ("Transpose", (), {"perm": [0, 2, 3, 1]}),
    ("Reshape", (Const([0, -1]),), {}),
    ("Flatten", (), {}),
    ("Slice", (Const([1]), Const([7]), Const([1]), Const([2])), {}),
    ("Gather", (Const([3, -1]),), {"axis": 1}),
    ("Pad", (Const([0, 0, 1, 2, 0, 0, 2, 1]),), {}),
    ("Pad", (Const([0, 0, 1, 2, 0, 0, 2, 1]),), {"mode": "reflect"}),
    ("MaxPool", (), {"kernel_shape": [3, 3], "pads": [1] * 4}),
    ("GlobalMaxPool", (), {}),
    ("Resize", (None, scale([1, 1, 2, 2])), {}),
    ("Resize", (None, scale([1, 1, 1.5, 0.7])), {}),
    ("DepthToSpace", (), {"blocksize": 2}),
    ("Tile", (Const([1, 2, 1, 3]),), {}),
]


@pytest.mark.parametrize(("operator", "more", "attributes"), MOVES)
@pytest.mark.parametrize("requantizes", [False, True])
def test_data_moves_as_integers(operator, more, attributes, requantizes):
    g = Builder()
    y = g(operator, data(g, np.uint8, 2, 8, 5, 6, offset=-20), *more, **attributes)
    proto, _ = check_group(g, y, np.uint8, 0.031 if requantizes else STEP, exact=True, fast=False)
    assert ("Quantize" in dict(layers_of(proto))) == requantizes


def test_joining_and_splitting():
    g = Builder()
    parts = g("Split", data(g, np.int8, 2, 8, 5), outputs=2, num_outputs=2, axis=1)
    other = data(g, np.int8, 2, 3, 5, step=0.031, offset=-20)
    check_group(g, g("Concat", parts[1], other, parts[0], axis=1), np.int8, exact=True)


def test_padding_with_another_value_stays_real():
    g = Builder()
    y = g("Pad", data(g, np.uint8, 4, 5), Const([1, 1, 1, 1]), scale(0.4567))
    check_exact(*g.build(y, g.stored(y, 0.001, np.uint8(0))))


def test_a_shape_that_is_read_does_not_keep_a_layer_real():
    g = Builder()
    y = g("MatMul", data(g, np.uint8, 11, 40), weights(g, np.int8, (40, 24), 1))
    z = g("Reshape", g.rounded(y, 0.03, np.uint8(128)), g("Shape", y))
    proto, feeds = g.build(g.stored(z, 0.03, np.uint8(128)), known="rank")
    check_to_a_tie(proto, feeds)
    assert_integer_only(proto, feeds)


@pytest.mark.parametrize("axis", [None, 0])
@pytest.mark.parametrize("w", [(7, 6, 3, 3), (6, 1, 3, 3)])
def test_a_product_with_a_real_result_still_sums_integers(axis, w):
    g = Builder()
    x = data(g, np.int8, 1, 6, 9, 8)
    y = g("Conv", x, weights(g, np.int8, w, axis), Const(floats(w[0])), group=6 // w[1])
    proto, feeds = g.build(y)
    assert_runs(proto, feeds, run_onnxruntime(proto, feeds))
    run_everywhere(proto, feeds)
    assert ("Convolution2d", "int8") in layers_of(proto)
    assert "reference" not in kernels_of(proto, feeds)


@pytest.mark.parametrize("dtype", [np.int16, np.uint16])
def test_16_bit_activations_are_computed_in_floats(dtype):
    g = Builder()
    x = g.rounded(floats(1, 5, 9, 8), 2e-4, dtype(20000))
    y = g("MaxPool", g("Conv", x, weights(g, np.int8, (7, 5, 3, 3), 0)), kernel_shape=[2, 2])
    proto, feeds = g.build(g.rounded(y, 3e-4, dtype(9000)))
    assert_runs(proto, feeds, run_onnxruntime(proto, feeds), 4e-4)
    assert "reference" not in kernels_of(proto, feeds)


def test_the_integers_keep_the_name_that_the_file_gives_them():
    g = Builder()
    y = g("MatMul", data(g, np.uint8, 11, 40), weights(g, np.int8, (40, 24), 1))
    stored = g.stored(y, 0.03, np.uint8(128))
    proto, feeds = g.build(g.real(stored, 0.03, np.uint8(128)))
    inner = pynn.load(proto.SerializeToString(), outputs=[stored])
    assert inner.outputs[0].quantization == pynn.Quantization(0.03, 128)
    np.testing.assert_array_equal(inner(*feeds.values()), run_everywhere(*g.build(stored))[0])
