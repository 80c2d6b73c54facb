"""Attention is found in each exporter's spelling, and its look-alikes are left alone."""

import numpy as np
import pytest
from support.formulas import floats, kernels_of

from pynn import layers

BATCH, HEADS, QUERIES, KEYS, DEPTH = 2, 6, 5, 7, 8
DYNAMIC = [(), (BATCH, QUERIES, KEYS)]
LOWEST = float(np.finfo(np.float32).min)

Q = floats(BATCH, HEADS, QUERIES, DEPTH)
K, V = (floats(BATCH, HEADS, KEYS, DEPTH, seed=seed) for seed in (1, 2))
BIAS = floats(BATCH, HEADS, QUERIES, KEYS, seed=3)
VISIBLE = floats(BATCH, 1, QUERIES, KEYS, seed=4) > -0.3
VISIBLE[1, 0, 2] = False  # a query that sees no key
MASK = np.where(VISIBLE, 0, -np.inf).astype(np.float32)


def product(q, k):
    return q @ k.transpose(0, 1, 3, 2)


def guarded(weights):
    is_nan = weights.add(layers.Comparison("not_equal"), weights, weights)
    return weights.add(layers.Select(), is_nan, 0, weights)


def hidden_where(condition, value, scores):
    return scores.add(layers.Select(), condition, value, scores)


WEIGHTS = {
    "plain": lambda q, k: product(q, k).softmax(),
    "scaled before": lambda q, k: ((q * 0.5) @ (k.transpose(0, 1, 3, 2) * 0.7)).softmax(3),
    "scaled after": lambda q, k: (product(q, k) / 3 + BIAS).softmax(),
    "scaled by the softmax": lambda q, k: q.add(layers.Softmax(beta=0.3), product(q, k)),
    "not a number": lambda q, k: (product(q, k) + MASK).softmax(),
    "guarded": lambda q, k: guarded((product(q, k) + MASK).softmax()),
    "two masks": lambda q, k: (MASK + (product(q, k) + BIAS)).softmax(),
    "subtracted": lambda q, k: (product(q, k) - BIAS).softmax(),
    "clamped": lambda q, k: (product(q, k) + MASK).maximum(LOWEST).softmax(),
    "filled": lambda q, k: (product(q, k) + BIAS).where(VISIBLE, LOWEST).softmax(),
    "filled with less": lambda q, k: hidden_where(~VISIBLE, -1e9, product(q, k) * 9).softmax(),
    "capped": lambda q, k: ((product(q, k) * 0.4 / 2).activate("tanh") * 2 + BIAS).softmax(),
}


@pytest.mark.parametrize("dynamic", DYNAMIC)
@pytest.mark.parametrize("spelling", WEIGHTS)
def test_each_spelling_of_the_weights_is_one_step(spelling, dynamic):
    kernels = kernels_of(lambda q, k, v: WEIGHTS[spelling](q, k) @ v, Q, K, V, dynamic=dynamic)
    assert kernels == ["attention"]


NEAR_MISSES = {
    "another axis": lambda q, k: product(q, k).softmax(2),
    "scaled after the mask": lambda q, k: ((product(q, k) + BIAS) * 0.5).softmax(),
    "scaled by 0": lambda q, k: (product(q, k) * 0).softmax(),
    "scaled for each key": lambda q, k: (product(q, k) * floats(KEYS)).softmax(),
    "negated": lambda q, k: (BIAS - product(q, k)).softmax(),
    "filled with little": lambda q, k: product(q, k).where(VISIBLE, -3).softmax(),
    "clamped": lambda q, k: product(q, k).maximum(-1).softmax(),
    "capped after the mask": lambda q, k: (product(q, k) + BIAS).activate("tanh").softmax(),
    "another activation": lambda q, k: product(q, k).activate("sigmoid").softmax(),
    "masked after the softmax": lambda q, k: product(q, k).softmax().where(VISIBLE, 0),
    "other rows": lambda q, k: (
        product(q, k).reshape(0, 0, KEYS, QUERIES).softmax().reshape(0, 0, QUERIES, KEYS)
    ),
    "a mask with more queries": lambda q, k: (product(q.mean(2), k) + BIAS).softmax(),
    "one head of the query": lambda q, k: product(q.mean(1), k).softmax(),
    "one head of the keys only": lambda q, k: product(q, k.mean(1)).softmax(),
}


@pytest.mark.parametrize("miss", NEAR_MISSES)
def test_look_alikes_are_left_alone(miss):
    assert "attention" not in kernels_of(lambda q, k, v: NEAR_MISSES[miss](q, k) @ v, Q, K, V)


def test_weights_that_are_an_output_are_left_alone():
    def formula(q, k, v):
        weights = product(q, k).softmax()
        return weights @ v, weights

    assert "attention" not in kernels_of(formula, Q, K, V)


def test_a_float32_softmax_may_lie_between_float16_products():
    def formula(q, k, v):
        weights = (product(q, k) * 0.3).add(layers.Cast(), dtype="float32").softmax()
        return weights.add(layers.Cast(), dtype="float16") @ v

    assert "attention" in kernels_of(formula, *(x.astype("f2") for x in (Q, K, V)), tolerance=4e-3)


def merged(array):
    """From (batch, heads, sequence, depth) to what a projection gives."""
    return array.swapaxes(1, 2).reshape(array.shape[0], array.shape[2], -1)


def heads_of(x):
    return x.reshape(0, 0, -1, DEPTH).transpose(0, 2, 1, 3)


def sizes_of(x, *axes):
    return x.add(layers.Gather(), x.add(layers.Shape()), np.array(axes, np.int32))


def reshaped(x, *parts):
    return x.add(layers.Reshape(), x, x.add(layers.Concat(0), *parts))


def as_one_batch(x):
    return reshaped(x, np.int32([-1]), sizes_of(x, 2, 3))


def torchscript(q, k, v):
    return (product(heads_of(q), heads_of(k)) + BIAS).softmax() @ heads_of(v)


def dynamo(q, k, v):
    k = heads_of(k)
    k = reshaped(as_one_batch(k).transpose(0, 2, 1), sizes_of(k, 0, 1, 3, 2))
    return ((heads_of(q) * 0.6) @ (k * 0.6) + BIAS).softmax() @ heads_of(v)


@pytest.mark.parametrize("dynamic", DYNAMIC)
@pytest.mark.parametrize("formula", [torchscript, dynamo])
def test_the_transposes_around_it_become_layouts(formula, dynamic):
    def whole(*operands):
        return formula(*operands).transpose(0, 2, 1, 3).reshape(0, 0, -1)

    assert kernels_of(whole, *map(merged, (Q, K, V)), dynamic=dynamic) == ["attention"]


@pytest.mark.parametrize("dynamic", DYNAMIC)
def test_batches_and_heads_may_be_one_axis_around_the_mask(dynamic):
    def bart(x, mask):
        q, k, v = (heads_of(x.part(first, first + HEADS * DEPTH)) for first in (0, 8, 16))
        scores = as_one_batch(q) @ as_one_batch(k).transpose(0, 2, 1)
        scores = reshaped(scores, sizes_of(q, 0, 1, 2, 2)) + mask
        y = reshaped(scores, sizes_of(as_one_batch(q), 0, 1, 1)).softmax() @ as_one_batch(v)
        return y.reshape_like(q).transpose(0, 2, 1, 3)

    kernels = kernels_of(bart, floats(BATCH, QUERIES, 64), MASK[..., :QUERIES], dynamic=dynamic)
    assert kernels == ["strided_copy"] * 3 + ["attention"]


def test_the_sequence_may_come_first():
    def formula(*operands):
        q, k, v = (x.transpose(1, 0, 2).reshape(BATCH, HEADS, -1, DEPTH) for x in operands)
        return (product(q, k).softmax() @ v).transpose(2, 0, 1, 3)

    operands = [x.reshape(BATCH * HEADS, -1, DEPTH).swapaxes(0, 1) for x in (Q, K, V)]
    assert kernels_of(formula, *operands) == ["attention"]


@pytest.mark.parametrize("dynamic", DYNAMIC)
@pytest.mark.parametrize("index", [np.s_[:, 0], np.s_[0, 0]])
def test_there_need_be_no_heads_or_batches(index, dynamic):
    def formula(q, k, v, bias):
        return (q.add(layers.BatchMatMul(transpose_y=True), q, k) + bias).softmax() @ v

    kernels = kernels_of(formula, *(x[index] for x in (Q, K, V, BIAS)), dynamic=dynamic)
    assert kernels == ["attention"]


def repeated(x, axis=2):
    shape = np.int32([1, 1, 1, 1, 1])
    shape[axis] = 2
    x = x.unsqueeze(axis)
    x = x.add(layers.BroadcastTo(tuple(shape), both_ways=True))
    return reshaped(x, sizes_of(x, 0), np.int32([HEADS]), sizes_of(x, 3, 4))


@pytest.mark.parametrize("dynamic", DYNAMIC)
@pytest.mark.parametrize(("axis", "shared"), [(2, True), (1, False)])
def test_heads_share_a_cache_if_they_are_repeated_one_by_one(axis, shared, dynamic):
    def formula(q, k, v, past_k, past_v):
        k, v = past_k.join(k, 2), past_v.join(v, 2)
        return product(q, repeated(k, axis)).softmax() @ repeated(v, axis), k, v

    kernels = kernels_of(formula, Q, Q[:, :3], Q[:, 3:], K[:, :3], V[:, :3], dynamic=dynamic)
    assert kernels.count("attention") == 1
    assert len(kernels) == (3 if shared else 5)


@pytest.mark.parametrize("mask", [MASK[:1], BIAS[0, :2]])
def test_the_heads_of_a_group_may_be_rows_of_one_product(mask):
    def litert_torch(q, k, v):
        multiply = layers.BatchMatMul(transpose_y=True)
        scores = q.add(multiply, (q * 0.3).reshape(BATCH, 3, -1, DEPTH), k)
        scores = scores.reshape(-1, 2, QUERIES, KEYS) + mask
        weights = scores.reshape(BATCH, 3, -1, KEYS).softmax()
        return q.add(multiply, weights, v).reshape(*Q.shape)

    kernels = kernels_of(litert_torch, Q, K[:, :3], V[:, :3].swapaxes(2, 3))
    assert [kernel for kernel in kernels if kernel != "elementwise"] == ["attention"]
