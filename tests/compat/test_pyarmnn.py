"""One script on pynn.compat.pyarmnn, against known values and against the real PyArmNN."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import armnn_builder as armnn
from support import onnx_models
from support.api import sum_and_difference
from support.tflite_builder import ModelBuilder, Scale, options

import pynn.compat.pyarmnn as ann

SCRIPT = Path(__file__).with_name("pyarmnn_script.py")
SYSTEM_PYTHON = Path("/usr/bin/python3")


def run(python, script, model):
    result = subprocess.run([*python, script, model], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Doubles a quantized picture, and takes the ReLU of two floats."""
    builder = ModelBuilder()
    main = builder.main
    image = main.input((1, 2, 2, 1), "uint8", Scale(0.5, 8), name="image")
    doubled = main.output((1, 2, 2, 1), "uint8", Scale(0.25, 1), name="doubled")
    main.add("ADD", [image, image], [doubled], options("Add"))
    main.add("RELU", [main.input((1, 2), name="x")], [main.output((1, 2), name="y")])
    path = tmp_path_factory.mktemp("pyarmnn") / "model.tflite"
    path.write_bytes(builder.build())
    return path


@pytest.fixture(scope="module")
def seen(model):
    ported = model.with_name("ported.py")
    ported.write_text(SCRIPT.read_text().replace("import pyarmnn", "import pynn.compat.pyarmnn"))
    return run([sys.executable], ported, model)


def test_script_gives_the_known_values(seen):
    assert seen["names"] == [["image", "x"], ["doubled", "y"]]
    assert seen["infos"][0][:6] == [[1, 2, 2, 1], ann.DataType_QAsymmU8, 0.5, 8, True, 4]
    assert (seen["loaded"], seen["loaded again"]) == ([[], [0, ""]], [1, ""])
    for first, doubled, y in zip((10, 20), *(seen["results"][i::2] for i in (0, 1)), strict=True):
        stored = np.arange(first, first + 4).reshape(1, 2, 2, 1)
        assert doubled == (2 * (stored - 8) * 0.5 / 0.25 + 1).tolist()
        assert y == [[0, first]]
    assert seen["quantized"] == [6, 0, 3, 127, -128]
    for kind in ("RuntimeError", "ValueError", "TypeError"):
        assert set(seen[kind]) == {kind}


def test_script_sees_what_it_sees_on_the_real_pyarmnn(seen, model):
    python = [SYSTEM_PYTHON, "-I"]
    probe = [*python, "-c", "import pyarmnn"]
    if not SYSTEM_PYTHON.exists() or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip(f"{SYSTEM_PYTHON} has no PyArmNN; Debian 12 has it as python3-pyarmnn")
    assert seen == run(python, SCRIPT, model)


def loaded(network):
    runtime = ann.IRuntime(ann.CreationOptions())
    optimized, _ = ann.Optimize(network, [ann.BackendId("CpuAcc")], runtime.GetDeviceSpec())
    return runtime, runtime.LoadNetwork(optimized)[0]


def test_deserializer_binds_by_layer_name(tmp_path):
    sum_and_difference((2,)).save(tmp_path / "model.armnn")
    parser = ann.IDeserializer()
    runtime, number = loaded(parser.CreateNetworkFromBinary(str(tmp_path / "model.armnn")))
    inputs = [parser.GetNetworkInputBindingInfo(0, name) for name in "ba"]
    outputs = ann.make_output_tensors(
        [parser.GetNetworkOutputBindingInfo(0, name) for name in ("difference", "sum")]
    )
    values = np.float32([[1, 10], [2, 30]]).T  # strided rows
    runtime.EnqueueWorkload(number, ann.make_input_tensors(inputs, values), outputs)
    assert [a.tolist() for a in ann.workload_tensors_to_ndarray(outputs)] == [[9, 28], [11, 32]]
    array, info = ann.from_output_tensor(outputs[1])
    assert (array.tolist(), info.GetDataType()) == ([11, 32], ann.DataType_Float32)


@pytest.mark.parametrize("ids", [(5, 7), (-3, -8), (0, -1)], ids=str)
def test_deserializer_keeps_the_files_binding_ids(ids):
    vector = [armnn.info((2,))]
    layers = [
        armnn.layer("Input", 0, [], vector, name="a", binding=ids[0]),
        armnn.layer("Input", 1, [], vector, name="b", binding=ids[1]),
        armnn.layer("Subtraction", 2, [0, 1], vector),
        armnn.layer("Output", 3, [2], name="y", binding=-2),
    ]
    parser = ann.IDeserializer()
    runtime, number = loaded(parser.CreateNetworkFromBinary(armnn.build(layers, ids, [-2], [1])))
    inputs = [parser.GetNetworkInputBindingInfo(0, name) for name in "ab"]
    outputs = ann.make_output_tensors([parser.GetNetworkOutputBindingInfo(0, "y")])
    values = np.float32([[5, 5], [1, 2]])
    runtime.EnqueueWorkload(number, ann.make_input_tensors(inputs, values), outputs)
    assert ann.workload_tensors_to_ndarray(outputs)[0].tolist() == [4, 3]
    assert [binding for binding, _ in inputs + outputs] == [*ids, -2]


def test_profiler_has_a_time_for_each_call_and_step(model):
    """Debian's own get_profiling_data fails on its profiler's output, so it cannot be compared."""
    parser = ann.ITfLiteParser()
    runtime, number = loaded(parser.CreateNetworkFromBinaryFile(str(model)))
    inputs = [parser.GetNetworkInputBindingInfo(0, name) for name in ("image", "x")]
    inputs = ann.make_input_tensors(inputs, [np.zeros(4, np.uint8), np.zeros(2, np.float32)])
    outputs = [parser.GetNetworkOutputBindingInfo(0, name) for name in ("doubled", "y")]
    profiler = runtime.GetProfiler(number)
    for enabled in (False, True, True):
        profiler.EnableProfiling(enabled)
        runtime.EnqueueWorkload(number, inputs, ann.make_output_tensors(outputs))
    whole, steps = ann.get_profiling_data(profiler)
    assert [step["backend"] for step in steps.values()] == ["CpuAcc", "CpuAcc"]
    for times in (whole, *steps.values()):
        assert (times["time_unit"], len(times["execution_time"])) == ("us", 2)
    assert all(name in profiler.event_log() for name in steps)


def test_a_missing_operator_fails_in_the_parser(tmp_path):
    builder = ModelBuilder()
    builder.main.add("Unknown", [builder.main.input((1,))], [builder.main.output((1,))])
    (tmp_path / "model.tflite").write_bytes(builder.build())
    with pytest.raises(RuntimeError, match="Unknown"):
        ann.ITfLiteParser().CreateNetworkFromBinaryFile(str(tmp_path / "model.tflite"))


def test_building_a_graph_points_to_pynn():
    for reach in (lambda: ann.INetwork().AddInputLayer(0), lambda: ann.Pooling2dDescriptor()):
        with pytest.raises(AttributeError, match=r"pynn\.Network"):
            reach()


def test_onnx_parser_binds_by_name(tmp_path):
    values = {"a": np.float32([5, 5]), "b": np.float32([1, 2])}
    proto = onnx_models.model([onnx_models.node("Sub", "a b", "y")], values, "y")
    (tmp_path / "model.onnx").write_bytes(proto.SerializeToString())
    parser = ann.IOnnxParser()
    runtime, number = loaded(parser.CreateNetworkFromBinaryFile(str(tmp_path / "model.onnx")))
    inputs = [parser.GetNetworkInputBindingInfo(name) for name in "ba"]
    outputs = ann.make_output_tensors([parser.GetNetworkOutputBindingInfo("y")])
    tensors = ann.make_input_tensors(inputs, [values["b"], values["a"]])
    runtime.EnqueueWorkload(number, tensors, outputs)
    assert ann.workload_tensors_to_ndarray(outputs)[0].tolist() == [4, 3]


@pytest.mark.parametrize("threads", [1, 3])
def test_the_chosen_back_ends_number_of_threads_is_honoured(model, threads):
    chosen, other = (ann.BackendOptions(ann.BackendId(name)) for name in ("CpuAcc", "GpuAcc"))
    chosen.AddOption(ann.BackendOption("FastMathEnabled", True))
    chosen.AddOption(ann.BackendOption("NumberOfThreads", threads))
    other.AddOption(ann.BackendOption("NumberOfThreads", 7))
    assert [o.GetName() for o in ann.BackendOptions(chosen)] == [
        "FastMathEnabled",
        "NumberOfThreads",
    ]
    method = ann.ShapeInferenceMethod_InferAndValidate
    settings = ann.OptimizerOptions(False, False, False, method, False, [chosen, other])
    runtime = ann.IRuntime(ann.CreationOptions())
    network = ann.ITfLiteParser().CreateNetworkFromBinaryFile(str(model))
    backends = [ann.BackendId("GpuAcc"), ann.BackendId("CpuAcc")]
    optimized, _ = ann.Optimize(network, backends, runtime.GetDeviceSpec(), settings)
    number, _ = runtime.LoadNetwork(optimized, ann.INetworkProperties(True, True))
    assert runtime._loaded(number).model.threads == threads
