"""Products of integers, and of activations that are quantized by their own range."""

import numpy as np
import pytest
from onnx import TensorProto
from support.onnx_models import Const, assert_runs, check, floats, run_onnxruntime
from support.onnx_quantized import (
    Builder,
    check_exact,
    integers,
    kernels_of,
    layers_of,
    run_everywhere,
    scales,
)

BYTES = [np.uint8, np.int8]


def maybe(constant, value):
    return Const(value) if constant else value


@pytest.mark.parametrize(("left", "right"), [(a, b) for a in BYTES for b in BYTES])
@pytest.mark.parametrize("constants", ["", "b", "pqb", "pb", "q"])
@pytest.mark.parametrize(
    ("a", "b", "p", "q"),
    [
        ((5, 70), (70, 9), (), ()),
        ((5, 70), (70, 9), (5,), (9,)),
        ((2, 5, 70), (2, 70, 9), (2, 5, 1), (2, 1, 9)),
        ((70,), (3, 70, 9), (1,), (1,)),
        ((5, 70), (70,), (), ()),
    ],
)
def test_matrix_sums_are_exact(left, right, constants, a, b, p, q):
    a, b, p, q = (
        integers(left, *a),
        integers(right, *b),
        integers(left, *p),
        integers(right, *q, seed=1),
    )
    rows = p[:, None] if p.shape == (5,) else p
    want = (a.astype(np.int32) - rows) @ (b.astype(np.int32) - q)
    g = Builder()
    inputs = [maybe(name in constants, v) for name, v in zip("abpq", (a, b, p, q), strict=True)]
    check_exact(*g.build(g("MatMulInteger", *inputs)), lambda *_: [want])


def test_no_sum_saturates_and_zero_points_may_be_left_out():
    g = Builder()
    y = g("MatMulInteger", np.full((1, 64), 255, np.uint8), Const(np.full((64, 1), 127, np.int8)))
    assert run_everywhere(*g.build(y)) == [2_072_640]
    check(
        "com.microsoft.MatMulInteger16", integers(np.int16, 3, 5, bits=14), integers(np.int16, 5, 2)
    )


@pytest.mark.parametrize("dtype", BYTES)
@pytest.mark.parametrize("constants", ["", "wq", "wpq"])
@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize(
    ("x", "w", "attributes"),
    [
        ((2, 4, 7, 6), (6, 4, 3, 3), {"pads": [1, 2, 1, 0]}),
        ((1, 6, 7, 6), (6, 1, 3, 3), {"group": 6, "auto_pad": "SAME_LOWER", "strides": [2, 2]}),
        ((1, 4, 20), (6, 4, 3), {"dilations": [2]}),
    ],
)
def test_convolution_sums_are_exact(dtype, constants, per_channel, x, w, attributes):
    x, w, p, q = (
        integers(np.uint8, *x),
        integers(dtype, *w),
        np.uint8(77),
        integers(dtype, *w[:per_channel]),
    )
    g = Builder()
    centred = x.astype("f") - p, (w.T.astype("f") - q).T  # small enough for exact floats
    want = run_onnxruntime(*g.build(g("Conv", *centred, **attributes)))[0].astype(np.int32)
    g = Builder()
    inputs = [maybe(name in constants, v) for name, v in zip("xwpq", (x, w, p, q), strict=True)]
    proto, feeds = g.build(g("ConvInteger", *inputs, **attributes))
    check_exact(proto, feeds, lambda *_: [want])
    if constants and not per_channel:
        assert "reference" not in kernels_of(proto, feeds)


def weights(dtype, shape, channels):
    """Values, scales and zero points. With 7 bits, ONNX Runtime's sums cannot saturate."""
    parts = integers(dtype, *shape, bits=7), scales(*channels), integers(dtype, *channels, bits=4)
    return tuple(map(Const, parts))


def spelled_out(g, operator, x, w, w_scale, w_zero, **attributes):
    a, a_scale, a_zero = g("DynamicQuantizeLinear", x, outputs=3)
    sums = g(operator, a, w, a_zero, w_zero, **attributes)
    return g("Mul", g("Cast", sums, to=TensorProto.FLOAT), g("Mul", a_scale, w_scale)), sums


@pytest.mark.parametrize("dtype", BYTES)
@pytest.mark.parametrize("channels", [(), (24,)])
@pytest.mark.parametrize("shape", [(2, 9, 40), (1, 40), (40,)])
def test_a_dynamic_product_with_its_bias_is_one_layer(dtype, channels, shape):
    g = Builder()
    y, _ = spelled_out(g, "MatMulInteger", floats(*shape), *weights(dtype, (40, 24), channels))
    proto, feeds = g.build(g("Add", Const(floats(24)), y))
    check_exact(proto, feeds)
    assert layers_of(proto) == [("FullyConnected", "float32")]
    assert "reference" not in kernels_of(proto, feeds)


@pytest.mark.parametrize(
    ("x", "w"),
    [
        ((2, 4, 7, 6), (6, 4, 3, 3)),
        ((1, 6, 7, 6), (6, 1, 3, 3)),
        ((1, 6, 7, 6), (6, 2, 1, 1)),
        ((1, 4, 20), (6, 4, 3)),
    ],
)
def test_a_dynamic_convolution_is_one_layer(x, w):
    g = Builder()
    attributes = {"group": x[1] // w[1], "pads": [1, 1] * (len(x) - 2)}
    y, _ = spelled_out(g, "ConvInteger", floats(*x), *weights(np.uint8, w, ()), **attributes)
    bias = g("Reshape", Const(floats(6)), Const([1, -1] + [1] * (len(x) - 2)))
    proto, feeds = g.build(g("Add", y, bias))
    check_exact(proto, feeds)
    assert ("Convolution2d", "float32") in layers_of(proto)
    kernels = " ".join(kernels_of(proto, feeds))
    assert "reference" not in kernels
    assert ("depthwise" in kernels) == (w[1] == 1)


@pytest.mark.parametrize("size", [16, 17])
def test_depthwise_sums_are_exact_up_to_and_beyond_what_a_float_holds(size):
    g = Builder()
    x, w = np.full((1, 3, size, size), 255, np.uint8), np.full((3, 1, size, size), 255, np.uint8)
    y = g("ConvInteger", x, Const(w), group=3)
    assert (run_everywhere(*g.build(y))[0] == size * size * 255 * 255).all()


def test_sums_that_others_read_and_scales_of_other_shapes_are_honoured():
    g = Builder()
    both = spelled_out(g, "MatMulInteger", floats(9, 40), *weights(np.int8, (40, 24), ()))
    w, _, zero = weights(np.int8, (40, 24), ())
    by_row, _ = spelled_out(g, "MatMulInteger", floats(24, 40), w, Const(scales(24, 1)), zero)
    w, _, zero = weights(np.uint8, (6, 4, 1, 1), ())
    by_column, _ = spelled_out(g, "ConvInteger", floats(1, 4, 5, 6), w, Const(scales(6)), zero)
    check_exact(*g.build(*both, by_row, by_column))


@pytest.mark.parametrize("channels", [(), (24,)])
def test_the_fused_products(channels):
    w, w_scale, w_zero = weights(np.int8, (40, 24), channels)
    bias = Const(floats(24))
    check("com.microsoft.DynamicQuantizeMatMul", floats(2, 9, 40), w, w_scale, w_zero, bias)
    check("com.microsoft.DynamicQuantizeMatMul", floats(9, 40), w, w_scale)
    a = integers(np.uint8, 2, 9, 40)
    check("com.microsoft.MatMulIntegerToFloat", a, w, scales(), w_scale, np.uint8(99), w_zero, bias)


@pytest.mark.parametrize("with_past", [False, True])
def test_attention(with_past):
    g = Builder()
    a, a_scale, a_zero = g("DynamicQuantizeLinear", floats(2, 5, 16) / 4, outputs=3)
    w, w_scale, w_zero = weights(np.int8, (16, 48), (48,))
    mask, past = (None, floats(2, 2, 2, 3, 8)) if with_past else (np.int32([5, 3]), None)
    inputs = a, w, Const(floats(48)), a_scale, w_scale, mask, a_zero, w_zero, past
    outputs = g(
        "com.microsoft.QAttention", *inputs, outputs=2, num_heads=2, unidirectional=with_past
    )
    proto, feeds = g.build(*outputs[: 1 + with_past])
    assert_runs(proto, feeds, run_onnxruntime(proto, feeds))
    assert "DynamicQuantize" not in dict(layers_of(proto))


@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize("per_channel", [False, True])
def test_lstm_is_the_float_one_on_the_rounded_input(direction, per_channel):
    count = 2 if direction == "bidirectional" else 1
    grain = (count, 32) if per_channel else (count,)
    x, bias = floats(6, 2, 10), Const(floats(count, 64))
    stored = [integers(np.int8, count, rows, 32) for rows in (10, 8)]
    steps = [scales(*grain, seed=i, around=0.003) for i in range(2)]
    zeros = Const(np.zeros(grain, np.int8))
    attributes = {"outputs": 3, "hidden_size": 8, "direction": direction}

    g = Builder()
    rounded = g("DequantizeLinear", *g("DynamicQuantizeLinear", x, outputs=3))
    real = [
        (w * s.reshape(count, 1, -1)).transpose(0, 2, 1) for w, s in zip(stored, steps, strict=True)
    ]
    want = run_onnxruntime(*g.build(*g("LSTM", rounded, *map(Const, real), bias, **attributes)))

    g = Builder()
    inputs = (
        x,
        *map(Const, stored),
        bias,
        *[None] * 4,
        Const(steps[0]),
        zeros,
        Const(steps[1]),
        zeros,
    )
    assert_runs(*g.build(*g("com.microsoft.DynamicQuantizeLSTM", *inputs, **attributes)), want)
