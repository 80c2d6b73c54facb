"""Chains of convolutions that run row by row, against the reference kernels."""

import pytest
from support.matrix import Case

from pynn import layers


def pointwise(case, x, channels):
    return case.weighted(layers.Convolution2d(), x, (channels, 1, 1, x.shape[3]))


def depthwise(case, x, size=3, stride=1, dilation=1, padding="same"):
    descriptor = layers.DepthwiseConvolution2d(stride, padding, dilation)
    return case.weighted(descriptor, x, (1, size, size, x.shape[3]), axis=3)


def large_input(case, channels, batch=1):
    """An image that is worth a pipeline once it has 24 channels."""
    height = 29 if case.types.data == "float32" else 113
    return case.data((batch, height, 101, channels))


@pytest.mark.parametrize("arithmetic", ["float32", "int8"])
@pytest.mark.parametrize(
    "window",
    [
        {"stride": 2},
        {"size": 5, "stride": 2, "padding": "valid"},
        {"size": 2, "stride": (3, 1), "dilation": 3, "padding": ((5, 4), (0, 1))},
        {"size": 1, "stride": 2},
    ],
    ids=str,
)
def test_expansion_runs_with_its_depthwise_layer(arithmetic, window):
    case = Case(0, arithmetic)
    case.check(depthwise(case, pointwise(case, large_input(case, 3), 24), **window), "_pipeline_")


@pytest.mark.parametrize("arithmetic", ["float32", "uint8"])
def test_long_chain_with_activations_and_a_batch(arithmetic):
    case = Case(1, arithmetic)
    x = large_input(case, 1, batch=2)
    y = case.weighted(layers.Convolution2d(padding="same"), x, (24, 3, 2, 1))
    y = depthwise(case, case.network.add(layers.Activation("hard_swish"), y))
    y = depthwise(case, case.network.add(layers.Activation("leaky_relu", 0.2), y))
    case.check(pointwise(case, y, 2), "_pipeline_")


def test_residual_addition_ends_a_pipeline():
    case = Case(2)
    x = large_input(case, 24)
    y = case.network.add(layers.Addition(), pointwise(case, depthwise(case, x), 24), x)
    case.check(depthwise(case, y), "_pipeline_", steps=2)


def test_tensor_that_is_read_twice_is_not_kept_in_a_ring():
    case = Case(3)
    expanded = pointwise(case, large_input(case, 2), 24)
    y = case.network.add(layers.Addition(), depthwise(case, expanded), expanded)
    case.check(y, "_gemm_", steps=2)
