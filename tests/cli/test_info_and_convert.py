"""pynn info, pynn convert, and the command as a whole."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import pynn
from pynn import layers


def test_info_shows_ends_layers_parameters_and_memory(command):
    net = pynn.Network()
    x = net.input("x", (1, 4), "int8", pynn.Quantization(0.5, 3))
    y = net.add(layers.Dequantize(), x, name="real")
    net.output("y", net.add(layers.FullyConnected(), y, np.ones((4, 2)), np.ones(2), name="dense"))
    net.save("dense.armnn")
    info = command("info", "dense.armnn", "--json").json()
    assert info["inputs"] == [
        {
            "name": "x",
            "shape": [1, 4],
            "dtype": "int8",
            "quantization": {"scale": 0.5, "zero_point": 3, "axis": None},
        }
    ]
    assert [(row["name"], row["parameters"]) for row in info["layers"]] == [
        ("real", 0),
        ("dense", 10),
    ]
    assert info["memory"] == pynn.load("dense.armnn").memory._asdict()
    text = command("info", "dense.armnn", "--layers").out
    for expected in (
        "scale 0.5, zero point 3",
        "float32 (1, 2)",
        "2 layers, 10 parameters",
        "B of constants",
    ):
        assert expected in text


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_info_needs_no_memory_for_the_weights(tmp_path):
    net = pynn.Network()
    y = net.input("x", (1, 3072))
    for value in range(2):
        y = net.add(layers.FullyConnected(), y, np.full((3072, 3072), value, np.float32))
    net.output("y", y)
    net.save(tmp_path / "dense.armnn")
    script = """if True:
        import sys, pynn._cli, pynn._cli.info
        def peak():
            return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) << 10
        before = peak()
        pynn._cli.main(["info", sys.argv[1], "--json"])
        print(peak() - before, file=sys.stderr)"""
    command = [sys.executable, "-c", script, tmp_path / "dense.armnn"]
    child = subprocess.run(command, capture_output=True, check=True)
    assert json.loads(child.stdout)["memory"]["packed"] == net.compile().memory.packed >= 64 << 20
    assert int(child.stderr) < 16 << 20


def test_weights_that_subgraphs_share_count_once():
    net, weights = pynn.Network(), np.arange(8.0).reshape(4, 2)
    for graph, bias in ((net, [1.0, 2.0]), (net.add_subgraph(), [3.0, 4.0])):
        graph.output(
            "y", graph.add(layers.FullyConnected(), graph.input("x", (1, 4)), weights, bias)
        )
    assert "2 layers, 12 parameters" in net.compile()._repr_html_()


def test_info_describes_a_model_that_cannot_run_and_says_why(command):
    net = pynn.Network()
    x = net.input("x", (1,))
    net.output("y", net.add(layers.Merge(), x, x))
    net.save("merge.armnn")
    outcome = command("info", "merge.armnn")
    assert outcome.status == 1
    assert "float32 (1,)" in outcome.out
    assert "Merge" in outcome.err


@pytest.mark.parametrize("options", [(), ("--release", "20.08")])
def test_converted_model_gives_the_same_result(command, options):
    assert command("convert", "colours.armnn", "new.armnn", *options).status == 0
    results = [command("run", name, "red.png").out for name in ("colours.armnn", "new.armnn")]
    assert results[0] == results[1] != ""


def test_convert_writes_tflite(command):
    command("convert", "colours.armnn", "new.tflite", "--channels-last")
    assert Path("new.tflite").read_bytes()[4:8] == b"TFL3"


def test_convert_refuses_other_formats(command):
    assert "only .tflite and .armnn" in command("convert", "colours.armnn", "new.onnx").failure()
    assert not Path("new.onnx").exists()


def test_help_lists_the_commands(command):
    assert {"run", "info", "convert"} <= set(command("--help").out.split())
    assert command("--version").out == f"pynn {pynn.__version__}\n"
    assert "invalid choice" in command("fly").failure()
