"""Small networks whose results are obvious, for the tests of the API and the command."""

import numpy as np

import pynn
from pynn import layers

COLOURS = ("red", "green", "blue")


def identity(shape, dtype="float32", quantization=None):
    net = pynn.Network()
    net.output("y", net.add(layers.MemCopy(), net.input("x", shape, dtype, quantization)))
    return net


def sum_and_difference(shape=(2, 3)):
    net = pynn.Network()
    a, b = net.input("a", shape), net.input("b", shape)
    net.output("sum", net.add(layers.Addition(), a, b, name="add"))
    net.output("difference", net.add(layers.Subtraction(), a, b, name="subtract"))
    return net


def chain(shape=(1, 4)):
    """-relu(2 x + 1), through the tensors "doubled", "shifted", "relu" and "negated"."""
    net = pynn.Network()
    y = net.add(layers.Multiplication(), net.input("x", shape), 2, name="doubled")
    y = net.add(layers.Addition(), y, 1, name="shifted")
    y = net.add(layers.Activation("relu"), y, name="relu")
    net.output("y", net.add(layers.ElementwiseUnary("neg"), y, name="negated"))
    return net


def accumulator():
    """The sum of all inputs so far, starting from (10, 20)."""
    net = pynn.Network()
    total = net.add_variable("total", np.float32([10, 20]))
    y = net.add(layers.Addition(), net.add(layers.ReadVariable(total)), net.input("x", (2,)))
    net.add(layers.AssignVariable(total), y)
    net.output("y", y)
    return net


def countdown(shape=()):
    """Subtracts 1 until it reaches 0, which from a negative or huge number is never."""
    net = pynn.Network()
    condition, body = net.add_subgraph(), net.add_subgraph()
    differs = condition.add(layers.Comparison("not_equal"), condition.input("n", shape), 0)
    condition.output("go on", differs)
    body.output("next", body.add(layers.Subtraction(), body.input("n", shape), 1))
    net.output("y", net.add(layers.While(1, 2), net.input("n", shape), shape=shape))
    return net


def colour_classifier():
    """Scores red, green and blue by the softmax of a picture's mean colour."""
    net = pynn.Network()
    means = net.add(layers.Mean((1, 2)), net.input("image", (1, 8, 8, 3)))
    net.output("scores", net.add(layers.Softmax(), means))
    return net


def detector():
    """Whatever the picture: class 1 at 0.9 in the top left quarter, class 0 at 0.3 elsewhere."""
    net = pynn.Network()
    pixel = net.add(layers.Mean((1, 2, 3), True), net.input("image", (1, 8, 8, 3)))
    zero = net.add(layers.Reshape((1, 1, 1)), net.add(layers.Multiplication(), pixel, 0))
    encodings = net.add(layers.Addition(), zero, np.zeros((1, 2, 4)))
    scores = net.add(layers.Addition(), zero, np.array([[[0, 0, 0.9], [0, 0.3, 0]]]))
    anchors = np.array([[0.25, 0.25, 0.5, 0.5], [0.75, 0.75, 0.5, 0.5]])
    descriptor = layers.DetectionPostProcess(num_classes=2, max_detections=2)
    for name, slot in zip("bcsn", net.add(descriptor, encodings, scores, anchors), strict=True):
        net.output(name, slot)
    return net
