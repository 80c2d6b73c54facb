"""Importing the package, its errors, and reading from every kind of source."""

import io
import os
import pickle
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from support.api import chain

import pynn
from pynn import _core

X = np.float32([[-1, 0, 1, 2]])


def python(code, **options):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)


@pytest.fixture
def path(tmp_path):
    chain().save(tmp_path / "modèle 1.armnn")
    return tmp_path / "modèle 1.armnn"


def test_import_is_silent_and_needs_only_numpy():
    result = python(
        "import sys, numpy; before = set(sys.modules); import pynn\n"
        "added = {name.partition('.')[0] for name in set(sys.modules) - before}\n"
        "assert added - sys.stdlib_module_names <= {'pynn', 'numpy'}, added\n"
        "assert 'pynn.layers' not in sys.modules"
    )
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def test_a_first_result_imports_nothing_that_only_inspects_or_converts():
    result = python(
        "import sys, numpy as np, pynn, pynn.demo; model = pynn.load(pynn.demo.MODEL)\n"
        "model(np.zeros(model.inputs[0].shape, model.inputs[0].dtype))\n"
        "print({'pynn._graph', 'pynn._runtime.inputs'} & set(sys.modules))"
    )
    assert (result.stdout, result.stderr) == ("set()\n", "")


@pytest.mark.parametrize("name", ["tflite", "onnxruntime"])
def test_a_drop_in_does_not_wait_for_what_only_install_needs(name):
    result = python(
        f"import sys, numpy; before = set(sys.modules); import pynn.compat.{name}\n"
        "print('importlib.metadata' in set(sys.modules) - before)"
    )
    assert (result.stdout, result.stderr) == ("False\n", "")


def test_the_first_call_of_a_process_takes_out_of_another_type_than_its_input():
    result = python(
        "import numpy as np, pynn; net = pynn.Network()\n"
        "net.output('y', net.add(pynn.layers.Cast(), net.input('x', (2,)), dtype='int16'))\n"
        "print(net.compile()(np.float32([1, 2]), out=np.zeros(2, np.int16)))"
    )
    assert (result.stdout, result.stderr) == ("[1 2]\n", "")


def test_a_checkout_without_a_binary_borrows_the_installed_one(tmp_path):
    without_binary = shutil.ignore_patterns("*.so")
    shutil.copytree(Path(pynn.__file__).parent, tmp_path / "pynn", ignore=without_binary)
    environment = os.environ | {"PYTHONPATH": str(Path(_core.__file__).parent.parent)}
    result = python("import pynn; print(pynn.backends()[-1])", cwd=tmp_path, env=environment)
    assert result.stdout == "reference\n", result.stderr


def test_every_public_name_exists():
    assert all(hasattr(pynn, name) and name in dir(pynn) for name in pynn.__all__)
    assert not hasattr(pynn, "nothing")


def test_errors_share_a_base_and_survive_pickling():
    for kind in (pynn.FormatError, pynn.ValidationError, pynn.InputError, pynn.LimitError):
        assert issubclass(kind, pynn.Error)
    assert issubclass(pynn.InputError, ValueError)
    error = pickle.loads(pickle.dumps(pynn.UnsupportedError("missing", ["A", "B"])))
    assert (str(error), error.operators) == ("missing", ("A", "B"))


@pytest.mark.parametrize(
    "wrap",
    [
        str,
        Path,
        Path.read_bytes,
        lambda path: bytearray(path.read_bytes()),
        lambda path: memoryview(b"?" + path.read_bytes())[1:],
        lambda path: io.BytesIO(path.read_bytes()),
    ],
)
def test_any_source_loads(path, wrap):
    assert pynn.load(wrap(path))(X).tolist() == [[0, -1, -3, -5]]


def test_a_pipe_loads(path, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    writer = threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[path.read_bytes()])
    writer.start()
    assert pynn.load(tmp_path / "pipe")(X).tolist() == [[0, -1, -3, -5]]
    writer.join()


def test_a_source_may_change_after_loading(path):
    data = bytearray(path.read_bytes())
    networks = pynn.read(data), pynn.read(path)
    data[:] = bytes(len(data))
    path.write_bytes(b"")
    for network in networks:
        assert network.compile()(X).tolist() == [[0, -1, -3, -5]]


def test_wrong_sources_are_named(path):
    with pytest.raises(FileNotFoundError):
        pynn.load(path.with_name("absent.tflite"))
    with pytest.raises(IsADirectoryError):
        pynn.load(path.parent)
    with pytest.raises(TypeError, match="path, bytes or a binary file, not int"):
        pynn.load(3)
    with path.open() as text, pytest.raises(TypeError, match="binary mode"):
        pynn.load(text)
    with pytest.raises(pynn.FormatError):
        pynn.load(b"")
