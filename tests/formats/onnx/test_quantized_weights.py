"""Float operators whose weights alone are quantized."""

import numpy as np
import pytest
from support.onnx_models import (
    Const,
    assert_runs,
    check,
    floats,
    model,
    one_node,
    run_onnxruntime,
    run_reference,
)
from support.onnx_quantized import Builder, integers, kernels_of, layers_of, nibbles, pack, scales

import pynn

NBITS = "com.microsoft.MatMulNBits"
GATHER = "com.microsoft.GatherBlockQuantized"


class Matrix:
    """Weights of (outputs, inputs) in MatMulNBits' form."""

    def __init__(self, outputs=24, inputs=96, bits=4, block_size=32):
        blocks = -(-inputs // block_size)
        self.codes = integers(np.uint8, outputs, blocks, block_size, bits=bits)
        self.scales = scales(outputs, blocks, around=0.5**bits) * np.where(
            np.arange(blocks) % 2, 1, -1
        ).astype("f")
        self.zero_points = integers(np.uint8, outputs, blocks, bits=bits)
        self.inputs = Const(pack(self.codes, bits)), Const(self.scales)
        self.attributes = {"N": outputs, "K": inputs, "bits": bits, "block_size": block_size}

    def real(self, zero_points, groups=None):
        inputs = self.attributes["K"]
        groups = np.arange(inputs) // self.attributes["block_size"] if groups is None else groups
        codes = self.codes.reshape(len(self.codes), -1)[:, :inputs].astype("f")
        zero_points = np.broadcast_to(np.float32(zero_points), self.scales.shape)
        return (codes - zero_points[:, groups]) * self.scales[:, groups]


def build(operator, *inputs, **attributes):
    g = Builder()
    return g.build(g(operator, *inputs, **attributes))


@pytest.mark.parametrize("bits", [2, 4, 8])
@pytest.mark.parametrize(("inputs", "block_size"), [(96, 32), (64, 16), (100, 32), (40, 128)])
@pytest.mark.parametrize("zero_points", [False, True])
def test_matmul_nbits(bits, inputs, block_size, zero_points):
    m = Matrix(24, inputs, bits, block_size)
    zeros = Const(pack(m.zero_points, bits)) if zero_points else None
    parts = floats(2, 5, inputs), *m.inputs, zeros, None, Const(floats(24))
    proto, feeds = build(NBITS, *parts, **m.attributes)
    assert_runs(proto, feeds, run_onnxruntime(proto, feeds))
    assert "reference" not in kernels_of(proto, feeds)
    assert {kind for kind, _ in layers_of(proto)} <= {"FullyConnected", "Pad"}


@pytest.mark.parametrize("bits", [3, 5, 7])
def test_odd_widths_are_packed_without_gaps(bits):
    m, x = Matrix(bits=bits), floats(3, 96)
    proto, feeds = build(NBITS, x, *m.inputs, Const(pack(m.zero_points, bits)), **m.attributes)
    assert_runs(proto, feeds, [x @ m.real(m.zero_points).T])


def test_zero_points_that_are_not_whole():
    m = Matrix(inputs=100)
    check(NBITS, floats(2, 5, 100), *m.inputs, Const(8 + floats(24, 4)), **m.attributes)


@pytest.mark.parametrize("order", ["plain", "scattered"])
def test_a_list_of_each_inputs_block(order):
    m, x = Matrix(), floats(3, 96)
    groups = (
        np.arange(96, dtype=np.int32) // 32
        if order == "plain"
        else np.arange(96, dtype=np.int32) % 3
    )
    proto, feeds = build(
        NBITS, x, *m.inputs, Const(pack(m.zero_points, 4)), Const(groups), **m.attributes
    )
    assert_runs(proto, feeds, [x @ m.real(m.zero_points, groups).T])
    assert (len(layers_of(proto)) == 1) == (order == "plain")


def test_scales_at_run_time_in_one_row_and_in_16_bits():
    m = Matrix()
    check(NBITS, floats(3, 96), m.inputs[0], m.scales, **m.attributes)
    check(NBITS, floats(96), m.inputs[0], Const(m.scales.ravel()), **m.attributes)
    half = floats(3, 96, dtype=np.float16), m.inputs[0], Const(m.scales, np.float16)
    check(NBITS, *half, tolerance=5e-3, **m.attributes)


def test_accuracy_level_4_rounds_each_32_inputs_to_8_bits():
    m, x = Matrix(), floats(3, 96)
    runs = x.reshape(3, 3, 32)
    steps = abs(runs).max(-1, keepdims=True) / 127
    rounded = (np.rint(runs / steps) * steps).reshape(3, 96)
    assert_runs(
        *build(NBITS, x, *m.inputs, accuracy_level=4, **m.attributes), [rounded @ m.real(8).T]
    )


def test_empty_weights_give_the_bias():
    m, bias = Matrix(), floats(24)
    empty = Const(np.zeros((0, 3, 16), np.uint8)), Const(np.zeros(0, "f"))
    proto, feeds = build(NBITS, floats(2, 96), *empty, None, None, Const(bias), **m.attributes)
    assert_runs(proto, feeds, [np.stack([bias, bias])])


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"N": 25}, pynn.FormatError, "expected 25 row.s. of 48 uint8"),
        ({"bits": 9}, pynn.FormatError, "bits is 9, expected 2 to 8"),
        ({"block_size": 0}, pynn.FormatError, "block_size is 0"),
        ({"block_size": 16}, pynn.FormatError, "scales"),
        ({"weight_prepacked": 1}, pynn.UnsupportedError, "packed for a GPU"),
    ],
)
def test_weights_that_do_not_fit_are_refused(change, error, message):
    m = Matrix()
    proto = model(*one_node(NBITS, floats(3, 96), *m.inputs, **m.attributes | change))
    with pytest.raises(error, match=message):
        pynn.load(proto.SerializeToString())


@pytest.mark.parametrize("quant_type", [0, 1])
def test_matmul_bnb4(quant_type):
    parts = floats(2, 3, 40), Const(integers(np.uint8, 24 * 20)), Const(scales(15, around=1))
    check("com.microsoft.MatMulBnb4", *parts, K=40, N=24, block_size=64, quant_type=quant_type)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
@pytest.mark.parametrize("zero_points", [False, True])
@pytest.mark.parametrize(("gather_axis", "quantize_axis"), [(0, 1), (1, -2), (0, 0)])
def test_gather_from_4_bits(dtype, zero_points, gather_axis, quantize_axis):
    grain = (40, 3) if quantize_axis == 1 else (3, 48)
    zeros = nibbles(integers(dtype, *grain, bits=4)) if zero_points else None
    parts = (
        nibbles(integers(dtype, 40, 48, bits=4)),
        np.int64([[3, -1], [0, 39]]),
        Const(scales(*grain)),
    )
    check(
        GATHER, *parts, zeros, block_size=16, gather_axis=gather_axis, quantize_axis=quantize_axis
    )


@pytest.mark.parametrize("bits", [2, 4, 8])
@pytest.mark.parametrize("zero_points", [False, True])
def test_gather_from_bytes(bits, zero_points):
    zeros = Const(pack(integers(np.uint8, 40, 3, bits=bits), bits)) if zero_points else None
    table = Const(pack(integers(np.uint8, 40, 48, bits=bits), bits))
    check(
        GATHER, table, np.int32([3, 0, 39]), Const(scales(40, 3)), zeros, block_size=16, bits=bits
    )


@pytest.mark.parametrize("bits", [4, 8])
@pytest.mark.parametrize(
    ("grain", "attributes"),
    [((), {}), ((24,), {"axis": 1}), ((2, 24), {"axis": 0, "block_size": 32})],
)
@pytest.mark.parametrize("use", ["MatMul", "Gemm", "Transpose", "Gather"])
def test_dequantized_weights_stay_integers(bits, grain, attributes, use):
    stored = nibbles if bits == 4 else Const
    g = Builder()
    values, zero_points = (stored(integers(np.int8, *s, bits=bits)) for s in ((64, 24), grain))
    w = g(
        "DequantizeLinear",
        values,
        Const(scales(*grain, around=0.5**bits)),
        zero_points,
        **attributes,
    )
    if use == "Gather":
        y = g(use, w, np.int64([5, 63]))
    elif use == "Transpose":
        y = g("Gemm", floats(3, 64), g(use, w), transB=1)
    else:
        y = g(use, floats(3, 64), w, *[Const(floats(24))] * (use == "Gemm"))
    proto, feeds = g.build(y)
    assert_runs(proto, feeds, run_reference(proto, feeds))
    assert layers_of(proto)[0][0] == ("Gather" if use == "Gather" else "FullyConnected")
    assert "reference" not in kernels_of(proto, feeds)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("bits", [4, 8])
def test_a_convolution_with_dequantized_filters(axis, bits):
    g = Builder()
    values = (nibbles if bits == 4 else Const)(integers(np.int8, 6, 6, 3, 3, bits=bits))
    w = g("DequantizeLinear", values, Const(scales(6, around=0.5**bits)), axis=axis)
    proto, feeds = g.build(g("Conv", floats(1, 6, 8, 8), w))
    assert_runs(proto, feeds, run_onnxruntime(proto, feeds))
    assert ("Dequantize" in dict(layers_of(proto))) == (axis == 1)
