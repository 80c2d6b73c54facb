"""ONNX Runtime as what a model is validated and timed against."""

import numpy as np
import onnx
import pytest

import pynn
from pynn import demo

MODEL = """
<ir_version: 8, opset_import: ["" : 17]>
difference (float[N, 4] a, float[4] b) => (float[N, 4] y) { y = Sub(a, b) }
"""


@pytest.fixture
def model(tmp_path):
    onnx.save(onnx.parser.parse_model(MODEL), tmp_path / "model.onnx")
    return tmp_path / "model.onnx"


def test_validation_passes_and_sees_a_wrong_output(tool, model, break_back_ends):
    report = tool("validate model --against onnxruntime --json", model).json()
    assert (report["passed"], report["layers"]) == (True, [])
    assert report["against"].startswith("ONNX Runtime ")
    break_back_ends("y")
    inputs = np.ones((3, 4), np.float32), np.arange(4, dtype=np.float32)
    assert not pynn.validate.model(model.read_bytes(), inputs, against="onnxruntime")


def test_other_formats_and_changed_ports_are_refused(tool, model):
    assert "only .onnx" in tool("validate model --against onnxruntime", demo.MODEL).failure()
    for command in ("validate", "bench"):
        line = f"{command} model --against onnxruntime --outputs y"
        assert "leave out 'outputs'" in tool(line, model).failure()


def test_an_onnx_file_is_timed_in_onnx_runtime_as_it_is(tool, model):
    line = "bench model --against onnxruntime --against litert --seconds 0 --starts 1 --threads 1"
    report = tool(f"{line} --shape a=3,4 --json", model).json()
    assert list(report["models"][0]["engines"]) == ["pynn", "onnxruntime"]
    assert report["models"][0]["left_out"] == {"litert": "it needs a .tflite file"}
    assert report["speedups"]["onnxruntime"] > 0
