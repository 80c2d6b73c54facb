"""The layers that work along an axis, against NumPy."""

import numpy as np
import pytest
from support.one_layer import assert_same, assert_steps, real, run
from support.pointwise import QUANTIZED, floats, integers, quantized, spanning

import pynn
from pynn import layers

REDUCTIONS = ["sum", "mean", "max", "min", "prod"]


def log_softmax(x, axis=-1):
    return x - np.logaddexp.reduce(x, axis, keepdims=True)


@pytest.mark.parametrize(("beta", "axis"), [(1, -1), (0.5, 0), (-40, 1), (40, -2)])
def test_float_softmax_is_stable_along_any_axis(beta, axis):
    x = floats(3, 4, 5) + 1000
    expected = log_softmax(beta * x.astype(float), axis)
    np.testing.assert_allclose(run(layers.LogSoftmax(beta, axis), x), expected, 1e-6, 1e-6)
    np.testing.assert_allclose(run(layers.Softmax(beta, axis), x), np.exp(expected), 1e-5, 1e-9)


@pytest.mark.parametrize("dtype", QUANTIZED)
def test_quantized_softmax_takes_any_output_quantization(dtype):
    x, output = quantized(dtype, 6, 5), spanning(-3, 0.8, dtype)
    expected = log_softmax(real(x), 0)
    assert_steps(run(layers.LogSoftmax(axis=0), x, quantization=output), expected, output)
    found = run(layers.Softmax(axis=0), x, quantization=output)
    assert_steps(found, np.exp(expected), output)


@pytest.mark.parametrize("length", [1, 7, 700, 40000])
def test_fixed_point_softmax_does_not_overflow_on_long_rows(length):
    x = quantized("int8", 2, length, low=-1, high=1)
    expected = log_softmax(real(x))
    assert_steps(run(layers.LogSoftmax(), x), expected, pynn.Quantization(1 / 16, 127))
    fine = pynn.Quantization(1 / 65536, -32768)
    found = run(layers.Softmax(), x, dtype="int16", quantization=fine)
    assert_steps(found, np.exp(expected), fine)


def test_precise_int16_softmax_avoids_the_tables():
    x = quantized("int16", 20, 9)
    found = run(layers.Softmax(precise=True), x)
    assert_steps(found, np.exp(log_softmax(real(x))), pynn.Quantization(1 / 32768, 0))


@pytest.mark.parametrize(
    "layer",
    [layers.Softmax(axis=2), layers.Mean([-3]), layers.ArgMinMax(axis=2), layers.CumulativeSum(2)],
)
def test_an_axis_must_be_in_range(layer):
    with pytest.raises(pynn.ValidationError, match="out of range for rank 2"):
        run(layer, floats(2, 2))


@pytest.mark.parametrize(("axes", "keep"), [((0,), False), ((0, -1), True), ((), False)])
@pytest.mark.parametrize("function", REDUCTIONS)
def test_float_reductions_match_numpy(function, axes, keep):
    x = floats(2, 3, 4)
    expected = getattr(np, function)(x.astype(float), axes or None, keepdims=keep)
    found = run(layers.Reduce(function, axes, keep), x)
    assert found.shape == expected.shape
    np.testing.assert_allclose(found, expected, 1e-6)


@pytest.mark.parametrize("dtype", ["int32", "int64"])
@pytest.mark.parametrize("function", ["sum", "max", "min", "prod"])
def test_integer_reductions_wrap(function, dtype):
    x = integers(dtype, 3, 5)
    assert_same(run(layers.Reduce(function, [1]), x), getattr(np, function)(x, 1).astype(dtype))


def test_the_mean_of_integers_is_truncated_and_does_not_overflow():
    x = np.int32([[1, 2], [-1, -2], [2**31 - 1, 2**31 - 1]])
    assert run(layers.Mean([1]), x).tolist() == [1, -1, 2**31 - 1]


@pytest.mark.parametrize("function", ["any", "all"])
def test_logical_reductions_match_numpy(function):
    x = np.array([[0, 0], [0, 1], [1, 1]], bool)
    assert_same(run(layers.Reduce(function, [1]), x), getattr(np, function)(x, 1))


@pytest.mark.parametrize("dtype", QUANTIZED)
@pytest.mark.parametrize("function", REDUCTIONS)
def test_quantized_reductions_take_any_output_quantization(function, dtype):
    x, output = quantized(dtype, 3, 20, 2, low=-1, high=2), spanning(-3, 7, dtype)
    found = run(layers.Reduce(function, [0, 2], precise=True), x, quantization=output)
    assert_steps(found, getattr(np, function)(real(x), (0, 2)), output)


def test_a_quantized_mean_may_sum_beyond_32_bits():
    x = pynn.Tensor(np.full(100_000, 30_000, np.int16), pynn.Quantization(0.1, 0))
    assert run(layers.Mean(), x) == 30_000


@pytest.mark.parametrize(
    ("function", "identity"), [("sum", 0), ("prod", 1), ("max", -np.inf), ("mean", np.nan)]
)
def test_reducing_nothing_gives_the_identity(function, identity):
    assert_same(run(layers.Reduce(function, [1]), floats(2, 0)), np.float32([identity] * 2))


def test_the_formats_conventions_for_axes_and_scalars():
    x = floats(2, 3)
    assert_same(run(layers.Mean(listed_only=True), x), x)
    assert run(layers.Mean(at_least_1d=True), x).shape == (1,)
    assert run(layers.ArgMinMax(at_least_1d=True), x[0]).shape == (1,)


def test_parameters_may_arrive_at_run_time():
    x = floats(2, 3)
    assert_same(run(layers.Reduce("max"), x, np.int32([1, -1])), x.max(1))
    assert_same(run(layers.ArgMinMax(), x, np.int64(0), dtype="int64"), x.argmax(0))
    assert_same(run(layers.CumulativeSum(), x, np.int32(1)), x.cumsum(1))
    assert_same(run(layers.TopK(), x, np.int32(2))[0], -np.sort(-x)[:, :2])


@pytest.mark.parametrize("dtype", ["float32", "int8", "int64", "bool"])
@pytest.mark.parametrize(("function", "axis"), [("max", 0), ("min", 1), ("max", -1)])
def test_arg_min_max_finds_the_first_extreme(function, axis, dtype):
    x = floats(4, 5, 6).round().astype(dtype)
    expected = getattr(np, "arg" + function)(x, axis).astype(np.int32)
    assert_same(run(layers.ArgMinMax(function, axis), x), expected)


def test_an_empty_axis_has_no_extreme():
    with pytest.raises(pynn.InputError, match="empty"):
        run(layers.ArgMinMax(), floats(2, 0))


@pytest.mark.parametrize("x", [floats(2, 5, 3), integers("int32", 2, 5, 3)])
@pytest.mark.parametrize("exclusive", [False, True])
@pytest.mark.parametrize("reverse", [False, True])
def test_cumulative_sum_matches_numpy(x, exclusive, reverse):
    step = -1 if reverse else 1
    sums = np.pad(x[:, ::step].cumsum(1, x.dtype), [(0, 0), (1, 0), (0, 0)])
    expected = (sums[:, :-1] if exclusive else sums[:, 1:])[:, ::step]
    assert_same(run(layers.CumulativeSum(1, exclusive, reverse), x), expected)


@pytest.mark.parametrize("dtype", ["float32", "int8", "int64"])
@pytest.mark.parametrize("k", [0, 1, 6, 20])
def test_top_k_is_a_stable_sort(k, dtype):
    x = floats(2, 3, 20).round().astype(dtype)
    order = np.argsort(-x, kind="stable")[..., :k]
    values, indices = run(layers.TopK(k), x)
    assert_same(indices, order.astype(np.int32))
    assert_same(values, np.take_along_axis(x, order, -1))


def test_top_k_puts_nan_first():
    assert run(layers.TopK(3), np.float32([1, np.inf, 2, np.nan, 0]))[1].tolist() == [3, 1, 2]


@pytest.mark.parametrize("k", [-1, 4])
def test_top_k_needs_k_values(k):
    with pytest.raises(pynn.ValidationError, match=f"k is {k}"):
        run(layers.TopK(k), floats(3))


@pytest.mark.parametrize("dtype", ["float32", "int32"])
@pytest.mark.parametrize("function", ["sum", "prod", "max", "min"])
def test_segments_combine_their_slices(function, dtype):
    x, ids = floats(2, 3, 4).round().astype(dtype), np.int32([[2, 0, 2], [-1, 0, 2]])
    limits = np.finfo(dtype) if dtype == "float32" else np.iinfo(dtype)
    start = {"sum": 0, "prod": 1, "max": limits.min, "min": limits.max}[function]
    expected = np.array(
        [getattr(np, function)(x[ids == i], 0, initial=start) for i in range(4)], dtype
    )
    assert_same(run(layers.SegmentReduce(function, 4), x, ids), expected)
    assert_same(run(layers.SegmentReduce(function), x, ids, np.int32(4)), expected)
    assert_same(run(layers.SegmentReduce(function), x, ids), expected[:3])


def test_a_segment_number_must_be_below_the_count():
    with pytest.raises(pynn.InputError, match="is 2, expected less than 2"):
        run(layers.SegmentReduce(count=2), floats(2), np.int32([0, 2]))
