"""Products write straight into a concatenation along the channels."""

import numpy as np
import pytest
from support.matrix import ARITHMETICS, Case

import pynn
from pynn import layers

SIGMOID = layers.Activation("sigmoid")


def branch(case, x, encoding):
    """A product of some kind with 2 to 70 channels, and perhaps layers that ride on it."""
    channels, inputs = case.pick(2, 5, 16, 24, 70), x.shape[-1]
    size = case.pick(1, 3)
    descriptor = layers.Convolution2d(padding="same")
    y = case.weighted(descriptor, x, (channels, size, size, inputs))
    if encoding is not None:
        y.info = pynn.TensorInfo(y.shape, y.dtype, encoding)
    elif y.dtype == np.float32 and case.pick(True, False):
        y = case.network.add(layers.Multiplication(), y, case.network.add(SIGMOID, y))
    return y


@pytest.mark.parametrize("arithmetic", ARITHMETICS)
@pytest.mark.parametrize("seed", range(6))
def test_the_parts_of_a_concatenation_match_the_reference(arithmetic, seed):
    case = Case(seed, arithmetic)
    x = case.data((case.pick(1, 2), case.pick(3, 12), case.pick(2, 13), case.pick(4, 32)))
    parts = [branch(case, x, None)]
    parts += [branch(case, x, parts[0].info.quantization) for _ in range(2)]
    whole = case.network.add(layers.Concat(case.pick(3, -1)), *parts)
    outputs = case.pick((whole,), (whole, parts[1]))
    case.check(outputs, kernel="_", steps=4)


def test_an_addend_or_a_second_reader_keeps_a_part_dense():
    case = Case(0)
    x = case.data((1, 5, 6, 8))
    a, b, c = (case.weighted(layers.Convolution2d(), x, (8, 1, 1, 8)) for _ in range(3))
    whole = case.network.add(
        layers.Concat(3), a, x, a, b, case.network.add(layers.Addition(), c, x)
    )
    case.check(whole, steps=4)


def test_a_part_whose_run_time_weights_are_refused_lands_in_its_own_channels():
    network = pynn.Network()
    x = network.input("x", (1, 2, 3, 2))
    y = network.add(layers.Convolution2d(), x, network.input("weights", (2, 1, 1, 2)))
    network.output("y", network.add(layers.Concat(3), x, y))
    weights = np.float32([[np.inf, 1], [2, 3]]).reshape(2, 1, 1, 2)
    found = network.compile()(np.ones(x.shape, np.float32), weights)
    assert found.reshape(6, 4).tolist() == [[1, 1, np.inf, 5]] * 6


def test_the_last_product_of_a_pipeline_writes_in_place():
    case = Case(0)
    x = case.data((2, 64, 64, 32))
    y = case.weighted(layers.DepthwiseConvolution2d(padding="same"), x, (1, 3, 3, 32), axis=3)
    y = case.weighted(layers.Convolution2d(), y, (24, 1, 1, 32))
    case.check(case.network.add(layers.Concat(3), x, y), "pipeline", steps=2)


def test_parts_written_into_the_callers_array_need_no_memory_of_their_own():
    network = pynn.Network()
    x = network.input("x", (1000, 4))
    parts = [
        network.add(layers.FullyConnected(), x, np.full((4, 8), i, np.float32)) for i in (1, 2)
    ]
    network.output("y", network.add(layers.Concat(1), *parts))
    model = network.compile()
    assert (model(np.ones((1000, 4), np.float32)) == [4] * 8 + [8] * 8).all()
    assert model.memory.arena < 1000
