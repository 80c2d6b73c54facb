"""Weights that wait on disk, and memory that calls hand on to one another."""

import copy
import gc
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

import pynn
from pynn import layers

SIDE = 512


def dense(count=2):
    """A network of `count` MiB of weights, and NumPy's version of it."""
    weights = np.random.default_rng(0).normal(0, 0.05, (count, SIDE, SIDE)).astype(np.float32)
    network = pynn.Network()
    y = network.input("x", (1, SIDE))
    for i, matrix in enumerate(weights):
        y = network.add(layers.FullyConnected(), y, matrix, name=f"dense{i}")
    network.output("y", y)
    return network, lambda x: np.linalg.multi_dot([x, *weights])


@pytest.fixture
def saved(tmp_path):
    network, formula = dense()
    network.save(tmp_path / "dense.armnn")
    return tmp_path / "dense.armnn", formula


@pytest.mark.parametrize("on_disk", [True, False])
@pytest.mark.parametrize("damage", [b"", b"\xff" * (3 << 20)], ids=["truncated", "rewritten"])
def test_a_model_does_not_depend_on_its_file(saved, damage, on_disk, monkeypatch):
    if not on_disk:
        monkeypatch.setenv("PYNN_SPILL_DIR", "")
    path, formula = saved
    content = path.read_bytes()
    network, model = pynn.read(path), pynn.load(path, threads=1)
    assert (model.memory.constants < len(content) / 10) == on_disk
    network.compile(threads=1)
    with open(path, "r+b") as file:
        file.write(damage)
        file.truncate()
    network.save(path.with_name("again.armnn"))
    x = np.ones((1, SIDE), np.float32)
    for same in (
        model,
        copy.deepcopy(model),
        pickle.loads(pickle.dumps(model)),
        network.compile(backend="reference"),
        network.compile(outputs=["dense1"]),
        pynn.load(path.with_name("again.armnn")),
    ):
        np.testing.assert_allclose(same(x), formula(x), atol=1e-4)


def test_a_built_network_keeps_its_weights_once_they_are_packed():
    network, formula = dense()
    before = pickle.dumps(network)
    model = network.compile(threads=1)
    assert pickle.dumps(network) == before
    x = np.ones((1, SIDE), np.float32)
    for same in (model, network.compile(backend="reference")):
        np.testing.assert_allclose(same(x), formula(x), atol=1e-4)


def test_the_copy_on_disk_has_no_name(saved, tmp_path, monkeypatch):
    folder = tmp_path / "spill"
    folder.mkdir()
    monkeypatch.setenv("PYNN_SPILL_DIR", str(folder))
    model = pynn.load(saved[0])
    assert model.memory.packed > 0
    assert list(folder.iterdir()) == []


@pytest.mark.parametrize("folder", ["/dev/shm", "/proc", "absent", "dense.armnn"])
def test_originals_stay_in_memory_where_a_folder_will_not_do(saved, folder, monkeypatch):
    path, formula = saved
    x = np.ones((1, SIDE), np.float32)
    monkeypatch.setenv("TMPDIR", str(path.parent / folder))
    assert pynn.load(path).memory.constants < path.stat().st_size / 10  # the next folder has them
    monkeypatch.setenv("PYNN_SPILL_DIR", str(path.parent / folder))
    model = pynn.load(path)
    assert model.memory.constants >= path.stat().st_size
    np.testing.assert_allclose(model(x), formula(x), atol=1e-4)


def test_originals_stay_in_memory_under_a_limit_on_the_size_of_files(saved):
    script = """if True:
        import resource, signal, sys, pynn
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 19, 1 << 19))
        print(pynn.load(sys.argv[1]).memory.constants)"""
    printed = subprocess.check_output([sys.executable, "-c", script, saved[0]])
    assert int(printed) >= saved[0].stat().st_size


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_keeps_the_originals_when_its_parent_drops_them(saved):
    path, formula = saved
    network, x = pynn.read(path), np.ones((1, SIDE), np.float32)
    expected = formula(x)
    dropped, tell = os.pipe()
    child = os.fork()
    if child == 0:
        status = 1
        try:
            os.read(dropped, 1)
            # QEMU 7.2 cannot start a thread in a forked child.
            status = int(not np.allclose(network.compile(threads=1)(x), expected, atol=1e-4))
        finally:
            os._exit(status)
    del network
    gc.collect()
    path.unlink()
    os.write(tell, b".")
    assert os.waitpid(child, 0)[1] == 0
    os.close(dropped)
    os.close(tell)


def test_a_file_that_fits_the_limit_only_once_loads(saved):
    path, _ = saved
    assert pynn.load(path, memory_limit=int(1.3 * path.stat().st_size)).memory.packed > 0


def test_layers_that_share_weights_keep_their_own_biases_and_orientations():
    weights = np.random.default_rng(1).normal(size=(32, 32)).astype(np.float32)
    network = pynn.Network()
    x, shared = network.input("x", (3, 32)), network.constant(weights)
    cases = [(False, 1), (False, 2), (True, 1), (False, 1)]
    for i, (transposed, bias) in enumerate(cases):
        layer = layers.FullyConnected(transpose_weights=transposed)
        network.output(f"y{i}", network.add(layer, x, shared, np.full(32, bias, np.float32)))
    values = np.ones((3, 32), np.float32)
    for found, (transposed, bias) in zip(network.compile()(values), cases, strict=True):
        expected = values @ (weights.T if transposed else weights) + bias
        np.testing.assert_allclose(found, expected, atol=1e-4)


def doubler():
    network = pynn.Network()
    x = network.input("x", (None,))
    network.output("y", network.add(layers.Addition(), x, x))
    return network.compile(threads=1)


def test_large_outputs_reuse_memory_but_never_that_of_a_live_array():
    model, x = doubler(), np.ones(10 << 20, np.float32)
    kept = [model(x * k) for k in range(3)]
    model(x)
    addresses = {model(x).ctypes.data for _ in range(4)}
    assert len(addresses) == 1
    assert [(y.min(), y.max()) for y in kept] == [(0, 0), (2, 2), (4, 4)]
    assert model.memory.arena >= x.nbytes
    for _ in range(5):
        model(x[:8])
    assert model.memory.arena < 1 << 20


def test_a_large_output_is_an_ordinary_array_that_outlives_its_model():
    model, x = doubler(), np.ones(1 << 16, np.float32)
    model(x)
    y = model(x)
    del model
    gc.collect()
    assert y.flags.owndata
    y.resize(1 << 17, refcheck=False)
    assert y.tolist() == [2] * (1 << 16) + [0] * (1 << 16)
