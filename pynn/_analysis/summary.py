"""What a model is made of, as a report."""

from __future__ import annotations

import hashlib
import math
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from pynn._base.errors import Error
from pynn._base.tensor import TensorInfo
from pynn._base.text import format_bytes
from pynn._display.report import Report, Table, json_ready
from pynn._graph.graph import Graph
from pynn._graph.views import Layer, OutputSlot

if TYPE_CHECKING:
    from pynn import Model

_BOUNDARY = ("Input", "Output", "Constant")


def _known(slot: OutputSlot | None) -> TensorInfo:
    return TensorInfo(None, None) if slot is None else slot._known_info()


def _elements(layer: Layer) -> int:
    """The size of a constant; 0 for any other layer."""
    sizes: Any = layer.outputs[0].shape if layer.type == "Constant" else (0,)
    return int(math.prod(sizes))


def _parameter_count(graphs: Sequence[Graph]) -> int:
    """The elements of all constants. One that several subgraphs have counts once."""
    constants = [[layer for layer in graph.layers if _elements(layer)] for graph in graphs]
    graphs_with = Counter(size for each in constants for size in set(map(_elements, each)))

    def content(layer: Layer) -> tuple[int, bytes]:
        size = _elements(layer)
        value = layer.outputs[0].value if graphs_with[size] > 1 else None
        return size, b"" if value is None else hashlib.sha256(value.numpy().tobytes()).digest()

    distinct: Counter[tuple[int, bytes]] = Counter()
    for each in constants:
        for key, count in Counter(map(content, each)).items():
            distinct[key] = max(distinct[key], count)
    return sum(size * count for (size, _), count in distinct.items())


def _port_dict(name: str, info: TensorInfo) -> dict[str, Any]:
    q = info.quantization
    quantization = q and {"scale": q.scale, "zero_point": q.zero_point, "axis": q.axis}
    return {
        "name": name,
        "shape": info.shape,
        "dtype": info.dtype_name,
        "quantization": quantization,
    }


def _metadata_dict(model: Model) -> dict[str, Any]:
    try:
        metadata = model.metadata
        return {
            "name": metadata.name,
            "mean": metadata.mean,
            "deviation": metadata.deviation,
            **({"sample_rate": metadata.sample_rate} if metadata.sample_rate else {}),
            "labels": len(metadata.labels),
            "files": tuple(metadata.files),
        }
    except Error as error:
        return {"error": str(error)}


class Summary(Report):
    """A network's inputs, outputs, layers and parameters, and its model's memory if it has one.

    Parameters
    ----------
    network
        The network, or the subgraph of a signature.
    model
        It compiled, unless it cannot be.
    every_layer
        Whether to show each layer, not only how many there are of each type.
    """

    def __init__(self, network: Graph, model: Model | None, every_layer: bool = False) -> None:
        self._network = network
        self._model = model
        self._every_layer = every_layer
        self._layers = [layer for layer in network.layers if layer.type not in _BOUNDARY]
        everywhere = [layer for subgraph in network.subgraphs for layer in subgraph.layers]
        self._parameters = _parameter_count(network.subgraphs)
        self._types = Counter(layer.type for layer in everywhere if layer.type not in _BOUNDARY)

    def _ports(self, role: str) -> list[tuple[str, TensorInfo]]:
        if self._model is not None:
            ports = self._model.inputs if role == "Input" else self._model.outputs
            return [(port.name, port.info) for port in ports]
        return [
            (layer.name, _known(layer.outputs[0] if layer.outputs else layer.inputs[0].source))
            for layer in self._network.layers
            if layer.type == role
        ]

    def _layer_rows(self) -> list[tuple[Layer, list[TensorInfo], int]]:
        return [
            (
                layer,
                [_known(slot) for slot in layer.outputs],
                sum(_elements(slot.source.layer) for slot in layer.inputs if slot.source),
            )
            for layer in self._layers
        ]

    def to_dict(self) -> dict[str, Any]:
        model = self._model
        layers = [
            {
                "name": layer.name,
                "type": layer.type,
                "outputs": [{"shape": info.shape, "dtype": info.dtype_name} for info in outputs],
                "parameters": parameters,
            }
            for layer, outputs, parameters in self._layer_rows()
        ]
        result: dict[str, Any] = json_ready(
            {
                "inputs": [_port_dict(*port) for port in self._ports("Input")],
                "outputs": [_port_dict(*port) for port in self._ports("Output")],
                "signatures": list(self._network.signatures),
                "layer_types": dict(self._types.most_common()),
                "layers": layers,
                "parameters": self._parameters,
                "runnable": model is not None,
                "stateful": model and model.stateful,
                "backend": model and model.backend,
                "threads": model and model.threads,
                "memory": model and model.memory._asdict(),
                "metadata": model and _metadata_dict(model),
            }
        )
        return result

    def _layer_table(self) -> Table:
        if not self._every_layer:
            return Table(("layer type", ">count"), self._types.most_common())
        rows = [
            (layer.name, layer.type, ", ".join(map(str, outputs)), f"{count:,}" if count else "")
            for layer, outputs, count in self._layer_rows()
        ]
        return Table(("layer", "type", "output", ">parameters"), rows)

    def _blocks(self) -> Sequence[str | Table]:
        ports = [
            (role.lower(), name, info, info.quantization or "")
            for role in ("Input", "Output")
            for name, info in self._ports(role)
        ]
        count = self._types.total()
        lines = [f"{count:,} layer{'s' * (count != 1)}, {self._parameters:,} parameters"]
        if self._network.signatures:
            lines.append(f"signatures: {', '.join(self._network.signatures)}")
        if (model := self._model) is not None:
            constants, packed, arena = map(format_bytes, model.memory)
            lines.append(f"memory: {constants} of constants, {packed} packed, {arena} for a call")
            state = ", keeping state between calls" if model.stateful else ""
            lines.append(f"runs on {model.backend} with {model.threads} thread(s){state}")
            facts = [
                f"{key} {', '.join(map(str, value)) if isinstance(value, tuple) else value}"
                for key, value in _metadata_dict(model).items()
                if value
            ]
            lines += [f"metadata: {'; '.join(facts)}"] if facts else []
        return [Table(("", "name", "tensor", "quantization"), ports), self._layer_table(), *lines]
