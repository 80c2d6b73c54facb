"""Pooling with indices, and unpooling, against NumPy."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from support.one_layer import assert_same, inferred, ints, run

import pynn
from pynn import layers


def distinct(*shape):
    return np.random.default_rng(0).permutation(np.prod(shape)).reshape(shape).astype(np.float32)


@pytest.mark.parametrize("axes", [1, 2, 3, 4])
@pytest.mark.parametrize("layout", ["channels_first", "channels_last"])
def test_pooling_finds_each_maximum_and_its_element(axes, layout):
    x = distinct(2, 3, *(7, 6, 5, 4)[:axes])
    padded = np.pad(x, [(0, 0)] * 2 + [(1, 2)] * axes, constant_values=-1)
    windows = sliding_window_view(padded, (5,) * axes, range(2, 2 + axes))
    expected = windows[(..., *[slice(None, None, 2)] * 2 * axes)].max(tuple(range(-axes, 0)))
    if layout == "channels_last":
        x, expected = np.moveaxis(x, 1, -1), np.moveaxis(expected, 1, -1)
    pool = layers.MaxPoolWithIndices(
        (3,) * axes, (2,) * axes, (2,) * axes, ((1, 2),) * axes, layout=layout
    )
    values, indices = run(pool, x)
    assert_same(values, expected)
    assert_same(x.ravel()[indices], expected)
    assert indices.dtype == np.int64


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, [1, 3]),
        ({"rounding": "ceiling"}, [1, 3, 4]),
        ({"padding_rule": "same"}, [1, 3, 4]),
        ({"padding_rule": "same_lower"}, [0, 2, 4]),
        ({"padding": ((1, 1),), "rounding": "ceiling"}, [0, 2, 4]),
    ],
)
def test_padding_and_rounding_place_the_windows(fields, expected):
    x = np.arange(5, dtype=np.float32).reshape(1, 5, 1)
    assert run(layers.MaxPoolWithIndices((2,), (2,), **fields), x)[1].ravel().tolist() == expected


@pytest.mark.parametrize(
    ("indexing", "expected"), [("tensor", [1, 6]), ("column_major", [2, 5]), ("window", [1, 2])]
)
def test_unpooling_undoes_each_way_to_count(indexing, expected):
    x = np.array([[0, 9, 1, 2], [9, 3, 8, 4]], np.int8).reshape(1, 2, 4, 1)
    values, indices = run(layers.MaxPoolWithIndices((2, 2), (2, 2), indexing=indexing), x)
    assert indices.ravel().tolist() == expected
    restored = run(layers.MaxUnpool((2, 2), (2, 2), indexing=indexing), values, indices)
    assert restored.reshape(2, 4).tolist() == [[0, 9, 0, 0], [0, 0, 8, 0]]


def test_unpooling_takes_its_shape_from_an_input_and_refuses_an_index_outside():
    unpool, values = layers.MaxUnpool((2,), (2,)), distinct(1, 2, 1) + 1
    assert inferred(unpool, (1, 2, 1), (1, 2, 1)) == [(1, 4, 1)]
    indices = ints([[[0], [4]]])
    assert run(unpool, values, indices, ints([1, 5, 1]))[0, 4] == values[0, 1]
    with pytest.raises(
        pynn.InputError, match=r"index 4 is outside the output of shape \(1, 4, 1\)"
    ):
        run(unpool, values, indices)
