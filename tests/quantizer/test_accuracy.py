"""Each measure against error does its job."""

import numpy as np
import pytest
from support.quantizing import dense, dtypes, normal, one_layer, output_snr, snr

import pynn
from pynn import layers
from pynn._quantizer.search import fewest_layers

EYE = np.eye(16, dtype=np.float32)


def bounds(slot):
    rule = slot.quantization
    return (-128 - rule.zero_point) * rule.scale, (127 - rule.zero_point) * rule.scale


def test_a_range_has_the_least_error_rather_than_spanning_outliers():
    data = np.random.default_rng(0).laplace(size=(8, 20_000, 16)).astype(np.float32)
    data[0, 0, 0] = 30
    slot = pynn.quantize(dense(EYE, EYE), data).tensors["fc0"]

    def error(rule):
        return np.square(pynn.Tensor.quantize(data, "int8", rule).dequantize() - data).mean()

    best = min(error(pynn.Quantization.from_range(-r, r, "int8")) for r in range(8, 15, 2))
    assert error(slot.quantization) < 1.05 * best
    assert error(pynn.Quantization.from_range(data.min(), 30, "int8")) > 2 * best


def test_no_steps_are_spent_where_the_activation_is_flat():
    network = pynn.Network()
    y = network.add(layers.FullyConnected(), network.input("x", (None, 16)), 20 * EYE, name="fc")
    swish = network.add(layers.Multiplication(), y, network.add(layers.Activation("sigmoid"), y))
    network.output("y", swish)
    low, high = bounds(pynn.quantize(network, [normal(500, 16)]).tensors["fc"])
    assert -9 < low < -3
    assert high > 60


def test_the_bias_makes_up_for_rounded_weights():
    weights = np.full((4, 256), 0.4 / 127, np.float32)  # each rounds to 0
    weights[:, 0] = 1
    data = 1 + normal(400, 256) / 10
    network = dense(weights)
    error = pynn.quantize(network, [data]).compile()(data) - network.compile()(data)
    assert abs(error.mean()) < 0.02  # of the 0.8 that rounding loses


def test_equalization_saves_quiet_channels_and_compare_sees_through_it(tmp_path):
    loudness = np.geomspace(1, 1 / 30, 16, dtype=np.float32)
    network = dense(
        normal(16, 16) * loudness[:, None], normal(16, 16, seed=1) / loudness, activation="relu"
    )
    data, test = normal(8, 200, 16), normal(200, 16, seed=1)
    small = pynn.quantize(network, data)
    assert output_snr(network, small, test) > 30
    # A single call does not show how far ranges can be trusted, so nothing is equalized.
    assert output_snr(network, pynn.quantize(network, [data.reshape(-1, 16)]), test) < 25
    small.save(tmp_path / "small.tflite")
    assert (
        min(row.snr for row in pynn.compare(network, tmp_path / "small.tflite", test).layers) > 30
    )


def test_equalization_passes_through_a_swish():
    loudness = np.geomspace(30, 0.3, 16, dtype=np.float32)
    network = pynn.Network()
    y = network.add(layers.FullyConnected(), network.input("x", (None, 16)), EYE * loudness)
    y = network.add(layers.Multiplication(), y, network.add(layers.Activation("sigmoid"), y))
    network.output("y", network.add(layers.FullyConnected(), y, EYE / loudness))
    data, test = normal(8, 200, 16), normal(200, 16, seed=1)
    small, plain = (pynn.quantize(network, calls) for calls in (data, [data.reshape(-1, 16)]))
    assert output_snr(network, small, test) > output_snr(network, plain, test) + 10
    # What is clipped far below zero, where a swish is flat, is not reported as error.
    assert pynn.compare(network, plain, test).layers[2].own_snr > 25


def test_rounding_errors_cancel_on_a_flat_picture():
    weights = normal(8, 3, 3, 3)
    small = pynn.quantize(
        one_layer(layers.Convolution2d(), (1, 4, 4, 3), weights), normal(4, 4, 4, 3)
    )
    stored = small.layers["layer"].inputs["weights"].source.value
    sums = (stored.dequantize() - weights).sum(axis=(1, 2, 3))
    assert np.all(np.abs(sums) <= 0.501 * stored.quantization.scale)


def test_even_channels_are_left_alone():
    small = pynn.quantize(dense(EYE, EYE), normal(8, 200, 16))
    np.testing.assert_allclose(
        small.layers["fc0"].inputs[1].source.value.dequantize(), EYE, atol=1e-3
    )


def test_outputs_of_unlike_sizes_do_not_share_a_scale():
    network = pynn.Network()
    x = network.input("x", (None, 16))
    boxes = network.add(layers.FullyConnected(), x, 300 * EYE)
    network.output(
        "y", network.add(layers.Concat(1), boxes, network.add(layers.Activation("sigmoid"), x))
    )
    data = normal(100, 16)
    assert (
        snr(network.compile()(data)[:, 16:], pynn.quantize(network, [data]).compile()(data)[:, 16:])
        > 35
    )


def test_a_tiny_filter_with_a_large_bias_does_not_overflow():
    weights = normal(4, 16) * np.float32([[1], [1e-12], [0], [1]])
    network, data = dense(weights, bias=np.float32([0, 5, -3, 1])), normal(100, 16)
    assert output_snr(network, pynn.quantize(network, [data]), data) > 35


def test_a_tensor_that_is_always_zero_or_one_value_is_kept_exactly():
    for value in (0, 2.5):
        network = dense(0 * EYE, EYE, activation="relu", bias=np.full(16, value, "f"))
        found = pynn.quantize(network, normal(4, 1, 16)).compile()(normal(3, 16))
        np.testing.assert_allclose(found, 2 * value, rtol=0.01)


@pytest.mark.parametrize("activations", ["int8", "int16"])
def test_a_mask_stays_float_even_if_calibration_never_masks(activations):
    network = pynn.Network()
    x, visible = network.input("x", (None, 16)), network.input("visible", (None, 16))
    hidden = network.add(layers.Subtraction(), 1, visible)
    scores = network.add(layers.FullyConnected(), x, EYE, name="scores")
    mask = network.add(layers.Multiplication(), hidden, -1e9)
    network.output("y", network.add(layers.Softmax(), network.add(layers.Addition(), scores, mask)))
    data = normal(200, 16)
    with pytest.warns(UserWarning, match="4 layer.s. stay in float32"):
        small = pynn.quantize(network, [(data, np.ones_like(data))], activations=activations)
    assert dtypes(small)["scores"] == activations
    test = data, np.float32(data < 1)
    assert snr(network.compile()(*test), small.compile()(*test)) > 30


def test_a_normalization_stays_float_unless_asked():
    network = pynn.Network()
    y = network.add(layers.FullyConnected(), network.input("x", (None, 16)), EYE, name="fc")
    network.output("y", network.add(layers.LayerNormalization(), y, np.ones(16), np.zeros(16)))
    data = normal(200, 16) * np.geomspace(0.3, 3, 200, dtype="f")[:, None]
    with pytest.warns(UserWarning, match="stay in float32"):
        small = pynn.quantize(network, [data])
    assert output_snr(network, small, data) > 25
    forced = pynn.quantize(network, [data], keep={"*": "int8"}, ports="int8")
    assert "float32" not in dtypes(forced).values()


def one_weak_spot():
    """fc1 adds a large offset, which fc2 takes away again."""
    network = pynn.Network()
    y = network.input("x", (None, 16))
    for i, offset in enumerate((0, 100, -100, 0)):
        y = network.add(layers.FullyConnected(), y, EYE, np.full(16, offset, "f"), name=f"fc{i}")
    network.output("y", y)
    return network


LABELS = normal(300, 16, seed=1).argmax(axis=1)


@pytest.mark.parametrize(
    "goal",
    [
        {"target": 30, "metric": "snr"},
        {"target": 0.95},
        {"target": 0.95, "labels": LABELS},
        {
            "target": 0.95,
            "metric": lambda m: np.mean(m(normal(300, 16, seed=1)).argmax(1) == LABELS),
        },
    ],
)
def test_a_target_widens_only_the_layers_that_need_it(goal):
    network, test = one_weak_spot(), normal(300, 16, seed=1)
    assert output_snr(network, pynn.quantize(network, [normal(500, 16)]), test) < 20
    with pytest.warns(UserWarning, match="2 layer.s. are int16"):
        small = pynn.quantize(network, [normal(500, 16)], validation=[test], **goal)
    assert [dtypes(small)[f"fc{i}"] for i in range(4)] == ["int8", "int16", "int16", "int8"]
    assert output_snr(network, small, test) > 30


def test_a_target_beyond_int16_takes_floats_and_one_that_is_met_takes_nothing():
    network, data = dense(normal(16, 16)), [normal(100, 16)]
    assert dtypes(pynn.quantize(network, data, target=20, metric="snr"))["fc0"] == "int8"
    with pytest.warns(UserWarning, match="are float32"):
        assert dtypes(pynn.quantize(network, data, target=90, metric="snr"))["fc0"] == "float32"


def test_a_target_for_int4_keeps_the_sensitive_weights_in_int8():
    network = dense(np.eye(32, dtype="f"), normal(32, 32))
    with pytest.warns(UserWarning, match="1 layer.s. are int8: 'fc1'"):
        pynn.quantize(network, weights="int4", validation=[normal(50, 32)], target=35, metric="snr")


@pytest.mark.parametrize("needed", [{0}, {1}, {0, 5}, {2, 3, 9}, {11}, set(range(12))])
def test_the_search_ends_with_just_what_is_needed(needed):
    assert set(fewest_layers(range(12), needed.issubset)) == needed
    assert fewest_layers(range(12), (needed | {12}).issubset) is None
