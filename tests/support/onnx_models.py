"""Builds ONNX models, and compares what pynn makes of them with ONNX Runtime or `onnx.reference`.

check("Clip", x, None, Const(np.float32(1)), opset=13)
check("com.microsoft.FusedMatMul", a, b, alpha=0.5)
"""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

import pynn

OPSET = 21
IR_VERSION = 10

# The operators whose results the running test has compared. tests/conftest.py gathers them.
compared = set()


def note_compared(graph):
    for step in graph.node:
        compared.add(f"{step.domain}.{step.op_type}".removeprefix("."))
        for attribute in step.attribute:
            note_compared(attribute.g)


class Const:
    """An input that is stored in the model. A list of whole numbers becomes int64."""

    def __init__(self, value, dtype=None):
        self.value = value if isinstance(value, onnx.TensorProto) else np.asarray(value, dtype)


def floats(*shape, seed=0, dtype=np.float32):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(dtype)


def node(operator, inputs, outputs, **attributes):
    """The operator's name may start with its domain. Names are lists, or parted by spaces."""
    domain, _, name = operator.rpartition(".")
    inputs, outputs = (n.split() if isinstance(n, str) else n for n in (inputs, outputs))
    return helper.make_node(name, inputs, outputs, domain=domain or None, **attributes)


def value_info(name, value, known="shape"):
    """Describes an array's type, and its "shape", its "rank" or "nothing" more."""
    shape = {"shape": value.shape, "rank": [None] * value.ndim, "nothing": None}[known]
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(value.dtype), shape)


def initializer(name, value):
    tensor = onnx.TensorProto()
    stored = isinstance(value, onnx.TensorProto)
    tensor.CopyFrom(value if stored else numpy_helper.from_array(np.asarray(value)))
    tensor.name = name
    return tensor


def graph(nodes, inputs, outputs, known="shape"):
    """`inputs` maps names to `Const` or to example arrays. `outputs` are names."""
    return helper.make_graph(
        nodes,
        "graph",
        [
            value_info(n, np.asarray(v), known)
            for n, v in inputs.items()
            if not isinstance(v, Const)
        ],
        [
            onnx.ValueInfoProto(name=n)
            for n in (outputs.split() if isinstance(outputs, str) else outputs)
        ],
        [initializer(n, v.value) for n, v in inputs.items() if isinstance(v, Const)],
    )


def model(nodes, inputs, outputs, opset=OPSET, known="shape", functions=()):
    domains = sorted({"com.microsoft", *(n.domain for n in [*nodes, *functions])} - {""})
    return helper.make_model(
        graph(nodes, inputs, outputs, known),
        opset_imports=[
            helper.make_opsetid("", opset),
            *(helper.make_opsetid(d, 1) for d in domains),
        ],
        ir_version=IR_VERSION,
        functions=functions,
    )


def feeds_of(inputs):
    return {name: np.asarray(v) for name, v in inputs.items() if not isinstance(v, Const)}


def run_onnxruntime(proto, feeds):
    note_compared(proto.graph)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(proto.SerializeToString(), options).run(None, feeds)


def run_reference(proto, feeds):
    note_compared(proto.graph)
    return ReferenceEvaluator(proto).run(None, feeds)


def run_pynn(proto, feeds, backend="auto"):
    loaded = pynn.load(proto.SerializeToString(), backend=backend, threads=1)
    results = loaded(*feeds.values())
    return list(results) if len(proto.graph.output) > 1 else [results]


def assert_runs(proto, feeds, expected, tolerance=1e-5):
    """Both the reference and the fastest back end give the expected types, shapes and values."""
    note_compared(proto.graph)
    for backend in ("reference", "auto"):
        for got, want in zip(run_pynn(proto, feeds, backend), expected, strict=True):
            if np.asarray(want).dtype.kind == "f":
                np.testing.assert_allclose(
                    got, want, tolerance, tolerance, err_msg=backend, strict=True
                )
            else:
                np.testing.assert_array_equal(got, want, backend, strict=True)


def check_graph(nodes, inputs, outputs, *, oracle=run_onnxruntime, tolerance=1e-5, **options):
    """Compares a model with the oracle, whose results it returns. `options` are `model`'s."""
    proto = model(nodes, inputs, outputs, **options)
    expected = oracle(proto, feeds_of(inputs))
    assert_runs(proto, feeds_of(inputs), expected, tolerance)
    return expected


def one_node(operator, *inputs, outputs=1, **attributes):
    """The first three arguments of `model`. An input is an array, a `Const` or None."""
    names = ["" if value is None else f"in{i}" for i, value in enumerate(inputs)]
    results = [f"out{i}" for i in range(outputs)]
    given = {name: value for name, value in zip(names, inputs, strict=True) if name}
    return [node(operator, names, results, **attributes)], given, results


def check(
    operator, *inputs, opset=OPSET, known="shape", oracle=run_onnxruntime, tolerance=1e-5, **more
):
    """`check_graph` for one node. `more` has its attributes, and its number of `outputs`."""
    parts = one_node(operator, *inputs, **more)
    return check_graph(*parts, opset=opset, known=known, oracle=oracle, tolerance=tolerance)
