"""The layers that read, write or find elements by index, against NumPy."""

import numpy as np
import pytest
from support.one_layer import assert_same, inferred, ints, quantized, run, sample

import pynn
from pynn import layers


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("indices", [2, [], [[0, 2], [2, 1], [1, 1]]])
@pytest.mark.parametrize("dtype", ["int16", "int32", "int64"])
def test_gather_takes_slices_along_an_axis(axis, indices, dtype):
    x = sample((3, 4, 5))
    indices = np.array(indices, dtype)
    assert_same(run(layers.Gather(axis), x, indices), np.take(x, indices, axis))


@pytest.mark.parametrize(("axis", "batch_dims"), [(1, 1), (2, 1), (2, -2)])
def test_gather_indexes_each_batch_by_itself(axis, batch_dims):
    x = sample((2, 3, 4, 2))
    indices = sample((2, 2, 3), "int32") % 3
    expected = np.stack([np.take(*pair, axis - 1) for pair in zip(x, indices, strict=True)])
    assert_same(run(layers.Gather(axis, batch_dims), x, indices), expected)


def test_gather_counts_negative_indices_from_the_end_only_if_asked():
    x = sample((3,))
    assert_same(run(layers.Gather(negative_indices=True), x, ints([-1, -3])), x[[-1, -3]])
    with pytest.raises(pynn.InputError, match="index -4 is out of range"):
        run(layers.Gather(negative_indices=True), x, ints([-4]))


def test_gather_dequantizes_rows_that_each_have_a_scale():
    table = quantized([[1, 2], [3, 4], [5, 6]], "int8", [0.5, 2.0, 0.25], [0, 0, 1], axis=0)
    expected = np.array([[1, 1.25], [0.5, 1]], np.float32)
    assert_same(run(layers.Gather(), table, ints([2, 0])), expected)


def test_gather_dequantizes_into_a_float_output():
    table = quantized([10, 20], "uint8", 0.5, 12)
    assert run(layers.Gather(), table, ints([1, 0]), dtype="float32").tolist() == [4, -1]


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_gather_nd_takes_slices_by_coordinates(depth):
    x = sample((3, 4, 5))
    indices = sample((2, 2, depth), "int64") % 3
    assert_same(run(layers.GatherNd(), x, indices), x[*np.moveaxis(indices, -1, 0)])


FUNCTIONS = {
    "update": lambda old, update: update,
    "add": np.add,
    "sub": np.subtract,
    "max": np.maximum,
    "min": np.minimum,
    "mul": np.multiply,
}


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8", "int64"])
def test_scatter_nd_applies_repeated_updates_in_order(function, dtype):
    x = sample((3, 4, 10), dtype)
    indices = ints([[2, 1], [0, 3], [2, 1]])
    updates = sample((3, 10), dtype, seed=1)

    def scattered(start):
        for at, update in zip(indices, updates, strict=True):
            start[*at] = FUNCTIONS[function](start[*at], update)
        return start

    layer = layers.ScatterNd(function)
    assert_same(run(layer, x, indices, updates), scattered(x.copy()))
    assert_same(run(layer, None, indices, updates, ints(x.shape)), scattered(np.zeros_like(x)))


@pytest.mark.parametrize(("stored", "expected"), [(False, [16, 10, 127]), (True, [26, 0, -16])])
def test_scatter_nd_adds_quantized_values_as_real_numbers_or_as_stored(stored, expected):
    updates = quantized([12, 14, 120, 120], "int8", 0.5, 10)
    y = run(layers.ScatterNd("add", (3,), stored), None, ints([[0], [0], [2], [2]]), updates)
    assert y.tolist() == expected


def test_scatter_nd_adds_bools_as_or():
    y = run(layers.ScatterNd("add", (2,)), None, ints([[1], [1]]), np.array([True, True]))
    assert_same(y, np.array([False, True]))


def test_sparse_to_dense_takes_each_form_of_indices_and_values():
    assert run(layers.SparseToDense((3,)), ints(1), None, ints(7)).tolist() == [0, 7, 0]
    vector = run(layers.SparseToDense((3,)), ints([0, 2]), None, ints(7), ints(-1))
    assert vector.tolist() == [7, -1, 7]
    matrix = run(layers.SparseToDense(), ints([[0, 1], [1, 0]]), ints([2, 2]), ints([5, 6]))
    assert matrix.tolist() == [[0, 5], [6, 0]]


@pytest.mark.parametrize("index", [-1, 3, 2**40])
def test_an_index_out_of_range_is_an_input_error(index):
    x = sample((3,))
    indices = np.array([[index]], np.int64)
    for layer, inputs in [
        (layers.Gather(), (x, indices)),
        (layers.GatherNd(), (x, indices)),
        (layers.ScatterNd(), (x, indices, x[:1])),
        (layers.SparseToDense((3,)), (indices, None, x[:1])),
    ]:
        with pytest.raises(pynn.InputError, match=f"index {index} is out of range"):
            run(layer, *inputs)


@pytest.mark.parametrize(
    "x",
    [
        sample((2, 3, 4)) % 3 == 0,
        np.array([0.0, -0.0, np.nan, 1e-45], np.float32),
        np.zeros((2, 2), np.int64),
        np.zeros((0, 2), bool),
        np.array(True),
    ],
)
def test_where_lists_the_coordinates_of_what_is_not_0(x):
    assert_same(run(layers.Where(), x), np.argwhere(x).astype(np.int64))


@pytest.mark.parametrize("dtype", ["float32", "int8", "int64"])
@pytest.mark.parametrize("size", [0, 1, 300])
def test_unique_keeps_the_order_of_first_appearance(dtype, size):
    x = sample((size,), dtype)
    values = list(dict.fromkeys(x.tolist()))
    places = ints([values.index(value) for value in x.tolist()])
    assert_same(run(layers.Unique(), x), [np.array(values, dtype), places])


def test_unique_joins_signed_zeros_but_not_nans():
    _, places = run(layers.Unique(), np.array([0.0, np.nan, -0.0, np.nan], np.float32))
    assert places.tolist() == [0, 1, 0, 2]


@pytest.mark.parametrize(
    ("layer", "inputs", "outputs"),
    [
        (layers.Gather(1, 1), [(None, None, 4), (2, None)], [(2, None, 4)]),
        (layers.GatherNd(), [(None, 3, 4), (None, 2)], [(None, 4)]),
        (layers.GatherNd(), [(2, 3), (5, None)], [None]),
        (layers.Where(), [(2, 3)], [(None, 2)]),
        (layers.Unique(), [(5,)], [(None,), (5,)]),
    ],
    ids=repr,
)
def test_rules_keep_what_is_known(layer, inputs, outputs):
    assert inferred(layer, *inputs) == outputs


@pytest.mark.parametrize(
    ("layer", "shapes", "message"),
    [
        (layers.Gather(0, 1), [(2, 2), (2, 2)], "batch_dims 1"),
        (layers.Gather(1, 1), [(2, 2), (3, 2)], "input 1"),
        (layers.GatherNd(), [(2,), (1, 2)], "2 coordinates"),
        (layers.GatherNd(), [(2,), ()], "scalar"),
        (layers.ScatterNd(), [(2, 3), (1, 1), (1, 2)], r"expected \(1, 3\)"),
        (layers.SparseToDense(), [(2,), (2,), (2,)], "input 0"),
        (layers.SparseToDense(), [(2,), (1,), (3,)], "expected 2 element"),
        (layers.Unique(), [(2, 2)], "rank 1"),
    ],
    ids=repr,
)
def test_inconsistent_layers_are_refused(layer, shapes, message):
    with pytest.raises(pynn.ValidationError, match=message):
        run(layer, *(sample(shape, "int32") for shape in shapes))
