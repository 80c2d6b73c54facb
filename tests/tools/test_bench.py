"""`pynn bench`. These check what is measured and how it is told, never how long it takes."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support.api import chain
from support.tflite_builder import ModelBuilder, Scale, options

import pynn
from pynn import bench, demo
from pynn._analysis.engines import PEERS
from pynn.bench import _models, _pooling
from pynn.bench._pooling_file import as_tflite
from pynn.bench._timing import Timing, take_turns

QUICK = {"seconds": 0, "starts": 1, "threads": 1}


def test_there_are_35_layers_in_three_types_and_three_batch_sizes(tool):
    names = tool("bench pooling --list-tests")[1].split()
    assert len(set(names)) == 35 * 3
    assert len({name.partition("PoolingLayer")[0] for name in names}) == 7
    assert len(tool("bench pooling --list_tests --mode=NIGHTLY --type=qs8")[1].split()) == 35 * 3
    assert len(tool("bench pooling --list-tests --filter=^LeNet5.*F16")[1].split()) == 2


def test_each_layer_has_its_listed_output_in_pynn_and_as_a_tflite_file():
    for case in _pooling.select("precommit", "F32", "NHWC", ""):
        network, side = case.network(), case.layer.output_side
        assert network.outputs[0].shape == (1, side, side, case.layer.channels)
        content = as_tflite(case.layer, network.inputs[0].info, network.outputs[0].info)
        assert pynn.read(content).outputs[0].shape == network.outputs[0].shape


@pytest.mark.parametrize("pattern", ["13x13x256", "14x14x832", "7x7x832", "8x8x1536"])
@pytest.mark.parametrize("kind", ["F32", "QS8"])
def test_litert_pools_the_same_windows(kind, pattern):
    (case,) = _pooling.select("precommit", kind, "NHWC", pattern)
    model = case.network().compile()
    inputs = pynn.testing.random_inputs(model)
    content = as_tflite(case.layer, model.inputs[0].info, model.outputs[0].info)
    (theirs,) = PEERS["litert"].load(content, inputs, threads=1)(inputs)
    border = slice(1, -1) if case.layer.kind == "average" else slice(None)  # the divisors differ
    pynn.testing.assert_close(theirs[:, border, border], model(*inputs.values())[:, border, border])


def test_pooling_reports_bandwidth_and_geometric_means():
    report = bench.pooling(filter="^LeNet5", iterations=7, against="litert")
    first, second = report.results[:2]
    assert report.passed
    assert first.bytes == 4 * 20 * (24 * 24 + 12 * 12)
    assert {name: t.calls for name, t in first.timings.items()} == dict.fromkeys(first.timings, 7)
    assert first.bandwidth == first.bytes / first.timings["pynn"].median
    speedups = [r.timings["litert"].median / r.timings["pynn"].median for r in (first, second)]
    means = report.geometric_means
    assert means["F32"]["speedup_over_litert"] == pytest.approx(np.sqrt(np.prod(speedups)))
    assert list(means["F16"]) == ["time_over_copy"]
    assert len(report.plot().axes) == 3
    rows = [line for line in report.to_markdown().splitlines() if line.startswith("| LeNet5")]
    assert [row.count("|") for row in rows] == [15] * 6


def test_pooling_logs_json_to_a_file(tool, tmp_path):
    line = "bench pooling --filter=8x8x50 --layout=nchw --mode=all --iterations=1 --threads=2"
    assert tool(f"{line} --log-format=JSON --log-file=log.json")[:2] == (0, "")
    cases = json.loads((tmp_path / "log.json").read_text())["cases"]
    assert [(case["batch"], case["layout"]) for case in cases[:3]] == [
        (batch, "NCHW") for batch in (1, 4, 8)
    ]


def test_a_wrong_pooling_result_fails(tool, monkeypatch):
    run = pynn.Model.run
    monkeypatch.setattr(pynn.Model, "run", lambda *given: {"output": run(*given)["output"] + 1})
    status, out, _ = tool("bench pooling --filter=8x8x --iterations=1 --type=QS8")
    assert (status, out.count("WRONG RESULT")) == (1, 2)


@pytest.mark.parametrize(
    ("options", "status", "reason"),
    [
        ("pooling --filter=ResNet", 1, "no case matches"),
        ("pooling --filter=(", 1, "not a regular expression"),
        ("pooling --against=litert --layout=NCHW", 1, "only in NHWC"),
        ("pooling --iteration=3", 2, "--iteration"),
        ("model absent.tflite", 1, "No such file"),
        ("model a.tflite b.tflite --onnx a.onnx", 1, "all or none"),
    ],
)
def test_what_cannot_be_done_is_said(tool, options, status, reason):
    outcome = tool(f"bench {options}")
    assert outcome[0] == status
    assert reason in outcome[2]


def test_functions_take_turns_after_an_untimed_call():
    order = []
    timings = take_turns({name: lambda name=name: order.append(name) for name in "ab"}, 1, 2)
    assert "".join(order) == "aabbaabb"
    assert timings["a"].calls == 2
    assert Timing.of([1, 3]) == pytest.approx((2, 2, 1, 1, 2, 2.8, 2.98, 3))


def test_a_model_is_measured_beside_litert():
    ballast = np.ones(200 << 20, np.uint8)
    report = bench.model(demo.MODEL, against="litert", profile=True, **QUICK)
    (result,) = report.results
    for start, latency in result.engines.values():
        assert 0 < start.import_seconds + start.load_seconds < start.first_result_seconds
        assert 0 < start.peak_memory < ballast.nbytes / 2
        assert latency.calls == 10
    assert report.speedups == {"litert": pytest.approx(result.speedup("litert"))}
    assert result.profile.steps[0].kernel in str(report)
    assert json.loads(json.dumps(report.to_dict())) == report.to_dict()
    assert report.plot()._repr_png_().startswith(b"\x89PNG")


def test_a_dynamic_range_model_is_measured_with_quantized_activations(tool):
    builder = ModelBuilder()
    x, y = builder.main.input((1, 8)), builder.main.output((1, 8))
    weights = builder.main.constant(np.eye(8, dtype=np.int8), Scale(0.5))
    builder.main.add("FULLY_CONNECTED", [x, weights, -1], [y], options("FullyConnected"))
    Path("dynamic.tflite").write_bytes(builder.build())
    command = "bench model dynamic.tflite --seconds 0 --starts 1 --profile"
    assert "float32_gemm" in tool(command)[1]
    assert "float32_gemm" not in tool(f"{command} --quantize-activations")[1]


def test_a_peer_without_its_file_is_left_out(tool):
    chain((None, 4)).save("chain.armnn")
    status, out, _ = tool(
        "bench model chain.armnn --against litert --against onnxruntime --shape x=3,4 "
        "--seconds 0 --starts 1 --json"
    )
    (model,) = json.loads(out)["models"]
    assert (status, list(model["engines"])) == (0, ["pynn"])
    assert model["left_out"] == {
        "litert": "it needs a .tflite file",
        "onnxruntime": "it needs an .onnx file",
    }


def test_a_peer_that_crashes_in_a_later_process_is_left_out(monkeypatch):
    started = []

    def cold_start(job):
        started.append(job[0])
        if started.count("litert") == 2 and job[0] == "litert":
            raise pynn.Error("it crashed")
        return [1, 2, 4, 8]

    monkeypatch.setattr(_models, "_cold_start", cold_start)
    (result,) = bench.model(demo.MODEL, against="litert", **QUICK | {"starts": 3}).results
    assert started == ["pynn", "litert", "pynn", "litert", "pynn"]
    assert (list(result.engines), result.left_out) == (["pynn"], {"litert": "it crashed"})


def test_the_tools_need_only_numpy():
    code = """
import sys
sys.modules.update(dict.fromkeys(["matplotlib", "ai_edge_litert", "flatbuffers", "tqdm", "PIL"]))
import pynn, pynn.demo
from pynn._cli import main
assert main(["validate", "depthwise"]) == main(["bench", "pooling", "--filter=8x8x50"]) == 0
assert main(["bench", "pooling", "--against=litert"]) == 1
x = pynn.testing.random_inputs(pynn.load(pynn.demo.FLOAT_MODEL))
pynn.compare(pynn.demo.FLOAT_MODEL, pynn.demo.MODEL, x)._repr_html_()
pynn.validate.model(pynn.demo.MODEL).plot()
"""
    errors = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert "pip install ai-edge-litert" in errors
    assert errors.endswith("install it with `pip install matplotlib`\n")
