"""The commands and the rest of the API, on what is particular to ONNX models."""

import pickle

import numpy as np
import pytest
from onnx import helper
from PIL import Image
from support.command import run_command
from support.onnx_models import Const, floats, model, node, one_node, run_onnxruntime

import pynn
from pynn.testing import random_inputs


def declare(proto, **shapes):
    for value in proto.graph.input:
        kind = value.type.tensor_type.elem_type
        value.CopyFrom(helper.make_tensor_value_info(value.name, kind, shapes[value.name]))
    return proto


def colour_classifier(**properties):
    """Takes NCHW pictures of any size from 4 x 4, and scores each channel by its mean."""
    nodes = [
        node("Conv", "x w", "a", strides=[4, 4]),
        node("GlobalAveragePool", "a", "b"),
        node("Flatten", "b", "scores"),
    ]
    weights = Const(np.eye(3)[:, :, None, None] * np.full((4, 4), 1 / 16), np.float32)
    proto = model(nodes, {"x": floats(1), "w": weights}, "scores")
    helper.set_model_props(proto, properties)
    return declare(proto, x=("batch", 3, "height", "width")).SerializeToString()


def decoder():
    """Its mask covers the past and the new tokens."""
    nodes = [node("Concat", "past_keys x", "present", axis=1), node("Reshape", "mask one", "flat")]
    nodes += [node("Shape", "present", "size"), node("Reshape", "flat size", "y")]
    inputs = {"x": floats(1), "past_keys": floats(1), "mask": floats(1), "one": Const([-1])}
    shapes = {"x": ("b", "new"), "past_keys": ("b", "past"), "mask": ("b", "total")}
    return declare(model(nodes, inputs, "y present"), **shapes).SerializeToString()


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs `pynn` in a folder with colours.onnx, decoder.onnx and green.png."""
    monkeypatch.chdir(tmp_path)
    names = "{0: 'red', 1: 'green', 2: 'blue'}"
    (tmp_path / "colours.onnx").write_bytes(colour_classifier(names=names, author="Ultralytics"))
    (tmp_path / "decoder.onnx").write_bytes(decoder())
    Image.new("RGB", (20, 12), (0, 204, 51)).save("green.png")
    return lambda *words: run_command(words, capsys)


# ---- Metadata ----


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        (repr({0: "a, b", 1: "it's", 3: "é\"'}\n"}), ("a, b", "it's", "", "é\"'}\n")),
        ('{"0": "a", "1": "b"}', ("a", "b")),
        ("{}", ()),
        ("{0: 'a', 1: other()}", ()),
        ("the inputs", ()),
    ],
)
def test_labels_come_from_the_property_names(names, labels):
    assert pynn.load(colour_classifier(names=names)).metadata.labels == labels


@pytest.mark.parametrize("names", ["{0: 'a', 0: 'b'}", r"{0: '\x'}"])
def test_damaged_names_are_a_format_error(names):
    metadata = pynn.load(colour_classifier(names=names)).metadata
    with pytest.raises(pynn.FormatError, match="names"):
        _ = metadata.labels


def test_a_sample_rate_is_read():
    assert pynn.load(colour_classifier(sample_rate="16000")).metadata.sample_rate == 16000


def test_a_picture_is_laid_out_scaled_and_named_as_the_file_says(command):
    loaded = pynn.load("colours.onnx")
    pixels = pynn.preprocess("green.png", loaded)
    assert pixels.shape == (1, 3, 12, 20)
    np.testing.assert_allclose(loaded(pixels), [[0, 0.8, 0.2]], atol=1e-6)
    words = command("run", "colours.onnx", "green.png").out.split()
    assert words.index("green") < words.index("blue") < words.index("red")


# ---- Open sizes ----


def test_random_inputs_give_a_decoder_no_past():
    shapes = [x.shape for x in random_inputs(pynn.load(decoder())).values()]
    assert shapes == [(1, 1), (1, 0), (1, 1)]


@pytest.mark.parametrize("file", ["colours.onnx", "decoder.onnx"])
@pytest.mark.parametrize("against", ["reference", "onnxruntime"])
def test_validation_finds_sizes_that_the_model_takes(command, file, against):
    assert command("validate", "model", file, "--against", against, "--json").json()["passed"]


def test_a_benchmark_asks_for_sizes_that_it_cannot_know(command):
    message = command("bench", "model", "colours.onnx").failure()
    assert "x=(1, 3, 1, 1)" in message
    assert "--input-shapes" in message


def test_zeros_give_a_decoder_no_past(command):
    assert command("run", "decoder.onnx").status == 0


def test_converting_can_fix_open_sizes(command):
    words = "convert", "colours.onnx", "fixed.armnn", "--input-shapes"
    assert "cannot be (1, 4, 8, 8)" in command(*words, "x=1,4,8,8").failure()
    assert "no input 'y'" in command(*words, "y=1").failure()
    assert command(*words, "x=2,3,8,8").status == 0
    fixed, x = pynn.load("fixed.armnn"), floats(2, 3, 8, 8)
    assert fixed.inputs[0].shape == x.shape
    np.testing.assert_allclose(fixed(x), x.mean((2, 3)), atol=1e-6)


# ---- The rest ----


@pytest.mark.parametrize("release", [None, "20.08"])
@pytest.mark.parametrize(
    ("operator", "parameters", "attributes"),
    [
        ("LayerNormalization", [(5, 3), (3,)], {"axis": 2}),
        ("RMSNormalization", [(3,)], {}),
        ("InstanceNormalization", [(4,), (4,)], {}),
        ("GroupNormalization", [(4,), (4,)], {"num_groups": 2}),
    ],
)
def test_normalizations_are_saved_as_armnn(tmp_path, release, operator, parameters, attributes):
    x = floats(2, 4, 5, 3)
    stored = [Const(floats(*shape, seed=i)) for i, shape in enumerate(parameters)]
    proto = model(*one_node(operator, x, *stored, epsilon=0.1, **attributes), opset=23)
    pynn.read(proto.SerializeToString()).save(tmp_path / "saved.armnn", release)
    (expected,) = run_onnxruntime(proto, {"in0": x})
    np.testing.assert_allclose(pynn.load(tmp_path / "saved.armnn")(x), expected, atol=1e-5)


def test_inner_tensors_can_be_outputs_and_survive_pickling():
    loaded, x = pynn.load(colour_classifier(), outputs=["a"]), floats(2, 3, 8, 4)
    expected = x.reshape(2, 3, 2, 4, 1, 4).mean((3, 5))
    np.testing.assert_allclose(pickle.loads(pickle.dumps(loaded))(x), expected, atol=1e-6)


def test_a_model_for_one_sample_takes_a_batch():
    nodes = [node("Reshape", "x row", "flat"), node("Softmax", "flat", "y")]
    proto = model(nodes, {"x": floats(1, 2, 3), "row": Const([1, 6])}, "y")
    x = floats(4, 2, 3)
    powers = np.exp(x.reshape(4, 6))
    expected = powers / powers.sum(1, keepdims=True)
    np.testing.assert_allclose(pynn.load(proto.SerializeToString())(x), expected, atol=1e-6)
