"""Variables, subgraph calls, custom operators and the layers that do not run."""

import numpy as np
import pytest
from support.one_layer import assert_same, ints, sample

import pynn
from pynn import layers


def add_subgraph(network, shapes, build, dtype="float32"):
    """Adds a subgraph whose outputs are `build(subgraph, *inputs)`, and returns its number."""
    subgraph = network.add_subgraph()
    inputs = [subgraph.input(f"in{i}", shape, dtype) for i, shape in enumerate(shapes)]
    for i, result in enumerate(build(subgraph, *inputs)):
        subgraph.output(f"out{i}", result)
    return len(network.subgraphs) - 1


def compiled(network, *results, **options):
    for i, result in enumerate(results):
        network.output(f"out{i}", result)
    return network.compile(**({"backend": "reference"} | options))


def accumulate(network, variable, amount):
    total = network.add(layers.Addition(), network.add(layers.ReadVariable(variable)), amount)
    network.add(layers.AssignVariable(variable), total)
    return total


on_both = pytest.mark.parametrize("backend", ["reference", "auto"])


@on_both
def test_a_variable_carries_its_value_from_run_to_run(backend):
    network = pynn.Network()
    variable = network.add_variable("total", ints([10, 20]))
    total = accumulate(network, variable, network.input("x", (2,), "int32"))
    stream = compiled(network, total, backend=backend).stream()
    assert [stream(ints([1, 2])).tolist() for _ in range(2)] == [[11, 22], [12, 24]]
    stream.reset()
    assert stream(ints([0, 0])).tolist() == [10, 20]


@on_both
def test_a_read_keeps_the_value_from_before_a_later_assignment(backend):
    network = pynn.Network()
    variable = network.add_variable("v", ints([1]))
    before = network.add(layers.ReadVariable(variable))
    network.add(layers.AssignVariable(variable), network.input("x", (1,), "int32"))
    after = network.add(layers.ReadVariable(variable))
    model = compiled(network, after, before, backend=backend)
    assert_same(model(ints([2])), [ints([2]), ints([1])])


@on_both
def test_a_variable_of_unknown_shape_takes_each_assigned_one(backend):
    network = pynn.Network()
    variable = network.add_variable("v", pynn.TensorInfo(None))
    network.add(layers.AssignVariable(variable), network.input("x", (None,)))
    model = compiled(network, network.add(layers.ReadVariable(variable)), backend=backend)
    for size in (3, 0, 5):
        assert_same(model(sample((size,))), sample((size,)))


def test_reading_an_unassigned_variable_is_an_error():
    network = pynn.Network()
    variable = network.add_variable("v", pynn.TensorInfo(None))
    model = compiled(network, network.add(layers.ReadVariable(variable)))
    with pytest.raises(pynn.InputError, match="before it is assigned"):
        model()


@on_both
def test_call_once_runs_on_the_first_call_and_after_a_reset(backend):
    network = pynn.Network()
    variable = network.add_variable("total", ints(0))
    flag = network.add_variable("called", pynn.TensorInfo((), "bool"))
    accumulate(network.add_subgraph(), variable, ints(100))
    network.add(layers.CallOnce(1, flag))
    stream = compiled(network, accumulate(network, variable, ints(1)), backend=backend).stream()
    assert [int(stream()) for _ in range(3)] == [101, 102, 103]
    stream.reset()
    assert stream() == 101


def test_calls_nest_and_give_several_outputs():
    network = pynn.Network()
    inner = add_subgraph(network, [(4,)], lambda g, x: g.add(layers.Split(2), x))
    outer = add_subgraph(network, [(4,)], lambda g, x: g.add(layers.Call(inner, 2), x)[::-1])
    model = compiled(network, *network.add(layers.Call(outer, 2), network.input("x", (4,))))
    x = sample((4,))
    assert_same(model(x), [x[2:], x[:2]])


def test_endless_recursion_meets_the_nesting_limit():
    network = pynn.Network()
    add_subgraph(network, [()], lambda g, x: [g.add(layers.Call(1), x, dtype="float32")])
    with pytest.raises(pynn.LimitError):
        compiled(network, network.add(layers.Call(1), network.input("x", ())))(np.float32(0))


def test_if_runs_one_branch_and_takes_its_shape():
    network = pynn.Network()
    twice = add_subgraph(network, [(2,)], lambda g, x: [g.add(layers.Tile((2,)), x)])
    unchanged = add_subgraph(network, [(2,)], lambda g, x: [x])
    inputs = network.input("condition", (), "bool"), network.input("x", (2,))
    model = compiled(network, network.add(layers.If(twice, unchanged), *inputs))
    x = sample((2,))
    assert_same(model(np.True_, x), np.tile(x, 2))
    assert_same(model(np.False_, x), x)


def countdown(step, **options):
    """While n > 0: n, x = n - 1, step(subgraph, n, x)."""
    network = pynn.Network()
    shapes = [(1,), (None,)]

    def condition(graph, n, _):
        return [graph.add(layers.Comparison("greater"), n, 0)]

    def body(graph, n, x):
        return [graph.add(layers.Subtraction(), n, 1), step(graph, n, x)]

    numbers = [add_subgraph(network, shapes, build, "int32") for build in (condition, body)]
    inputs = [network.input(f"in{i}", shape, "int32") for i, shape in enumerate(shapes)]
    return compiled(network, network.add(layers.While(*numbers, 2), *inputs)[1], **options)


@pytest.mark.parametrize("backend", ["reference", "auto"])
def test_while_lets_shapes_change_between_turns(backend):
    model = countdown(lambda graph, n, x: graph.add(layers.Concat(), x, n), backend=backend)
    for turns in (0, 1, 40):
        assert_same(model(ints([turns]), ints([])), ints(range(turns, 0, -1)))


def test_a_profile_adds_up_the_turns_of_a_loop():
    model = countdown(lambda graph, n, x: graph.add(layers.ReverseV2((0,)), x))
    x = sample((8,), "int32")
    for turns in (1, 5):
        steps = model.profile(ints([turns]), x).steps
        assert (steps[0].types, steps[0].kernel) == (("While",), "control_flow")
        assert [s.bytes for s in steps if s.types == ("ReverseV2",)] == [turns * 2 * x.nbytes]


def test_while_needs_no_more_memory_for_more_turns():
    model = countdown(lambda graph, n, x: graph.add(layers.ReverseV2((0,)), x), memory_limit=2**20)
    x = sample((4096,), "int32")
    assert_same(model(ints([1001]), x), x[::-1])


@pytest.mark.parametrize(
    ("layer", "dtypes", "message"),
    [
        (layers.Call(0), ["float32"], "no subgraph 0"),
        (layers.Call(2), ["float32"], "no subgraph 2"),
        (layers.Call(1), ["float32"] * 2, "expected 2 and 1"),
        (layers.Call(1), ["int32"], "is int32, expected float32"),
        (layers.If(1, 1), ["float32"] * 2, "expected one bool"),
        (layers.If(1, -1), ["bool", "float32"], "no subgraph -1"),
        (layers.While(1, 1), ["float32"], "expected one bool"),
        (layers.While(1, 1), ["float32"] * 2, r"2 input\(s\) for 1"),
        (layers.CallOnce(1, 0), [], "expected one bool"),
        (layers.ReadVariable(1), [], "no variable 1"),
        (layers.AssignVariable(-1), ["float32"], "no variable -1"),
        (layers.AssignVariable(0), ["int32"], "is int32, expected float32"),
        (layers.AssignVariable(0), ["float32"], r"expected \(2,\)"),
    ],
    ids=repr,
)
def test_inconsistent_layers_are_refused(layer, dtypes, message):
    network = pynn.Network()
    network.add_variable("v", sample((2,)))
    add_subgraph(network, [()], lambda g, x: [x])
    inputs = [network.input(f"in{i}", (), dtype) for i, dtype in enumerate(dtypes)]
    network.add(layer, *inputs, name="tested")
    for slot in network.layers["tested"].outputs:
        slot.info = pynn.TensorInfo(None)
    with pytest.raises(pynn.ValidationError, match=message):
        compiled(network, network.input("unrelated", ()))


def test_a_custom_operator_gets_its_inputs_and_options():
    network = pynn.Network()
    result = network.add(layers.Custom("Repeat", b"\x03"), network.input("x", (None,)))
    repeat = pynn.CustomOp(
        lambda x, options: np.repeat(x, options[0]),
        lambda shape, options: (shape[0] * options[0],),
        takes_options=True,
    )
    model = compiled(network, result, custom_ops={"Repeat": repeat})
    assert_same(model(sample((2,))), np.repeat(sample((2,)), 3))


def test_missing_custom_operators_are_all_listed_by_their_own_names():
    network = pynn.Network()
    first = network.add(layers.Custom("First", cause="it needs a TPU"), network.input("x", (1,)))
    with pytest.raises(pynn.UnsupportedError, match="it needs a TPU") as raised:
        compiled(network, network.add(layers.Custom("Second"), first))
    assert raised.value.operators == ("First", "Second")


@pytest.mark.parametrize("layer", [layers.Merge(), layers.Switch(), layers.StandIn()], ids=repr)
def test_layers_that_arm_nn_does_not_run_are_refused_by_name(layer):
    network = pynn.Network()
    x = network.input("x", (2,))
    network.add(layer, x, x, name="tested", shape=(2,))
    with pytest.raises(pynn.UnsupportedError) as raised:
        compiled(network, *network.layers["tested"].outputs)
    assert raised.value.operators == (type(layer).__name__,)
