"""A model's metadata table and attached files."""

import contextlib
import io
import zipfile

import flatbuffers
import numpy as np
import pytest
from support.api import identity

import pynn
from pynn import demo


def metadata_table(mean, deviation, label_file):
    builder = flatbuffers.Builder()

    def table(offsets, small=()):
        builder.StartObject(8)
        for field, offset in offsets.items():
            builder.PrependUOffsetTRelativeSlot(field, offset, 0)
        for field, value in small:
            builder.PrependUint8Slot(field, value, 0)
        return builder.EndObject()

    def one(offset):
        builder.StartVector(4, 1, 4)
        builder.PrependUOffsetTRelative(offset)
        return builder.EndVector()

    means, deviations = (builder.CreateNumpyVector(np.float32(v)) for v in (mean, deviation))
    unit = table({1: table({0: means, 1: deviations})}, [(0, 1)])
    file = table({0: builder.CreateString(label_file)}, [(2, 2)])
    subgraph = table({2: one(table({4: one(unit)})), 3: one(table({6: one(file)}))})
    builder.Finish(table({0: builder.CreateString("Colours"), 3: one(subgraph)}), b"M001")
    return bytes(builder.Output())


def archive(files, method=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", method) as writer:
        for name, content in files.items():
            writer.writestr(name, content)
    return data.getvalue()


TABLE = metadata_table([10, 20, 30], [2], "names.txt")
ARCHIVE = archive({"labels_de.txt": "rot", "names.txt": "\ufeffred\r\ngreen\r\n"})


def model_with(**attachments):
    net = identity((1, 1, 1, 3))
    for name, data in attachments.items():
        net._handle.attach(name.encode(), data)
    return net.compile()


def test_metadata_gives_labels_scaling_and_files():
    model = model_with(TFLITE_METADATA=TABLE, zip=ARCHIVE)
    metadata = model.metadata
    assert (metadata.name, metadata.labels) == ("Colours", ("red", "green"))
    assert (metadata.mean, metadata.deviation) == ((10, 20, 30), (2,))
    assert metadata.files["labels_de.txt"] == b"rot"
    assert pynn.preprocess(np.uint8([[[50, 50, 50]]]), model).tolist() == [[[[20, 15, 10]]]]


def test_attached_labels_are_one_a_line_whatever_they_look_like():
    for names in (("1 star", "2 stars"), ("id,name", "1,b", "0,a"), ("0 a", "", "1 b")):
        model = model_with(TFLITE_METADATA=TABLE, zip=archive({"names.txt": "\n".join(names)}))
        assert model.metadata.labels == names


def test_a_model_is_opened_inside_a_task_bundle(tmp_path):
    floats, integers = demo.FLOAT_MODEL.read_bytes(), demo.MODEL.read_bytes()
    inner = b"\0\0" + archive({"int8.tflite": integers, "notes.txt": ""}, zipfile.ZIP_STORED)
    assert pynn.load(inner).inputs[0].dtype == np.int8
    path = tmp_path / "digits.task"
    path.write_bytes(b"\0\0" + archive({"float.tflite": floats, "inner.task": inner}))
    assert pynn.load(path / "float.tflite").inputs[0].dtype == np.float32
    assert len(pynn.load(path / "inner.task/int8.tflite").metadata.labels) == 10
    for wrong in (path, path / "absent.tflite"):
        with pytest.raises(pynn.InputError, match=r"holds 'float\.tflite', 'inner\.task'"):
            pynn.load(wrong)
    with pytest.raises(pynn.InputError, match=r"not a \.task bundle"):
        pynn.load(demo.MODEL / "model.tflite")


def test_model_without_metadata_has_an_empty_one():
    metadata = model_with().metadata
    assert (metadata.labels, metadata.mean, dict(metadata.files)) == ((), None, {})


def test_expansion_is_bounded():
    with pytest.raises(pynn.LimitError, match="expands to"):
        _ = model_with(zip=archive({"labels.txt": bytes(17 << 20)})).metadata.labels
    with pytest.raises(pynn.FormatError, match="neither stored nor deflated"):
        _ = model_with(zip=archive({"labels.txt": "a"}, zipfile.ZIP_BZIP2)).metadata.labels


def test_damage_raises_only_pynn_errors():
    random = np.random.default_rng(0)
    survivors = 0
    for _ in range(1500):
        parts = [bytearray(TABLE), bytearray(ARCHIVE)]
        part = parts[random.integers(2)]
        part[random.integers(len(part))] = random.integers(256)
        with contextlib.suppress(pynn.Error):
            survivors += isinstance(pynn.Metadata(*map(bytes, parts)).labels, tuple)
    assert 0 < survivors < 1500
