"""Conv, ConvTranspose and the operators made of them."""

import numpy as np
import pytest
from support.onnx_models import Const, check, floats, model, one_node, run_reference

import pynn

SHAPES = {1: (9,), 2: (7, 8), 3: (4, 5, 6)}


def random_window(rng, axes):
    return {
        "strides": rng.integers(1, 4, axes).tolist(),
        "dilations": rng.integers(1, 3, axes).tolist(),
        "pads": rng.integers(0, 3, 2 * axes).tolist(),
    }


@pytest.mark.parametrize("axes", SHAPES)
@pytest.mark.parametrize("group", [1, 2, 6])
@pytest.mark.parametrize("stored", [Const, np.asarray])
def test_convolution(axes, group, stored):
    rng = np.random.default_rng([axes, group])
    weights, bias = stored(floats(12, 6 // group, *[2] * axes)), stored(floats(12))
    check(
        "Conv", floats(2, 6, *SHAPES[axes]), weights, bias, group=group, **random_window(rng, axes)
    )


@pytest.mark.parametrize("operator", ["Conv", "ConvTranspose"])
@pytest.mark.parametrize("axes", SHAPES)
@pytest.mark.parametrize("auto_pad", ["SAME_UPPER", "SAME_LOWER", "VALID"])
@pytest.mark.parametrize("size", [2, 3])
def test_automatic_padding_needs_no_sizes(operator, axes, auto_pad, size):
    x, weights = floats(1, 3, *SHAPES[axes]), Const(floats(3, 3, *[size] * axes))
    check(operator, x, weights, auto_pad=auto_pad, strides=[2] * axes, known="rank")


@pytest.mark.parametrize("axes", SHAPES)
@pytest.mark.parametrize("group", [1, 2, 6])
@pytest.mark.parametrize("seed", range(4))
def test_transposed_convolution(axes, group, seed):
    rng = np.random.default_rng([axes, group, seed])
    window = random_window(rng, axes) | ({} if seed else {"strides": [1] * axes})
    extra = [int(rng.integers(stride)) for stride in window["strides"]]
    weights, bias = Const(floats(6, 2, *[2] * axes)), Const(floats(2 * group))
    x = floats(2, 6, *SHAPES[axes])
    check("ConvTranspose", x, weights, bias, group=group, output_padding=extra, **window)


@pytest.mark.parametrize("shape", [(10, 8), (9, 7), (7, 4)])
def test_a_requested_output_shape_decides_the_cropping(shape):
    x, weights = floats(1, 2, 3, 3), Const(floats(2, 3, 3, 3))
    check("ConvTranspose", x, weights, Const(floats(3)), strides=[3, 2], output_shape=shape)


@pytest.mark.parametrize(
    ("activation", "parameters"),
    [
        ("Relu", None),
        ("Tanh", None),
        ("Sigmoid", None),
        ("LeakyRelu", [0.1]),
        ("Clip", [-0.5, 2.0]),
        ("HardSigmoid", [0.3, 0.4]),
    ],
)
def test_fused_convolution(activation, parameters):
    operands = floats(1, 2, 4, 4), Const(floats(3, 2, 1, 1)), Const(floats(3)), floats(1, 3, 4, 4)
    check("com.microsoft.FusedConv", *operands, activation=activation, activation_params=parameters)


@pytest.mark.parametrize("size", [1, 3])
@pytest.mark.parametrize("has_past", [False, True])
def test_causal_convolution_gives_its_next_state(size, has_past):
    past = floats(2, 4, 2 * (size - 1)) if has_past else None
    operands = floats(2, 4, 3), Const(floats(4, 1, size)), Const(floats(4)), past
    check(
        "CausalConvWithState",
        *operands,
        dilation=2,
        activation="silu",
        outputs=2,
        opset=29,
        oracle=run_reference,
    )


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"strides": [1]}, "strides has 1 value"),
        ({"strides": [0, 1]}, "strides has the value 0"),
        ({"pads": [-1, 0, 0, 0]}, "pads has the value -1"),
        ({"kernel_shape": [2, 2]}, "kernel_shape does not fit"),
        ({"group": 2}, "expected 2 group"),
    ],
)
def test_attributes_that_do_not_fit_are_named(attributes, message):
    proto = model(*one_node("Conv", floats(1, 2, 4, 4), Const(floats(2, 2, 3, 3)), **attributes))
    with pytest.raises(pynn.FormatError, match=message):
        pynn.load(proto.SerializeToString())


def test_causal_convolution_of_nothing_keeps_its_state():
    x, past = floats(2, 3, 0), floats(2, 3, 4)
    inputs = x, Const(floats(3, 1, 3)), None, past
    options = {"opset": 29, "known": "rank", "oracle": lambda *_: [x, past]}
    check("CausalConvWithState", *inputs, outputs=2, dilation=2, **options)


def test_causal_convolution_of_onnx_runtime():
    inputs = floats(2, 3, 5), Const(floats(3, 1, 4)), Const(floats(3)), floats(2, 3, 3)
    check("com.microsoft.CausalConvWithState", *inputs, outputs=2, ndim=1, activation="silu")


def test_kernel_shape_tells_the_rank_where_nothing_else_does():
    check("Conv", floats(1, 2, 7), floats(3, 2, 3), kernel_shape=[3], known="nothing")
