"""The notebooks run in a real kernel, and are stored with their outputs."""

import os
import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from support.hub import download_or_skip

import pynn

FOLDER = Path(__file__).parents[1] / "notebooks"
# What each must show, whether stored or run.
RESULTS = {
    "1-run-a-model": r"^(7|seven): 0\.99",
    "2-build-a-graph": r"becomes \(None, 8, 8, 16\)",
    "3-quantization": r"largest error of any layer: 0\.0$",
    "4-pooling-benchmark": r"All 22 results agree",
    "5-resnet18": r"^0\.\d+ .*\bcat\b",
    "6-pytorch-to-board": r"MB; takes int8 \(1, 224, 224, 3\); top class 28[1-5]$",
    "7-sentence-embeddings": r"(?s)^ 0\.5\d  Knead the dough.*agrees: True",
}
DOWNLOADS = {
    "5-resnet18": [
        ("timm/resnet18.a1_in1k", "model.safetensors"),
        ("timm/resnet18.a1_in1k", "config.json"),
        ("microsoft/resnet-50", "config.json"),
    ],
    "7-sentence-embeddings": [
        ("Xenova/all-MiniLM-L6-v2", "tokenizer.json"),
        ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
    ],
}
# In the place of the cells that need PyTorch: a tiny model that prefers one of the cats.
WITHOUT_PYTORCH = """
import onnx
from support.onnx_models import Const, floats, model, node

bias = floats(1000)
bias[282] = 30
nodes = [
    node("Conv", ["image", "filters"], ["a"], strides=[8, 8]),
    node("Relu", ["a"], ["b"]),
    node("GlobalAveragePool", ["b"], ["c"]),
    node("Flatten", ["c"], ["d"]),
    node("Gemm", ["d", "weights", "bias"], ["scores"]),
]
inputs = {"image": floats(1, 3, 224, 224), "bias": Const(bias)}
inputs |= {"filters": Const(floats(8, 3, 3, 3) / 9), "weights": Const(floats(8, 1000))}
onnx.save(model(nodes, inputs, ["scores"]), "mobilenet_v2.onnx")
"""


def read(name):
    return nbformat.read(FOLDER / f"{name}.ipynb", as_version=4)


def shown(notebook):
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    return "\n".join(output.get("text") or output.data["text/plain"] for output in outputs)


def test_every_notebook_is_tested():
    assert sorted(path.stem for path in FOLDER.glob("*.ipynb")) == list(RESULTS)


@pytest.mark.parametrize("name", RESULTS)
def test_stored_outputs_show_the_result_and_no_path(name):
    text = shown(read(name))
    assert re.search(RESULTS[name], text, re.M)
    assert not re.search(r"/(home|root|tmp|usr|Users)/", text)


@pytest.mark.parametrize("name", RESULTS)
def test_notebook_runs(name, tmp_path, monkeypatch):
    download_or_skip(DOWNLOADS.get(name, ()))
    paths = Path(pynn.__file__).parents[1], Path(__file__).parent
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, paths)))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    notebook = read(name)
    for i, cell in enumerate(c for c in notebook.cells if "pytorch" in c.metadata.get("tags", ())):
        cell.source = "" if i else WITHOUT_PYTORCH
    NotebookClient(notebook, timeout=300).execute(cwd=str(tmp_path))
    assert re.search(RESULTS[name], shown(notebook), re.M)
