"""The same scripts on pynn.compat.onnxruntime and on ONNX Runtime."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime as real
import pytest
from onnx import TensorProto, helper
from support.onnx_models import model, node

from pynn.compat import onnxruntime as ours

A = np.float32([[1, 2, 3], [4, 5, 6]])
B = np.float32([10, 20, 30])


def sum_and_rank():
    """sum = a + b, and the position of each row's largest."""
    ports = [
        helper.make_tensor_value_info(name, kind, shape)
        for name, kind, shape in (
            ("a", TensorProto.FLOAT, ["batch", 3]),
            ("b", TensorProto.FLOAT, [None]),
            ("sum", TensorProto.FLOAT, ["batch", 3]),
            ("best", TensorProto.INT64, ["batch", 1]),
        )
    ]
    nodes = [node("Add", "a b", "sum"), node("ArgMax", "sum", "best", axis=1)]
    proto = model(nodes, {"a": A, "b": B}, "sum best")
    proto.graph.CopyFrom(helper.make_graph(nodes, "adder", ports[:2], ports[2:], doc_string="adds"))
    proto.doc_string, proto.producer_name, proto.domain, proto.model_version = "doc", "us", "org", 7
    helper.set_model_props(proto, {"character": "a\nb\né"})
    return proto.SerializeToString()


def plain(arrays):
    return type(arrays), [(a.dtype, a.tolist()) for a in arrays]


def outcome(function, *args):
    try:
        function(*args)
    except Exception as error:
        return type(error).__name__
    return None


def running(ort):
    options = ort.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    yield options.get_session_config_entry("session.intra_op.allow_spinning")
    session = ort.InferenceSession(sum_and_rank(), options, [("CPUExecutionProvider", {})])
    for names in (None, [], ["best"], ["best", "sum"]):
        yield plain(session.run(names, {"b": B, "a": A}))
    yield plain(session.run(None, {"a": A.T.copy().T[:1], "b": B.tolist()}, ort.RunOptions()))


def describing(ort):
    session = ort.InferenceSession(sum_and_rank(), providers=["CPUExecutionProvider"])
    yield [(p.name, p.type, p.shape) for p in (*session.get_inputs(), *session.get_outputs())]
    about = session.get_modelmeta()
    yield [getattr(about, name) for name in ours.ModelMetadata._fields]
    yield session.get_providers(), session.get_provider_options(), ort.get_device()
    for options in ("SessionOptions", "RunOptions"):
        names = (name for name in dir(getattr(ours, options)()) if not name.startswith("_"))
        values = (getattr(getattr(ort, options)(), name) for name in names)
        yield [int(v) if hasattr(v, "name") else v for v in values if not callable(v)]


def binding(ort):
    session = ort.InferenceSession(sum_and_rank())
    bound, total = session.io_binding(), np.zeros_like(A)
    bound.bind_input("a", "cpu", 0, np.float32, A.shape, A.ctypes.data)
    bound.bind_ortvalue_input("b", ort.OrtValue.ortvalue_from_numpy(B))
    bound.bind_output("best")
    bound.bind_output("sum", "cpu", 0, TensorProto.FLOAT, total.shape, total.ctypes.data)
    session.run_with_iobinding(bound)
    yield total.tolist(), plain(bound.copy_outputs_to_cpu())
    yield [(v.shape(), v.data_type(), v.element_type()) for v in bound.get_outputs()]
    bound.bind_cpu_input("a", A[:1])
    yield outcome(session.run_with_iobinding, bound)
    feed = {name: ort.OrtValue.ortvalue_from_numpy(v) for name, v in (("a", A), ("b", B))}
    yield plain([value.numpy() for value in session.run_with_ort_values(["sum"], feed)])


def mistakes(ort):
    for source in ("absent.onnx", b"\x0a\xff\xff", 5):
        yield outcome(ort.InferenceSession, source)
    session = ort.InferenceSession(sum_and_rank())
    for feed in ({"a": A}, {"a": A, "b": B, "c": B}, {"a": A.T, "b": B}):
        yield outcome(session.run, None, feed)
    yield outcome(session.run, ["absent"], {"a": A, "b": B})
    stopped = ort.RunOptions()
    stopped.terminate = True
    yield outcome(session.run, None, {"a": A, "b": B}, stopped)
    yield outcome(setattr, ort.SessionOptions(), "intra_op_threads", 1)


@pytest.mark.parametrize("script", [running, describing, binding, mistakes])
def test_script_sees_what_it_sees_on_onnxruntime(script):
    for step, (found, expected) in enumerate(zip(script(ours), script(real), strict=True)):
        assert found == expected, f"step {step}"


def test_what_has_no_effect_but_is_expected_to_have_one_warns():
    with pytest.warns(UserWarning, match="CUDAExecutionProvider is not available"):
        ours.InferenceSession(sum_and_rank(), providers=["CUDAExecutionProvider"])
    with pytest.warns(UserWarning, match="no optimized model"):
        ours.InferenceSession(sum_and_rank(), ours.SessionOptions(optimized_model_filepath="x"))


def test_threads_share_a_session_with_random_operators():
    feed = {"x": np.zeros(100_000, np.float32)}
    proto = model([node("RandomNormalLike", "x", "y")], feed, "y")
    session = ours.InferenceSession(proto.SerializeToString())
    with ThreadPoolExecutor(4) as pool:
        firsts = pool.map(lambda _: session.run(None, feed)[0][:4].tobytes(), range(16))
        assert len(set(firsts)) == 16
