"""Pooling, and the normalizations of convolutional networks."""

import numpy as np
import pytest
from support.onnx_models import Const, check, floats, model, one_node

import pynn

SHAPES = {1: (11,), 2: (7, 8), 3: (5, 6, 7)}


@pytest.mark.parametrize(
    ("operator", "attributes"),
    [
        ("MaxPool", {}),
        ("MaxPool", {"outputs": 2}),
        ("MaxPool", {"outputs": 2, "storage_order": 1}),
        ("AveragePool", {}),
        ("AveragePool", {"count_include_pad": 1}),
        ("LpPool", {"p": 1}),
        ("LpPool", {"p": 2}),
        ("LpPool", {"p": 3}),
    ],
)
@pytest.mark.parametrize("axes", SHAPES)
@pytest.mark.parametrize("dilation", [1, 2])
@pytest.mark.parametrize("ceil_mode", [0, 1])
def test_pooling(operator, attributes, axes, dilation, ceil_mode):
    window = {
        "kernel_shape": [3] * axes,
        "strides": [2] * axes,
        "dilations": [dilation] * axes,
        "pads": [1] * axes + [0] * axes,
    }
    check(operator, floats(2, 3, *SHAPES[axes]), ceil_mode=ceil_mode, **window, **attributes)


@pytest.mark.parametrize("operator", ["MaxPool", "AveragePool", "LpPool"])
@pytest.mark.parametrize("auto_pad", ["SAME_UPPER", "SAME_LOWER", "VALID"])
def test_automatic_padding_needs_no_sizes(operator, auto_pad):
    check(
        operator,
        floats(1, 2, 7, 8),
        kernel_shape=[2, 3],
        strides=[2, 2],
        auto_pad=auto_pad,
        known="rank",
    )


@pytest.mark.parametrize(("auto_pad", "before"), [("SAME_UPPER", 1), ("SAME_LOWER", 2)])
@pytest.mark.parametrize(
    ("operator", "more"),
    [("AveragePool", {}), ("AveragePool", {"count_include_pad": 1}), ("LpPool", {})],
)
def test_automatic_padding_of_dilated_and_strided_windows(operator, more, auto_pad, before):
    """Four windows of span 5 reach 11 of 8 rows, and three of span 3 reach all 9 columns."""
    x = floats(1, 2, 8, 9)
    window = {"kernel_shape": [3, 2], "strides": [2, 3], "dilations": [2, 2], **more}
    expected = check(operator, x, pads=[before, 0, 3 - before, 0], **window)
    check(operator, x, auto_pad=auto_pad, known="rank", oracle=lambda *_: expected, **window)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.float16])
def test_the_maximum_of_other_types(dtype):
    check(
        "MaxPool", np.abs(30 * floats(1, 2, 6, 6)).astype(dtype), kernel_shape=[3, 3], pads=[1] * 4
    )


@pytest.mark.parametrize("operator", ["GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool"])
@pytest.mark.parametrize("axes", SHAPES)
@pytest.mark.parametrize("known", ["rank", "nothing"])
def test_global_pooling(operator, axes, known):
    check(operator, floats(2, 3, *SHAPES[axes]), known=known)


def test_unpooling_puts_maxima_back():
    window = {"kernel_shape": [2, 2], "strides": [2, 2]}
    check("MaxUnpool", *check("MaxPool", floats(1, 2, 4, 6), outputs=2, **window), **window)


def test_pooling_and_unpooling_over_four_axes():
    x, window = floats(1, 2, 2, 2, 2, 2), {"kernel_shape": [2] * 4, "strides": [2] * 4}
    largest = x.max((2, 3, 4, 5), keepdims=True)
    indices = np.flatnonzero(x == largest).reshape(largest.shape)
    check("MaxPool", x, oracle=lambda *_: [largest], **window)
    check("MaxUnpool", largest, indices, oracle=lambda *_: [x * (x == largest)], **window)


@pytest.mark.parametrize("scale", [1.0, 0.6])
def test_pooling_of_regions(scale):
    regions = [[0, 0, 0, 8, 6], [1, 1.5, 2.4, 4.5, 3], [1, -3, 4, 20, 19], [0, 5, 5, 2, 2]]
    x = floats(2, 3, 7, 9)
    check("MaxRoiPool", x, np.float32(regions), pooled_shape=[2, 3], spatial_scale=scale)


def batch_parameters(*shape):
    return [Const(np.abs(floats(*shape, seed=seed))) for seed in range(4)]


@pytest.mark.parametrize("shape", [(2, 3), (2, 3, 5), (2, 3, 4, 5), (1, 3, 2, 4, 5)])
def test_batch_normalization(shape):
    check("BatchNormalization", floats(*shape), *batch_parameters(3), epsilon=0.01, momentum=0.9)


def test_batch_normalization_of_opset_7_may_have_parameters_for_each_position():
    check("BatchNormalization", floats(2, 3, 4), *batch_parameters(3, 4), spatial=0, opset=7)


def test_batch_normalization_in_training_mode_is_refused():
    parts = one_node("BatchNormalization", floats(2, 3), *batch_parameters(3), training_mode=1)
    with pytest.raises(pynn.UnsupportedError, match="training mode"):
        pynn.load(model(*parts).SerializeToString())


@pytest.mark.parametrize("axes", SHAPES)
def test_instance_normalization(axes):
    check("InstanceNormalization", floats(2, 3, *SHAPES[axes]), Const(floats(3)), floats(3, seed=1))


@pytest.mark.parametrize("p", [1, 2])
def test_lp_normalization_leaves_zeros(p):
    check("LpNormalization", floats(3, 4) * np.float32([1, 0, 1, 1]), p=p, axis=0)


def test_local_response_normalization_of_any_rank():
    x, attributes = floats(2, 7, 3, 4), {"size": 3, "alpha": 0.3, "beta": 0.6, "bias": 2.0}
    (expected,) = check("LRN", x, **attributes)
    check("LRN", x.reshape(2, 7, 12), oracle=lambda *_: [expected.reshape(2, 7, 12)], **attributes)


def test_a_local_response_of_even_size_reaches_further_up_than_down():
    x = floats(2, 7, 3, 4)
    sums = np.stack([(x[:, max(c - 1, 0) : c + 3] ** 2).sum(1) for c in range(7)], 1)
    expected = x / (2 + 0.3 / 4 * sums) ** 0.6
    check("LRN", x, size=4, alpha=0.3, beta=0.6, bias=2.0, oracle=lambda *_: [expected])
