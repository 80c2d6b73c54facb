"""A quick pass of tools/fuzz/damage.py, and what fuzzing has found."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import api
from support.onnx_models import Const, floats, node
from support.onnx_models import model as onnx_model
from support.tflite_builder import SAME, ModelBuilder, Scale, options

import pynn

TOOL = Path(__file__).parents[2] / "tools" / "fuzz" / "damage.py"


def pooled_softmax():
    model = ModelBuilder()
    main = model.main
    x, pooled = main.input((1, 4, 4, 3), "int8", Scale(0.5)), main.tensor((), "int8", Scale(0.5))
    window = options(
        "Pool2D", padding=SAME, stride_w=2, stride_h=2, filter_width=3, filter_height=3
    )
    main.add("AVERAGE_POOL_2D", [x], [pooled], window)
    y = main.output((1, 2, 2, 3), "int8", Scale(1 / 256, -128))
    main.add("SOFTMAX", [pooled], [y], options("Softmax", beta=1.0))
    return model.build()


def pooled_convolution():
    nodes = [node("Conv", "x w", "a", pads=[1] * 4), node("MaxPool", "a", "b", kernel_shape=[2, 2])]
    inputs = {"x": floats(1, 2, 4, 4), "w": Const(floats(2, 2, 1, 1)), "row": Const([1, -1])}
    return onnx_model([*nodes, node("Reshape", "b row", "y")], inputs, "y").SerializeToString()


def test_every_damaged_file_runs_or_raises_an_error_of_ours(tmp_path):
    (tmp_path / "pool.tflite").write_bytes(pooled_softmax())
    for make in (api.chain, api.colour_classifier, api.detector):
        make().save(tmp_path / f"{make.__name__}.armnn")
    (tmp_path / "convolution.onnx").write_bytes(pooled_convolution())
    result = subprocess.run(
        [sys.executable, TOOL, tmp_path, "--count", "1000"], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    outcomes = {line.split()[1] for line in result.stdout.splitlines()[1:]}
    assert outcomes >= {"ran", "FormatError", "ValidationError", "LimitError"}


@pytest.mark.parametrize("scale", [-1.0, np.inf, -np.inf])
def test_back_ends_agree_on_pooling_with_a_senseless_scale(scale):
    model, shape = ModelBuilder(), (1, 4, 4, 16)
    x, y = (port(shape, "int8", Scale(scale)) for port in (model.main.input, model.main.output))
    window = {"stride_w": 1, "stride_h": 1, "filter_width": 2, "filter_height": 2}
    settings = options("Pool2D", padding=SAME, **window)
    model.main.add("MAX_POOL_2D", [x], [y], settings)
    values = np.arange(-128, 128, dtype=np.int8).reshape(shape)
    *fast, reference = (pynn.load(model.build(), backend=b)(values) for b in pynn.backends())
    assert all(np.array_equal(result, reference) for result in fast)
