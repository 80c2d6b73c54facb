"""Attention, RotaryEmbedding and CacheUpdate against NumPy."""

import numpy as np
import pytest
from support.neural import assert_close, normal
from support.one_layer import assert_same, inferred, ints, run
from support.transformer import attention, attention_weights, in_layout, rotary

import pynn
from pynn import layers

QUERY, KEYS, VALUES = normal(2, 4, 3, 6), normal(2, 2, 5, 6), normal(2, 2, 5, 7)

CASES = {
    "plain": ({}, []),
    "scale and cap": ({"scale": 0.7, "softcap": 1.5}, [normal(3, 5)]),
    "bool mask": ({}, [normal(2, 1, 3, 5) > 0]),
    "mask of queries": ({}, [np.array([[True], [False], [True]])]),
    "causal": ({"causal": True}, []),
    "causal after a past": ({"causal": True}, [normal(4, 1, 5), ints(2)]),
    "windows": ({"left_window": 1, "right_window": 2}, [None, ints([0, 2])]),
    "lengths": ({"causal": True}, [None, ints([-1, 1]), ints([2, 4])]),
    "sinks": ({}, [None, ints(0), ints(5), normal(4)]),
}


@pytest.mark.parametrize("case", CASES)
def test_attention_follows_the_formula(case):
    fields, others = CASES[case]
    layer = layers.Attention(scores="weights", **fields)
    output, weights = run(layer, QUERY, KEYS, VALUES, *others)
    assert_close(output, attention(layer, QUERY, KEYS, VALUES, *others))
    assert_close(weights, attention_weights(layer, QUERY, KEYS, *others))


@pytest.mark.parametrize("first", range(4))
def test_each_operand_has_a_layout_of_its_own(first):
    layouts = np.roll(["BHSD", "BSHD", "SBHD", "BHDS"], first).tolist()
    layer = layers.Attention(0, False, 0, -1, -1, *layouts)
    operands = map(in_layout, (QUERY, KEYS, VALUES), layouts)
    expected = attention(layer, QUERY, KEYS, VALUES)
    assert_close(run(layer, *operands), in_layout(expected, layouts[3]))


def test_batches_broadcast():
    layer = layers.Attention()
    for operands in [(QUERY[:1], KEYS, VALUES), (QUERY, KEYS[:1], VALUES[:1])]:
        assert_close(run(layer, *operands), attention(layer, *operands))


def test_the_second_output_is_the_stage_asked_for():
    mask = normal(3, 5)
    scaled = QUERY @ np.repeat(KEYS, 2, 1).swapaxes(2, 3) * 0.5
    capped = 2 * np.tanh(scaled / 2)
    masked = np.where(np.tri(3, 5), capped + mask, -np.inf)
    for stage, expected in {"scaled": scaled, "capped": capped, "masked": masked}.items():
        layer = layers.Attention(0.5, True, 2, scores=stage)
        assert_close(run(layer, QUERY, KEYS, VALUES, mask)[1], expected)


def test_a_query_that_sees_no_key_gives_zeros_or_nan():
    operands = QUERY, KEYS, VALUES, np.float32(-np.inf)
    assert not run(layers.Attention(), *operands).any()
    assert np.isnan(run(layers.Attention(all_hidden="nan"), *operands)).all()


def test_keys_past_the_length_are_not_read_and_need_no_mask():
    keys, values, mask = KEYS.copy(), VALUES.copy(), normal(3, 4)
    keys[:, :, 4:] = values[:, :, 4:] = np.nan
    layer = layers.Attention()
    expected = attention(layer, QUERY, KEYS[:, :, :4], VALUES[:, :, :4], mask)
    assert_close(run(layer, QUERY, keys, values, mask, None, ints(4)), expected)


@pytest.mark.parametrize(
    ("operands", "message"),
    [
        ((QUERY, normal(2, 3, 5, 6), normal(2, 3, 5, 7)), "3 heads, expected a divisor of .* 4"),
        ((QUERY, VALUES, VALUES), r"\(keys\).*expected \(2, 2, 5, 6\)"),
        ((QUERY, KEYS, VALUES[:, :, :4]), r"\(values\).*expected \(2, 2, 5, 7\)"),
        ((QUERY, KEYS, VALUES, normal(3, 4)), r"mask has the shape \(3, 4\)"),
        ((QUERY, KEYS, VALUES, None, ints([1, 2, 3])), r"\(offsets\).*expected 2 element"),
    ],
)
def test_operands_that_do_not_fit_are_named(operands, message):
    with pytest.raises(pynn.ValidationError, match=message):
        run(layers.Attention(), *operands)


def test_attention_keeps_what_is_known_of_the_shapes():
    layer = layers.Attention(output_layout="BSHD", scores="weights")
    shapes = inferred(layer, (None, 4, 1, 6), (3, 2, None, 6), (None, 2, None, 7))
    assert shapes == [(3, 1, 4, 7), (3, 4, 1, None)]


@pytest.mark.parametrize("interleaved", [False, True])
@pytest.mark.parametrize("size", [0, 4])
def test_rotary_embedding_turns_pairs(interleaved, size):
    angles = normal(2, 1, 3, (size or 6) // 2)
    layer = layers.RotaryEmbedding(interleaved, size)
    each = np.repeat(angles, 2, -1) if interleaved else np.tile(angles, 2)
    for given in (angles, each):
        actual = run(layer, QUERY, np.cos(given), np.sin(given))
        assert_close(actual, rotary(QUERY, angles, interleaved))


def test_rotary_embedding_needs_an_angle_for_each_pair():
    for angles in (normal(2), normal(1)):
        with pytest.raises(pynn.ValidationError, match=r"\(cosines\).*expected"):
            run(layers.RotaryEmbedding(), QUERY, angles, angles)


def test_cache_update_grows_and_writes_at_each_batchs_position():
    update = normal(2, 2, 2, 6)
    expected = np.pad(KEYS, [(0, 0), (0, 0), (0, 2), (0, 0)])
    expected[0, :, 5:7], expected[1, :, 1:3] = update
    assert_same(run(layers.CacheUpdate(), KEYS, update, ints([5, 1]), ints(7)), expected)


def test_an_update_past_the_end_wraps_or_is_refused():
    operands = ints([[1, 2, 3]]), ints([[8, 9]]), ints([2])
    assert_same(run(layers.CacheUpdate(1, circular=True), *operands), ints([[9, 2, 8]]))
    with pytest.raises(pynn.InputError, match="2 entries from position 2 do not fit a cache of 3"):
        run(layers.CacheUpdate(1), *operands)
