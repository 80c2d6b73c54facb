"""Every command that runs a model takes every option of pynn.load."""

from pathlib import Path

import numpy as np
import pytest
from support.api import chain
from support.tflite_builder import ModelBuilder

import pynn
from pynn import demo, layers
from pynn._runtime.options import Options


@pytest.mark.parametrize("name", ["run", "info", "compare", "validate model", "bench model"])
def test_every_option_is_there_and_reaches_the_model(command, name):
    words = command(*name.split(), "--help").out.replace(",", " ").split()
    assert {f"--{option.replace('_', '-')}" for option in Options.__annotations__} <= set(words)
    files = [demo.FLOAT_MODEL, demo.MODEL, demo.PICTURE] if name == "compare" else [demo.MODEL]
    for option, message in (
        ("--memory-limit=1kB", "1000"),
        ("--outputs=absent", "'absent'"),
        ("--rounding=absent", "'absent'"),
        ("--carry=absent=x", "leave out carry" if name == "compare" else "'absent'"),
    ):
        outcome = command(*name.split(), *map(str, files), option)
        assert outcome.status == 1
        assert message in outcome.err


def test_outputs_and_input_shapes(command):
    chain((None, 2)).save("chain.armnn")
    words = ("--outputs", "shifted", "--outputs", "negated", "--input-shapes", "x=3,2", "--json")
    outputs = command("run", "chain.armnn", *words).json()["outputs"]
    assert [(o["name"], o["values"]) for o in outputs] == [
        ("shifted", [1] * 6),
        ("negated", [-1] * 6),
    ]
    checked = command("validate", "model", "chain.armnn", *words).json()["outputs"]
    assert [(o["name"], o["difference"]["size"]) for o in checked] == [
        ("shifted", 6),
        ("negated", 6),
    ]


def test_custom_operators_come_from_a_script(command):
    model = ModelBuilder()
    model.main.add("Twice", [model.main.input((2,))], [model.main.output((2,))])
    Path("custom.tflite").write_bytes(model.build())
    np.save("x.npy", np.float32([1, 2]))
    Path("ops.py").write_text("custom_ops = {'Twice': lambda x: 2 * x}")
    outcome = command("run", "custom.tflite", "x.npy", "--custom-ops", "ops.py", "--json")
    assert outcome.json()["outputs"][0]["values"] == [2, 4]
    words = ("--custom-ops", "ops.py", "--seconds", "0", "--starts", "1", "--threads", "1")
    assert command("bench", "model", "custom.tflite", *words).status == 0


def test_carry_takes_the_state_from_every_commands_inputs(command):
    net = pynn.Network()
    y = net.add(layers.Addition(), net.input("x", (2,)), net.input("sum_in", (2,)))
    net.output("sum_out", y)
    net.output("y", y)
    net.save("sum.armnn")
    np.save("x.npy", np.float32([1, 2]))
    outputs = command("run", "sum.armnn", "x.npy", "--carry", "auto", "--json").json()["outputs"]
    assert [(o["name"], o["values"]) for o in outputs] == [("y", [1, 2])]
    info = command("info", "sum.armnn", "--carry", "sum_out=sum_in", "--json").json()
    assert ([port["name"] for port in info["inputs"]], info["stateful"]) == (["x"], True)
    checked = command("validate", "model", "sum.armnn", "x.npy", "x.npy", "--carry=auto", "--json")
    assert [o["name"] for o in checked.json()["outputs"]] == ["y"]
    words = ("--carry=auto", "--seconds", "0", "--starts", "1", "--threads", "1")
    assert command("bench", "model", "sum.armnn", *words).status == 0
    assert "each output once" in command("info", "sum.armnn", "--carry=y=x", "--carry=y=sum_in").err
