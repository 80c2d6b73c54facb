"""A plan takes what it can from an earlier one, and gives what a fresh model would."""

import numpy as np
import pytest
from support.backends import FAST_BACKENDS

import pynn
from pynn import layers

WIDTH = 16


def two_branches():
    """Most layers depend on the shape of `x` alone. The last ones also depend on that of `z`."""
    random = np.random.default_rng(0)
    net = pynn.Network()
    x, z = net.input("x", (None, WIDTH)), net.input("z", (None, WIDTH))

    def dense(source):
        return net.add(layers.FullyConnected(), source, random.normal(0, 0.3, (WIDTH, WIDTH)))

    for _ in range(3):
        x = net.add(layers.Activation("tanh"), net.add(layers.Addition(), dense(x), x))
        x = net.add(layers.Softmax(), net.add(layers.Multiplication(), x, x))
    net.output("joined", net.add(layers.Concat(-1), dense(x), dense(x)))
    rows = net.add(layers.Gather(), net.add(layers.Shape(), z), np.int32([0]))
    scaled = net.add(layers.Multiplication(), x, net.add(layers.Cast(), rows, dtype="float32"))
    net.output("scaled", scaled)
    net.output("sum", net.add(layers.Addition(), dense(x), z))
    return net


@pytest.mark.parametrize("backend", [*FAST_BACKENDS, "reference"])
def test_results_do_not_depend_on_the_shapes_that_came_before(backend):
    net, random = two_branches(), np.random.default_rng(1)
    model = net.compile(backend=backend, threads=1)
    growing = [(1, rows) for rows in range(2, 14)]  # more than the plans that are kept
    for rows in [(1, 1), *growing, (5, 1), (5, 5), (1, 3), (1, 1), (0, 1), (1, 0), (1, 20)]:
        inputs = [random.normal(size=(count, WIDTH)).astype(np.float32) for count in rows]
        expected = net.compile(backend=backend, threads=1)(*inputs)
        for found, fresh in zip(model(*inputs), expected, strict=True):
            np.testing.assert_array_equal(found, fresh, strict=True)


def test_a_layer_whose_inputs_are_as_before_is_not_asked_for_its_shapes_again():
    asked = []
    net = pynn.Network()
    net.output("y", net.add(layers.Custom("Same"), net.input("x", (None,))))
    net.output("w", net.add(layers.Activation("abs"), net.input("z", (None,))))
    same = pynn.CustomOp(run=lambda x: x, shapes=lambda shape: asked.append(shape) or shape)
    model = net.compile(custom_ops={"Same": same})
    model(np.ones(2), np.ones(1))
    asked.clear()
    model(np.ones(2), np.ones(5))
    assert asked == []
    model(np.ones(3), np.ones(5))
    assert (3,) in asked
