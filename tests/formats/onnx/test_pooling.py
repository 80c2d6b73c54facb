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


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.float16])
def test_the_maximum_of_other_types(dtype):
    check(
        "MaxPool", np.abs(30 * floats(1, 2, 6, 6)).astype(dtype), kernel_shape=[3, 3], pads=[1] * 4
    )


@pytest.mark.parametrize("operator", ["GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool"])
@pytest.mark.parametrize("axes", SHAPES)
def test_global_pooling(operator, axes):
    check(operator, floats(2, 3, *SHAPES[axes]), known="rank")


def test_unpooling_puts_maxima_back():
    window = {"kernel_shape": [2, 2], "strides": [2, 2]}
    check("MaxUnpool", *check("MaxPool", floats(1, 2, 4, 6), outputs=2, **window), **window)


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
