"""Memory and reference counts stay flat however often a model is run, loaded or misused."""

import contextlib
import ctypes
import gc
import subprocess
import sys

import numpy as np
import onnx
import pytest
from support import onnx_models
from support.api import sum_and_difference
from support.quantizing import dense, normal

import pynn
from pynn import demo, layers

X = np.ones((2, 3), np.float32)


class HeapUse(ctypes.Structure):
    """The result of glibc's mallinfo2."""

    _fields_ = [
        (name, ctypes.c_size_t)
        for name in (
            *("arena", "ordblks", "smblks", "hblks", "hblkhd"),
            *("usmblks", "fsmblks", "uordblks", "fordblks", "keepcost"),
        )
    ]


def heap_bytes():
    """What malloc has handed out, to the core among others. Without glibc, the resident size."""
    report = getattr(ctypes.CDLL(None), "mallinfo2", None)
    if report is None:
        return pytest.importorskip("psutil").Process().memory_info().rss
    report.restype = HeapUse
    use = report()
    return use.uordblks + use.hblkhd


def assert_flat(action, times, *watched):
    """The smallest leak in each of `times` actions would be several times these allowances."""

    def after(count):
        for i in range(count):
            action(i)
        gc.collect()
        sys._clear_type_cache()
        objects = X, X.dtype, pynn.Model, pynn.Stream, pynn.InputError, *watched
        return [sys.getrefcount(item) for item in objects], sys.getallocatedblocks(), heap_bytes()

    after(100)
    counts, blocks, heap = after(100)
    later_counts, later_blocks, later_heap = after(times)
    assert later_counts == counts
    assert later_blocks - blocks < 200
    assert later_heap - heap < 32_000, "the heap grew"


def test_the_heap_check_sees_a_leak():
    leaked = []
    with pytest.raises(AssertionError, match="the heap grew"):
        assert_flat(lambda i: leaked.append(bytes([i]) * 100_000), 20)


def test_quantizing_and_comparing():
    network, data = dense(normal(4, 4), normal(4, 4)), normal(2, 3, 4)

    def quantize(i):
        with contextlib.suppress(pynn.InputError):
            small = pynn.quantize(network, iter(data if i % 4 else data * np.nan), threads=1)
            pynn.compare(network, small, data[0], threads=1)

    assert_flat(quantize, 100)


def test_100_000_runs():
    model = sum_and_difference((None, 3)).compile()
    out = np.empty_like(X), np.empty_like(X)
    rows = [np.ones((count, 3), np.float32) for count in range(20)]  # more than the plans kept

    def run(i):
        if i % 20 == 0:
            model.stream()(X.tolist(), X)
        elif i % 20 == 1:
            model.run({"a": rows[i // 20 % 20], "b": X[:1]})
        else:
            model(X, X, out=out if i % 2 else None)

    assert_flat(run, 100_000, model, out, *out, *rows)


def test_10_000_calls_that_carry_state():
    net = pynn.Network()
    rows = net.add(layers.Concat(0), net.input("past", (None, 3)), net.input("x", (2, 3)))
    net.output("present", rows)
    net.output("y", net.add(layers.Mean((0,)), rows))
    model = net.compile(carry="auto")

    def run(i):
        model(X)
        if i % 50 == 49:
            stream = model.stream()
            stream.state = model.state
            stream(X)
            net.compile(carry={"present": "past"})
            model.reset()

    assert_flat(run, 10_000, model, net)


def test_2_000_loads(tmp_path):
    sum_and_difference().save(tmp_path / "model.armnn")
    sources = demo.MODEL.read_bytes(), tmp_path / "model.armnn"
    assert_flat(lambda i: pynn.load(sources[i % 2]), 2_000, *sources)


def test_1_000_saves_and_refusals_of_tflite_files():
    refused = pynn.Network()
    refused.output("y", refused.add(pynn.layers.Determinant(), refused.input("x", (2, 2))))
    network = pynn.read(demo.MODEL)

    def save(i):
        network._handle.write_tflite(len, i % 2 == 0, ())
        with pytest.raises(pynn.UnsupportedError):
            refused._handle.write_tflite(len, False, ())
        with pytest.raises(TypeError):
            network._handle.write_tflite(abs, False, ())

    assert_flat(save, 1_000, network, refused)


def test_2_000_loads_and_refusals_of_onnx_files(tmp_path):
    node, graph = onnx_models.node, onnx_models.graph
    branch = graph([node("Mul", "x w", "product")], {}, "product")
    inputs = {"x": X, "c": np.True_, "w": onnx_models.Const(X)}
    nodes = [node("If", "c", "y", then_branch=branch, else_branch=graph([], {}, "x"))]
    whole = onnx_models.model(nodes, inputs, "y").SerializeToString()
    lacking = onnx_models.model([*nodes, node("vendor.Odd", "y", "z")], inputs, "z")
    path = tmp_path / "model.onnx"
    onnx.save(onnx.load_from_string(whole), path, save_as_external_data=True, size_threshold=0)
    refusals = [
        (pynn.UnsupportedError, lacking.SerializeToString()),
        (pynn.FormatError, whole[:-40]),
        (pynn.FormatError, path.read_bytes()),
    ]

    def load(i):
        pynn.load(path if i % 2 else whole)(X, True)
        kind, content = refusals[i % 3]
        with contextlib.suppress(kind):
            pynn.load(content)
            pytest.fail(f"load {i} succeeded")

    assert_flat(load, 1_000, path, whole)


def test_1_000_compilations_and_profiles():
    net = sum_and_difference()
    assert_flat(lambda _: net.compile().profile(X, X), 1_000, net)


def test_10_000_failing_calls():
    def fail(x):
        raise ArithmeticError

    net = pynn.Network()
    y = net.add(layers.Reshape(), net.input("x", (2, 3)), net.input("shape", (1,), "int32"))
    y = net.add(layers.Gather(), y, net.input("index", (), "int32"))
    net.output("y", net.add(layers.Custom("Fail"), y))
    model = net.compile(custom_ops={"Fail": (fail, lambda shape: shape)})
    pair = sum_and_difference().compile()
    six, zero, nine = np.int32([6]), np.array(0, np.int32), np.array(9, np.int32)
    failures = [
        (pynn.InputError, lambda: model(X, six)),
        (pynn.InputError, lambda: model(X.T, six, zero)),
        (pynn.InputError, lambda: model(X, six, zero, out=X)),
        (pynn.InputError, lambda: pair(X, X, out=(X, X))),
        (pynn.InputError, lambda: model(X, six + 1, zero)),
        (pynn.InputError, lambda: model(X, six, nine)),
        (ArithmeticError, lambda: model(X, six, zero)),
        (pynn.FormatError, lambda: pynn.load(bytes(100))),
        (pynn.UnsupportedError, net.compile),
    ]

    def call(i):
        kind, failure = failures[i % len(failures)]
        with contextlib.suppress(kind):
            failure()
            pytest.fail(f"call {i} succeeded")

    assert_flat(call, 10_000, model, pair, fail, six, zero, nine)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_models_memory_is_within_a_tenth_of_what_the_process_grew_by(tmp_path):
    network = pynn.Network()
    y = network.input("x", (1, 512))
    for value in range(32):
        y = network.add(layers.FullyConnected(), y, np.full((512, 512), value, np.float32))
    network.output("y", y)
    network.save(tmp_path / "dense.armnn")
    script = """if True:
        import sys, numpy, pynn
        def private():
            return int(open("/proc/self/status").read().split("RssAnon:")[1].split()[0]) << 10
        x, before = numpy.ones((1, 512), numpy.float32), private()
        model = pynn.load(sys.argv[1], threads=1)
        model(x)
        print(private() - before, sum(model.memory))"""
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "dense.armnn"])
    grown, reported = map(int, printed.split())
    assert reported == pytest.approx(grown, rel=0.1)
