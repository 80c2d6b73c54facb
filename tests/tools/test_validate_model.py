"""`pynn validate model`."""

import json

import numpy as np
import pytest
from support.api import accumulator, chain, sum_and_difference
from support.backends import FAST_BACKENDS

import pynn
from pynn import demo, validate


@pytest.mark.parametrize("target", FAST_BACKENDS)
@pytest.mark.parametrize("path", [demo.MODEL, demo.FLOAT_MODEL], ids=["int8", "float32"])
def test_every_back_end_agrees_with_the_reference(path, target):
    report = validate.model(path, target=target)
    assert report, report
    assert len(report.layers) == 9
    assert report.layers[0].kernel not in ("", "reference")


def test_the_first_layer_that_diverges_is_named(tool, break_back_ends):
    chain().save("chain.armnn")
    break_back_ends("shifted", "negated")
    report = validate.model("chain.armnn")
    assert [check.passed for check in report.layers] == [True, False, True, False]
    status, out, _ = tool("validate model chain.armnn")
    assert status == 1
    assert "first layer to diverge from the reference is 'shifted'" in out
    assert json.loads(tool("validate model chain.armnn --json")[1]) == report.to_dict()
    assert tool("validate model chain.armnn --tolerance 10")[0] == 0


def test_an_error_does_not_spread_to_later_layers():
    net = pynn.Network()
    y = net.add(pynn.layers.Custom("Drift"), net.input("x", (4,)), name="drift", shape=(4,))
    net.output("y", net.add(pynn.layers.Multiplication(), y, 2, name="double"))
    offsets = iter(range(100))
    drift = pynn.CustomOp(run=lambda x: x + next(offsets), shapes=lambda shape: shape)
    report = validate.model(net, custom_ops={"Drift": drift})
    assert [check.passed for check in report.layers + report.outputs] == [False, True, False]


def test_one_step_fails_an_integer_model_against_either_oracle(tool, break_back_ends):
    assert tool("validate model --against litert", demo.MODEL, demo.PICTURE)[0] == 0
    break_back_ends(pynn.load(demo.MODEL).outputs[0].name)
    assert tool("validate model", demo.MODEL, "--threads=1", demo.PICTURE)[0] == 1
    assert tool("validate model --against litert --steps 0", demo.MODEL, demo.PICTURE)[0] == 1


def test_outputs_get_leeway_only_with_a_reason():
    assert not validate.model(demo.MODEL, against="litert").warnings
    assert not validate.model(demo.FLOAT_MODEL, against="litert").warnings
    net = chain()
    rule = pynn.Quantization(0.1)
    net.output(
        "q", net.add(pynn.layers.Quantize(), net.outputs[0], dtype="int8", quantization=rule)
    )
    report = validate.model(net)
    assert "quantizes floats" in report.warnings[-1]
    assert [c.difference.tolerance.absolute for c in (report.layers[-1], report.outputs[1])] == [
        0,
        12,
    ]


def test_litert_runs_a_signature_but_no_other_format():
    signature = pynn.load(demo.FLOAT_MODEL).signatures[0]
    assert validate.model(demo.FLOAT_MODEL, against="litert", signature=signature)
    with pytest.raises(pynn.InputError, match=r"only \.tflite"):
        validate.model(chain(), against="litert")


def test_inputs_are_arrays_tuples_dicts_or_batches():
    a = np.arange(6, dtype=np.float32).reshape(2, 3)
    assert validate.model(sum_and_difference(), (a, a), {"b": a, "a": -a}).calls == 2
    assert validate.model(chain(), np.ones((3, 4)), np.ones(4)).calls == 4


def test_state_carries_over_between_calls():
    report = validate.model(accumulator(), [1, 2], [1, 2])
    assert report
    assert "ReadVariable" in [check.type for check in report.layers]


def test_equal_outputs_are_warned_of():
    assert "all equal" in validate.model(chain(), np.zeros(4)).warnings[0]


def test_errors_are_bars_in_a_notebook_and_points_in_a_plot(tool, tmp_path, break_back_ends):
    chain().save("chain.armnn")
    right = validate.model("chain.armnn")._repr_html_()
    break_back_ends("relu")
    assert validate.model("chain.armnn")._repr_html_() != right
    assert tool("validate model chain.armnn --plot errors.svg")[0] == 1
    assert "diverges" in (tmp_path / "errors.svg").read_text()
    assert tool("validate model chain.armnn --plot errors.txt")[0] == 2
