"""A profile counts multiply-accumulates by the layers' definitions."""

import numpy as np
import pytest

import pynn
from pynn import layers


@pytest.mark.parametrize(
    ("layer", "shapes", "macs"),
    [
        # 27 positions, each with 5 sums over 8 taps of 3 channels.
        (layers.Convolution3d(), [(1, 4, 4, 4, 3), (2, 2, 2, 3, 5)], 27 * 5 * 8 * 3),
        # 2 sequences of 7 steps, each with 5 sums over 3 inputs and 5 states.
        (layers.Rnn(), [(2, 7, 3), (2, 5), (5, 3), (5, 5)], 2 * 7 * 5 * (3 + 5)),
        # 2 samples, each with 4 filters over 3 inputs and a memory of 6.
        (layers.Svdf(), [(2, 3), (2, 24), (4, 3), (4, 6)], 2 * 4 * (3 + 6)),
    ],
    ids=["Convolution3d", "Rnn", "Svdf"],
)
def test_multiply_accumulates(layer, shapes, macs):
    net = pynn.Network()
    net.add(layer, net.input("x", shapes[0]), *map(np.ones, shapes[1:]), name="layer")
    net.output("y", net.layers["layer"].outputs[-1])
    profile = net.compile(backend="reference").profile(np.ones(shapes[0]))
    assert [step.macs for step in profile.steps] == [macs]
