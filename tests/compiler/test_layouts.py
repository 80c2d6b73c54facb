"""Channels-first graphs reach the fast kernels, and are transposed only at their ends."""

import numpy as np
import pytest

import pynn
from pynn import layers

rng = np.random.default_rng(0)


def floats(*shape):
    return rng.uniform(-0.5, 0.5, shape).astype(np.float32)


def convolve(net, x, inputs, outputs, size=3):
    layer = layers.Convolution2d(padding="same", layout="NCHW")
    return net.add(layer, x, floats(outputs, inputs, size, size), floats(outputs))


def silu(net, x):
    return net.add(layers.Multiplication(), x, net.add(layers.Activation("sigmoid"), x))


def fast_steps(net, y, *inputs):
    """The steps of a model whose results are the reference's, and which uses no such kernel."""
    net.output("y", y)
    model = net.compile()
    expected = net.compile(backend="reference")(*inputs)
    np.testing.assert_allclose(model(*inputs), expected, rtol=1e-4, atol=1e-4)
    steps = model.profile(*inputs, runs=1).steps
    assert [step.types for step in steps if step.kernel == "reference"] == []
    return steps


def transposes(steps):
    return sum("Transpose" in step.types for step in steps)


def convolution_kernels(steps):
    return [step.kernel for step in steps if "Convolution2d" in step.types]


def add_subgraph(net, build, *dtypes):
    graph = net.add_subgraph()
    inputs = [graph.input(f"in{i}", None, dtype) for i, dtype in enumerate(dtypes)]
    for i, result in enumerate(build(graph, *inputs)):
        graph.output(f"out{i}", result)
    return len(net.subgraphs) - 1


def test_a_squeeze_of_a_dynamic_batch_does_not_slow_the_convolutions_after_it():
    net = pynn.Network()
    y = net.add(layers.Squeeze(), net.input("x", (None, 1, 8, 6, 6)))
    assert y.shape is None
    y = convolve(net, silu(net, convolve(net, y, 8, 8)), 8, 8)
    steps = fast_steps(net, y, floats(2, 1, 8, 6, 6))
    assert len(convolution_kernels(steps)) == 2
    assert transposes(steps) == 2


def test_an_input_of_unknown_rank_does_not_slow_the_convolutions_after_it():
    net = pynn.Network()
    y = net.add(layers.Activation("tanh"), net.input("x", None))
    y = net.add(layers.Activation("relu"), convolve(net, y, 8, 8))
    steps = fast_steps(net, convolve(net, y, 8, 8), floats(1, 8, 6, 6))
    assert transposes(steps) == 2
    assert len(steps) == 5


@pytest.mark.parametrize("condition", ["constant", "rank", "channels"])
def test_an_if_whose_condition_is_settled_is_replaced_by_its_branch(condition):
    net = pynn.Network()
    x = net.input("x", (None, 8, 6, 6))
    taken = add_subgraph(net, lambda g, y: [g.add(layers.Activation("abs"), y)], "float32")
    other = add_subgraph(net, lambda g, y: [g.add(layers.ExpandDims(0), y)], "float32")
    number, expected = {
        "constant": (np.int32(1), 1),
        "rank": (net.add(layers.Rank(), x), 4),
        "channels": (net.add(layers.Gather(), net.add(layers.Shape(), x), np.int32(1)), 8),
    }[condition]
    holds = net.add(layers.Comparison("equal"), number, np.int32(expected))
    y = net.add(layers.If(taken, other), holds, convolve(net, x, 8, 8))
    steps = fast_steps(net, convolve(net, y, 8, 8), floats(2, 8, 6, 6))
    assert "If" not in {name for step in steps for name in step.types}
    assert transposes(steps) == 2


def test_shapes_flow_through_branches_and_loops():
    net = pynn.Network()
    x = net.input("x", (None, 8, 6, 6))
    count = net.input("count", (), "int32")
    branches = [add_subgraph(net, lambda g, y: [convolve(g, y, 8, 4)], "float32") for _ in "ab"]
    y = net.add(layers.If(*branches), net.add(layers.Comparison("less"), count, np.int32(2)), x)

    def goes_on(g, count, *_):
        return [g.add(layers.Comparison("greater"), count, np.int32(0))]

    def turn(g, count, y, grown):
        fewer = g.add(layers.Subtraction(), count, np.int32(1))
        return fewer, convolve(g, y, 4, 4), g.add(layers.Concat(axis=1), grown, y)

    numbers = [add_subgraph(net, f, "int32", "float32", "float32") for f in (goes_on, turn)]
    _, kept, grown = net.add(layers.While(*numbers, outputs=3), count, y, y)
    net.output("kept", kept)
    net.output("grown", grown)
    model = net.compile()
    assert [port.shape for port in model.outputs] == [(None, 4, 6, 6), (None, None, 6, 6)]
    inputs = floats(2, 8, 6, 6), np.int32(3)
    results = model(*inputs), net.compile(backend="reference")(*inputs)
    for found, expected in zip(*results, strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("turns", [0, 3])
def test_a_loop_holds_its_constant_weights_and_tells_its_shapes(turns):
    def turn(g, _, goes_on, y, weights):
        y = g.add(layers.Convolution2d(padding="same", layout="NCHW"), y, weights)
        return goes_on, y, g.add(layers.Reduce("max", (0, 2, 3)), y)

    net = pynn.Network()
    body = add_subgraph(net, turn, "int64", "bool", "float32", "float32")
    operands = net.input("turns", (), "int64"), None, net.input("x", (None, 8, 6, 6))
    results = net.add(layers.Loop(body, carried=1, collected=1), *operands, floats(8, 8, 3, 3))
    net.output("last", results[0])
    net.output("peaks", results[1])
    model = net.compile()
    assert [port.shape for port in model.outputs] == [(None, 8, 6, 6), (None, 8)]
    (loop,) = (layer for layer in net.passes()["simplify"].layers if layer.type == "Loop")
    assert len(loop.inputs) == 3
    x = floats(2, 8, 6, 6)
    last, peaks = model(turns, x)
    expected = net.compile(backend="reference")(turns, x)
    np.testing.assert_allclose(last, expected[0], rtol=1e-4, atol=1e-4)
    assert (peaks.shape, peaks.dtype) == ((turns, 8), np.float32)
    np.testing.assert_allclose(peaks, expected[1].reshape(turns, 8), rtol=1e-4)


on_any_size = pytest.mark.parametrize(
    "shape", [(1, 8, 6, 6), (None, 8, 6, 6), (None, 8, None, None)], ids=str
)


@on_any_size
@pytest.mark.parametrize("cut", ["split", "slices"])
def test_a_c2f_block_has_two_transposes(shape, cut):
    net = pynn.Network()
    y = silu(net, convolve(net, net.input("x", shape), 8, 16, 1))
    if cut == "split":
        parts = list(net.add(layers.Split(2, axis=1), y))
    else:
        parts = [net.add(layers.Slice((0, at, 0, 0), (-1, 8, -1, -1)), y) for at in (0, 8)]
    for _ in range(2):
        y = silu(net, convolve(net, silu(net, convolve(net, parts[-1], 8, 8)), 8, 8))
        parts.append(net.add(layers.Addition(), parts[-1], y))
    y = silu(net, convolve(net, net.add(layers.Concat(axis=1), *parts), 32, 8, 1))
    assert transposes(fast_steps(net, y, floats(1, 8, 6, 6))) == 2


@on_any_size
@pytest.mark.parametrize("dense", [False, True])
def test_a_squeeze_and_excite_block_has_two_transposes(shape, dense):
    net = pynn.Network()
    y = convolve(net, net.input("x", shape), 8, 16)
    gate = net.add(layers.Reduce("mean", (2, 3), keep_dims=not dense), y)
    if dense:
        gate = silu(net, net.add(layers.FullyConnected(), gate, floats(16, 4)))
        gate = net.add(layers.FullyConnected(), gate, floats(4, 16))
        gate = net.add(layers.Reshape((-1, 16, 1, 1)), gate)
    else:
        gate = convolve(net, silu(net, convolve(net, gate, 16, 4, 1)), 4, 16, 1)
    y = net.add(layers.Multiplication(), y, net.add(layers.Activation("sigmoid"), gate))
    steps = fast_steps(net, convolve(net, y, 16, 8, 1), floats(1, 8, 6, 6))
    assert sum("Transpose" in step.types and step.kernel != "view" for step in steps) == 2


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize(
    ("layer", "shapes"),
    [
        (layers.FullyConnected(batch="keep_dims"), [(6, 4), (4,)]),
        (layers.BatchMatMul(), [(6, 4)]),
        (layers.Convolution2d(layout="NCHW"), [(8, 1, 3, 3)]),
        (layers.Pooling2d("max", size=2, layout="NCHW"), []),
        (layers.BatchNormalization(layout="NCHW"), [(8,)] * 4),
        (layers.LayerNormalization(), [(6,), (6,)]),
        (layers.Reduce("mean", (2, 3)), []),
        (layers.Softmax(), []),
        (layers.Activation("gelu"), []),
        (layers.Multiplication(), [(8, 1, 1)]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_layer_gets_the_same_kernels_whether_or_not_its_rank_was_known(layer, shapes, dtype):
    x = floats(2, 8, 6, 6).astype(dtype)
    operands = [np.abs(floats(*shape)).astype(dtype) for shape in shapes]
    kernels = []
    for declared in (x.shape, None):
        net = pynn.Network()
        net.output("y", net.add(layer, net.input("x", declared, dtype), *operands))
        kernels.append([step.kernel for step in net.compile().profile(x, runs=1).steps])
    assert kernels[0] == kernels[1]


def test_a_row_that_is_gathered_is_not_copied():
    net = pynn.Network()
    x = net.add(layers.Activation("tanh"), net.input("x", (3, None)))
    y = net.add(layers.Activation("abs"), net.add(layers.Gather(), x, np.int32(1)))
    assert fast_steps(net, y, floats(3, 5))[1].kernel == "view"
