"""Seeded random models of each stateless builtin operator, against LiteRT."""

from __future__ import annotations

import zlib
from collections.abc import Callable

import numpy as np
import pytest
from support.tflite_builder import SAME, VALID, LiteRT, Scale, options
from support.tflite_cases import (
    Case,
    Draw,
    Fed,
    Parameter,
    Result,
    Stored,
    assert_close,
    ints,
    number,
    run,
)

import pynn

Maker = Callable[[Draw, str], Case]
MAKERS: dict[tuple[str, str], Maker] = {}
MODELS_EACH = 3

FLOAT = "float32"
BYTES = "float32 int8 uint8"
QUANTIZED = "float32 int8 uint8 int16"
SIGNED = "float32 int8 int16"
MOVED = "float32 int8 uint8 int32 int64"

# LiteRT's reference resolver lacks these, or computes them wrongly.
ORDINARY_KERNELS = {
    "CEIL",
    "ROUND",
    "ELU",
    "CUMSUM",
    "RFFT2D",
    "LOCAL_RESPONSE_NORMALIZATION",
    "SUM",
    "STABLEHLO_ADD",
    "STABLEHLO_MULTIPLY",
    "STABLEHLO_MAXIMUM",
    "STABLEHLO_MINIMUM",
}


def makes(names: str, dtypes: str) -> Callable[[Maker], Maker]:
    def register(maker: Maker) -> Maker:
        MAKERS.update({(name, dtype): maker for name in names.split() for dtype in dtypes.split()})
        return maker

    return register


def moved(x: Fed, *others, settings=None, count: int = 1) -> Case:
    """An operator whose results are encoded as its first operand is."""
    return Case([x, *others], [Result(x.value.dtype.name, x.scale)] * count, settings)


def camel(name: str) -> str:
    return name.title().replace("_", "")


# ---- Convolutions, matrices and images ----


def window(d: Draw) -> dict[str, int]:
    return {
        "padding": SAME if d.flag() else VALID,
        "stride_w": d.size(1, 3),
        "stride_h": d.size(1, 3),
        "fused_activation_function": d.size(0, 3),
    }


def weights_and_bias(d: Draw, x: Fed, shape: tuple[int, ...], axis: int) -> list[Stored]:
    channels = shape[axis]
    if not d.quantized:
        return [d.stored(*shape), d.stored(channels)]
    if d.dtype == "uint8":
        weights = d.stored(*shape)
    else:
        scale = Scale(d.rng.uniform(0.004, 0.008, channels), 0, axis)
        weights = Stored(d.rng.integers(-127, 128, shape).astype(np.int8), scale)
    bias = d.rng.integers(-999, 999, channels).astype("int64" if d.dtype == "int16" else "int32")
    return [weights, Stored(bias, Scale(np.multiply(weights.scale.scale, x.scale.scale)))]


@makes("CONV_2D DEPTHWISE_CONV_2D", QUANTIZED)
def convolution(d: Draw, name: str) -> Case:
    x = d.fed((d.size(1, 2), d.size(7, 9), d.size(7, 9), channels := d.size()))
    fields = window(d) | {"dilation_w_factor": d.size(1, 2), "dilation_h_factor": d.size(1, 2)}
    kernel = d.size(1, 3), d.size(1, 3)
    if name == "CONV_2D":
        stored = weights_and_bias(d, x, (d.size(), *kernel, channels), 0)
        return Case([x, *stored], [d.result(16)], options("Conv2D", **fields))
    multiplier = d.size(1, 2)
    stored = weights_and_bias(d, x, (1, *kernel, channels * multiplier), 3)
    settings = options("DepthwiseConv2D", depth_multiplier=multiplier, **fields)
    return Case([x, *stored], [d.result(16)], settings)


def transposed_sizes(sizes, kernel, strides, padding) -> list[int]:
    reach = np.subtract(sizes, 1) * strides + kernel
    return list(np.multiply(sizes, strides) if padding == SAME else reach)


@makes("TRANSPOSE_CONV", QUANTIZED)
def transposed_convolution(d: Draw, _: str) -> Case:
    x, fields, kernel, channels = d.fed((1, *d.shape(3))), window(d), d.shape(2), d.size()
    weights, bias = weights_and_bias(d, x, (channels, *kernel, x.value.shape[3]), 0)
    strides = fields["stride_h"], fields["stride_w"]
    sizes = transposed_sizes(x.value.shape[1:3], kernel, strides, fields["padding"])
    operands = [ints(1, *sizes, channels), weights, x, bias]
    return Case(operands, [d.result(16)], options("TransposeConv", **fields))


@makes("CONV_3D CONV_3D_TRANSPOSE", FLOAT)
def convolution_3d(d: Draw, name: str) -> Case:
    x, fields, kernel = d.fed((1, 5, 6, 7, 2)), window(d) | {"stride_d": d.size(1, 2)}, (2, 3, 2)
    if name == "CONV_3D":
        settings = options("Conv3D", dilation_h_factor=2, dilation_d_factor=3, **fields)
        return Case([x, d.stored(*kernel, 2, 3), d.stored(3)], [Result()], settings)
    strides = [fields[f"stride_{axis}"] for axis in "dhw"]
    sizes = transposed_sizes((5, 6, 7), kernel, strides, fields["padding"])
    operands = [ints(1, *sizes, 3), d.stored(*kernel, 3, 2), x, d.stored(3)]
    return Case(operands, [Result()], options("Conv3D", **fields))


@makes("FULLY_CONNECTED", QUANTIZED)
def fully_connected(d: Draw, _: str) -> Case:
    x = d.fed((2, d.size(), depth := d.size(5, 20)))
    settings = options(
        "FullyConnected", fused_activation_function=d.size(0, 3), keep_num_dims=d.flag()
    )
    return Case([x, *weights_and_bias(d, x, (d.size(), depth), 0)], [d.result(16)], settings)


@makes("BATCH_MATMUL", SIGNED)
def batch_matmul(d: Draw, _: str) -> Case:
    (rows, depth, columns), adj_x, adj_y = d.shape(3), d.flag(), d.flag()
    x = d.fed((2, 1, *((depth, rows) if adj_x else (rows, depth))))
    y = d.fed((3, *((columns, depth) if adj_y else (depth, columns))))
    return Case([x, y], [d.result(32)], options("BatchMatMul", adj_x=adj_x, adj_y=adj_y))


@makes("AVERAGE_POOL_2D MAX_POOL_2D", QUANTIZED)
@makes("L2_POOL_2D", FLOAT)
def pooling(d: Draw, _: str) -> Case:
    settings = options("Pool2D", filter_width=d.size(1, 4), filter_height=d.size(1, 4), **window(d))
    return moved(d.fed((2, d.size(5, 9), d.size(5, 9), d.size())), settings=settings)


@makes("RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR", QUANTIZED)
def resize(d: Draw, name: str) -> Case:
    mode = d.size(0, 2)
    settings = options(camel(name), align_corners=mode == 1, half_pixel_centers=mode == 2)
    return moved(d.fed(d.shape(4)), ints(d.size(1, 9), d.size(1, 9)), settings=settings)


def fixed_scale(d: Draw, low: float, high: float) -> Result:
    """The quantization that TFLite prescribes for a result between these bounds."""
    if not d.quantized:
        return Result()
    if d.dtype == "int16":
        return Result("int16", Scale(2**-15))
    scale = (high - low) / 256
    return Result(d.dtype, Scale(scale, np.iinfo(d.dtype).min + min(round(-low / scale), 255)))


@makes("L2_NORMALIZATION", BYTES)
def l2_normalization(d: Draw, _: str) -> Case:
    return Case([d.fed(d.shape(d.size(2, 4)))], [fixed_scale(d, -1, 1)], options("L2Norm"))


@makes("LOCAL_RESPONSE_NORMALIZATION", FLOAT)
def local_response(d: Draw, name: str) -> Case:
    settings = options(camel(name), radius=d.size(0, 3), bias=1.5, alpha=0.3, beta=0.75)
    return moved(d.fed((1, 2, 3, 8)), settings=settings)


# ---- Element by element ----


@makes("RELU RELU6", QUANTIZED)
@makes("RELU_N1_TO_1 RELU_0_TO_1 HARD_SWISH", BYTES)
@makes("ABS", SIGNED)
@makes("NEG SIGN", "float32 int32")
@makes("ELU SQUARE EXP SIN COS FLOOR CEIL ROUND", FLOAT)
@makes("LOGICAL_NOT", "bool")
@makes("ZEROS_LIKE", "float32 int32 int64")
def unary(d: Draw, _: str) -> Case:
    return Case([d.fed(d.shape(d.size(1, 4)))], [d.result()])


@makes("SQRT RSQRT LOG", FLOAT)
def unary_of_positives(d: Draw, _: str) -> Case:
    return moved(d.fed(d.shape(3), 0.1, 9))


@makes("LOGISTIC TANH", QUANTIZED)
def squashing(d: Draw, name: str) -> Case:
    result = fixed_scale(d, -1 if name == "TANH" else 0, 1)
    return Case([d.fed(d.shape(3))], [result], steps=int(d.dtype != "int16"))


@makes("LEAKY_RELU", QUANTIZED)
def leaky_relu(d: Draw, _: str) -> Case:
    return Case([d.fed(d.shape(3))], [d.result()], options("LeakyRelu", alpha=d.rng.random()))


@makes("GELU", BYTES)
def gelu(d: Draw, _: str) -> Case:
    return Case([d.fed(d.shape(3))], [d.result()], options("Gelu", approximate=d.flag()), 1)


@makes("REAL IMAG COMPLEX_ABS", "complex64")
def complex_part(d: Draw, _: str) -> Case:
    return Case([d.fed(d.shape(2))], [Result()])


def broadcasting(d: Draw) -> list[Fed]:
    a, b, c = d.shape(3)
    return [d.fed((a, 1, c)), d.fed((b, c) if d.flag() else (a, b, 1))]


@makes("ADD SUB MUL", f"{QUANTIZED} int32 int64")
def arithmetic(d: Draw, name: str) -> Case:
    settings = options(name.title(), fused_activation_function=d.size(0, 3))
    if name != "MUL":
        settings.potScaleInt16 = False
    return Case(broadcasting(d), [d.result(8)], settings)


@makes("SQUARED_DIFFERENCE", "float32 int8 int32")
@makes("LOGICAL_AND LOGICAL_OR", "bool")
@makes("BITWISE_XOR", "int32")
def binary(d: Draw, _: str) -> Case:
    return Case(broadcasting(d), [d.result(16)])


@makes("PRELU", BYTES)
def prelu(d: Draw, _: str) -> Case:
    shape = d.shape(4)
    return Case([d.fed(shape), d.stored(1, 1, shape[-1])], [d.result()])


@makes("MAXIMUM MINIMUM", f"{MOVED} int16")
def extreme(d: Draw, _: str) -> Case:
    x, y = broadcasting(d)
    return moved(x, Fed(y.value, x.scale))


@makes("DIV FLOOR_DIV FLOOR_MOD", "float32 int32")
@makes("RIGHT_SHIFT", "int32")
def division(d: Draw, _: str) -> Case:
    shape = d.shape(3)
    return moved(d.fed(shape, -99, 99), d.fed(shape[1:], 1, 9))


@makes("POW", "float32 int32")
@makes("ATAN2 STABLEHLO_ADD STABLEHLO_MULTIPLY STABLEHLO_MAXIMUM STABLEHLO_MINIMUM", FLOAT)
def same_shapes(d: Draw, _: str) -> Case:
    shape = d.shape(3)
    return moved(d.fed(shape, 1, 4), d.fed(shape, 1, 4))


@makes("ADD_N", "float32 int32")
def add_n(d: Draw, _: str) -> Case:
    shape = d.shape(2)
    return moved(*[d.fed(shape) for _ in range(d.size())])


@makes("EQUAL NOT_EQUAL GREATER GREATER_EQUAL LESS LESS_EQUAL", MOVED)
def comparison(d: Draw, _: str) -> Case:
    return Case(broadcasting(d), [Result("bool")])


@makes("SELECT SELECT_V2", "float32 int8 int32")
def select(d: Draw, _: str) -> Case:
    x = d.fed((3, d.size(), 3))
    condition = Fed(np.array([True, False, d.flag()]))
    return Case([condition, x, d.like(x, x.value.shape)], [Result(d.dtype, x.scale)])


@makes("QUANTIZE DEQUANTIZE", "int8 uint8 int16")
def quantization(d: Draw, name: str) -> Case:
    if name == "DEQUANTIZE":
        return Case([d.fed(d.shape(2))], [Result()])
    return Case([(d if d.flag() else Draw()).fed(d.shape(2))], [d.result(3)])


@makes("FAKE_QUANT", FLOAT)
def fake_quant(d: Draw, _: str) -> Case:
    settings = options("FakeQuant", min=-1.5, max=3.0, num_bits=d.size(4, 8))
    return moved(d.fed(d.shape(2)), settings=settings)


@makes("CAST", "float32 int32 int64 bool")
def cast(d: Draw, _: str) -> Case:
    return Case([d.fed(d.shape(2))], [Result(d.rng.choice(["float32", "int32", "int64", "bool"]))])


@makes("BITCAST", "float32 int32")
def bitcast(d: Draw, _: str) -> Case:
    return Case([d.fed(d.shape(2))], [Result(d.rng.choice(["uint32", "int16", "uint8"]))])


@makes("BUCKETIZE", "float32 float64 int32 int64")
def bucketize(d: Draw, _: str) -> Case:
    settings = options("Bucketize", boundaries=[-2.0, 0.0, 0.5, 3.0][: d.size(1, 4)])
    return Case([d.fed(d.shape(d.size(0, 3)))], [Result("int32")], settings)


# ---- Along an axis ----


@makes("SOFTMAX", QUANTIZED)
def softmax(d: Draw, _: str) -> Case:
    settings = options("Softmax", beta=d.rng.uniform(0.5, 2))
    return Case([d.fed(d.shape(d.size(1, 4)))], [fixed_scale(d, 0, 1)], settings)


@makes("LOG_SOFTMAX", BYTES)
def log_softmax(d: Draw, _: str) -> Case:
    return Case([d.fed(d.shape(2))], [fixed_scale(d, -16, 0)], steps=1)


@makes("MEAN REDUCE_MAX REDUCE_MIN", QUANTIZED)
@makes("SUM REDUCE_PROD", "float32 int32 int64")
@makes("REDUCE_ANY REDUCE_ALL", "bool")
def reduction(d: Draw, _: str) -> Case:
    axes = ints(*d.rng.integers(-3, 3, d.size(1, 2)))
    return moved(d.fed(d.shape(3), -2, 2), axes, settings=options("Reducer", keep_dims=d.flag()))


@makes("ARG_MAX ARG_MIN", f"{BYTES} int32")
def arg_extreme(d: Draw, name: str) -> Case:
    dtype, code = ("int32", 2) if d.flag() else ("int64", 4)
    operands = [d.fed(d.shape(3)), ints(d.size(-3, 2))]
    return Case(operands, [Result(dtype)], options(camel(name), output_type=code))


@makes("CUMSUM", "float32 int32 int64")
def cumulative_sum(d: Draw, _: str) -> Case:
    settings = options("Cumsum", exclusive=d.flag(), reverse=d.flag())
    return moved(d.fed(d.shape(3)), number(d.size(-3, 2)), settings=settings)


@makes("TOPK_V2", MOVED)
def top_k(d: Draw, _: str) -> Case:
    x = d.fed((d.size(), 9))
    return Case([x, number(d.size())], [Result(d.dtype, x.scale), Result("int32")])


@makes("SEGMENT_SUM", "float32 int32")
def segment_sum(d: Draw, _: str) -> Case:
    return moved(d.fed((5, d.size())), ints(0, 0, 1, 1 + d.flag(), 2))


@makes("UNSORTED_SEGMENT_SUM UNSORTED_SEGMENT_PROD", "float32 int32")
@makes("UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_MIN", "float32 int32")
def unsorted_segments(d: Draw, _: str) -> Case:
    return moved(d.fed((6, d.size())), ints(*d.rng.integers(-1, 4, 6)), number(5))


@makes("RFFT2D", FLOAT)
def rfft2d(d: Draw, _: str) -> Case:
    lengths = ints(2 ** d.size(1, 3), 2 ** d.size(1, 3))
    return Case([d.fed(d.shape(3)), lengths], [Result("complex64")])


@makes("NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5", FLOAT)
def suppression(d: Draw, name: str) -> Case:
    corners = d.values((20, 2), 0, 1)
    boxes = Fed(np.hstack([corners, corners + d.values((20, 2), 0.3, 0.8)]))
    operands = [boxes, d.fed((20,), 0, 1), number(4), number(0.4, FLOAT), number(0.1, FLOAT)]
    if name.endswith("4"):
        return Case(operands, [Result("int32")] * 2)
    return Case([*operands, number(0.5, FLOAT)], [Result("int32"), Result(), Result("int32")])


# ---- Shapes and new tensors ----


@makes("RESHAPE", MOVED)
def reshape(d: Draw, _: str) -> Case:
    x = d.fed((2, d.size(), 6))
    if d.flag():
        return moved(x, ints(3, -1, 2))
    return moved(x, settings=options("Reshape", new_shape=[-1, 4]))


@makes("SQUEEZE", MOVED)
def squeeze(d: Draw, _: str) -> Case:
    axes = [[], [0], [-2, 0]][d.size(0, 2)]
    return moved(d.fed((1, 3, 1, 2)), settings=options("Squeeze", squeeze_dims=axes))


@makes("EXPAND_DIMS", MOVED)
def expand_dims(d: Draw, _: str) -> Case:
    return moved(d.fed(d.shape(2)), number(d.size(-3, 2)))


@makes("SHAPE RANK", "float32 int8")
def shape_of(d: Draw, name: str) -> Case:
    settings = options("Shape", out_type=2) if name == "SHAPE" else None
    return Case([d.fed(d.shape(d.size(1, 4)))], [Result("int32")], settings)


@makes("BROADCAST_ARGS", "int32")
def broadcast_args(d: Draw, _: str) -> Case:
    return Case([Fed(ints(d.size(), 1, 3).value), ints(d.size(), 1)], [Result("int32")])


@makes("FILL", "float32 int32 int64 bool")
def fill(d: Draw, _: str) -> Case:
    return Case([ints(*d.shape(3)), d.fed(())], [d.result()])


@makes("RANGE", "float32 int32")
def value_range(d: Draw, _: str) -> Case:
    return moved(d.fed(()), number(20, d.dtype), number(d.size(), d.dtype))


@makes("ONE_HOT", "float32 int32")
def one_hot(d: Draw, _: str) -> Case:
    indices = Fed(d.rng.integers(-1, 5, d.shape(2)).astype(np.int32))
    operands = [indices, number(4), number(7, d.dtype), number(-2, d.dtype)]
    return Case(operands, [d.result()], options("OneHot", axis=d.size(-1, 2)))


@makes("MATRIX_DIAG MATRIX_SET_DIAG", "float32 int32")
def diagonal(d: Draw, name: str) -> Case:
    values = d.fed((2, 3))
    return moved(values) if name == "MATRIX_DIAG" else moved(d.fed((2, 3, d.size(3, 5))), values)


# ---- Moving and indexing ----


@makes("TRANSPOSE", MOVED)
def transpose(d: Draw, _: str) -> Case:
    return moved(d.fed(d.shape(rank := d.size())), ints(*d.rng.permutation(rank)))


@makes("CONCATENATION", MOVED)
def concatenation(d: Draw, _: str) -> Case:
    x, settings = d.fed((2, 3, 4)), options("Concatenation", axis=1 if d.flag() else -2)
    other = d.fed((2, 1, 4)) if d.dtype == "uint8" else d.like(x, (2, d.size(), 4))
    return moved(x, other, settings=settings)


@makes("PACK", MOVED)
def pack(d: Draw, _: str) -> Case:
    x = d.fed(shape := d.shape(2))
    return moved(x, d.like(x, shape), settings=options("Pack", values_count=2, axis=d.size(-3, 2)))


@makes("UNPACK", f"{BYTES} int32")
def unpack(d: Draw, _: str) -> Case:
    shape, axis = d.shape(3), d.size(-3, 2)
    settings = options("Unpack", num=shape[axis], axis=axis)
    return moved(d.fed(shape), settings=settings, count=shape[axis])


@makes("SPLIT SPLIT_V", f"{BYTES} int32")
def split(d: Draw, name: str) -> Case:
    x, axis = d.fed((6, 9, 6)), number(d.size(-3, 2))
    operands = [axis, x] if name == "SPLIT" else [x, ints(1, -1, d.size(1, 3)), axis]
    return Case(operands, [Result(d.dtype, x.scale)] * 3, options(camel(name), num_splits=3))


@makes("PAD PADV2 MIRROR_PAD", MOVED)
def pad(d: Draw, name: str) -> Case:
    x, margins = d.fed((3, 4, 5)), ints(*d.rng.integers(0, 3, (3, 2)))
    if name == "MIRROR_PAD":
        return moved(x, margins, settings=options("MirrorPad", mode=d.size(0, 1)))
    return moved(x, margins) if name == "PAD" else moved(x, margins, Parameter(*d.like(x, ())))


@makes("SLICE", MOVED)
def plain_slice(d: Draw, _: str) -> Case:
    return moved(d.fed((4, 5, 6)), ints(*d.rng.integers(0, 3, 3)), ints(2, -1, d.size(1, 3)))


@makes("STRIDED_SLICE", MOVED)
def strided_slice(d: Draw, _: str) -> Case:
    masks = [
        {"begin_mask": d.size(0, 7), "end_mask": d.size(0, 7)},
        {"shrink_axis_mask": 1, "new_axis_mask": 4},
        {"ellipsis_mask": 2},
        {"offset": True},
    ]
    settings = options("StridedSlice", **masks[d.size(0, 3)])
    lists = ints(1, 4, 0), ints(3, -4, 5), ints(1, -1, 2)
    # With offsets, LiteRT needs an entry for every axis.
    return moved(d.fed((4, 5, 6) if settings.offset else (4, 5, 6, 7)), *lists, settings=settings)


@makes("DYNAMIC_UPDATE_SLICE", "float32 int8 int32")
def update_slice(d: Draw, _: str) -> Case:
    x = d.fed((5, 6))
    return moved(x, d.like(x, d.shape(2)), ints(d.size(-1, 4), d.size(-1, 4)))


@makes("TILE BROADCAST_TO", MOVED)
def repetition(d: Draw, name: str) -> Case:
    return moved(d.fed((1, 3)), ints(*d.shape(2)) if name == "TILE" else ints(*d.shape(2), 3))


@makes("REVERSE_V2", MOVED)
def reverse(d: Draw, _: str) -> Case:
    return moved(d.fed(d.shape(3)), ints(d.size(0, 2)))


@makes("REVERSE_SEQUENCE", "float32 int32")
def reverse_sequence(d: Draw, name: str) -> Case:
    settings = options(camel(name), seq_dim=2, batch_dim=1)
    return moved(d.fed((2, 3, 5)), ints(*d.shape(3)), settings=settings)


@makes("SPACE_TO_DEPTH DEPTH_TO_SPACE", MOVED)
def depth_blocks(d: Draw, name: str) -> Case:
    return moved(d.fed((2, 6, 12, 36)), settings=options(camel(name), block_size=d.size(2, 3)))


@makes("SPACE_TO_BATCH_ND BATCH_TO_SPACE_ND", MOVED)
def batch_blocks(d: Draw, _: str) -> Case:
    return moved(d.fed((6, 5, 4, d.size())), ints(2, 3), ints([0, 1], [2, 0]))


@makes("GATHER", MOVED)
def gather(d: Draw, _: str) -> Case:
    settings = options("Gather", axis=d.size(1, 2), batch_dims=d.size(0, 1))
    return moved(d.fed((2, 4, 5)), ints(*d.rng.integers(0, 4, (2, 3))), settings=settings)


@makes("GATHER_ND", MOVED)
def gather_nd(d: Draw, _: str) -> Case:
    return moved(d.fed((3, 4, 5)), ints(*d.rng.integers(0, 3, (4, d.size(1, 3)))))


@makes("EMBEDDING_LOOKUP", "float32 int8")
def embedding_lookup(d: Draw, _: str) -> Case:
    table = Stored(d.values((7, 4)), Scale(0.05) if d.quantized else None)
    return Case([Fed(d.rng.integers(0, 7, 5).astype(np.int32)), table], [Result()])


@makes("SCATTER_ND", MOVED)
def scatter_nd(d: Draw, _: str) -> Case:
    updates = d.fed((4, 3))
    operands = [ints(*d.rng.integers(0, 5, (4, 1))), updates, ints(5, 3)]
    return Case(operands, [Result(d.dtype, updates.scale)])


@makes("SPARSE_TO_DENSE", "float32 int32")
def sparse_to_dense(d: Draw, _: str) -> Case:
    operands = [ints([0, 1], [2, d.size(0, 3)]), ints(3, 4), d.fed((2,)), number(9, d.dtype)]
    return Case(operands, [d.result()], options("SparseToDense"))


@makes("WHERE", "bool int32")
def where(d: Draw, _: str) -> Case:
    return Case([d.fed(d.shape(3))], [Result("int64")])


@makes("UNIQUE", "float32 int32 int64")
def unique(d: Draw, _: str) -> Case:
    values = Fed(d.rng.integers(0, 6, 12).astype(d.dtype))
    return Case([values], [d.result(), Result("int32")], options("Unique"))


@pytest.mark.parametrize(("name", "dtype"), MAKERS)
def test_operator_matches_litert_with_constant_and_run_time_parameters(name, dtype):
    draw = Draw(dtype, zlib.crc32(f"{name} {dtype}".encode()))
    for _ in range(MODELS_EACH):
        case = MAKERS[name, dtype](draw, name)
        model, inputs = case.build(name)
        expected = LiteRT(model, reference=name not in ORDINARY_KERNELS)(*inputs)
        for form, fed in dict([(model, inputs), case.build(name, feed_parameters=True)]).items():
            for backend in (pynn.backends()[0], "reference"):
                loaded = pynn.load(form, backend=backend, threads=1, rounding="litert-2")
                assert_close(run(loaded, *fed), expected, case.steps)


@pytest.mark.parametrize(
    ("name", "parameters", "function"),
    [
        ("TRANSPOSE", [ints(1, 0)], np.transpose),
        ("TILE", [ints(2, 1)], lambda x: np.tile(x, (2, 1))),
        ("GATHER", [ints(1, 0)], lambda x: x[[1, 0]]),
        ("SLICE", [ints(0, 1), ints(2, 2)], lambda x: x[:, 1:]),
        ("RESHAPE", [ints(6)], np.ravel),
    ],
)
def test_moving_data_keeps_the_bytes_under_another_scale(name, parameters, function):
    x = Draw("int8").values((2, 3))
    case = Case([Fed(x, Scale(0.5, 3)), *parameters], [Result("int8", Scale(0.1, -7))])
    model = pynn.load(case.build(name)[0])
    assert_close(run(model, x), [function(x)])
    assert model.outputs[0].quantization == pynn.Quantization(0.1, -7)


def test_unpacking_keeps_the_bytes_when_each_output_has_its_own_scale():
    x = Draw("uint8").values((2, 3))
    results = [Result("uint8", Scale(0.1, 7)), Result("uint8", Scale(0.3, 100))]
    model, _ = Case([Fed(x, Scale(0.1, 7))], results, options("Unpack", num=0)).build("UNPACK")
    assert_close(run(pynn.load(model), x), list(x))
