"""The operators that take and give integers with their scales."""

import numpy as np
import pytest
from support.onnx_models import Const, assert_runs, check, run_onnxruntime, run_reference
from support.onnx_quantized import (
    Builder,
    assert_integer_only,
    check_exact,
    check_to_a_tie,
    integers,
    scale,
    scales,
)

BYTES = [np.uint8, np.int8]


def encoding(dtype, step, offset=0, fixed=True):
    pair = np.float32(step), dtype((128 if dtype == np.uint8 else 0) + offset)
    return tuple(map(Const, pair)) if fixed else pair


def operand(dtype, *shape, step=0.0213, offset=-9, fixed=True):
    return integers(dtype, *shape, seed=abs(offset)), *encoding(dtype, step, offset, fixed)


def narrow_weights(shape, channels, fixed=True):
    """7 bits, with which ONNX Runtime's sums cannot saturate on any CPU."""
    parts = (
        integers(np.int8, *shape, bits=7),
        scales(*channels, around=0.006),
        np.zeros(channels, "b"),
    )
    return tuple(map(Const, parts)) if fixed else parts


@pytest.mark.parametrize("dtype", BYTES)
@pytest.mark.parametrize("fixed", [True, False])
@pytest.mark.parametrize("per_channel", [True, False])
@pytest.mark.parametrize(
    ("x", "w", "attributes"),
    [
        ((2, 5, 9, 8), (7, 5, 3, 3), {"pads": [1, 2, 1, 0]}),
        ((1, 6, 9, 8), (6, 1, 3, 3), {"group": 6, "strides": [2, 1]}),
        ((2, 5, 30), (7, 5, 3), {"dilations": [2]}),
    ],
)
def test_convolution(dtype, fixed, per_channel, x, w, attributes):
    g = Builder()
    weights = narrow_weights(w, w[:per_channel], fixed)
    bias = Const(integers(np.int32, w[0], bits=14))
    result = encoding(dtype, 0.031, -20, fixed)
    y = g("QLinearConv", *operand(dtype, *x, fixed=fixed), *weights, *result, bias, **attributes)
    check_exact(*g.build(y))
    if fixed:
        assert_integer_only(*g.build(y))


def test_channels_last():
    g = Builder()
    x, weights = operand(np.uint8, 1, 9, 8, 5), narrow_weights((7, 5, 3, 3), (7,))
    middle = encoding(np.uint8, 0.031)
    y = g("com.microsoft.QLinearConv", *x, *weights, *middle, channels_last=1)
    y = g("com.microsoft.NhwcMaxPool", y, kernel_shape=[2, 2])
    last = encoding(np.uint8, 0.0171, -99)
    z = g("com.microsoft.QLinearGlobalAveragePool", y, *middle, *last, channels_last=1)
    check_exact(*g.build(y, z))
    assert_integer_only(*g.build(y, z))


@pytest.mark.parametrize("dtype", BYTES)
@pytest.mark.parametrize("fixed", [True, False])
@pytest.mark.parametrize(
    ("a", "b", "channels"),
    [
        ((9, 40), (40, 24), ()),
        ((2, 9, 40), (40, 24), (24,)),
        ((2, 9, 40), (2, 40, 5), ()),
        ((40,), (40, 24), ()),
    ],
)
def test_matrix_product(dtype, fixed, a, b, channels):
    g = Builder()
    operands = *operand(dtype, *a, fixed=fixed), *narrow_weights(b, channels, fixed)
    check_exact(*g.build(g("QLinearMatMul", *operands, *encoding(dtype, 0.031, 7, fixed))))


def test_matrix_product_with_a_scale_for_each_row():
    g = Builder()
    a = integers(np.uint8, 9, 40), Const(scales(9, 1)), Const(integers(np.uint8, 9, 1))
    y = g("QLinearMatMul", *a, *narrow_weights((40, 24), (24,)), *encoding(np.uint8, 0.05))
    check_to_a_tie(*g.build(y), run_reference)


@pytest.mark.parametrize("attributes", [{}, {"transB": 1}, {"transA": 1}, {"alpha": 0.5}])
@pytest.mark.parametrize("bias", [(24,), (1, 24), (24, 24), ()])
def test_gemm(attributes, bias):
    g = Builder()
    operands = *operand(np.uint8, 24, 24), *narrow_weights((24, 24), (24,))
    c = Const(integers(np.int32, *bias, bits=14))
    stored = g("com.microsoft.QGemm", *operands, c, *encoding(np.uint8, 0.031), **attributes)
    check_to_a_tie(*g.build(stored))
    proto, feeds = g.build(g("com.microsoft.QGemm", *operands, c, **attributes))
    assert_runs(proto, feeds, run_onnxruntime(proto, feeds))


@pytest.mark.parametrize("dtype", BYTES)
@pytest.mark.parametrize(
    ("operator", "attributes"),
    [
        ("Add", {}),
        ("Mul", {}),
        ("LeakyRelu", {"alpha": 0.2}),
        ("Sigmoid", {}),
        ("AveragePool", {"kernel_shape": [3, 3], "pads": [1] * 4, "count_include_pad": 1}),
        (
            "AveragePool",
            {"kernel_shape": [3, 2], "strides": [2, 2], "ceil_mode": 1, "channels_last": 1},
        ),
        ("GlobalAveragePool", {}),
    ],
)
def test_elementwise_and_pooling(dtype, operator, attributes):
    g = Builder()
    inputs = operand(dtype, 2, 16, 7, 9)
    if operator in {"Add", "Mul"}:
        inputs += operand(dtype, 16, 1, 1, step=0.0137, offset=30)
    result = encoding(dtype, 0.017129, -20)
    y = g(f"com.microsoft.QLinear{operator}", *inputs, *result, **attributes)
    check_to_a_tie(*g.build(y))
    assert_integer_only(*g.build(y))


def test_zero_points_may_be_left_out():
    g = Builder()
    a, b = integers(np.uint8, 300, bits=7), integers(np.uint8, 300, seed=1)
    y = g("com.microsoft.QLinearAdd", a, scale(0.0213), None, b, scale(0.0137), None, scale(0.031))
    want = np.rint((a * np.float32(0.0213) + b * np.float32(0.0137)) / np.float32(0.031))
    check_exact(*g.build(y), lambda *_: [want.astype(np.uint8)])


def test_concat_and_where():
    g = Builder()
    a, b = operand(np.uint8, 4, 30), operand(np.uint8, 4, 30, step=0.031, offset=30)
    result = encoding(np.uint8, 0.031, 30)
    joined = g("com.microsoft.QLinearConcat", *result, *a, *b, axis=-1)
    assert_integer_only(*g.build(joined))
    chosen = g("com.microsoft.QLinearWhere", integers(np.int8, 4, 30) > 0, *a, *b, *result)
    check_exact(*g.build(joined, chosen))


@pytest.mark.parametrize("opset", [11, 13])
def test_softmax(opset):
    g = Builder()
    x = operand(np.uint8, 9, 4, 5, step=0.03)
    y = g(
        "com.microsoft.QLinearSoftmax", *x, *encoding(np.uint8, 1 / 256, -128), axis=1, opset=opset
    )
    proto, feeds = g.build(y)
    assert_runs(proto, feeds, run_onnxruntime(proto, feeds))


def test_reduce_mean():
    g = Builder()
    x = operand(np.uint8, 2, 30, 3, 5, step=0.5)
    y = g(
        "com.microsoft.QLinearReduceMean", *x, *encoding(np.uint8, 0.5, -9), axes=[2, 3], keepdims=0
    )
    check_exact(*g.build(y), lambda *_: [np.rint(x[0].mean((2, 3))).astype(np.uint8)])


@pytest.mark.parametrize("segments", [True, False])
def test_embedding_with_normalization(segments):
    g = Builder()
    ids, segment_ids = (integers(np.int32, 2, 6, bits=bits) % (1 << bits) for bits in (4, 1))
    shapes = [(16, 32), (8, 32), (2, 32) if segments else None, (32,), (32,)]
    parts = [
        (None,) * 3 if s is None else operand(np.uint8, *s, offset=i) for i, s in enumerate(shapes)
    ]
    tables, steps, zero_points = zip(*parts, strict=True)
    inputs = [
        ids,
        segment_ids if segments else None,
        *(t if t is None else Const(t) for t in tables),
    ]
    mask = np.int32([[1] * 6, [1, 1, 1, 0, 0, 0]])
    outputs = g(
        "com.microsoft.QEmbedLayerNormalization", *inputs, mask, *steps, *zero_points, outputs=2
    )
    proto, feeds = g.build(*outputs)
    assert_runs(proto, feeds, run_onnxruntime(proto, feeds))


@pytest.mark.parametrize("keepdims", [0, 1])
def test_a_quantized_mean(keepdims):
    """ONNX Runtime defines this operator, but has no kernel for it."""
    x = np.random.default_rng(0).integers(0, 256, (2, 3, 7), np.uint8)
    encodings = Const(0.5, np.float32), Const(100, np.uint8), Const(0.25, np.float32)
    mean = (x - 100.0).mean(2, keepdims=bool(keepdims))
    expected = np.clip(np.rint(mean * 2) + 120, 0, 255).astype(np.uint8)
    options = {"axes": [2], "keepdims": keepdims, "oracle": lambda *_: [expected]}
    check("com.microsoft.QLinearReduceMean", x, *encodings, Const(120, np.uint8), **options)
