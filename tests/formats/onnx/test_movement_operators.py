"""The operators that shape, make and move tensors."""

import numpy as np
import pytest
from onnx import TensorProto, numpy_helper
from support.onnx_models import Const, check, check_graph, floats, node, run_reference

X = floats(2, 3, 4)
END = np.iinfo(np.int64).max

# A parameter is stored in the model or arrives with the call, and a rank is declared or is not.
either_way = pytest.mark.parametrize("given", [Const, np.asarray])
any_rank = pytest.mark.parametrize("known", ["shape", "nothing"])


@either_way
@any_rank
@pytest.mark.parametrize("shape", [[4, 6], [0, -1], [0, 0, 2, -1], [-1]])
def test_reshape_copies_zeros(shape, given, known):
    check("Reshape", X, given(shape), known=known)


def test_reshape_allows_zeros():
    check("Reshape", floats(0, 3), Const([3, 0]), allowzero=1)


@any_rank
@pytest.mark.parametrize("axis", [0, 1, 2, 3, -1])
def test_flatten(axis, known):
    check("Flatten", X, axis=axis, known=known)


@either_way
@any_rank
def test_squeeze_and_unsqueeze(given, known):
    check("Squeeze", floats(1, 3, 1, 1), given([-1, 0]), known=known)
    check("Squeeze", floats(1, 3, 1), known=known)
    check("Unsqueeze", X, given([-1, 3, 0]), known=known)
    check("Unsqueeze", X, given([1]), known=known)


def test_parameters_are_attributes_in_older_opsets():
    check("Squeeze", floats(1, 3, 1), axes=[0], opset=11)
    check("Unsqueeze", X, axes=[0, 2], opset=11)
    check("Split", X, split=[1, 3], axis=2, outputs=2, opset=11)
    check("Slice", X, starts=[1], ends=[1000], axes=[1], opset=9)
    check("Pad", X, pads=[0, 1, 0, 0, 0, 2], value=3.0, opset=9)


@any_rank
def test_shape_and_size(known):
    check("Shape", X, known=known)
    check("Shape", X, start=-2, end=10, known=known)
    check("Size", X, known=known)
    check("Size", np.float32(1), known=known)
    check_graph([node("Shape", "x", "s"), node("Size", "s", "y")], {"x": X}, "y", known=known)


@pytest.mark.parametrize(
    "value",
    [
        {"value": numpy_helper.from_array(X)},
        {"value_float": 1.5},
        {"value_floats": [1.5, 2.0]},
        {"value_int": 2**40},
        {"value_ints": [-(2**40), 3]},
    ],
)
def test_constant(value):
    check("Constant", **value)


@either_way
@pytest.mark.parametrize("shape", [[2, 3], [0], []])
def test_constant_of_shape(shape, given):
    check("ConstantOfShape", given(shape, np.int64))
    check("ConstantOfShape", given(shape, np.int64), value=numpy_helper.from_array(np.int64([END])))


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int16, np.int64])
@pytest.mark.parametrize("limits", [(1, 8, 3), (5, -1, -2), (3, 0, 1)])
def test_range(limits, dtype):
    check("Range", *(dtype(limit) for limit in limits))


@either_way
def test_one_hot(given):
    check("OneHot", np.int64([[0, -1], [5, 2]]), given([4]), given([2, 7], np.float32), axis=1)


@any_rank
@pytest.mark.parametrize("k", [0, 1, -2, 9])
def test_diagonals(k, known):
    check("EyeLike", floats(3, 4), k=k, dtype=TensorProto.INT64, known=known)
    for upper in (0, 1):
        check("Trilu", X, np.int64(k), upper=upper, known=known)


@either_way
def test_plain_movement(given):
    check("Identity", X)
    check("Transpose", X)
    check("Transpose", X, perm=[1, 2, 0])
    check("Concat", X, floats(2, 0, 4), Const(X), axis=-2)
    check("Tile", X, given([2, 1, 3]))
    check("Expand", floats(3, 1), given([2, 1, 4]))
    check("Expand", X, given([1]))
    check("ReverseSequence", X, given([2, 1, 2]))


@either_way
def test_split(given):
    check("Split", X, given([1, 0, 3]), axis=-1, outputs=3)
    check("Split", floats(7, 2), num_outputs=3, outputs=3)
    check("Split", X, axis=2, outputs=2, opset=13)


@pytest.mark.parametrize("mode", ["DCR", "CRD"])
def test_blocks(mode):
    check("DepthToSpace", floats(2, 12, 2, 3), blocksize=2, mode=mode)
    check(
        "SpaceToDepth", floats(2, 3, 4, 6), blocksize=2, mode=mode, opset=28, oracle=run_reference
    )


@any_rank
@pytest.mark.parametrize("computed", ["", "starts", "starts ends steps", "axes"])
@pytest.mark.parametrize(
    "lists",
    [
        ([1], [END], None, None),
        ([1, 0], [3, -1], [-1, 0], None),
        ([-1, 1], [-END, 100], [2, -2], [-2, 1]),
        ([2], [1], [1], [1]),
    ],
)
def test_slice(lists, computed, known):
    inputs = [
        None if values is None else (np.asarray if name in computed else Const)(values)
        for name, values in zip(("starts", "ends", "axes", "steps"), lists, strict=True)
    ]
    check("Slice", X, *inputs, known=known)


@either_way
@any_rank
@pytest.mark.parametrize("mode", ["constant", "reflect", "edge", "wrap"])
def test_pad(mode, given, known):
    check("Pad", X, given([1, 0, 3, 0, 2, 1]), given(5, np.float32), mode=mode, known=known)
    check("Pad", X, given([2, 1, 0, 2]), None, given([-1, 1]), mode=mode, known=known)
    check("Pad", X, given([0, -1, 1, 0, 0, -1]), mode=mode, known=known)


@pytest.mark.parametrize("mode", ["edge", "wrap"])
def test_margins_may_be_wider_than_the_tensor(mode):
    check("Pad", X, Const([5, 7, 9, 3, 4, 10]), mode=mode, oracle=run_reference)


def test_center_crop_pad():
    check("CenterCropPad", floats(7, 3, 4), np.int64([4, 6, 4]))
    check("CenterCropPad", floats(7, 3, 4), Const([7, 2]), axes=[-1, 0])
