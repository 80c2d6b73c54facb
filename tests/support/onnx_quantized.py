"""Builds quantized ONNX models, and checks which layers they become."""

import numpy as np
from onnx import TensorProto, helper

import pynn
from support.onnx_models import Const, feeds_of, model, node, run_onnxruntime


def integers(dtype, *shape, seed=0, bits=None):
    """Random values over the whole range of a type, or of so many bits with its sign."""
    bits = bits or np.iinfo(dtype).bits
    low = -(1 << bits - 1) if np.iinfo(dtype).min < 0 else 0
    return np.random.default_rng([seed, *shape]).integers(low, low + (1 << bits), shape, dtype)


def scales(*shape, seed=0, around=0.02):
    return (np.random.default_rng([seed, *shape]).uniform(0.5, 1.5, shape) * around).astype("f")


def scale(value):
    return Const(value, np.float32)


def pack(values, bits):
    """Packs the last axis into bytes, with the first value in the lowest bits."""
    spread = np.unpackbits(values.astype(np.uint8)[..., None], -1, bits, bitorder="little")
    return np.packbits(spread.reshape(*values.shape[:-1], -1), -1, bitorder="little")


def nibbles(values):
    """An int4 or uint4 constant, by the sign of the values' type."""
    code = TensorProto.INT4 if values.dtype == np.int8 else TensorProto.UINT4
    return Const(
        helper.make_tensor("", code, values.shape, pack(values.ravel(), 4).tobytes(), True)
    )


class Builder:
    """Collects nodes and inputs. An argument is a name, an example array, a `Const` or None."""

    def __init__(self):
        self.nodes, self.inputs = [], {}

    def name_of(self, value):
        if value is None or isinstance(value, str):
            return value or ""
        self.inputs[f"in{len(self.inputs)}"] = value
        return f"in{len(self.inputs) - 1}"

    def __call__(self, operator, *inputs, outputs=1, **attributes):
        names = [f"v{len(self.nodes)}_{i}" for i in range(outputs)]
        self.nodes.append(node(operator, list(map(self.name_of, inputs)), names, **attributes))
        return names[0] if outputs == 1 else names

    def real(self, x, step, zero_point, **attributes):
        return self("DequantizeLinear", x, scale(step), Const(zero_point), **attributes)

    def stored(self, x, step, zero_point):
        return self("QuantizeLinear", x, scale(step), Const(zero_point))

    def rounded(self, x, step, zero_point):
        return self.real(self.stored(x, step, zero_point), step, zero_point)

    def build(self, *outputs, **options):
        """The model and its feeds."""
        return model(self.nodes, self.inputs, list(outputs), **options), feeds_of(self.inputs)


def run_everywhere(proto, feeds):
    """The results, which must have the same bits on every back end and with two threads."""
    results = []
    for backend in pynn.backends():
        for threads in (1, 2):
            got = pynn.load(proto.SerializeToString(), backend=backend, threads=threads)(
                *feeds.values()
            )
            results.append(list(got) if len(proto.graph.output) > 1 else [got])
            for first, other in zip(results[0], results[-1], strict=True):
                np.testing.assert_array_equal(other, first, backend, strict=True)
    return results[0]


def check_exact(proto, feeds, oracle=run_onnxruntime):
    for got, want in zip(run_everywhere(proto, feeds), oracle(proto, feeds), strict=True):
        np.testing.assert_array_equal(got, want, strict=True)


def check_to_a_tie(proto, feeds, oracle=run_onnxruntime):
    """Against an oracle that computes in floats, whose errors decide a few ties differently."""
    for got, want in zip(run_everywhere(proto, feeds), oracle(proto, feeds), strict=True):
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        assert len(np.unique(want)) > min(want.size / 4, 8), "the result says too little"
        errors = np.abs(got.astype(int) - want)
        assert errors.max() <= 1
        assert errors.sum() <= 0.002 * errors.size + 1


def layers_of(proto):
    """Each computing layer's type, with the type of its first input."""
    return [
        (layer.type, str(layer.inputs[0].source.dtype))
        for layer in pynn.read(proto.SerializeToString()).layers
        if layer.type not in {"Input", "Output", "Constant", "MemCopy"}
    ]


def kernels_of(proto, feeds):
    profile = pynn.load(proto.SerializeToString()).profile(*feeds.values(), runs=1)
    return [step.kernel for step in profile.steps]


def assert_integer_only(proto, feeds):
    """No layer reads floats, and none runs on a reference kernel."""
    assert [kind for kind, dtype in layers_of(proto) if "float" in dtype] == []
    assert "reference" not in kernels_of(proto, feeds)
