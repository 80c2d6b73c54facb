"""The normalization layers against NumPy."""

import numpy as np
import pytest
from support.neural import assert_close, channels_first, integers, normal
from support.one_layer import assert_steps, real, run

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
