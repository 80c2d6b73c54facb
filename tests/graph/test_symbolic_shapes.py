"""What is known of a shape survives the arithmetic that exporters do on it."""

import numpy as np
import pytest

import pynn
from pynn import layers


class Sizes:
    """Spells out shapes as exporters do."""

    def __init__(self, *shape):
        self.net = pynn.Network()
        self.add = self.net.add
        self.x = self.net.input("x", shape)

    def of(self, x, axis):
        """One size, as a vector."""
        size = self.add(layers.Gather(), self.add(layers.Shape(), x), np.int32(axis))
        return self.add(layers.ExpandDims(0), size)

    def shape(self, *sizes):
        parts = [np.int32([size]) if isinstance(size, int) else size for size in sizes]
        return self.add(layers.Concat(axis=0), *parts)

    def reshape(self, x, *sizes):
        return self.add(layers.Reshape(), x, self.shape(*sizes))


def test_a_reshape_keeps_the_sizes_beside_a_gathered_batch():
    s = Sizes(None, 128)
    assert s.reshape(s.x, s.of(s.x, 0), 2, 4, 16).shape == (None, 2, 4, 16)


def test_unknown_sizes_cancel_in_the_free_size_of_a_reshape():
    s = Sizes(None, None, 24)
    assert s.reshape(s.x, s.of(s.x, 0), s.of(s.x, 1), 3, -1).shape == (None, None, 3, 8)


def test_the_sizes_of_two_inputs_do_not_cancel():
    s = Sizes(None, 24)
    other = s.net.input("other", (None, 24))
    assert s.reshape(s.x, s.of(other, 0), -1).shape == (None, None)


def test_sizes_are_multiplied_and_divided():
    s = Sizes(None, None, 24)
    rows = s.add(layers.Multiplication(), s.of(s.x, 0), s.of(s.x, 1))
    rows = s.add(layers.Multiplication(), rows, np.int32(6))
    assert s.reshape(s.x, s.add(layers.Division(), rows, np.int32(2)), -1).shape == (None, 8)
    assert s.reshape(s.x, s.add(layers.Division(), rows, np.int32(4)), -1).shape == (None, None)


def test_a_size_is_known_not_to_be_minus_one():
    s = Sizes(None, 1, 5)
    wanted = s.shape(s.of(s.x, 0), 7, -1)
    is_free = s.add(layers.Comparison("equal"), wanted, np.int32(-1))
    wanted = s.add(layers.Select(), is_free, np.int32([1, 1, 1]), wanted)
    y = s.add(layers.BroadcastTo(both_ways=True), s.x, wanted)
    assert s.reshape(y, s.of(s.x, 0), -1).shape == (None, 35)


def ones(*shape):
    return np.ones(shape, np.float32)


@pytest.mark.parametrize(
    ("layer", "operands", "per_sample"),
    [
        (layers.Activation("relu"), (), 96),
        (layers.Addition(), (ones(3, 1, 1, 1, 1),), 288),
        (layers.Softmax(axis=0), (), 96),
        (layers.Transpose((2, 0, 3, 1)), (), 96),
        (layers.Convolution2d(), (ones(5, 3, 3, 4),), 40),
        (layers.Pooling2d("max", size=2, stride=2), (), 24),
        (layers.Reduce("sum", axes=(1, 2)), (), 4),
        (layers.Pad([(0, 0), (1, 1), (0, 0), (0, 0)]), (), 144),
        (layers.Slice((0, 1, 0, 0), (-1, 2, -1, -1)), (), 48),
        (layers.StridedSlice((0, 1), (0, 2), begin_mask=1, end_mask=1, shrink_axis_mask=2), (), 24),
        (layers.Tile((2, 1, 1, 1)), (), 192),
        (layers.Unsqueeze((0, 2)), (), 96),
        (layers.Gather(axis=1), (np.int32([[0, 1, 2]]),), 72),
        (layers.FullyConnected(batch="keep_dims"), (ones(4, 3),), 72),
        (layers.FullyConnected(batch="flatten"), (ones(8, 3),), 36),
        (layers.BatchMatMul(), (ones(4, 2),), 48),
        (layers.Pad([(1, 0), (0, 0), (0, 0), (0, 0)]), (), None),
        (layers.StridedSlice((0,), (2,)), (), None),
        (layers.SpaceToBatchNd((2, 2), [(0, 0), (0, 0)]), (), None),
    ],
    ids=lambda value: type(value).__name__ if isinstance(value, layers.Descriptor) else "",
)
def test_the_batch_is_followed_through_the_layers_that_keep_it(layer, operands, per_sample):
    s = Sizes(None, 4, 6, 4)
    y = s.add(layer, s.x, *operands)
    assert s.reshape(y, s.of(s.x, 0), -1).shape == (None, per_sample)


def test_two_unknown_sizes_that_broadcast_give_a_third():
    s = Sizes(None, 4)
    y = s.add(layers.Addition(), s.x, s.net.input("other", (None, 4)))
    assert s.reshape(y, s.of(s.x, 0), -1).shape == (None, None)
    assert s.reshape(y, s.of(y, 0), -1).shape == (None, 4)


def test_an_edit_upstream_changes_what_was_inferred():
    s = Sizes(None, 12)
    y = s.reshape(s.x, s.of(s.x, 0), s.of(s.x, 1), -1)
    assert y.shape == (None, 12, 1)
    s.x.info = pynn.TensorInfo((5, None))
    assert y.shape == (5, None, 1)
