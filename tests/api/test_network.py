"""Building, inspecting, editing and saving networks."""

import gc
import os

import numpy as np
import pytest
from support.api import chain, countdown, identity, sum_and_difference

import pynn
from pynn import Quantization, Tensor, TensorInfo, layers

X = np.float32([[-1, 0, 1, 2]])


def test_shapes_are_inferred_while_building():
    net = pynn.Network()
    x = net.input("image", (None, 28, 28, 1))
    y = net.add(layers.Convolution2d(stride=2, padding="same"), x, np.ones((8, 3, 3, 1)))
    assert (y.shape, y.dtype, y.quantization) == ((None, 14, 14, 8), np.float32, None)


def test_slot_by_slot_building_fills_in_unknown_sizes():
    net = pynn.Network("validate_only")
    layer = net.add_layer(layers.Pooling2d("max", size=2, stride=2), name="pool")
    net.input("x", (1, 14, 14, 8)).connect(layer.inputs[0])
    layer.outputs[0].info = TensorInfo((1, None, 7, 8), "float32")
    with pytest.raises(pynn.ValidationError, match="pool"):
        layer.validate_shapes()
    layer.validate_shapes("infer_and_validate")
    assert layer.outputs[0].shape == (1, 7, 7, 8)


def test_layers_and_tensors_are_found_and_followed():
    net = chain()
    relu = net.layers["relu"]
    assert (relu.type, relu.descriptor, relu.network) == ("Activation", layers.Activation(), net)
    assert relu.inputs["input"].source == net.tensors["shifted"]
    assert [to.layer.name for to in net.tensors["relu"].connections] == ["negated"]
    assert net.outputs == (net.tensors["negated"],) == (net.tensors["y"],)
    assert net.layers["doubled"].inputs[1].source.value.numpy() == 2
    assert net.inputs[0].value is None
    assert "relu" in net.layers
    with pytest.raises(KeyError, match="'doubled'"):
        net.tensors["tripled"]


def test_reconnecting_and_removing_change_later_models_only():
    net = chain()
    before = net.compile()
    net.tensors["shifted"].connect(net.layers["negated"].inputs[0])
    relu = net.layers["relu"]
    relu.remove()
    assert relu.network is None
    assert "relu" not in net.tensors
    assert net.compile()(X).tolist() == [[1, -1, -3, -5]]
    assert before(X).tolist() == [[0, -1, -3, -5]]


def test_extract_cuts_out_a_part():
    part = chain().extract(["shifted"], ["relu"])
    assert part.compile()(X).tolist() == [[0, 0, 1, 2]]
    assert chain().extract(outputs="doubled").compile()(X).tolist() == [[-2, 0, 2, 4]]


def test_a_copy_is_independent():
    net = chain()
    net.copy().layers["relu"].remove()
    assert "relu" in net.layers


def test_several_outputs_come_as_a_tuple_with_names_of_their_own():
    net = pynn.Network()
    parts = net.add(layers.TopK(2), net.input("x", (5,)), name="top")
    assert [(slot.name, slot.index) for slot in parts] == [("top", 0), ("top:1", 1)]


def test_inputs_can_be_given_by_name():
    net = pynn.Network()
    named = {"bias": [10.0], "weights": np.ones((4, 1))}
    net.output("y", net.add(layers.FullyConnected(), net.input("x", (1, 4)), inputs=named))
    assert net.compile()(X).tolist() == [[12]]


@pytest.mark.parametrize(("dtype", "bias_type"), [("int8", "int32"), ("int16", "int64")])
def test_float_bias_is_quantized_to_suit_its_layer(dtype, bias_type):
    net = pynn.Network()
    x = net.input("x", (1, 2), dtype, Quantization(0.5))
    weights = Tensor(np.int8([[1, 2], [1, 0]]), Quantization([0.5, 0.25], 0, axis=1))
    y = net.add(layers.FullyConnected(), x, weights, [1.0, -2.0], quantization=Quantization(0.25))
    net.output("y", y)
    bias = y.layer.inputs["bias"].source.value
    assert (bias.dtype, bias.numpy().tolist()) == (bias_type, [4, -16])
    assert net.compile(float_outputs=True)([[2, 4]]).tolist() == [[2.5, -1.5]]


@pytest.mark.parametrize("dtype", ["float16", "int32", "int64"])
def test_python_number_takes_the_other_operands_type(dtype):
    net = pynn.Network()
    net.output("y", net.add(layers.Multiplication(), 3, net.input("x", (2,), dtype)))
    result = net.compile()([1, 2])
    assert (result.dtype, result.tolist()) == (dtype, [3, 6])


def test_constant_is_a_copy_of_any_layout():
    array = np.arange(6, dtype=">f4").reshape(2, 3).T
    slot = pynn.Network().constant(array)
    expected = array.tolist()
    array[:] = 0
    assert slot.value.numpy().tolist() == expected


def test_subgraphs_signatures_and_variables_are_listed():
    net = countdown()
    net.add_signature("step", net.subgraphs[2])
    assert net.add_variable("v", TensorInfo((2,), "int8")) == 0
    assert net.signatures == {"step": net.subgraphs[2]}
    assert net.variables == (("v", TensorInfo((2,), "int8"), None),)
    with pytest.raises(pynn.InputError, match="subgraph alone"):
        net.subgraphs[1].compile()


def test_a_layer_outlives_its_network():
    slot = chain().tensors["relu"]
    gc.collect()
    assert slot.layer.inputs[0].source.shape == (1, 4)


def test_failed_add_leaves_nothing_behind():
    net, other = chain(), chain()
    count = len(net.layers)
    with pytest.raises(pynn.ValidationError, match="another network"):
        net.add(layers.Addition(), np.ones(4), other.inputs[0])
    assert len(net.layers) == count


def test_misuse_is_an_exception():
    net = sum_and_difference()
    add = net.layers["add"]
    with pytest.raises(TypeError, match="descriptor"):
        net.add(layers.Addition, *net.inputs)
    with pytest.raises(TypeError, match="inputs"):
        net.inputs[0].connect(add)
    with pytest.raises(pynn.InputError, match=r"Network\.input"):
        net.add_layer(layers.Input())
    with pytest.raises(pynn.LimitError):
        net.input("deep", (1,) * 9)
    with pytest.raises(pynn.LimitError):
        net.input("wide", (2**70,))
    with pytest.raises(ValueError, match="null"):
        net.input("a\0b", (1,))
    add.outputs[0].connect(add.inputs[1])
    with pytest.raises(pynn.ValidationError, match="cycle"):
        net.compile()
    add.inputs[1].disconnect()
    with pytest.raises(pynn.ValidationError, match="add"):
        net.compile()


def test_names_of_any_bytes_round_trip_and_stay_text_in_messages():
    name = "\x1b[31m\udcff\n"
    net = pynn.Network()
    layer = net.add_layer(layers.Addition(), name)
    assert net.layers[name] == layer
    with pytest.raises(pynn.ValidationError) as caught:
        layer.validate_shapes()
    assert r"\x1b[31m\xff\n" in str(caught.value)


def test_save_refuses_other_suffixes(tmp_path):
    with pytest.raises(pynn.InputError, match=r"only \.tflite and \.armnn"):
        chain().save(tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


def test_failed_save_leaves_the_old_file_whole(tmp_path, monkeypatch):
    path = tmp_path / "model.armnn"
    path.write_bytes(b"old")
    with pytest.raises(pynn.UnsupportedError):
        countdown().save(path)

    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"No space.*model\.armnn"):
        chain().save(path)
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"old")


def test_save_keeps_links_and_permissions(tmp_path):
    target, link = tmp_path / "target.armnn", tmp_path / "link.armnn"
    target.touch(0o600)
    link.symlink_to(target)
    sum_and_difference().save(link)
    assert link.is_symlink()
    assert target.stat().st_mode & 0o777 == 0o600
    assert len(pynn.read(target).inputs) == 2


def test_repr_names_the_ends():
    assert repr(identity((1,))) == "<pynn.Network of 3 layers; inputs 'x'; outputs 'y'>"
