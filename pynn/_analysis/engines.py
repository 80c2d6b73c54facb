"""pynn and the other engines behind one interface, to compare their results and their speed.

Run as a script, this file measures one engine's cold start. It imports no engine, pynn included,
before the clock runs.
"""

from __future__ import annotations

import os
import pickle
import re
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple, TypeAlias

Inputs: TypeAlias = Mapping[str, Any]  # arrays by pynn's names, in the file's order
Call: TypeAlias = Callable[[Inputs], Sequence[Any]]


def _pynn(pynn: Any, path: str, example: Inputs, **options: Any) -> Call:
    model = pynn.load(path, input_shapes=[a.shape for a in example.values()], **options)
    if len(model.outputs) == 1:
        return lambda inputs: (model(*inputs.values()),)
    return lambda inputs: model(*inputs.values())


def _litert(
    litert: Any,
    path: str | bytes,
    example: Inputs,
    threads: int,
    kernels: str = "AUTO",
    signature: tuple[str, Sequence[str]] | None = None,
) -> Call:
    """`kernels` is one of OpResolverType. `signature` is a name, and those of its outputs."""
    interpreter = litert.Interpreter(
        **{"model_content" if isinstance(path, bytes) else "model_path": path},
        num_threads=threads,
        experimental_op_resolver_type=litert.OpResolverType[kernels],
    )
    if signature is not None:
        runner = interpreter.get_signature_runner(signature[0])
        return lambda inputs: list(map(runner(**inputs).get, signature[1]))
    sources = [details["index"] for details in interpreter.get_input_details()]
    results = [details["index"] for details in interpreter.get_output_details()]
    shapes = [tuple(details["shape"]) for details in interpreter.get_input_details()]

    def allocate(inputs: Inputs) -> None:
        for i, array in enumerate(inputs.values()):
            if array.shape != shapes[i]:
                shapes[i] = array.shape
                interpreter.resize_tensor_input(sources[i], array.shape)
        interpreter.allocate_tensors()

    def call(inputs: Inputs) -> list[Any]:
        if [array.shape for array in inputs.values()] != shapes:
            allocate(inputs)
        for index, array in zip(sources, inputs.values(), strict=True):
            interpreter.set_tensor(index, array)
        interpreter.invoke()
        return [interpreter.get_tensor(index) for index in results]

    allocate(example)
    return call


def _openvino(openvino: Any, path: str, example: Inputs, threads: int) -> Call:
    core = openvino.Core()
    model = core.read_model(path)
    if model.is_dynamic():
        model.reshape({i: list(array.shape) for i, array in enumerate(example.values())})
    # Left to itself, OpenVINO computes float32 models in 16 bits on some CPUs.
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": threads}
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    return lambda inputs: request.infer(list(inputs.values()), share_inputs=True).to_tuple()


def _onnxruntime(onnxruntime: Any, path: str | bytes, example: Inputs, threads: int) -> Call:
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = threads
    settings.log_severity_level = 4  # only what is fatal, since errors are raised too
    session = onnxruntime.InferenceSession(path, settings, providers=["CPUExecutionProvider"])
    ports = session.get_inputs()
    if [port.name for port in ports] == list(example) and all(
        _fitted(port.shape, example[port.name].shape) == example[port.name].shape for port in ports
    ):
        return lambda inputs: session.run(None, inputs)
    # The file is the twin of another. Only time is compared, so an input may simply be viewed in
    # the file's own layout.
    shapes = {
        port.name: _fitted(port.shape, array.shape)
        for port, array in zip(ports, example.values(), strict=True)
    }
    return lambda inputs: session.run(
        None, {n: a.reshape(s) for (n, s), a in zip(shapes.items(), inputs.values(), strict=True)}
    )


def _fitted(declared: Sequence[object], given: tuple[int, ...]) -> tuple[int, ...]:
    """`given`, with its channels moved to the front if that is what `declared` needs."""
    fits = all(not isinstance(d, int) or d == g for d, g in zip(declared, given, strict=False))
    return given if fits or len(given) < 3 else (given[0], given[-1], *given[1:-1])


def format_of(start: bytes) -> str | None:
    """From the first eight bytes of a valid model, its format's suffix if a peer reads it."""
    if start[4:8] == b"TFL3":
        return ".tflite"
    # An ONNX file starts with its field 1, the version of the format.
    return ".onnx" if start[:1] == b"\x08" and start[4:8] != b"ARMN" else None


class Engine(NamedTuple):
    """An engine's name for people, its module and distribution, and how and what it loads."""

    title: str
    module: str
    distribution: str
    loader: Callable[..., Call]
    formats: tuple[str, ...] = ()

    def require(self) -> str:
        """The title and version, without importing the engine; or how to install it."""
        from importlib.metadata import PackageNotFoundError, version

        package = self.module.partition(".")[0]
        if find_spec(package) is None:
            remedy = f"install it with `pip install {self.distribution}`"
            raise ImportError(f"{self.title} is missing; {remedy}", name=package)
        try:
            return f"{self.title} {version(self.distribution)}"
        except PackageNotFoundError:
            return self.title

    def load(self, path: str | bytes, example: Inputs, **options: Any) -> Call:
        """A function from NumPy inputs like `example` to NumPy outputs."""
        return self.loader(import_module(self.module), path, example, **options)


PEERS = {
    "litert": Engine(
        "LiteRT", "ai_edge_litert.interpreter", "ai-edge-litert", _litert, (".tflite",)
    ),
    "openvino": Engine("OpenVINO", "openvino", "openvino", _openvino, (".tflite", ".onnx")),
    "onnxruntime": Engine("ONNX Runtime", "onnxruntime", "onnxruntime", _onnxruntime, (".onnx",)),
}
ENGINES = {"pynn": Engine("pynn", "pynn", "pynn-runtime", _pynn), **PEERS}


def _peak_memory() -> int:
    # On Linux, getrusage would include the peak of the parent from before the exec.
    if os.path.exists("/proc/self/status"):
        with open("/proc/self/status") as status:
            return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", status.read())[0])
    resource = import_module("resource")
    peak: int = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else 1024 * peak


def _cold_start() -> None:
    """Read a job from stdin. Print the seconds to import, load and answer, and the bytes added."""
    name, path, inputs, options = pickle.load(sys.stdin.buffer)
    engine, before = ENGINES[name], _peak_memory()
    start = time.perf_counter()
    module = import_module(engine.module)
    getattr(module, "load", None)  # pynn imports on first use
    imported = time.perf_counter()
    call = engine.load(path, inputs, **options)
    loaded = time.perf_counter()
    call(inputs)
    answered = time.perf_counter()
    print(f"\n{imported - start} {loaded - imported} {answered - start} {_peak_memory() - before}")


if __name__ == "__main__":
    _cold_start()
