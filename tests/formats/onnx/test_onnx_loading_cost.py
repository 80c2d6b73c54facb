"""Small ONNX files that describe much work or memory are cheap to load, or are refused."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from support.loading_cost import assert_cheap
from support.onnx_models import Const, graph, model, node, one_node

X = {"x": np.float32([1])}


def chain(count, step, **inputs):
    nodes = [step(f"v{i}" if i else "x", f"v{i + 1}") for i in range(count)]
    return model(nodes, X | inputs, f"v{count}")


def reversed_chain():
    proto = chain(20_000, lambda x, y: node("Neg", x, y))
    proto.graph.node.reverse()
    return proto


def doubling_functions():
    def calls_twice(level):
        callee = f"local.F{level - 1}" if level else "Neg"
        nodes = [node(callee, "x", "t"), node(callee, "t", "y")]
        return helper.make_function("local", f"F{level}", ["x"], ["y"], nodes, [])

    return model([node("local.F29", "x", "y")], X, "y", functions=[*map(calls_twice, range(30))])


def nested_branches(depth, innermost):
    step = innermost
    for level in range(depth):
        other = graph([], {}, "x")
        step = node(
            "If", "c", f"y{level}", then_branch=graph([step], {}, step.output), else_branch=other
        )
    return model([step], X | {"c": np.True_}, step.output)


def vast_sparse_tensor():
    proto = model([], {}, "s")
    parts = numpy_helper.from_array(np.float32([1]), "s"), numpy_helper.from_array(np.int64([0]))
    proto.graph.sparse_initializer.append(helper.make_sparse_tensor(*parts, [1 << 29]))
    return proto


def many_large_constants(operator, *inputs):
    names = [f"y{i}" for i in range(200)]
    nodes = [node(operator, [*inputs, "shape"], name) for name in names]
    nodes += [node("ReduceSum", name, f"sum_{name}") for name in names]
    stored = {"one": Const(1, np.float32), "shape": Const([1 << 22])}
    return model(nodes, stored, [f"sum_{name}" for name in names])


def doubling_constants():
    nodes = [node("Concat", f"v{i} v{i}", f"v{i + 1}", axis=0) for i in range(26)]
    return model(nodes, {"v0": Const([1], np.float32)}, "v26")


def long_sequence():
    nodes = [node("SequenceInsert", f"s{i} x", f"s{i + 1}") for i in range(10_000)]
    ends = node("SequenceEmpty", [], "s0"), node("SequenceLength", "s10000", "y")
    return model([*ends, *nodes], X, "y")


def many_attributes():
    proto = model(*one_node("Neg", X["x"]))
    proto.graph.node[0].attribute.extend([onnx.AttributeProto()] * 100_000)
    return proto


def recursive_function():
    function = helper.make_function("local", "F", ["x"], ["y"], [node("local.F", "x", "y")], [])
    return model([node("local.F", "x", "y")], X, "y", functions=[function])


def many_groups():
    inputs = {"x": np.zeros((1, 2048, 1, 1, 1), np.float32)}
    inputs["w"] = Const(np.ones((2048, 1, 1, 1, 1), np.float32))
    return chain(2000, lambda x, y: node("Conv", [x, "w"], y, group=2048), **inputs)


def many_deformable_convolutions():
    pixel = np.zeros((1, 1, 1, 1), np.float32)
    inputs = {"x": pixel, "w": pixel, "o": np.zeros((1, 2, 1, 1), np.float32)}
    return chain(10_000, lambda x, y: node("DeformConv", [x, "w", "o"], y), **inputs)


def many_transforms():
    nodes = [node("STFT", ["x", "step", "", "length"], f"y{i}") for i in range(1000)]
    inputs = {"x": np.zeros((1, 1024, 1), np.float32), "step": Const(1), "length": Const(1024)}
    return model(nodes, inputs, "y0")


CASES = {
    "recursive function": (recursive_function, "or a function"),
    "many groups": (many_groups, "expands"),
    "many deformable convolutions": (many_deformable_convolutions, "expands"),
    "many transforms": (many_transforms, "expands"),
    "reversed chain": (reversed_chain, "loaded"),
    "doubling functions": (doubling_functions, "calls of functions expand"),
    "deep branches": (lambda: nested_branches(30, node("Neg", "x", "y")), "loaded"),
    "branches that all fail": (
        lambda: nested_branches(30, node("Concat", "x", "y")),
        "lacks the attribute",
    ),
    "vast sparse tensor": (vast_sparse_tensor, "expands"),
    "vast ConstantOfShape": (
        lambda: model(*one_node("ConstantOfShape", Const([1 << 30]))),
        "memory_limit",
    ),
    "many ConstantOfShape": (lambda: many_large_constants("ConstantOfShape"), "loaded"),
    "many Expand": (lambda: many_large_constants("Expand", "one"), "loaded"),
    "doubling constants": (doubling_constants, "loaded"),
    "long sequence": (long_sequence, "loaded"),
    "many attributes": (many_attributes, "more than 256 attributes"),
}


@pytest.mark.parametrize("name", CASES)
def test_a_small_file_is_cheap_to_load_or_meets_a_limit(name):
    make, expected = CASES[name]
    assert_cheap(make().SerializeToString(), expected)
