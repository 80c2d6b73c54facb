"""Profiles and summaries, as text, HTML and dicts."""

import json

import numpy as np
import pytest
from support.api import accumulator

import pynn
from pynn import layers

HOSTILE = "<script>\x1b[2J\u202e\udcff"


@pytest.fixture(scope="module")
def model():
    net = pynn.Network()
    x = net.input(HOSTILE, (1, 6, 6, 2))
    y = net.add(layers.Convolution2d(), x, np.ones((4, 3, 3, 2)), name=HOSTILE)
    net.output("y", net.add(layers.Softmax(), y, name="softmax"))
    return net.compile(backend="reference")


def test_profile_counts_each_steps_work(model):
    profile = model.profile(np.ones((6, 6, 2)))
    convolution, softmax = profile.steps
    assert (convolution.layers, convolution.types) == ((HOSTILE,), ("Convolution2d",))
    assert (convolution.kernel, convolution.macs) == ("reference", 4 * 4 * 4 * 3 * 3 * 2)
    assert softmax.bytes == 2 * 4 * 4 * 4 * 4
    assert profile.seconds == convolution.seconds + softmax.seconds > 0
    assert json.loads(json.dumps(profile.to_dict())) == profile.to_dict()


def test_names_stay_text(model):
    profile = model.profile(np.ones((6, 6, 2)))
    assert r"<script>\x1b[2J\u202e\xff  Convolution2d" in str(profile)
    for page in (profile._repr_html_(), model._repr_html_()):
        assert r"&lt;script&gt;\x1b[2J\u202e\xff" in page
        assert "<script>" not in page
    assert repr(model).isprintable()


def test_profile_leaves_the_state_alone():
    model = accumulator().compile()
    model.profile([1, 1])
    assert model([1, 1]).tolist() == [11, 21]
