"""QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear by themselves."""

import numpy as np
import pytest
from onnx import TensorProto
from support.onnx_models import Const, feeds_of, floats, model, one_node, run_reference
from support.onnx_quantized import Builder, check_exact, integers, layers_of, nibbles, scale, scales

import pynn

TYPES = [np.uint8, np.int8, np.uint16, np.int16]
# The shape of the scales for a tensor of (4, 6, 10), and the attributes.
GRAINS = [
    ((), {}),
    ((1,), {}),
    ((6,), {}),
    ((10,), {"axis": -1}),
    ((4,), {"axis": 0}),
    ((4, 2, 10), {"block_size": 4}),
    ((4, 6, 4), {"block_size": 3, "axis": -1}),
]


def exact(operator, *inputs, opset=21, known="shape", **more):
    nodes, given, outputs = one_node(operator, *inputs, **more)
    check_exact(model(nodes, given, outputs, opset, known), feeds_of(given))


def stored_if(condition, value):
    return Const(value) if condition else value


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(("shape", "attributes"), GRAINS)
@pytest.mark.parametrize("constants", ["none", "scales", "all"])
def test_both_directions_at_every_grain(dtype, shape, attributes, constants):
    steps = scales(*shape, around=2 / np.iinfo(dtype).max)
    zero_points = integers(dtype, *shape)
    parameters = [stored_if(constants != "none", v) for v in (steps, zero_points)]
    for operator, x in [
        ("QuantizeLinear", floats(4, 6, 10)),
        ("DequantizeLinear", integers(dtype, 4, 6, 10)),
    ]:
        exact(operator, stored_if(constants == "all", x), *parameters, known="rank", **attributes)


@pytest.mark.parametrize("opset", [10, 13, 19, 21, 23])
@pytest.mark.parametrize("fixed", [True, False])
def test_ties_go_to_even_before_the_zero_point_is_added(opset, fixed):
    x = np.float32([-1e9, -2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 1e9, np.inf, -np.inf]) / 4
    g = Builder()
    y = g("QuantizeLinear", x, stored_if(fixed, np.float32(0.25)), stored_if(fixed, np.uint8(9)))
    want = np.uint8([0, 7, 7, 9, 9, 11, 11, 255, 255, 0])
    check_exact(*g.build(y, opset=opset), lambda *_: [want])


def test_without_a_zero_point_the_type_is_uint8_or_the_attribute():
    exact("QuantizeLinear", floats(40), scale(0.01))
    exact("QuantizeLinear", floats(40), scale(0.01), output_dtype=TensorProto.INT8)
    exact("DequantizeLinear", integers(np.int8, 40), scale(0.01))
    exact("DequantizeLinear", Const(integers(np.int32, 40, bits=20)), scale(scales(40)), axis=0)
    exact("DequantizeLinear", integers(np.int32, 40, bits=20), scale(0.5))
    exact("com.microsoft.QuantizeLinear", floats(40), scale(1e-4), Const(np.uint16(999)))
    exact("com.microsoft.DequantizeLinear", integers(np.int16, 40), scale(2), Const(np.int16(9)))


def test_a_negative_scale_is_honoured():
    exact("QuantizeLinear", floats(40), scale(-0.02), Const(np.int8(3)))
    exact("DequantizeLinear", integers(np.int8, 40), scale(-0.02), Const(np.int8(3)))


def test_16_bit_floats():
    step, zero_point = Const(np.float16(0.03)), Const(np.uint8(100))
    exact("QuantizeLinear", floats(99, dtype=np.float16), step, zero_point)
    exact("DequantizeLinear", integers(np.uint8, 99), step, zero_point)


def test_precision_and_output_dtype_choose_the_float_type():
    x, step = floats(500), np.float32(0.0123)
    g = Builder()
    y = g("QuantizeLinear", x, Const(step), Const(np.int16(0)), precision=TensorProto.FLOAT16)
    z = g("DequantizeLinear", y, scale(0.25), output_dtype=TensorProto.FLOAT16)
    want = np.rint(x.astype(np.float16) / np.float16(step)).astype(np.int16)
    assert (want != np.rint(x / step)).any()
    check_exact(*g.build(y, z, opset=23), lambda *_: [want, (want / 4).astype(np.float16)])


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
@pytest.mark.parametrize(("shape", "attributes"), GRAINS)
def test_4_bit_weights_and_activations(dtype, shape, attributes):
    steps = Const(scales(*shape, around=0.2))
    zero_points = nibbles(integers(dtype, *shape, bits=4))
    g = Builder()
    weights = nibbles(integers(dtype, 4, 6, 10, bits=4))
    activations = g("QuantizeLinear", floats(4, 6, 10), steps, zero_points, **attributes)
    results = [
        g("DequantizeLinear", x, steps, zero_points, **attributes) for x in (weights, activations)
    ]
    check_exact(*g.build(*results), run_reference)


@pytest.mark.parametrize("dtype", TYPES)
def test_a_pair_is_two_layers(dtype):
    g = Builder()
    proto, feeds = g.build(g.rounded(floats(50), 0.01, dtype(7)))
    check_exact(proto, feeds)
    assert len(pynn.load(proto.SerializeToString()).profile(floats(50), runs=1).steps) == 1
    assert {"Quantize", "Dequantize"} <= {kind for kind, _ in layers_of(proto)}


def test_integers_are_plain_to_other_operators_and_may_be_read_with_other_scales():
    g = Builder()
    q = g.stored(floats(3, 20), 0.02, np.uint8(100))
    padded = g("Pad", q, Const([0, 1, 0, 2]))
    outputs = [
        g("Cast", q, to=TensorProto.FLOAT),
        g("Add", q, q),
        g.real(padded, 0.02, np.uint8(100)),
        g.real(g("Transpose", q), 0.5, np.uint8(3)),
        g("Concat", q, g.stored(floats(3, 20, seed=1), 0.05, np.uint8(9)), axis=0),
    ]
    check_exact(*g.build(*outputs))


@pytest.mark.parametrize("x", [floats(5, 33), abs(floats(70)), -abs(floats(70)), np.zeros(4, "f")])
def test_dynamic_quantization(x):
    exact("DynamicQuantizeLinear", x, outputs=3)


@pytest.mark.parametrize(
    ("inputs", "attributes", "message"),
    [
        ((scale(scales(5)),), {}, r"5 scales or zero points for axis 1 of the shape \(4, 6\)"),
        ((scale(scales(6)),), {"axis": 2}, "axis 2 is out of range"),
        ((scale(1), Const(np.uint8(0))), {}, "a zero point is uint8, expected int8"),
        ((scale(scales(4, 2)),), {"block_size": 2}, r"shape \(4, 2\), expected \(4, 3\)"),
        ((scale(scales(4, 2)),), {}, "without block_size"),
    ],
)
@pytest.mark.parametrize("constant", [True, False])
def test_scales_that_do_not_fit_are_refused(inputs, attributes, message, constant):
    x = stored_if(constant, integers(np.int8, 4, 6))
    proto = model(*one_node("DequantizeLinear", x, *inputs, **attributes))
    with pytest.raises(pynn.FormatError, match=message):
        pynn.load(proto.SerializeToString())


def test_float8_is_refused_by_name():
    parts = one_node("QuantizeLinear", floats(4), scale(1), output_dtype=TensorProto.FLOAT8E4M3FN)
    with pytest.raises(pynn.UnsupportedError, match="it quantizes to float8"):
        pynn.load(model(*parts).SerializeToString())
