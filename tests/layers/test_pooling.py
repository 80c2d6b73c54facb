"""Pooling against NumPy and worked examples."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from support.neural import assert_close, channels_first, integers, normal
from support.one_layer import assert_same, assert_steps, inferred, quantized, real, run

import pynn
from pynn import layers


def pool(x, kind, size, stride, padding, padding_method):
    fill = 0 if padding_method == "ignore_value" and kind != "max" else np.nan
    x = np.pad(x.astype(np.float64), [(0, 0), *padding, (0, 0)], constant_values=fill)
    windows = sliding_window_view(x, size, tuple(range(1, x.ndim - 1)))
    windows = windows[:, *(slice(None, None, step) for step in stride)]
    taps = tuple(range(-len(size), 0))
    if kind == "l2":
        return np.sqrt(np.nanmean(windows**2, taps))
    return np.nanmax(windows, taps) if kind == "max" else np.nanmean(windows, taps)


def row(values, dtype="float32"):
    return np.array(values, dtype).reshape(1, 1, -1, 1)


@pytest.mark.parametrize("kind", ["max", "average", "l2"])
@pytest.mark.parametrize("method", ["exclude", "ignore_value"])
@pytest.mark.parametrize(
    ("layer", "planar", "shape", "window"),
    [
        (layers.Pooling2d, "NCHW", (2, 7, 8, 3), [(3, 2), (2, 3), ((1, 2), (1, 0))]),
        (
            layers.Pooling3d,
            "NCDHW",
            (2, 4, 5, 6, 3),
            [(2, 3, 2), (1, 2, 2), ((1, 0), (1, 1), (0, 1))],
        ),
    ],
)
def test_windows_are_reduced_in_both_layouts(kind, method, layer, planar, shape, window):
    x = normal(*shape)
    expected = pool(x, kind, *window, method)
    assert_close(run(layer(kind, *window, method), x), expected)
    actual = run(layer(kind, *window, method, layout=planar), channels_first(x))
    assert_close(actual, channels_first(expected))


def test_the_overhang_of_ceiling_rounding_is_not_padding():
    layer = layers.Pooling2d("average", (1, 3), (1, 2), ((0, 0), (1, 0)), "ignore_value", "ceiling")
    assert_same(run(layer, row([3, 6, 9, 12, 15])), row([3, 9, 13.5]))


def test_a_last_window_that_starts_past_the_input_is_dropped():
    assert inferred(layers.Pooling2d("max", 1, 3, rounding="ceiling"), (1, 5, 7, 1)) == [
        (1, 2, 3, 1)
    ]


@pytest.mark.parametrize("kind", ["max", "average"])
def test_a_window_of_only_padding_gives_zero(kind):
    layer = layers.Pooling2d(kind, padding=((0, 0), (1, 0)))
    assert_same(run(layer, row([-4])), row([0, -4]))
    assert_same(run(layer, quantized(row([-4]), "int8", 0.5, 7)), row([7, -4], "int8"))


def test_stride_zero_is_global():
    x = normal(2, 3, 4, 5)
    assert_close(run(layers.Pooling2d("average", 0, 0), x), x.mean((1, 2), keepdims=True))
    assert inferred(layers.Pooling2d("average", 0, 0), (2, None, None, 5)) == [(2, 1, 1, 5)]


def test_an_integer_average_rounds_stored_ties_away_from_zero():
    x = quantized(row([1, 2, -1, -2]), "int8", 0.5, 50)
    assert_same(run(layers.Pooling2d("average", (1, 2), (1, 2)), x), row([2, -2], "int8"))


@pytest.mark.parametrize("kind", ["max", "average", "l2"])
@pytest.mark.parametrize("output", [pynn.Quantization(0.1, 30), pynn.Quantization(0.13, 5)])
def test_quantized_pools_round_the_real_result(kind, output):
    x = integers((1, 5, 5, 2), "uint8", 0.1, 30)
    window = [(3, 3), (2, 2), ((1, 1), (1, 1)), "ignore_value"]
    actual = run(layers.Pooling2d(kind, *window), x, quantization=output)
    assert_steps(actual, pool(real(x), kind, *window), output, 0.501)


@pytest.mark.parametrize(
    ("layer", "shape", "message"),
    [
        (layers.Pooling2d(size=5), (1, 4, 4, 1), "does not fit"),
        (layers.Pooling2d(size=-1), (1, 4, 4, 1), "size is -1"),
        (layers.Pooling2d(stride=(0, 1)), (1, 4, 4, 1), "stride 0"),
        (layers.Pooling3d(), (1, 4, 4, 1), "expected rank 5"),
    ],
)
def test_inconsistent_layers_are_refused(layer, shape, message):
    with pytest.raises(pynn.ValidationError, match=message):
        run(layer, normal(*shape))
