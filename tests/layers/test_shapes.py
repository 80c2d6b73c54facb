"""The layers that change or report shapes, and those that make new tensors, against NumPy."""

import numpy as np
import pytest
from support.one_layer import DTYPES, assert_same, inferred, ints, quantized, run, sample

import pynn
from pynn import layers


@pytest.mark.parametrize(
    ("shape", "target"),
    [((2, 3, 4), (4, 6)), ((2, 3, 4), (2, -1, 2)), ((1, 1), ()), ((0, 3), (-1, 6)), ((), (1, -1))],
)
def test_reshape_takes_its_target_from_the_descriptor_or_an_input(shape, target):
    x = sample(shape)
    assert_same(run(layers.Reshape(target), x), x.reshape(target))
    assert_same(run(layers.Reshape(), x, ints(target)), x.reshape(target))


def test_reshape_of_an_empty_tensor_to_another_lets_the_other_sizes_decide():
    assert run(layers.Reshape((0, -1)), sample((0, 2, 3))).shape == (0, 6)


def test_reshape_keeps_the_bytes_under_another_quantization():
    x = quantized([1, 2], "int8", 1.0, 0)
    y = run(layers.Reshape((2, 1)), x, dtype="int8", quantization=pynn.Quantization(0.5, 9))
    assert y.tolist() == [[1], [2]]


@pytest.mark.parametrize("layer", [layers.MemCopy(), layers.MemImport(), layers.Debug()], ids=repr)
def test_identity_layers_pass_their_input_on(layer):
    assert_same(run(layer, sample((2, 3))), sample((2, 3)))


@pytest.mark.parametrize("axes", [(), (0,), (-2, 0)])
def test_squeeze_removes_axes_of_size_1(axes):
    x = sample((1, 3, 1, 2))
    assert_same(run(layers.Squeeze(axes), x), np.squeeze(x, axes or None))


@pytest.mark.parametrize("axis", [0, 2, -1, -3])
def test_expand_dims_adds_an_axis(axis):
    x = sample((2, 3))
    assert_same(run(layers.ExpandDims(axis), x), np.expand_dims(x, axis))
    assert_same(run(layers.ExpandDims(), x, ints(axis)), np.expand_dims(x, axis))


@pytest.mark.parametrize("shape", [(), (2, 0, 3)])
def test_shape_and_rank_describe_the_input(shape):
    assert_same(run(layers.Shape(), sample(shape)), ints(shape))
    assert_same(run(layers.Shape(), sample(shape), dtype="int64"), np.array(shape, np.int64))
    assert_same(run(layers.Rank(), sample(shape)), ints(len(shape)))


def test_broadcast_shapes_follows_numpy():
    assert_same(run(layers.BroadcastShapes(), ints([5, 1, 0]), ints([4, 1])), ints([5, 4, 0]))
    with pytest.raises(pynn.InputError, match="3 and 2 do not broadcast"):
        run(layers.BroadcastShapes(), ints([3]), ints([2]))


@pytest.mark.parametrize("dtype", [*DTYPES, "bool"])
def test_fill_repeats_a_value_of_any_type(dtype):
    value = np.array(7).astype(dtype)
    assert_same(run(layers.Fill(), ints([3, 5]), value), np.full((3, 5), value))


def test_fill_converts_the_descriptors_value_to_the_outputs_type():
    fill = layers.Fill(value=2.75)
    quarters = pynn.Quantization(0.25, 10)
    assert run(fill, ints([1])).tolist() == [2.75]
    assert run(fill, ints([1]), dtype="int32").tolist() == [2]
    assert run(fill, ints([1]), dtype="uint8", quantization=quarters).tolist() == [21]


def test_zeros_like_gives_real_zeros():
    assert_same(run(layers.ZerosLike(), sample((2, 3), "int64")), np.zeros((2, 3), np.int64))
    assert run(layers.ZerosLike(), quantized([1, 2], "int8", 0.5, -7)).tolist() == [-7, -7]


@pytest.mark.parametrize(
    ("dtype", "arguments"),
    [
        ("int32", (2, 11, 3)),
        ("int32", (10, -1, -4)),
        ("int32", (4, 4, 1)),
        ("int32", (-(2**31), 2**31 - 1, 2**30)),
        ("int64", (2**60, 2**60 + 3, 1)),
        ("float32", (0.5, 2.1, 0.25)),
    ],
)
def test_range_steps_up_to_its_limit(dtype, arguments):
    values = np.arange(*arguments) if dtype == "float32" else list(range(*arguments))
    scalars = [np.array(argument, dtype) for argument in arguments]
    assert_same(run(layers.Range(), *scalars), np.array(values, dtype))


@pytest.mark.parametrize("arguments", [(0, 5, 0), (0, 5, -1), (0, np.nan, 1), (0, np.inf, 1)])
def test_range_refuses_steps_that_never_arrive(arguments):
    with pytest.raises(pynn.Error, match=r"do not lead|limit"):
        run(layers.Range(), *(np.float32(argument) for argument in arguments))


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_one_hot_ignores_indices_outside_the_depth(axis):
    indices = ints([[0, 3, -1], [2, 4, 1]])
    hot = np.moveaxis(indices[..., None] == np.arange(4), -1, axis)
    assert_same(run(layers.OneHot(4, axis), indices), hot.astype(np.float32))
    given = run(layers.OneHot(axis=axis), indices, ints(4), np.int8(5), np.int8(-2))
    assert_same(given, np.where(hot, 5, -2).astype(np.int8))


def test_matrix_diagonal_builds_square_matrices():
    x = sample((2, 3))
    assert_same(run(layers.MatrixDiagonal(), x), np.stack([np.diag(row) for row in x]))


@pytest.mark.parametrize("shape", [(2, 3, 5), (2, 5, 3), (3, 3)])
def test_matrix_set_diagonal_keeps_the_other_elements(shape):
    x = sample(shape)
    diagonal = -sample((*shape[:-2], 3))
    expected = x.copy()
    expected[..., range(3), range(3)] = diagonal
    assert_same(run(layers.MatrixSetDiagonal(), x, diagonal), expected)


@pytest.mark.parametrize(
    ("layer", "inputs", "output"),
    [
        (layers.Reshape((2, -1)), [None], (2, None)),
        (layers.Reshape(), [(6,), (3,)], (None, None, None)),
        (layers.Squeeze((1,)), [(None, None, 2)], (None, 2)),
        (layers.Squeeze(), [(None, 1)], None),
        (layers.ExpandDims(1), [(None, 2)], (None, 1, 2)),
        (layers.Shape(), [None], (None,)),
        (layers.Rank(), [None], ()),
        (layers.Fill(), [(2,)], (None, None)),
        (layers.OneHot(), [(None, 3), ()], (None, 3, None)),
    ],
    ids=repr,
)
def test_rules_keep_what_is_known(layer, inputs, output):
    assert inferred(layer, *inputs) == [output]


@pytest.mark.parametrize(
    ("layer", "shape", "error", "message"),
    [
        (layers.Reshape((-1, -1)), (4,), pynn.ValidationError, "only one size"),
        (layers.Reshape((3, -1)), (4,), pynn.ValidationError, "no shape like"),
        (layers.Reshape((5,)), (4,), pynn.ValidationError, "do not fit"),
        (layers.Reshape((2**16, 2**16, -1)), (4,), pynn.LimitError, "limit"),
        (layers.Squeeze((0,)), (4,), pynn.ValidationError, "size 1"),
        (layers.ExpandDims(), (1,) * 8, pynn.LimitError, "rank"),
        (layers.MatrixDiagonal(), (), pynn.ValidationError, "rank 1 or more"),
    ],
    ids=repr,
)
def test_inconsistent_layers_are_refused(layer, shape, error, message):
    with pytest.raises(error, match=message):
        run(layer, sample(shape))
