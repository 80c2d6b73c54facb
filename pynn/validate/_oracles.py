"""What a whole model's outputs are compared with, and how closely they can be expected to agree."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from pynn._analysis.engines import PEERS, Call, Inputs, format_of
from pynn._analysis.probe import activations
from pynn._base.dtypes import FLOATS, Array
from pynn._base.errors import InputError, UnsupportedError
from pynn._base.files import Source
from pynn._graph.order import sources_of
from pynn._graph.views import Layer, OutputSlot
from pynn._network import Network
from pynn._runtime.model import Model


class Oracle(NamedTuple):
    """Gives expected outputs. `inexact` says why they may differ by more than float rounding."""

    title: str
    run: Call
    inexact: str | None


def _is_quantized(slot: OutputSlot) -> bool:
    return slot._known_info().quantization is not None


def _layers(network: Network) -> Iterator[tuple[Layer, list[OutputSlot]]]:
    """Each layer that runs in a call, with the float tensors other than constants that it reads."""
    for graph in network.subgraphs:
        computed = activations(graph)
        floats = {slot for slot in computed if slot._known_info().dtype_name in FLOATS}
        for layer in dict.fromkeys(slot.layer for slot in computed):
            yield layer, [slot for slot in sources_of(layer) if slot in floats]


def _requantizes(network: Network) -> str | None:
    for layer, floats in _layers(network):
        if any(s.layer.type != "Input" for s in floats) and any(map(_is_quantized, layer.outputs)):
            return "the model quantizes floats that it computed"
    return None


def _litert_deviation(network: Network, has_reference: bool) -> str | None:
    for layer, floats in _layers(network):
        if not any(map(_is_quantized, sources_of(layer))):
            continue
        if floats:
            return "LiteRT quantizes the float inputs of layers with quantized weights"
        if not has_reference:
            return "LiteRT's reference kernels lack an operator, and its others round differently"
    return _requantizes(network)


def reference_oracle(network: Network, **options: Any) -> Oracle:
    """pynn's reference kernels."""
    model = network.compile(backend="reference", **options)
    return Oracle("the reference", lambda x: list(model.run(x).values()), _requantizes(network))


@contextmanager
def _errors_of(engine: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # ONNX Runtime's have no other common base
        reason = " ".join(str(error).split())
        raise UnsupportedError(f"{engine} cannot run the model: {reason}") from None


def litert_oracle(
    network: Network, target: Model, example: Inputs, signature: str | None
) -> Oracle:
    """LiteRT's reference kernels, or its optimized ones for a model that needs them."""
    litert = PEERS["litert"]
    title, content = litert.require(), bytes(network._shared.file or b"")
    if format_of(content) != ".tflite":
        raise InputError("LiteRT runs only .tflite files, so validate against the reference")
    entry = None if signature is None else (signature, [port.name for port in target.outputs])

    def load(kernels: str) -> Call:
        with _errors_of("LiteRT"):
            return litert.load(content, example, threads=1, kernels=kernels, signature=entry)

    try:
        call, has_reference = load("BUILTIN_REF"), True
    except UnsupportedError:
        call, has_reference = load("BUILTIN_WITHOUT_DEFAULT_DELEGATES"), False

    def run(inputs: Inputs) -> Sequence[Array]:
        with _errors_of("LiteRT"):
            return call(inputs)

    return Oracle(title, run, _litert_deviation(network, has_reference))


def onnxruntime_oracle(source: Source | Network, network: Network, example: Inputs) -> Oracle:
    """ONNX Runtime on the CPU. It gets a path if there is one, to find any external data."""
    engine = PEERS["onnxruntime"]
    title = engine.require()
    model: str | bytes
    if isinstance(source, str | os.PathLike) and os.path.isfile(source):
        with open(source, "rb") as file:
            model, start = os.fspath(source), file.read(8)
    else:
        model = start = bytes(network._shared.file or b"")
    if format_of(start) != ".onnx":
        raise InputError("ONNX Runtime runs only .onnx files, so validate against the reference")
    with _errors_of(engine.title):
        call = engine.load(model, example, threads=1)

    def run(inputs: Inputs) -> Sequence[Array]:
        with _errors_of(engine.title):
            return call(inputs)

    quantizes = any(
        "Quantize" in layer.type or any(map(_is_quantized, layer.outputs))
        for layer, _ in _layers(network)
    )
    reason = "ONNX Runtime's integer kernels round and saturate differently on each kind of CPU"
    return Oracle(title, run, reason if quantizes else None)
