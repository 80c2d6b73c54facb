"""Each rewrite happens where it should, and leaves the reference back end's results."""

import numpy as np
import pytest

import pynn
from pynn import layers

rng = np.random.default_rng(0)


def floats(*shape):
    return rng.standard_normal(shape).astype(np.float32)


def steps_of(net, y, *inputs, tolerance=1e-4):
    """The layer types of each step, after checking the results."""
    net.output("y", y)
    model = net.compile()
    expected = net.compile(backend="reference")(*inputs)
    np.testing.assert_allclose(model(*inputs), expected, rtol=tolerance, atol=tolerance)
    return [step.types for step in model.profile(*inputs).steps]


def image_network(shape=(1, 6, 7, 4), **encoding):
    net = pynn.Network()
    return net, net.input("x", shape, **encoding)


def test_constant_layers_are_folded():
    net, x = image_network()
    offset = net.add(layers.Activation("abs"), net.constant(floats(4)))
    assert steps_of(net, net.add(layers.Maximum(), x, offset), floats(1, 6, 7, 4)) == [("Maximum",)]


def test_a_huge_constant_is_not_made_while_loading():
    net, x = image_network((1,))
    huge = net.add(layers.Fill((8_000_000,), 1.0), dtype="float32")
    net.output("y", net.add(layers.Addition(), x, net.add(layers.Reduce("max"), huge)))
    assert "Fill" in {
        t for step in net.compile().profile(floats(1), runs=1).steps for t in step.types
    }


@pytest.mark.parametrize("multiplier", [1, 3])
def test_groups_of_one_channel_are_filtered_depthwise(multiplier):
    net, x = image_network()
    y = net.add(layers.Convolution2d(2, "same"), x, floats(4 * multiplier, 3, 2, 1))
    assert steps_of(net, y, floats(1, 6, 7, 4)) == [("DepthwiseConvolution2d",)]


def test_per_channel_groups_keep_their_integers_when_filtered_depthwise():
    net, x = image_network(dtype="int8", quantization=pynn.Quantization(0.1, 3))
    weights = pynn.Tensor.quantize(floats(8, 3, 3, 1), "int8", axis=0)
    y = net.add(layers.Convolution2d(), x, weights, quantization=pynn.Quantization(0.4, -5))
    image = rng.integers(-128, 128, x.shape, np.int8)
    assert steps_of(net, y, image, tolerance=0) == [("DepthwiseConvolution2d",)]


@pytest.mark.parametrize(("dtype", "zero_point"), [("int8", 0), ("int16", 3)])
def test_groups_without_a_depthwise_kernel_stay_a_matrix_product(dtype, zero_point):
    net, x = image_network(dtype=dtype, quantization=pynn.Quantization(0.1, zero_point))
    weights = pynn.Tensor.quantize(floats(8, 3, 3, 1), "int8", axis=0)
    result = {"dtype": "int16", "quantization": pynn.Quantization(0.4, 0)}
    net.output("y", net.add(layers.Convolution2d(), x, weights, **result))
    (step,) = net.compile().profile(np.zeros(x.shape, dtype), runs=1).steps
    assert "_gemm_" in step.kernel


def test_padding_normalization_and_relu_ride_on_the_convolution():
    net, x = image_network()
    y = net.add(layers.Pad(((0, 0), (1, 2), (2, 0), (0, 0))), x)
    y = net.add(layers.Convolution2d(), y, floats(5, 3, 3, 4))
    y = net.add(layers.BatchNormalization(), y, floats(5), floats(5) ** 2, floats(5), floats(5))
    y = net.add(layers.Subtraction(), floats(1, 5), y)
    y = net.add(layers.Activation("relu6"), y)
    (step,) = steps_of(net, y, floats(1, 6, 7, 4), tolerance=1e-3)
    assert set(step) == {"Pad", "Convolution2d", "BatchNormalization", "Subtraction", "Activation"}


@pytest.mark.parametrize(("activation", "fused"), [("relu", True), ("none", False)])
def test_zero_padding_joins_a_maximum_only_over_values_that_are_not_negative(activation, fused):
    net, x = image_network()
    y = net.add(layers.Convolution2d(activation=activation), x, floats(5, 1, 1, 4))
    y = net.add(layers.Pad(((0, 0), (1, 1), (1, 1), (0, 0))), y)
    y = net.add(layers.Pooling2d("max", size=3, stride=2), y)
    assert (("Pad",) not in steps_of(net, y, floats(1, 6, 7, 4))) == fused


def test_padding_with_another_value_stays():
    net, x = image_network()
    y = net.add(layers.Pad(((0, 0), (1, 1), (1, 1), (0, 0)), value=2.0), x)
    y = net.add(layers.Convolution2d(), y, floats(5, 3, 3, 4))
    assert ("Pad",) in steps_of(net, y, floats(1, 6, 7, 4))


def test_an_nchw_network_is_transposed_only_at_its_ends():
    net, x = image_network((1, 4, 6, 7))
    y = net.add(layers.Convolution2d(padding="same", layout="NCHW"), x, floats(4, 4, 3, 3))
    y = net.add(layers.Prelu(), y, floats(4, 1, 1))
    z = net.add(layers.DepthwiseConvolution2d(padding=1, layout="NCHW"), y, floats(1, 3, 3, 4))
    y = net.add(layers.Concat(axis=1), net.add(layers.Addition(), y, z), z)
    y = net.add(layers.Pad(((0, 0), (0, 1), (1, 0), (0, 2))), y)
    y = net.add(layers.Pooling2d("average", size=2, layout="NCHW"), y)
    steps = steps_of(net, y, floats(1, 4, 6, 7))
    assert [i for i, types in enumerate(steps) if "Transpose" in types] == [0, len(steps) - 1]


def test_float16_layers_reach_the_fast_operators():
    net, x = image_network(dtype="float16")
    y = net.add(layers.Convolution2d(), x, floats(5, 3, 3, 4).astype(np.float16))
    image = floats(1, 6, 7, 4).astype(np.float16)
    steps_of(net, net.add(layers.Activation("sigmoid"), y), image, tolerance=2e-3)
    assert "reference" not in {step.kernel for step in net.compile().profile(image).steps}


def test_every_missing_operator_is_named_at_once():
    net, x = image_network()
    y = net.add(layers.Custom("First"), x, dtype="float32")
    y = net.add(layers.Merge(), net.add(layers.Custom("Second"), y, dtype="float32"), y)
    net.output("y", y)
    with pytest.raises(pynn.UnsupportedError) as refusal:
        net.compile()
    assert set(refusal.value.operators) == {"First", "Second", "Merge"}


@pytest.mark.parametrize("second", [(1, 2, 0), (2, 0, 1)])
def test_an_output_keeps_its_tensor_name_when_transposes_merge(second):
    net, x = image_network((2, 3, 4))
    y = net.add(layers.Transpose(second), net.add(layers.Transpose((1, 2, 0)), x), name="turned")
    assert len(steps_of(net, y, floats(2, 3, 4))) == 1
    assert net.compile().outputs[0].tensor_name == "turned"


def test_padding_stays_before_an_infinite_weight_which_makes_it_nan():
    net, x = image_network((1, 1, 1, 1))
    y = net.add(layers.Pad([(0, 0), (1, 1), (0, 0), (0, 0)]), x)
    y = net.add(layers.Convolution2d(), y, np.full((1, 1, 1, 1), np.inf))
    assert ("Pad",) in steps_of(net, y, floats(1, 1, 1, 1))


def test_a_factor_that_would_overflow_the_weights_is_not_folded():
    net, x = image_network((1, 2))
    y = net.add(layers.FullyConnected(), x, np.float32([[1e20], [-1e20]]))
    net.output("y", net.add(layers.Multiplication(), y, 1e20))
    np.testing.assert_allclose(net.compile()([[1e-20, 0]]), 1e20, rtol=1e-6)


def test_a_bad_constant_is_an_error_only_in_the_branch_that_is_taken():
    net = pynn.Network()
    for divisor in (0, 2):
        branch = net.add_subgraph()
        branch.output("y", branch.add(layers.Division(), np.int32([8]), np.int32([divisor])))
    net.output("y", net.add(layers.If(1, 2), net.input("condition", (), "bool")))
    model = net.compile()
    with pytest.raises(pynn.InputError, match="division by zero"):
        model(True)
    assert model(False) == 4


def test_the_network_can_be_seen_and_run_after_each_pass():
    net, x = image_network((1, 4, 6, 7))
    y = net.add(layers.Convolution2d(layout="NCHW"), x, floats(5, 4, 3, 3))
    net.output("y", net.add(layers.Activation("relu"), y))

    def computing(network):
        return sorted(layer.type for layer in network.layers if layer.inputs and layer.outputs)

    passes = net.passes()
    assert computing(passes["simplify"]) == computing(net) == ["Activation", "Convolution2d"]
    turned = ["Convolution2d", "Transpose", "Transpose"]
    assert computing(passes["channels_last"]) == ["Activation", *turned]
    assert computing(list(passes.values())[-1]) == turned
    image = floats(1, 4, 6, 7)
    expected = net.compile(backend="reference")(image)
    for network in passes.values():
        np.testing.assert_allclose(network.compile(backend="reference")(image), expected, atol=1e-5)
    assert list(net.passes(backend="reference")) == ["fold_constants"]
