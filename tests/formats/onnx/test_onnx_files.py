"""How models and their tensors are stored, and what is refused."""

import os
import pickle

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from support.onnx_models import Const, assert_runs, floats, model, node, one_node

import pynn

X, WEIGHTS = floats(2, 3), floats(3, 4)


def product():
    return model([node("MatMul", "x w", "y")], {"x": X, "w": Const(WEIGHTS)}, "y")


def load(proto, **options):
    return pynn.load(proto.SerializeToString(), **options)


# ---- Tensors and graphs ----


@pytest.mark.parametrize(
    "dtype", ["f2", "f4", "f8", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "bool"]
)
@pytest.mark.parametrize("raw", [True, False])
def test_data_is_raw_or_in_a_typed_field(dtype, raw):
    values = np.array([[0, 1, -2], [100, -100, 7]]).astype(dtype)
    code = helper.np_dtype_to_tensor_dtype(values.dtype)
    tensor = helper.make_tensor("", code, (2, 3), values.tobytes() if raw else values, raw)
    assert_runs(model(*one_node("Identity", Const(tensor))), {}, [values])


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]])
def test_sparse_tensors(indices):
    parts = (
        numpy_helper.from_array(np.float32([3, 4]), "s"),
        numpy_helper.from_array(np.int64(indices)),
    )
    proto = model([node("Add", "x s", "y")], {"x": X}, "y")
    proto.graph.sparse_initializer.append(helper.make_sparse_tensor(*parts, (2, 3)))
    assert_runs(proto, {"x": X}, [X + np.float32([[0, 3, 0], [0, 0, 4]])])


def test_an_initializer_that_is_listed_as_an_input_is_no_input():
    proto = product()
    proto.graph.input.append(helper.make_tensor_value_info("w", TensorProto.FLOAT, (3, 4)))
    assert [port.name for port in load(proto).inputs] == ["x"]


@pytest.mark.parametrize("size", ["batch", "a + b", -1, None])
def test_every_spelling_of_an_unknown_size_and_a_false_output_shape(size):
    proto = product()
    proto.graph.input[0].CopyFrom(helper.make_tensor_value_info("x", TensorProto.FLOAT, (size, 3)))
    proto.graph.output[0].CopyFrom(helper.make_tensor_value_info("y", TensorProto.FLOAT, (7, 7)))
    assert load(proto).outputs[0].shape == (None, 4)


def test_nodes_may_be_in_any_order_and_name_the_default_domain():
    nodes = [node("Neg", "a", "y"), node("ai.onnx.Relu", "x", "a")]
    assert_runs(model(nodes, {"x": X}, "y"), {"x": X}, [-np.maximum(X, 0)])


def test_metadata():
    proto = product()
    proto.doc_string, proto.model_version, proto.producer_name = "Multiplies.", 3, "exporter"
    helper.set_model_props(proto, {"character": "a\né", "model_author": "A team"})
    metadata = load(proto).metadata
    assert (metadata.name, metadata.description, metadata.version) == ("graph", "Multiplies.", "3")
    assert (metadata.producer, metadata.author) == ("exporter", "A team")
    assert metadata.properties["character"] == "a\né"


# ---- Refusals ----


def test_all_that_is_missing_is_named_at_once():
    inner = helper.make_graph(
        [node("vendor.Deep", "x", "d")], "g", [], [onnx.ValueInfoProto(name="d")]
    )
    nodes = [
        node("vendor.Strange", "x", "a"),
        node("Cast", "a", "b", to=TensorProto.STRING),
        node("If", "c", "y", then_branch=inner, else_branch=inner),
    ]
    with pytest.raises(pynn.UnsupportedError, match="the type string") as caught:
        load(model(nodes, {"x": X, "c": np.True_}, "b y"))
    assert set(caught.value.operators) == {"vendor.Strange", "vendor.Deep", "Cast"}


def test_the_caller_may_supply_an_operator():
    proto = model([node("vendor.Scale", "x", "y", factor=3.0)], {"x": X}, "y")

    def scale(x, options):
        return x * onnx.NodeProto.FromString(options).attribute[0].f

    operator = pynn.CustomOp(scale, takes_options=True)
    np.testing.assert_array_equal(load(proto, custom_ops={"vendor.Scale": operator})(X), X * 3)


@pytest.mark.parametrize("opset", [6, 1000])
def test_an_opset_out_of_range_is_refused(opset):
    with pytest.raises(pynn.UnsupportedError, match=f"opset is {opset}.*version_converter"):
        load(model(*one_node("Add", X, X, broadcast=1), opset=opset))


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([node("Neg", "z", "y")], "'z' is used, but no input"),
        ([node("Neg", "x", "y"), node("Abs", "x", "y")], "'y' is defined twice"),
        ([node("Neg", "a", "y"), node("Abs", "y", "a")], "cycle"),
        ([node("Add", "x", "y")], "Add node 'y': it lacks input 1"),
        ([node("Concat", "x", "y")], "lacks the attribute 'axis'"),
        ([node("Concat", "x", "y", axis=1.0)], "'axis' has type 1, expected 2"),
        ([node("Squeeze", "x", "y", axes=[1])], "does not have size 1"),
    ],
)
def test_an_inconsistent_graph_is_a_format_error(nodes, message):
    with pytest.raises(pynn.FormatError, match=message):
        load(model(nodes, {"x": X}, "y"))


def test_data_of_the_wrong_size_is_a_format_error():
    proto = product()
    proto.graph.initializer[0].raw_data = bytes(8)
    with pytest.raises(pynn.FormatError, match=r"tensor 'w': it has 8 byte.* take 48"):
        load(proto)


def test_every_truncation_is_a_format_error():
    proto = product()
    del proto.opset_import[1:]
    whole = proto.SerializeToString()
    for size in range(len(whole)):
        with pytest.raises(pynn.FormatError):
            pynn.read(whole[:size])


# ---- External data ----


def save_apart(folder, location="weights.bin", offset=3, **entries):
    """Saves a model that names `location`, and its data as weights.bin."""
    folder.mkdir(exist_ok=True)
    (folder / "weights.bin").write_bytes(bytes(3) + WEIGHTS.tobytes())
    proto = product()
    tensor = proto.graph.initializer[0]
    tensor.ClearField("raw_data")
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in {"location": location, "offset": offset, **entries}.items():
        tensor.external_data.add(key=key, value=str(value))
    (folder / "model.onnx").write_bytes(proto.SerializeToString())
    return folder / "model.onnx"


def test_a_model_outlives_its_data_file_and_pickles_whole(tmp_path, monkeypatch):
    save_apart(tmp_path, length=48)
    monkeypatch.chdir(tmp_path)
    loaded, network = pynn.load("model.onnx"), pynn.read("model.onnx")
    (tmp_path / "weights.bin").write_bytes(b"")
    for copy in (loaded, pickle.loads(pickle.dumps(network)).compile()):
        np.testing.assert_allclose(copy(X), X @ WEIGHTS, atol=1e-6)


def test_model_and_data_may_both_be_links_into_one_folder_of_blobs(tmp_path):
    save_apart(tmp_path / "blobs", "model.onnx_data")
    snapshot = tmp_path / "snapshot"
    snapshot.mkdir()
    (snapshot / "model.onnx").symlink_to("../blobs/model.onnx")
    (snapshot / "model.onnx_data").symlink_to("../blobs/weights.bin")
    np.testing.assert_allclose(pynn.load(snapshot / "model.onnx")(X), X @ WEIGHTS, atol=1e-6)


@pytest.mark.parametrize(
    ("location", "message"),
    [
        ("{outside}/weights.bin", "only files in its own folder"),
        ("../model2/weights.bin", "only files in its own folder"),
        ("link", "leads out of the model's folder"),
        ("linked_folder/weights.bin", "leads out of the model's folder"),
        ("pipe", "not a regular file"),
        (".", "not a regular file"),
        ("absent.bin", "'absent.bin', but there is no such file"),
    ],
)
def test_only_regular_files_in_the_folder_are_read(tmp_path, location, message):
    outside = save_apart(tmp_path / "model2").parent
    path = save_apart(tmp_path / "model", location.format(outside=outside))
    (path.parent / "link").symlink_to(outside / "weights.bin")
    (path.parent / "linked_folder").symlink_to(outside)
    os.mkfifo(path.parent / "pipe")
    with pytest.raises(pynn.FormatError, match=message):
        pynn.load(path)


@pytest.mark.parametrize(
    ("entries", "message"),
    [({"offset": 4}, "ends at byte 52"), ({"offset": -1}, "must have"), ({"length": 4}, "of 48")],
)
def test_a_range_must_fit_the_file_and_the_tensor(tmp_path, entries, message):
    with pytest.raises(pynn.FormatError, match=message):
        pynn.load(save_apart(tmp_path, **entries))


def test_bytes_have_no_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(pynn.FormatError, match="pass its path"):
        pynn.load(save_apart(tmp_path).read_bytes())
