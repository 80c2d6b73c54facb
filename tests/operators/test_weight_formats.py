"""Products and embeddings with weights in every format, against NumPy and the reference kernels."""

import numpy as np
import pytest
from support.backends import FAST_BACKENDS
from support.matrix import Case

from pynn import Quantization, Tensor, layers
from pynn._base.dtypes import to_bfloat16

RANGES = {"int4": (-8, 7), "uint4": (0, 15), "int8": (-128, 127), "uint8": (0, 255)}
FORMATS = [*RANGES, "float16", "bfloat16"]


def random_weights(case, shape, dtype, channel_axis, block_axis=None, block_size=None):
    """With a scale for each channel or block, and one zero point or as many."""
    spread = 1 / np.sqrt(np.prod(shape) / shape[channel_axis])
    if dtype not in RANGES:
        real = case.rng.normal(0, spread, shape)
        return Tensor(real.astype(dtype) if dtype == "float16" else to_bfloat16(real), dtype=dtype)
    low, high = RANGES[dtype]
    stored = case.rng.integers(low, high + 1, shape).astype(dtype.replace("4", "8"))
    grid = shape[channel_axis]
    if block_size:
        grid = [-(-n // block_size) if i == block_axis else n for i, n in enumerate(shape)]
    scales = case.rng.uniform(-1 if block_size else 0.3, 1, grid) * spread / high
    points = case.rng.integers(low, high + 1, case.pick(grid, None))
    axis = block_axis if block_size else channel_axis
    return Tensor(stored, Quantization(scales, points, axis, block_size=block_size), dtype=dtype)


def kernel_for(dtype):
    return f"float32_gemm_{dtype.removeprefix('u')}_weights"


@pytest.mark.parametrize("dtype", FORMATS)
@pytest.mark.parametrize("seed", range(12))
def test_float_rows_multiply_weights_as_they_are_stored(dtype, seed):
    case = Case(seed)
    rows, depth = (1, 2, 7, 9, 70, 3)[seed % 6], case.pick(1, 7, 64, 131, 640)
    outputs, transposed = case.pick(1, 17, 64, 96, 130), seed % 4 != 0
    shape = (outputs, depth) if transposed else (depth, outputs)
    size = case.pick(None, 8, 32, 200, 1000)
    weights = random_weights(case, shape, dtype, 1 - transposed, int(transposed), size)
    x = case.data((rows, depth))
    case.values[0][-1, -1] = case.pick(1, 1, np.nan, np.inf)
    descriptor = layers.FullyConnected(transposed, case.pick("none", "relu6"))
    bias = case.rng.standard_normal(outputs, np.float32)
    y = case.network.add(descriptor, x, case.network.constant(weights), bias)
    case.check(
        case.network.add(layers.Addition(), y, case.data((rows, outputs))), kernel_for(dtype)
    )


@pytest.mark.parametrize(("axis", "size"), [(0, 8), (1, 3)])
def test_blocks_that_suit_no_kernel_are_packed_as_float32(axis, size):
    case = Case(0)
    weights = random_weights(case, (19, 40), "int4", 0, axis, size)
    case.check(case.network.add(layers.FullyConnected(True), case.data((2, 40)), weights))


@pytest.mark.parametrize("dtype", FORMATS)
@pytest.mark.parametrize("transposed", [False, True])
def test_batch_matmul_keeps_each_of_its_constant_matrices_small(dtype, transposed):
    case = Case(transposed)
    shape = (3, 21, 45) if transposed else (3, 45, 21)
    weights = random_weights(
        case, shape, dtype, 2 - transposed, 1 + transposed, case.pick(None, 16)
    )
    descriptor = layers.BatchMatMul(transpose_y=transposed)
    x = case.data((2, 3, 10, 45))
    case.check(case.network.add(descriptor, x, case.network.constant(weights)), kernel_for(dtype))


@pytest.mark.parametrize("dtype", ["int8", "uint8", "float16", "bfloat16"])
@pytest.mark.parametrize("image", [(3, 3), (9, 9)])
def test_large_filters_stay_small(dtype, image):
    case = Case(0)
    weights = case.network.constant(random_weights(case, (90, 3, 3, 43), dtype, 0))
    descriptor = layers.Convolution2d(2, "same", (1, 2))
    case.check(case.network.add(descriptor, case.data((1, *image, 43)), weights), kernel_for(dtype))


@pytest.mark.parametrize("dtype", ["int4", "uint4"])
@pytest.mark.parametrize("rows", [1, 7, 70])
def test_quantize_input_rounds_each_run_of_32_to_its_own_steps(dtype, rows):
    case = Case(rows)
    weights = random_weights(case, (70, 160), dtype, 0, 1, case.pick(32, 64))
    x = case.data((rows, 160))
    (values,) = case.values
    values[0, :32], values[0, 32:64] = 0, values[0, 32:64] * 10
    values[1:2, 100] = np.inf
    descriptor = layers.FullyConnected(True, quantize_input=True)
    case.check(case.network.add(descriptor, x, weights), "int8_gemm_int4_weights")
    runs = values[0].reshape(-1, 32)
    step = np.maximum(abs(runs).max(1, keepdims=True), 1e-30) / 127
    expected = weights.dequantize() @ (np.rint(runs / step) * step).ravel()
    found = case.network.compile()(values)
    np.testing.assert_allclose(found[0], expected, 1e-4, 1e-4)
    assert not np.allclose(found[0], weights.dequantize() @ values[0], 1e-4, 1e-4)
    assert np.isnan(found[1:2]).all()


@pytest.mark.parametrize("dtype", RANGES)
@pytest.mark.parametrize("types", ["int8", "uint8", "int16"])
@pytest.mark.parametrize(("rows", "depth", "outputs"), [(1, 131, 70), (50, 77, 20), (30, 96, 64)])
def test_integer_rows_take_4_bits_and_a_zero_point_per_channel(dtype, types, rows, depth, outputs):
    case = Case(rows, types)
    transposed = outputs != 64
    shape = (outputs, depth) if transposed else (depth, outputs)
    stored = random_weights(case, shape, dtype, 1 - transposed)
    points = case.rng.integers(*RANGES[dtype], outputs)
    rule = Quantization(stored.quantization.scale, points, 1 - transposed)
    y = case.network.add(
        layers.FullyConnected(transposed),
        case.data((rows, depth)),
        Tensor(stored, rule),
        quantization=case.quantization(case.types.output, 2.0),
    )
    case.check(y, "int8_gemm")


@pytest.mark.parametrize("outputs", [16, 140])
@pytest.mark.parametrize("result", ["uint8", "int32", "float32"])
def test_convolutions_take_a_zero_point_per_channel(outputs, result):
    case = Case(0, "float32" if result == "float32" else "uint8")
    stored = case.rng.integers(0, 256, (outputs, 3, 3, 32), np.uint8)
    rule = Quantization(np.full(outputs, 1e-3), case.rng.integers(100, 156, outputs), 0)
    arithmetic = "onnx-dynamic" if result == "float32" else "onnx"
    y = case.network.add(
        layers.Convolution2d(padding="same", arithmetic=arithmetic),
        case.data((1, 8, 8, 32)),
        Tensor(stored, rule),
        dtype=result,
        quantization=Quantization(4, 128) if result == "uint8" else None,
    )
    case.check(y, "int8_gemm", convolution_method="gemm")


@pytest.mark.parametrize("dtype", RANGES)
@pytest.mark.parametrize(("axis", "size"), [(1, None), (1, 32), (1, 5), (0, 4)])
def test_an_embedding_dequantizes_just_its_picks(dtype, axis, size):
    case = Case(0)
    table = random_weights(case, (9, 75), dtype, 0, axis, size)
    picks = np.int32([8, 0, 3, 3])
    case.network.output("y", case.network.add(layers.Gather(), table, case.source(picks)))
    for backend in FAST_BACKENDS:
        model = case.network.compile(backend=backend)
        np.testing.assert_array_equal(model(picks), table.dequantize()[picks])
        assert [step.kernel for step in model.profile(picks, runs=1).steps] == ["indexed_copy"]


def test_quantize_activations_rounds_runs_for_4_bit_blocks_but_not_for_8_bit_ones():
    for dtype, kernel in (("int4", "int8_gemm_int4_weights"), ("int8", kernel_for("int8"))):
        case = Case(0)
        weights = random_weights(case, (70, 64), dtype, 0, 1, 32)
        y = case.network.add(layers.FullyConnected(True), case.data((3, 64)), weights)
        case.check(y, kernel, quantize_activations=True)


@pytest.mark.parametrize("backend", FAST_BACKENDS)
@pytest.mark.parametrize(
    "layer", [layers.FullyConnected(True), layers.BatchMatMul(transpose_y=True)]
)
@pytest.mark.parametrize(
    ("dtype", "rows_of", "bits"),
    [
        ("float32", "float32", 32),
        ("float16", "float32", 16),
        ("bfloat16", "float32", 16),
        ("int8", "float32", 8),
        ("int8", "int8", 8),
        ("int4", "float32", 5),  # with a float32 scale for each 32
    ],
)
def test_tied_weights_are_packed_once_at_their_own_size_for_any_rows(
    backend, layer, dtype, rows_of, bits
):
    case, side = Case(0), 512
    rule = Quantization(1.0) if rows_of == "int8" else None
    if dtype == "float32" or rule:
        weights = Tensor(np.ones((side, side), dtype), rule)
    else:
        weights = random_weights(case, (side, side), dtype, 0, 1, 32 if dtype == "int4" else None)
    tied = case.network.constant(weights)
    y = case.network.input("x", (None, side), rows_of, rule)
    for _ in range(3):
        y = case.network.add(layer, y, tied, quantization=rule)
    case.network.output("y", y)
    model = case.network.compile(backend=backend)
    for rows in (1, 64):
        model(np.zeros((rows, side), rows_of))
        assert 1 <= model.memory.packed / (side * side * bits / 8) <= 1.15


@pytest.mark.parametrize("dtype", FORMATS)
@pytest.mark.parametrize("axis", [0, 1])
def test_weights_behind_a_conversion_stay_small_if_their_scales_suit(dtype, axis):
    case = Case(axis)
    stored = case.network.constant(random_weights(case, (190, 200), dtype, axis))
    converter = layers.Dequantize() if dtype in RANGES else layers.Cast()
    weights = case.network.add(converter, stored, dtype="float32")
    y = case.network.add(layers.FullyConnected(True), case.data((3, 200)), weights)
    suits = axis == 0 or dtype not in RANGES
    case.check(y, kernel_for(dtype) if suits else "float32_gemm_")


def test_weights_behind_a_conversion_still_reach_its_other_readers():
    case = Case(0)
    stored = case.network.constant(random_weights(case, (190, 200), "float16", 0))
    weights = case.network.add(layers.Dequantize(), stored)
    y = case.network.add(layers.FullyConnected(), case.data((190, 190)), weights)
    case.check(case.network.add(layers.Addition(), y, weights), kernel_for("float16"))
