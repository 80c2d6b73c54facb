"""Seeded random numbers. tests/formats/tflite compares the sequences with LiteRT's."""

import numpy as np
import pytest
from support.one_layer import assert_same, ints, run

import pynn
from pynn import layers


def test_the_generator_gives_the_published_words_of_philox():
    words = np.array([0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8])  # of key and counter 0
    assert_same(run(layers.Random(shape=(4,))), (words % 2**23 / 2**23).astype(np.float32))


@pytest.mark.parametrize(
    ("distribution", "mean", "deviation"), [("uniform", 4, 2 / 12**0.5), ("normal", 3, 2)]
)
def test_numbers_have_the_moments_of_their_distribution(distribution, mean, deviation):
    values = run(layers.Random(distribution, offset=3, scale=2, seed=(7,)), ints([99, 201]))
    assert values.shape == (99, 201)
    assert (values.mean(), values.std()) == pytest.approx((mean, deviation), abs=0.04)


def test_a_variable_makes_each_call_draw_afresh_until_it_is_reset():
    network = pynn.Network()
    position = network.add_variable("position", np.array(0, np.int64))
    network.output("y", network.add(layers.Random(shape=(8,), seed=(1, 2), variable=position)))
    model = network.compile()
    first, second = model(), model()
    assert_same(np.concatenate([first, second]), run(layers.Random(shape=(16,), seed=(1, 2))))
    model.reset()
    assert_same(model(), first)


def test_classes_are_drawn_with_their_probabilities():
    logits = np.array([[0, np.log(3), -np.inf], [np.nan, 900, 900]], np.float32)
    drawn = run(layers.Multinomial(4000, seed=(5,)), logits)
    shares = [np.bincount(row, minlength=3) / 4000 for row in drawn]
    np.testing.assert_allclose(shares, [[0.25, 0.75, 0], [0, 0.5, 0.5]], atol=0.03)


@pytest.mark.parametrize(
    ("fields", "message"), [({"seed": range(5)}, "5 words"), ({"variable": 0}, "no variable 0")]
)
def test_a_wrong_source_is_refused(fields, message):
    with pytest.raises(pynn.ValidationError, match=message):
        run(layers.Random(shape=(2,), **fields))
