"""`pynn compare`."""

import json
import math

import numpy as np
import pytest
from support.api import chain, sum_and_difference

import pynn
from pynn import Quantization, Tensor, demo, layers

X = np.random.default_rng(0).uniform(-1, 1, (4096, 1)).astype(np.float32)
FINE = Quantization(1 / 127)


def gains(*steps, prefix=""):
    """x times 1, once for each step: in float32 for None, else into int8 with that quantization."""
    net = pynn.Network()
    y = net.input("x", (None, 1))
    if steps[0]:
        y = net.add(layers.Quantize(), y, dtype="int8", quantization=FINE, name="quantize")
    for i, step in enumerate(steps):
        one = Tensor(np.int8([[1]]), Quantization(1)) if step else np.ones((1, 1))
        y = net.add(layers.FullyConnected(), y, one, name=f"{prefix}gain{i}", quantization=step)
    net.output("y", net.add(layers.Dequantize(), y, name="dequantize") if steps[0] else y)
    return net


def rounding_snr(scale):
    """Of X, whose power is 1/3, under uniform rounding noise."""
    return 10 * math.log10((1 / 3) / (scale**2 / 12))


@pytest.mark.parametrize(("prefix", "paired_by"), [("", "name"), ("other/", "position")])
def test_a_coarse_layer_owns_the_error_that_the_next_inherits(prefix, paired_by):
    coarse = Quantization(15 / 127)
    report = pynn.compare(gains(None, None, None), gains(FINE, coarse, coarse, prefix=prefix), X)
    _, quantize, first, second, third, dequantize = report.layers
    assert [(row.float_name, row.paired_by) for row in (first, second, third)] == [
        (f"gain{i}", paired_by) for i in range(3)
    ]
    assert quantize.own_snr == pytest.approx(rounding_snr(FINE.scale), abs=0.3)
    assert first.own_snr == third.own_snr == dequantize.own_snr == math.inf
    assert second.own_snr == pytest.approx(rounding_snr(coarse.scale), abs=0.3)
    assert second.inherited_snr == pytest.approx(quantize.snr)
    assert third.inherited_snr == pytest.approx(second.snr)
    assert report.worst == second
    assert not any(row.saturated for row in report.layers)


def test_a_narrow_range_saturates():
    report = pynn.compare(gains(None), gains(Quantization(0.25 / 127)), X[:2000], X[2000:])
    assert report.calls == 2
    assert report.worst.saturated == pytest.approx(0.75, abs=0.03)


def test_branches_pair_by_what_they_read_whatever_their_order():
    def branches(order, prefix):
        net = pynn.Network()
        sources = {name: net.input(name, (None, 1)) for name in "ab"}
        for name in order:
            net.output(name, net.add(layers.Activation("relu"), sources[name], name=prefix + name))
        return net

    report = pynn.compare(branches("ab", "f"), branches("ba", "q"), (X, -X))
    assert {row.name: row.float_name for row in report.layers[2:]} == {"qa": "fa", "qb": "fb"}
    assert "agree exactly" in str(report)


def test_a_tensor_without_a_partner_is_listed():
    assert pynn.compare(gains(None), gains(FINE, FINE), X).unpaired == ("gain1", "dequantize")


def test_the_command_scales_pictures_as_the_quantized_model_says(tool, tmp_path):
    files = demo.FLOAT_MODEL, demo.MODEL, demo.PICTURE
    status, out, _ = tool("compare --json --plot noise.png", *files)
    report = pynn.compare(*files[:2], pynn.preprocess(demo.PICTURE, pynn.load(demo.MODEL)))
    assert (status, json.loads(out)) == (0, report.to_dict())
    assert len(report.layers) == 10
    assert min(row.snr for row in report.layers) > 30
    assert (tmp_path / "noise.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ((demo.MODEL, demo.FLOAT_MODEL, X), "float model first"),
        ((demo.FLOAT_MODEL, demo.MODEL), "at least one input"),
        ((chain(), sum_and_difference(), X), "same inputs"),
        ((chain(), gains(FINE), X), "same inputs"),
        ((chain((1, 1)), gains(FINE), X), "no layer in common"),
    ],
)
def test_what_cannot_be_compared_is_refused(arguments, reason):
    with pytest.raises(pynn.InputError, match=reason):
        pynn.compare(*arguments)


@pytest.mark.parametrize("lowest", [-np.inf, np.finfo(np.float32).min])
def test_padding_with_minus_infinity_is_not_noise(lowest):
    def network(quantization):
        net = pynn.Network()
        x = net.input("x", (1, 4), *(("int8", quantization) if quantization else ()))
        pad = layers.Pad(((0, 0), (1, 1)), value=-100 if quantization else lowest)
        net.output("y", net.add(pad, x, name="padded", quantization=quantization))
        return net

    sample = np.float32([[0.123, -0.5, 0.77, 1]])
    report = pynn.compare(network(None), network(pynn.Quantization(0.01)), sample)
    entry, padded = report.layers
    assert (padded.snr, padded.saturated) == (pytest.approx(entry.snr), 0)
    assert report.worst == entry


def test_a_healthy_ratio_does_not_hide_a_changed_top_class():
    def network(quantization):
        net = pynn.Network()
        x = net.input("x", (None, 2), *(("int8", quantization) if quantization else ()))
        net.output("y", net.add(layers.Activation("relu"), x))
        return net

    # Steps of 0.1 make a tie of the first row, which goes to class 0.
    scores = np.float32([[5.01, 5.02], [1, 2], [2, 1], [3, 4]])
    report = pynn.compare(
        network(None),
        network(Quantization(0.1)),
        iter([scores[:1], scores[1:]]),
        labels=[1, 1, 0, 0],
        metric=lambda model: model(scores)[0, 1],
        speed=True,
    )
    assert report.outputs[0].snr == pytest.approx(
        10 * math.log10((scores**2).sum() / 5e-4), abs=0.01
    )
    assert (report.agreement, report.accuracy) == (0.75, (0.75, 0.5))
    assert report.metric == pytest.approx((5.02, 5))
    assert min(report.seconds) > 0
    assert "75.0%" in str(report)
    assert "50.00%" in report._repr_html_()
    assert report.to_dict()["accuracy"] == {"original": 0.75, "quantized": 0.5}
