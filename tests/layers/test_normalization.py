"""The normalization layers against NumPy."""

import numpy as np
import pytest
from support.neural import assert_close, channels_first, integers, normal
from support.one_layer import assert_steps, real, run
from support.transformer import standardize

import pynn
from pynn import layers

MEAN, VARIANCE, BETA, GAMMA = (np.abs(normal(6, seed=seed)) for seed in range(4))


def batch(x):
    return (x - MEAN) / np.sqrt(VARIANCE + 0.1) * GAMMA + BETA


def instance(x):
    return (x - x.mean((1, 2), keepdims=True)) / np.sqrt(x.var((1, 2), keepdims=True) + 0.1) * 2 + 3


def l2(x):
    return x / np.sqrt(np.maximum((x**2).sum(-1, keepdims=True), 5))


def local(x, axes, radius):
    squares = x**2
    for axis in axes:
        index = np.arange(x.shape[axis])
        near = np.abs(index[:, None] - index) <= radius
        squares = np.moveaxis(np.tensordot(squares, near, (axis, 0)), -1, axis)
    return x / (2 + 0.3 * squares) ** 0.75


CASES = {
    "batch": (layers.BatchNormalization(0.1), [MEAN, VARIANCE, BETA, GAMMA], batch),
    "instance": (layers.InstanceNormalization(2, 3, 0.1), [], instance),
    "l2": (layers.L2Normalization(5), [], l2),
    "across": (layers.Normalization(4, 0.3, 0.75, 2), [], lambda x: local(x, [3], 2)),
    "within": (layers.Normalization(3, 0.3, 0.75, 2, "within"), [], lambda x: local(x, [1, 2], 1)),
}


@pytest.mark.parametrize("case", CASES)
def test_floats_follow_the_formula_in_both_layouts(case):
    layer, statistics, formula = CASES[case]
    x = normal(2, 4, 5, 6)
    assert_close(run(layer, x, *statistics), formula(x))
    planar = run(layer.replace(layout="NCHW"), channels_first(x), *statistics)
    assert_close(planar, channels_first(formula(x)))


@pytest.mark.parametrize("case", CASES)
def test_quantized_outputs_round_the_real_result(case):
    layer, statistics, formula = CASES[case]
    x = integers((2, 4, 5, 6), "int8", 0.02, -7)
    output = pynn.Quantization(0.05, 3)
    assert_steps(run(layer, x, *statistics, quantization=output), formula(real(x)), output, 0.501)


def test_l2_takes_a_low_rank_as_having_leading_ones():
    x = normal(6, 2, 3)
    expected = np.moveaxis(l2(np.moveaxis(x, 0, -1)), -1, 0)
    assert_close(run(layers.L2Normalization(5, layout="NCHW"), x), expected)


def test_tflite_bounds_the_norm_of_a_tiny_vector():
    actual = run(layers.L2Normalization(5, "norm"), np.float32([[3e-8, 4e-8], [3, 4]]))
    assert_close(actual, [[0.03, 0.04], [0.6, 0.8]])


def test_local_contrast_is_refused_by_name():
    with pytest.raises(pynn.UnsupportedError, match="local contrast"):
        run(layers.Normalization(method="local_contrast"), normal(1, 2, 2, 2))


def test_statistics_must_match_the_channels():
    with pytest.raises(pynn.ValidationError, match=r"\(mean\).*expected 3 element"):
        run(layers.BatchNormalization(), normal(1, 2, 2, 3), MEAN, VARIANCE, BETA, GAMMA)


@pytest.mark.parametrize("kind", [layers.LayerNormalization, layers.RmsNormalization])
@pytest.mark.parametrize("axis", [-1, 1, 0])
def test_layer_and_rms_normalization_span_the_axes_from_one_on(kind, axis):
    x, gamma, beta = normal(2, 4, 6) + 3, normal(6), normal(2, 4, 1)
    plain = standardize(x, tuple(range(axis % 3, 3)), 0.1, kind is layers.LayerNormalization)
    assert_close(run(kind(axis, 0.1), x), plain)
    assert_close(run(kind(axis, 0.1), x, gamma, beta), plain * gamma + beta)


@pytest.mark.parametrize("groups", [0, 1, 3])
@pytest.mark.parametrize("shape", [(2, 6), (2, 5, 6), (2, 3, 4, 6)])
def test_group_normalization_spans_a_group_in_both_layouts(groups, shape):
    x = normal(*shape)
    grouped = x.reshape(2, -1, groups or 6, 6 // (groups or 6))
    expected = standardize(grouped, (1, 3), 0.1).reshape(shape) * GAMMA + BETA
    assert_close(run(layers.GroupNormalization(groups, 0.1), x, GAMMA, BETA), expected)
    planar = run(layers.GroupNormalization(groups, 0.1, "NCHW"), channels_first(x), GAMMA, BETA)
    assert_close(planar, channels_first(expected))


def test_gamma_and_the_groups_must_fit_the_input():
    with pytest.raises(pynn.ValidationError, match=r"\(gamma\).*expected \(2, 5\) or one that"):
        run(layers.LayerNormalization(), normal(2, 5), GAMMA)
    with pytest.raises(pynn.ValidationError, match="4 groups, expected a divisor of the 6"):
        run(layers.GroupNormalization(4), normal(2, 6))
