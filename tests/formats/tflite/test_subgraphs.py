"""Control flow, resource variables, composites and signatures."""

import numpy as np
import pytest
from support.tflite_builder import ModelBuilder, options
from support.tflite_cases import assert_close, assert_follows_litert, run

import pynn

X = np.array([1, -2, 3], np.float32)


def add_binary_graph(model, name):
    graph = model.subgraph()
    graph.add(name, [graph.input((3,)), graph.input((3,))], [graph.output((3,))])
    return graph.number


def add_loop(model, operands, results, carried, add_body):
    """A loop over (counter, *carried) that counts down to 0."""
    condition, body = model.subgraph(), model.subgraph()
    for graph in (condition, body):
        graph.input((), "int32")
        for shape, dtype in carried:
            graph.input(shape, dtype)
    condition.add("GREATER", [0, condition.constant(np.int32(0))], [condition.output((), "bool")])
    body.add("SUB", [0, body.constant(np.int32(1))], [body.output((), "int32")])
    add_body(body)
    settings = options(
        "While", cond_subgraph_index=condition.number, body_subgraph_index=body.number
    )
    model.main.add("WHILE", operands, results, settings)


def add_handle(graph, name, container=""):
    handle = graph.tensor((), "resource")
    graph.add(
        "VAR_HANDLE", [], [handle], options("VarHandle", container=container, shared_name=name)
    )
    return handle


def add_accumulation(graph, handle, amount, total):
    before = graph.tensor((3,))
    graph.add("READ_VARIABLE", [handle], [before])
    graph.add("ADD", [before, amount], [total])
    graph.add("ASSIGN_VARIABLE", [handle, total], [])


def add_initializer(model, *containers):
    graph = model.subgraph()
    for i, container in enumerate(containers):
        value = graph.constant(np.full(3, 10 * (i + 1), np.float32))
        graph.add("ASSIGN_VARIABLE", [add_handle(graph, "total", container), value], [])
    model.main.add("CALL_ONCE", [], [], options("CallOnce", init_subgraph_index=graph.number))


def add_composite(graph, inputs, outputs, decomposition):
    settings = options(
        "StableHLOComposite", name="test.operator", decomposition_subgraph_index=decomposition
    )
    graph.add("STABLEHLO_COMPOSITE", inputs, outputs, settings)


def test_if_runs_the_chosen_branch():
    model = ModelBuilder()
    main = model.main
    settings = options(
        "If",
        then_subgraph_index=add_binary_graph(model, "ADD"),
        else_subgraph_index=add_binary_graph(model, "MUL"),
    )
    operands = [main.input((1,), "bool"), main.input((3,)), main.input((3,))]
    main.add("IF", operands, [main.output((3,))], settings)
    assert_follows_litert(model.build(), [np.array([True]), X, X], [np.array([False]), X, X])


def test_while_may_grow_a_tensor_whose_stated_shape_is_fixed():
    def double(body):
        body.add("CONCATENATION", [1, 1], [body.output((3,))], options("Concatenation"))

    model = ModelBuilder()
    main = model.main
    operands = [main.input((), "int32"), main.input((3,))]
    add_loop(
        model, operands, [main.tensor((), "int32"), main.output((3,))], [((3,), "float32")], double
    )
    loaded = pynn.load(model.build())
    for turns in (2, 0, 3):
        assert_close(run(loaded, np.int32(turns), X), [np.tile(X, 2**turns)])


def test_resource_variables_are_initialized_once_and_told_apart_by_container():
    model = ModelBuilder()
    main = model.main
    x = main.input((3,))
    add_initializer(model, "a", "b")
    for container in "ba":
        add_accumulation(main, add_handle(main, "total", container), x, main.output((3,)))
    file = model.build()
    assert_follows_litert(file, [X], [X], [2 * X])
    loaded = pynn.load(file)
    assert [port.shape for port in loaded.outputs] == [(3,), (3,)]
    loaded(X)
    loaded.reset()
    assert_close(run(loaded, X), [20 + X, 10 + X])


def test_a_handle_may_be_passed_through_a_loop():
    def accumulate(body):
        add_accumulation(body, 1, 2, body.tensor((3,)))
        body.outputs += [1, 2]

    model = ModelBuilder()
    main = model.main
    add_initializer(model, "")
    operands = [main.input((), "int32"), add_handle(main, "total"), main.input((3,))]
    results = [main.tensor((), "int32"), main.tensor((), "resource"), main.tensor((3,))]
    add_loop(model, operands, results, [((), "resource"), ((3,), "float32")], accumulate)
    main.add("READ_VARIABLE", [results[1]], [main.output((3,))])
    loaded = pynn.load(model.build())
    assert_close(run(loaded, np.int32(3), X), [10 + 3 * X])
    assert_close(run(loaded, np.int32(1), X), [10 + 4 * X])


def test_a_composite_becomes_the_layers_of_its_decomposition():
    model = ModelBuilder()
    main = model.main
    product = add_binary_graph(model, "MUL")
    x, square = main.input((3,)), main.tensor((3,), name="square")
    add_composite(main, [x, x], [square], product)
    add_composite(main, [square, x], [main.output((3,))], product)
    file = model.build()
    assert_close(run(pynn.load(file), X), [X**3])
    assert_close(run(pynn.load(file, outputs=[square]), X), [X**2])
    assert pynn.read(file).tensors["square"].shape == (3,)
    assert not pynn.load(file).stateful


def test_a_composite_that_contains_itself_meets_the_nesting_limit():
    model = ModelBuilder()
    for graph in (model.main, model.subgraph()):
        add_composite(graph, [graph.input((3,))], [graph.output((3,))], 1)
    with pytest.raises(pynn.LimitError, match="nested"):
        pynn.read(model.build())


@pytest.mark.parametrize("callee", [-1, 0, 2])
def test_calling_a_subgraph_that_cannot_be_called_is_refused(callee):
    model = ModelBuilder()
    add_binary_graph(model, "ADD")
    add_composite(model.main, [model.main.input((3,))] * 2, [model.main.output((3,))], callee)
    with pytest.raises(pynn.FormatError, match=f"calls subgraph {callee}"):
        pynn.read(model.build())


def test_signatures_name_the_ports_and_keep_the_subgraphs_order():
    model = ModelBuilder()
    main = model.main
    main.add("SUB", [main.input((3,)), main.input((3,))], [main.output((3,))])
    main.outputs *= 2
    model.signature("subtract", main, {"b": 1, "a": 0}, {"difference": 2, "again": 2})
    other = model.graphs[add_binary_graph(model, "MUL")]
    model.signature("multiply", other, {"x": 0, "y": 1}, {"product": 2})
    file = model.build()

    first = pynn.load(file)
    assert first.signatures == ("subtract", "multiply")
    assert [port.name for port in first.inputs] == ["a", "b"]
    assert [port.name for port in first.outputs] == ["difference", "again"]
    assert_close([first.run({"tensor1": X, "a": 3 * X})["again"]], [2 * X])
    second = pynn.load(file, signature="multiply")
    assert_close([second.run({"x": X, "y": X})["product"]], [X * X])


def test_a_subgraph_that_nothing_calls_may_hold_anything():
    model = ModelBuilder()
    model.main.add("NEG", [model.main.input((3,))], [model.main.output((3,))])
    add_binary_graph(model, "SomethingElse")
    assert_close(run(pynn.load(model.build()), X), [-X])
