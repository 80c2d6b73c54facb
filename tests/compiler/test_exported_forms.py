"""What exporters spell out in several layers runs as one step, with the same results."""

import numpy as np
import pytest

import pynn
from pynn import layers

rng = np.random.default_rng(0)


def floats(*shape):
    return rng.uniform(-4, 4, shape).astype(np.float32)


def rewritten(net, y, *inputs):
    """The computing layers that the passes leave, after checking the results."""
    net.output("y", y)
    expected = net.compile(backend="reference")(*inputs)
    tolerance = 1e-5 * np.abs(expected).max()
    found = net.compile()(*inputs)
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_allclose(found, expected, 0, tolerance)
    *_, last = net.passes().values()
    return [layer for layer in last.layers if layer.inputs and layer.outputs]


def types(found):
    return sorted(layer.type for layer in found)


@pytest.mark.parametrize(("high", "fused"), [(6, True), (5, False)])
def test_hard_swish_is_found_as_a_clipped_sum(high, fused):
    net = pynn.Network()
    x = net.input("x", (None, 50))
    gate = net.add(layers.Activation("bounded_relu", high, 0), net.add(layers.Addition(), x, 3))
    y = net.add(layers.Division(), net.add(layers.Multiplication(), gate, x), 6)
    assert (types(rewritten(net, y, floats(2, 50))) == ["Activation"]) == fused


@pytest.mark.parametrize(("slope", "fused"), [(1 / 6, True), (0.2, False)])
def test_hard_swish_is_found_as_a_product_with_a_hard_sigmoid(slope, fused):
    net = pynn.Network()
    x = net.input("x", (None, 50))
    ramp = net.add(layers.Activation("linear", slope, 0.5), x)
    y = net.add(layers.Multiplication(), x, net.add(layers.Activation("bounded_relu", 1, 0), ramp))
    assert (types(rewritten(net, y, floats(2, 50))) == ["Activation"]) == fused


def test_group_normalization_is_found_between_reshapes_and_takes_its_factors():
    net = pynn.Network()
    convolution = layers.Convolution2d(layout="NCHW")
    x = net.add(convolution, net.input("x", (None, 2, None, None)), floats(6, 2, 1, 1))
    y = net.add(layers.Reshape((0, 3, -1), copy_zeros=True), x)
    y = net.add(layers.GroupNormalization(groups=0, layout="NCHW"), y, np.ones(3), np.zeros(3))
    y = net.add(layers.Reshape(), y, net.add(layers.Shape(), x))
    y = net.add(layers.Multiplication(), y, floats(6, 1, 1))
    y = net.add(convolution, net.add(layers.Addition(), y, floats(6, 1, 1)), floats(2, 6, 1, 1))
    expected = ["Convolution2d"] * 2 + ["GroupNormalization"] + ["Transpose"] * 2
    assert types(rewritten(net, y, floats(2, 2, 5, 4))) == expected


@pytest.mark.parametrize(
    ("index", "fused"),
    [
        (np.s_[:, 1:3], True),
        (np.s_[1:, 2:4, 1:3], True),
        (np.s_[:, ::2], False),
        (np.s_[:, [0, 2, 1, 3]], False),
    ],
)
def test_an_assignment_to_a_box_copies_rows(index, fused):
    net = pynn.Network()
    coordinates = np.stack(np.indices((2, 5, 4)[: len(index)]), axis=-1)[index]
    x, update = floats(2, 5, 4), floats(2, 5, 4)[index]
    operands = net.input("x", x.shape), coordinates, net.input("update", update.shape)
    found = rewritten(net, net.add(layers.ScatterNd("update"), *operands), x, update)
    assert ("UpdateSlice" in types(found)) == fused


def convolve_1d(net, x, channels):
    y = net.add(layers.Pad([(0, 0), (0, 0), (2, 0)]), x)
    y = net.add(layers.ExpandDims(2), y)
    y = net.add(layers.Convolution2d(layout="NCHW"), y, floats(channels, x.shape[1], 1, 3) / 8)
    return net.add(layers.Squeeze((2,)), y)


def test_a_1d_convolution_takes_the_padding_before_it_and_the_arithmetic_after_it():
    net = pynn.Network()
    y = convolve_1d(net, net.input("x", (None, 4, None)), 8)
    statistics = floats(8), floats(8) ** 2 + 1, floats(8), floats(8)
    y = net.add(layers.BatchNormalization(layout="NCHW"), y, *statistics)
    y = net.add(layers.Activation("leaky_relu", 0.1), y)
    y = net.add(layers.Addition(), convolve_1d(net, y, 8), y)
    y = convolve_1d(net, net.add(layers.Activation("tanh"), y), 4)
    x = floats(2, 4, 30)
    assert not {"Pad", "BatchNormalization"} & set(types(rewritten(net, y, x)))
    steps = [step for step in net.compile().profile(x, runs=1).steps if step.kernel != "view"]
    assert len(steps) == 5  # the convolutions, and a Transpose at each end


def test_a_reshape_to_sizes_of_its_own_input_needs_no_arithmetic():
    net = pynn.Network()
    x = net.input("x", (None, None, 12))
    leading = net.add(layers.StridedSlice((0,), (2,)), net.add(layers.Shape(), x))
    y = net.add(layers.Reshape(), x, net.add(layers.Concat(axis=0), leading, np.int32([3, -1])))
    assert types(rewritten(net, y, floats(2, 5, 12))) == ["Reshape"]
    assert net.compile()(floats(0, 5, 12)).shape == (0, 5, 3, 4)


@pytest.mark.parametrize(("joined", "kept"), [([], False), ([0], False), ([2], True)])
def test_a_concat_that_joins_nothing_is_dropped(joined, kept):
    net = pynn.Network()
    parts = [net.input("x", (1, None, 4)), *(floats(1, size, 4) for size in joined)]
    y = net.add(layers.Activation("abs"), net.add(layers.Concat(axis=1), *parts))
    assert ("Concat" in types(rewritten(net, y, floats(1, 3, 4)))) == kept
