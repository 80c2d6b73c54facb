"""Sharing memory between tensors never changes a result or the caller's inputs."""

import numpy as np
import pytest

import pynn
from pynn import layers


def grow(net, rng, x, y):
    """A random layer on float32 matrices, favouring those that are views, joins or in place."""
    rows, columns = x.shape
    choice = rng.integers(9)
    if choice == 0:
        return [net.add(layers.Reshape((columns, rows)), x)]
    if choice == 1 and columns == y.shape[1] and rows + y.shape[0] < 40:
        return [net.add(layers.Concat(axis=0), x, y)]
    if choice == 2 and rows > 1:
        return net.add(layers.Split(2, axis=0, sizes=(1, rows - 1)), x)
    if choice == 3:
        return [net.add(layers.Transpose(), x)]
    if choice == 4:
        weights = rng.uniform(-0.3, 0.3, (columns, 4)).astype(np.float32)
        return [net.add(layers.FullyConnected(), x, weights)]
    if choice == 8 and rows > 2:
        return [net.add(layers.Slice((1, 0), (rows - 2, columns)), x)]
    if choice < 7 and columns == y.shape[1] and y.shape[0] in (1, rows):
        return [net.add(layers.Subtraction(), x, y)]
    return [net.add(layers.Activation(str(rng.choice(["tanh", "relu", "abs"]))), x)]


@pytest.mark.parametrize("seed", range(10))
def test_random_graphs_match_the_reference(seed):
    rng = np.random.default_rng(seed)
    for _ in range(30):
        net = pynn.Network()
        tensors = [net.input("a", (4, 4)), net.input("b", (2, 4))]
        for _ in range(25):
            x, y = (tensors[max(len(tensors) - rng.geometric(0.35), 0)] for _ in range(2))
            tensors += grow(net, rng, x, y)
        for i, index in enumerate([-1, *rng.integers(len(tensors), size=3)]):
            net.output(f"y{i}", tensors[index])
        inputs = [rng.standard_normal(slot.shape).astype(np.float32) for slot in net.inputs]
        originals = [array.copy() for array in inputs]
        found = net.compile()(*inputs)
        np.testing.assert_equal(inputs, originals)
        for a, b in zip(found, net.compile(backend="reference")(*inputs), strict=True):
            np.testing.assert_allclose(a, b, atol=1e-4)


def test_reshape_split_and_concat_copy_nothing():
    net = pynn.Network()
    parts = net.add(layers.Split(2, axis=1), net.input("x", (1, 6, 4)))
    parts = [
        net.add(layers.Activation(f), part) for f, part in zip(("abs", "relu"), parts, strict=True)
    ]
    net.output("y", net.add(layers.Reshape((24,)), net.add(layers.Concat(axis=1), *parts)))
    model = net.compile()
    steps = model.profile(np.zeros((1, 6, 4), np.float32)).steps
    assert [s.kernel for s in steps if s.types != ("Activation",)] == ["view", "join", "view"]
