"""If, Loop and Scan, sequences, optionals and local functions."""

import numpy as np
import pytest
from onnx import AttributeProto, TensorProto, helper
from support.onnx_models import (
    Const,
    assert_runs,
    check_graph,
    feeds_of,
    floats,
    graph,
    model,
    node,
    run_reference,
)

import pynn

X = floats(4, 3)
COUNTERS = {"i": np.int64(0), "go": np.True_}


def branch(*nodes, **stored):
    return graph(list(nodes), stored, nodes[-1].output)


# ---- If ----


@pytest.mark.parametrize("given", [Const, np.asarray])
@pytest.mark.parametrize("holds", [True, False])
def test_branches_read_outer_values_at_any_depth(holds, given):
    inner = node(
        "If",
        "c",
        "z",
        then_branch=branch(node("MatMul", "x w", "t")),
        else_branch=branch(node("Neg", "x", "e")),
    )
    own = branch(node("Add", "doubled k", "a"), node("Concat", "a x", "b", axis=0), k=Const(X))
    nodes = [
        node("Add", "x x", "doubled"),
        node("If", "c", "y", then_branch=branch(inner), else_branch=own),
    ]
    inputs = {"c": given(holds), "x": X, "w": Const(floats(3, 2))}
    check_graph(nodes, inputs, "y", oracle=run_reference)


def test_a_branch_that_is_not_taken_need_not_suit_the_rank():
    unsuited = branch(node("Transpose", "x", "t", perm=[2, 1, 0]))
    nodes = [node("If", "c", "y", then_branch=unsuited, else_branch=branch(node("Neg", "x", "e")))]
    inputs = {"c": np.False_, "x": X}
    assert_runs(model(nodes, inputs, "y"), feeds_of(inputs), [-X])


# ---- Loop and Scan ----


@pytest.mark.parametrize("limits", ["n go", "n -", "- go"])
def test_a_loop_ends_by_its_count_or_its_condition(limits):
    steps = [
        node("Gather", "x i", "row"),
        node("Add", "sum row", "next"),
        node("Less", "i two", "again"),
        node("Mul", "next next", "square"),
    ]
    body = graph(steps, {**COUNTERS, "sum": X[0]}, "again next square")
    names = [name.strip("-") for name in limits.split()]
    inputs = {"n": np.int64(4), "go": np.True_, "x": X, "start": X[0], "two": Const(2)}
    sums = X[0] + X.cumsum(0)[: 3 if "go" in limits else 4]
    proto = model(
        [node("Loop", [*names, "start"], "total squares", body=body)], inputs, "total squares"
    )
    assert_runs(proto, feeds_of(inputs), [sums[-1], sums**2])


@pytest.mark.parametrize("turns", [0, 1, 9])
def test_carried_values_may_grow(turns):
    steps = [node("Concat", "rows x", "more", axis=0), node("Identity", "i", "turn")]
    body = graph(steps, {**COUNTERS, "rows": X}, "go more turn", known="rank")
    inputs = {"n": np.int64(turns), "x": X}
    proto = model([node("Loop", ["n", "", "x"], "y turns", body=body)], inputs, "y turns")
    assert_runs(proto, inputs, [np.tile(X, (turns + 1, 1)), np.arange(turns)])


def test_a_carried_value_may_change_its_rank():
    steps = [
        node("Add", "sum x", "next"),
        node("Shape", "sum", "shape"),
        node("Size", "shape", "r"),
    ]
    body = graph(steps, {**COUNTERS, "sum": X}, "go next r", known="nothing")
    inputs = {"n": Const(2), "x": X, "zero": Const(0, np.float32)}
    proto = model([node("Loop", ["n", "", "zero"], "y ranks", body=body)], inputs, "y ranks")
    assert_runs(proto, feeds_of(inputs), [2 * X, np.int64([0, 2])])


@pytest.mark.parametrize(
    "attributes",
    [
        {},
        {"scan_input_directions": [1, 0], "scan_output_directions": [1]},
        {"scan_input_axes": [-1, 1], "scan_output_axes": [-1]},
    ],
)
def test_scan(attributes):
    square = floats(3, 3)
    steps = [node("Sum", "state a bias", "next"), node("Mul", "next b", "out")]
    row = square[0]
    body = graph(steps, {"state": row, "a": row, "b": row}, "next out")
    nodes = [node("Scan", "s x y", "last all", body=body, num_scan_inputs=2, **attributes)]
    check_graph(nodes, {"s": row, "x": square, "y": square.T.copy(), "bias": X[1]}, "last all")


# ---- Sequences and optionals ----


@pytest.mark.parametrize("given", [Const, np.asarray])
@pytest.mark.parametrize("position", [0, 1, -1])
def test_editing_a_sequence(position, given):
    nodes = [
        node("SequenceConstruct", "a b", "two"),
        node("SequenceInsert", "two c p", "three"),
        node("SequenceInsert", "three a", "four"),
        node("SequenceErase", "four p", "fewer"),
        node("SequenceAt", "three p", "one"),
        node("SequenceLength", "fewer", "length"),
        node("ConcatFromSequence", "fewer", "joined", axis=1),
    ]
    inputs = {"a": X, "b": floats(4, 1), "c": floats(4, 2), "p": given(position)}
    check_graph(nodes, inputs, "one length joined")


@pytest.mark.parametrize(
    ("split", "keepdims"), [(None, 0), (None, 1), (Const(2), 1), (np.int64([1, 0, 2]), 1)]
)
@pytest.mark.parametrize("axis", [1, -1])
def test_splitting_into_a_sequence(split, keepdims, axis):
    inputs = {"x": X, "p": np.int64(-1)} | ({} if split is None else {"split": split})
    nodes = [
        node(
            "SplitToSequence",
            "x" if split is None else "x split",
            "s",
            axis=axis,
            keepdims=keepdims,
        ),
        node("SequenceAt", "s p", "last"),
        node("SequenceLength", "s", "length"),
        node("ConcatFromSequence", "s", "joined", axis=-1),
    ]
    check_graph(nodes, inputs, "last length joined")


@pytest.mark.parametrize("new_axis", [0, 1])
def test_a_loop_reads_one_sequence_and_fills_another(new_axis):
    steps = [
        node("SequenceAt", "rows i", "row"),
        node("Relu", "row", "result"),
        node("SequenceInsert", "so_far result", "more"),
        node("Identity", "go", "again"),
    ]
    body = graph(steps, COUNTERS, "again more")
    body.input.append(helper.make_tensor_sequence_value_info("so_far", TensorProto.FLOAT, None))
    nodes = [
        node("SplitToSequence", "x", "rows"),
        node("SequenceLength", "rows", "n"),
        node("SequenceEmpty", [], "none"),
        node("Loop", "n yes none", "results", body=body),
        node("ConcatFromSequence", "results", "y", axis=1, new_axis=new_axis),
    ]
    check_graph(nodes, {"x": X, "yes": Const(True)}, "y", known="rank")


def test_a_listed_sequence_leaves_no_layers_of_its_own():
    nodes = [node("SequenceConstruct", "x x", "s"), node("ConcatFromSequence", "s", "y", axis=0)]
    network = pynn.read(model(nodes, {"x": X}, "y").SerializeToString())
    assert [layer.type for layer in network.layers] == ["Input", "Concat", "Output"]


def test_optionals():
    nothing = helper.make_tensor_type_proto(TensorProto.FLOAT, None)
    nodes = [
        node("Optional", "x", "some"),
        node("Optional", [], "none", type=nothing),
        node("OptionalHasElement", "some", "yes"),
        node("OptionalHasElement", "none", "no"),
        node("OptionalGetElement", "some", "y"),
    ]
    check_graph(nodes, {"x": X}, "yes no y")


# ---- Functions ----


def function(name, inputs, outputs, nodes, **more):
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("local", 1)]
    return helper.make_function(
        "local", name, inputs.split(), outputs.split(), nodes, opsets, **more
    )


def referring(step, name, reference):
    step.attribute.add(name=name, ref_attr_name=reference, type=AttributeProto.FLOAT)
    return step


def test_functions_pass_attributes_and_optional_inputs_on():
    inner = function(
        "Inner",
        "x low",
        "y",
        [referring(node("LeakyRelu", "x", "t"), "alpha", "slope"), node("Clip", "t low", "y")],
        attribute_protos=[helper.make_attribute("slope", 0.25)],
    )
    call = referring(node("local.Inner", "x", "y"), "slope", "factor")
    outer = function("Outer", "x", "y", [call], attributes=["factor"])
    nodes = [
        node("local.Outer", "x", "a", factor=0.5),
        node("local.Outer", "x", "b"),
        node("local.Inner", "x zero", "c"),
    ]
    proto = model(nodes, {"x": X, "zero": Const(0, np.float32)}, "a b c", functions=[inner, outer])
    assert_runs(proto, {"x": X}, [np.maximum(X, X * slope) for slope in (0.5, 0.25, 0)])


def test_a_function_that_calls_itself_is_refused():
    endless = function("F", "x", "y", [node("local.F", "x", "y")])
    proto = model([node("local.F", "x", "y")], {"x": X}, "y", functions=[endless])
    with pytest.raises(pynn.LimitError, match="calls itself"):
        pynn.read(proto.SerializeToString())
