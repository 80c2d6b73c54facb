"""Layers that the format lacks, as ONNX models have them, are saved as others."""

import numpy as np

import pynn
from pynn import layers

rng = np.random.default_rng(0)


def floats(*shape):
    return rng.standard_normal(shape).astype(np.float32)


def saved(net, y, x, folder):
    """The types in the saved file, after checking its results."""
    net.output("y", y)
    net.save(folder / "net.armnn")
    again = pynn.read(folder / "net.armnn")
    expected = net.compile(backend="reference")(x)
    np.testing.assert_allclose(again.compile()(x), expected, 1e-5, 1e-5, strict=True)
    return [layer.type for layer in again.layers if layer.inputs and layer.outputs]


def test_a_gelu_that_is_spelled_out_with_erf_is_saved_as_one(tmp_path):
    net = pynn.Network()
    x = net.input("x", (3, 4))
    curve = net.add(layers.ElementwiseUnary("erf"), net.add(layers.Division(), x, 2**0.5))
    y = net.add(layers.Multiplication(), x, net.add(layers.Addition(), curve, 1))
    y = net.add(layers.Multiplication(), y, 0.5)
    assert saved(net, y, floats(3, 4), tmp_path) == ["Activation"]


def test_a_branch_on_a_size_is_saved_as_the_layers_that_it_takes(tmp_path):
    net = pynn.Network()
    for function in ("abs", "relu"):
        branch = net.add_subgraph()
        branch.output("y", branch.add(layers.Activation(function), branch.input("x", None)))
    x = net.input("x", (None, 4))
    size = net.add(layers.Gather(), net.add(layers.Shape(), x), np.int32(1))
    y = net.add(layers.If(1, 2), net.add(layers.Comparison("equal"), size, np.int32(4)), x)
    assert saved(net, y, floats(1, 4), tmp_path) == ["Activation"]
    assert x.shape == (None, 4)


def test_a_layer_that_feeds_nothing_is_saved_too(tmp_path):
    net = pynn.Network()
    x = net.input("x", (3,))
    net.add(layers.Floor(), x)
    y = net.add(layers.Activation("abs"), x)
    assert sorted(saved(net, y, floats(3), tmp_path)) == ["Activation", "Floor"]
