"""Normalizations are found in each exporter's spelling, and their look-alikes are left alone."""

import numpy as np
import pytest
from support.formulas import floats, kernels_of

from pynn import layers

EPSILON = 1e-2
GAMMA, BETA = floats(12, seed=1), floats(12, seed=2)


def pytorch(x, axes=(-1,), variance_axes=None):
    centred = x - x.mean(*axes)
    return centred / ((centred**2).mean(*variance_axes or axes) + EPSILON).unary("sqrt")


def keras(x, axes=(-1,), gamma=GAMMA, beta=BETA):
    mean = x.mean(*axes)
    factor = (x.squared_difference(mean).mean(*axes) + EPSILON).unary("rsqrt") * gamma
    return x * factor + (beta - mean * factor)


def keras_with_negation(x):
    mean = x.mean(-1)
    factor = (x.squared_difference(mean).mean(-1) + EPSILON).unary("rsqrt") * GAMMA
    return x * factor + (-mean * factor + BETA)


def flax(x):
    mean = x.mean(-1, function="sum") / 12
    variance = (x * x).mean(-1, function="sum") * (1 / 12) - mean * mean
    return (x - mean) * ((variance + EPSILON).unary("rsqrt") * GAMMA) + BETA


def litert_torch(x, shape=(0, 0, 1)):
    mean = x.mean(2, keep=False)
    variance = x.squared_difference(mean.reshape(*shape)).mean(2, keep=False)
    factor = (variance + EPSILON).unary("rsqrt")
    return x * factor.reshape(*shape) + (0 - mean * factor).reshape(*shape)


def mean_square(x):
    return (x**2).mean(-1) + EPSILON


SPELLINGS = {
    "pytorch": lambda x: pytorch(x) * GAMMA + BETA,
    "pytorch, two axes": lambda x: pytorch(x, (2, 3)) * floats(2, 12),
    "keras": keras,
    "keras, negated": keras_with_negation,
    "flax": flax,
    "llama": lambda x: GAMMA * (x * (1 / mean_square(x).unary("sqrt"))),
    "rms by division": lambda x: x / mean_square(x).unary("sqrt") * GAMMA,
    "rms by power": lambda x: x * mean_square(x) ** -0.5,
    "rms by rsqrt": lambda x: x * (mean_square(x).unary("rsqrt") * GAMMA),
}


@pytest.mark.parametrize("dynamic", [(), (3, 5)])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_each_spelling_is_one_step(spelling, dynamic):
    x = floats(3, 5, 2, 12) + 0.5
    assert kernels_of(SPELLINGS[spelling], x, dynamic=dynamic) == ["layer_normalization"]


@pytest.mark.parametrize("dynamic", [(), (3, 5)])
def test_statistics_may_lose_their_axes_and_regain_them(dynamic):
    kernels = kernels_of(litert_torch, floats(3, 5, 12), dynamic=dynamic)
    assert kernels == ["layer_normalization"]


@pytest.mark.parametrize("width", [2, 4096, 20_000])
def test_the_width_does_not_matter(width):
    kernels = kernels_of(lambda x: x * mean_square(x).unary("rsqrt"), floats(3, width))
    assert kernels == ["layer_normalization"]


def test_a_normalization_of_channels_is_found_once_they_are_last():
    def formula(x):
        return (pytorch(x.transpose(0, 3, 1, 2), (1,)) * GAMMA[:, None, None]).transpose(0, 2, 3, 1)

    assert kernels_of(formula, floats(2, 3, 5, 12)) == ["layer_normalization"]


def test_float16_is_normalized_in_float32():
    x = floats(3, 12).astype(np.float16)
    assert "layer_normalization" in kernels_of(pytorch, x, tolerance=4e-3)


def with_a_second_user(x):
    centred = x - x.mean(-1)
    deviation = ((centred**2).mean(-1) + EPSILON).unary("sqrt")
    return centred / deviation, deviation


NEAR_MISSES = {
    "another axis": lambda x: pytorch(x, (1,)),
    "statistics across the rows": lambda x: litert_torch(x, (0, 1, 12)),
    "dropped axes": lambda x: x * ((x * x).mean(-1, keep=False) + EPSILON).unary("rsqrt"),
    "a gamma for each row": lambda x: keras(x, gamma=floats(12, 1)),
    "epsilon outside the root": lambda x: x / ((x * x).mean(-1).unary("sqrt") + EPSILON),
    "an epsilon for each channel": lambda x: x / ((x * x).mean(-1) + GAMMA**2).unary("sqrt"),
    "fourth powers": lambda x: x / ((x**4).mean(-1) + EPSILON).unary("sqrt"),
    "an unbiased mean": lambda x: x / ((x * x).mean(-1, function="sum") / 11 + 1).unary("sqrt"),
    "a second user": with_a_second_user,
}


@pytest.mark.parametrize("miss", NEAR_MISSES)
def test_look_alikes_are_left_alone(miss):
    kernels = kernels_of(NEAR_MISSES[miss], floats(1, 12, 12))
    assert "layer_normalization" not in kernels


@pytest.mark.parametrize(
    "formula",
    [
        lambda x: pytorch(x, (1,), variance_axes=(2,)),
        lambda x: pytorch(x) * floats(12, 1),
        lambda x: (pytorch(x) + BETA) * GAMMA,
        lambda x: pytorch(x) * GAMMA * BETA,
    ],
)
def test_what_is_no_part_of_a_normalization_stays_outside_it(formula):
    assert {"elementwise", "layer_normalization"} <= set(kernels_of(formula, floats(2, 12, 12)))


def by_instances(x, shape=(0, 4, -1), gamma=1):
    instances = layers.GroupNormalization(0, EPSILON, "NCHW")
    grouped = x.reshape(*shape)
    y = x.add(instances, grouped, np.full(shape[1], gamma, "f"), np.zeros(shape[1], "f"))
    return y.reshape_like(x) * GAMMA[:, None, None] + BETA[:, None, None]


GROUP_SPELLINGS = {
    "pytorch": by_instances,
    "litert-torch": lambda x: pytorch(x.reshape(0, 4, 3, -1), (2, 3)).reshape_like(x),
    "keras": lambda x: keras(
        x.reshape(0, 0, 0, 4, 3), (1, 2, 4), GAMMA.reshape(4, 3), BETA.reshape(4, 3)
    ).reshape_like(x),
    "keras, instances": lambda x: keras(x, (1, 2)),
}


@pytest.mark.parametrize("dynamic", [(), (2, 5)])
@pytest.mark.parametrize("spelling", GROUP_SPELLINGS)
def test_each_spelling_of_groups_is_one_step(spelling, dynamic):
    kernels = kernels_of(GROUP_SPELLINGS[spelling], floats(2, 12, 5, 12), dynamic=dynamic)
    assert kernels == ["group_normalization"]


@pytest.mark.parametrize("changed", [{"gamma": 2}, {"shape": (1, 4, -1)}, {"shape": (0, 5, -1)}])
def test_groups_that_are_not_whole_channels_of_one_batch_keep_their_reshapes(changed):
    kernels = kernels_of(lambda x: by_instances(x, **changed), floats(2, 12, 5, 12))
    assert kernels == ["group_normalization", "elementwise"]
