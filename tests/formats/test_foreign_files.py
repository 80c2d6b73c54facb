"""Files that are mistaken for models are recognized and named."""

import gzip
import io
import lzma
import pickle
import tarfile
import zipfile

import pytest

import pynn


def zipped(name, content=b"content"):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(name, content)
    return stream.getvalue()


FILES = {
    "empty": b"",
    "truncated": b"\x1c\0\0\0TF",
    "SavedModel": b"\x08\x01\x12\xa0\x10\n\x40" + b"graph" * 8,
    "HDF5": b"\x89HDF\r\n\x1a\n" + bytes(64),
    "Keras model": zipped("metadata.json", b'{"keras_version": "3.0"}'),
    "PyTorch": zipped("archive/data.pkl"),
    "PyTorch model": pickle.dumps(0x1950A86A20F9469CFC6C, protocol=2) + bytes(16),
    "zip archive": zipped("model.bin"),
    "MediaPipe task": b"\0\0" + zipped("model.bin"),
    "gzip": gzip.compress(bytes(100)),
    "xz": lzma.compress(bytes(100)),
    "tar archive": tarfile.TarInfo("model.tflite").tobuf(),
    "HTML": b"\n\n<!DOCTYPE html>\n<html lang='en'></html>",
    "git lfs pull": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n",
    "not a .tflite, .onnx or .armnn model": b"Just some ordinary text, of some length.",
}


@pytest.mark.parametrize("description", FILES)
def test_the_message_says_what_the_file_is(description):
    with pytest.raises(pynn.FormatError, match=description):
        pynn.read(FILES[description])
