"""Softmax and LogSoftmax are found where a graph spells them out."""

import numpy as np
import pytest
from support.onnx_models import Const, check_graph, floats, model, node

import pynn


def spelled_out(kind, x, max_axes=(1,), sum_axes=(1,), keepdims=1, outputs="y"):
    nodes = [
        node("ReduceMax", "x max_axes", "largest", keepdims=keepdims),
        node("Sub", "x largest", "shifted"),
        node("Exp", "shifted", "powers"),
        node("ReduceSum", "powers sum_axes", "total", keepdims=keepdims),
    ]
    if kind == "Softmax":
        nodes += [node("Div", "powers total", "y")]
    else:
        nodes += [node("Log", "total", "logarithm"), node("Sub", "shifted logarithm", "y")]
    return nodes, {"x": x, "max_axes": Const(max_axes), "sum_axes": Const(sum_axes)}, outputs


def final_types(parts):
    *_, last = pynn.read(model(*parts).SerializeToString()).passes().values()
    return {layer.type for layer in last.layers} - {"Input", "Output"}


@pytest.mark.parametrize("kind", ["Softmax", "LogSoftmax"])
@pytest.mark.parametrize("axes", [((1,), (1,)), ((-1,), (2,))])
def test_the_formula_becomes_one_layer(kind, axes):
    parts = spelled_out(kind, floats(2, 5, 19), *axes)
    check_graph(*parts)
    assert final_types(parts) == {kind}


@pytest.mark.parametrize("kind", ["Softmax", "LogSoftmax"])
@pytest.mark.parametrize(
    "change",
    [
        {"sum_axes": (0,)},
        {"max_axes": (0, 1), "sum_axes": (0, 1)},
        {"keepdims": 0},
        {"outputs": "y total"},
    ],
)
def test_other_formulas_stay(kind, change):
    parts = spelled_out(kind, floats(4, 4), **change)
    check_graph(*parts)
    assert kind not in final_types(parts)


@pytest.mark.parametrize("backend", pynn.backends())
@pytest.mark.parametrize(("size", "axis"), [(3, 0), (3, 1), (37, 0), (37, 1)])
def test_the_logarithm_of_a_near_certainty_is_not_rounded_to_zero(backend, size, axis):
    x = np.float32(20) * (np.eye(size, dtype=np.float32) - 1)
    proto = model([node("LogSoftmax", "x", "y", axis=axis)], {"x": x}, "y")
    expected = x - np.log1p((size - 1) * np.exp(-20.0))
    result = pynn.load(proto.SerializeToString(), backend=backend)(x)
    np.testing.assert_allclose(result, expected, rtol=1e-5, atol=0)
