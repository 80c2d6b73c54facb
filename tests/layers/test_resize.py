"""Resizing against NumPy and worked examples."""

import numpy as np
import pytest
from support.neural import assert_close, channels_first, integers, normal
from support.one_layer import assert_same, assert_steps, inferred, ints, real, run

import pynn
from pynn import layers


def coordinates(size, new_size, align_corners=False, half_pixel_centers=False):
    if align_corners:
        return np.linspace(0, size - 1, new_size)
    offset = 0.5 * half_pixel_centers
    return (np.arange(new_size) + offset) * size / new_size - offset


def bilinear(x, size, **grid):
    for axis, new_size in enumerate(size, 1):
        at = coordinates(x.shape[axis], new_size, **grid)
        weights = [np.interp(at, np.arange(x.shape[axis]), unit) for unit in np.eye(x.shape[axis])]
        x = np.moveaxis(np.tensordot(x, weights, (axis, 0)), -1, axis)
    return x


GRIDS = [{}, {"align_corners": True}, {"half_pixel_centers": True}]


@pytest.mark.parametrize("grid", GRIDS)
@pytest.mark.parametrize("size", [(9, 3), (1, 14)])
def test_bilinear_resizing_interpolates_in_both_layouts(grid, size):
    x = normal(2, 4, 7, 3)
    expected = bilinear(x, size, **grid)
    assert_close(run(layers.Resize(size, **grid), x), expected)
    planar = run(layers.Resize(size, **grid, layout="NCHW"), channels_first(x))
    assert_close(planar, channels_first(expected))


@pytest.mark.parametrize(
    ("grid", "expected"),
    list(zip(GRIDS, [[1, 1, 2, 2, 3], [1, 2, 2, 3, 3], [1, 1, 2, 3, 3]], strict=True)),
)
def test_nearest_resizing_copies_elements_of_any_type(grid, expected):
    actual = run(layers.Resize((1, 5), "nearest", **grid), np.int64([[[[1], [2], [3]]]]))
    assert_same(actual, np.int64(expected).reshape(1, 1, 5, 1))


def test_arm_nn_resizes_int16_at_exact_coordinates():
    x = integers((1, 5, 7, 2), "int16", 0.001)
    actual = run(layers.Resize((9, 11), arithmetic="armnn"), x)
    assert_steps(actual, bilinear(real(x), (9, 11)), x.quantization, 0.55)


def test_the_size_may_arrive_at_run_time():
    x = normal(1, 3, 3, 2)
    assert_close(run(layers.Resize(), x, ints([4, 5])), bilinear(x, (4, 5)))
    assert inferred(layers.Resize(), x.shape, (2,)) == [(1, None, None, 2)]


@pytest.mark.parametrize(
    ("layer", "shape", "message"),
    [
        (layers.Resize(), (1, 4, 4, 1), r"size is \(0, 0\)"),
        (layers.Resize(2), (1, 0, 4, 1), "no pixel"),
        (layers.Resize(2, align_corners=True, half_pixel_centers=True), (1, 4, 4, 1), "both set"),
    ],
)
def test_inconsistent_layers_are_refused(layer, shape, message):
    with pytest.raises(pynn.ValidationError, match=message):
        run(layer, normal(*shape))
