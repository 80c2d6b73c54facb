"""The operators that read, write or find elements by index."""

import numpy as np
import pytest
from support.onnx_models import Const, check, floats, model, one_node, run_reference

import pynn

X = floats(2, 3, 4)
REPEATS = np.float32([[2, 1, 2, 0], [1, 1, 1, 3], [2, 1, 2, 0]])


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_gather(axis):
    check("Gather", X, np.int64([[0, -1], [1, 1]]), axis=axis)
    check("Gather", X, Const(-2), axis=axis)
    check("GatherElements", X, np.int64([[[1, -1]], [[0, -2]]]), axis=axis)


@pytest.mark.parametrize("batch_dims", [0, 1])
def test_gather_nd(batch_dims):
    check("GatherND", X, np.int64([[[1, -1], [0, 0]], [[-2, 2], [1, 1]]]), batch_dims=batch_dims)


@pytest.mark.parametrize("reduction", ["none", "add", "mul", "max", "min", "mean"])
@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_scatter(reduction, dtype):
    options = {"reduction": reduction, "opset": 29, "oracle": run_reference}
    last = 1 if reduction == "none" else -1
    data, updates = (REPEATS - 5).astype(dtype), (floats(2, 4) * 9).astype(dtype)
    check("ScatterND", data, np.int64([[2], [last]]), updates, **options)
    check("ScatterElements", data, np.int64([[3, last]]), updates[:1, :2], axis=1, **options)


def test_scatter_of_opset_9():
    check("Scatter", REPEATS, np.int64([[2, 0, 1]]), floats(1, 3), opset=9)


@pytest.mark.parametrize("operator", ["Gather", "GatherElements", "GatherND"])
@pytest.mark.parametrize("index", [2, -3])
def test_an_index_out_of_range_is_bad_input(operator, index):
    indices = np.int64([[[index]]])
    loaded = pynn.load(model(*one_node(operator, X, indices)).SerializeToString())
    with pytest.raises(pynn.InputError, match=f"index {index} is out of range for axis 0"):
        loaded(X, indices)


def test_shapes_that_depend_on_values():
    check("NonZero", REPEATS)
    check("NonZero", np.zeros(3, bool))
    check("Compress", X, np.array([True, False, True]), axis=-1)
    check("Compress", X, np.array([False, True, True]))


@pytest.mark.parametrize("axis", [{}, {"axis": 0}, {"axis": -1}])
@pytest.mark.parametrize("rising", [0, 1])
def test_unique(axis, rising):
    check("Unique", REPEATS, sorted=rising, outputs=4, **axis)


@pytest.mark.parametrize("operator", ["NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"])
@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize("weights", [None, np.float32([1, 2, 0.5])])
def test_losses(operator, reduction, weights):
    targets = np.int64([[0, 2, -100, 1], [1, 1, 0, -100]])
    inputs = [X, targets] + ([] if weights is None else [weights])
    check(operator, *inputs, reduction=reduction, ignore_index=-100, oracle=run_reference)
