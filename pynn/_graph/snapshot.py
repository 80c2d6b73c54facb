"""A network as plain Python values, for pickling."""

from __future__ import annotations

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from pynn import _core
from pynn._base.dtypes import Array, dense, numpy_dtype
from pynn._base.files import read_model
from pynn._base.text import encode_name

# The file that the network was read from, or else a description of all its parts.
Snapshot: TypeAlias = bytes | dict[str, Any]


class _Layer(NamedTuple):
    type: str
    name: bytes
    settings: tuple[_core._Setting, ...]
    sources: list[tuple[int, int] | None]  # the positions of a layer and of its output
    outputs: list[tuple[bytes, int, _core._Info]]  # name, number and declaration
    value: bytes | None


def _stored(array: Array | None) -> bytes | None:
    """Bytes, unlike a bfloat16 array, mean the same with and without ml_dtypes."""
    return None if array is None else array.tobytes()


def _array(data: bytes | None, info: _core._Info) -> Array | None:
    if data is None:
        return None
    name, shape, *_ = info
    assert name is not None
    sizes: Any = shape
    return dense(np.frombuffer(data, numpy_dtype(name)).reshape(sizes))


def _take_layers(network: _core.Network) -> list[tuple[Any, ...]]:
    """Plain tuples, so that a pickle names no private class."""
    positions = {layer: position for position, layer in enumerate(network.layers())}
    records = []
    for layer in positions:
        sources = [layer.source(i) for i in range(layer.input_count())]
        outputs = layer.outputs()
        records.append(
            _Layer(
                layer.type(),
                encode_name(layer.name()),
                tuple(layer.settings()),
                [None if s is None else (positions[s.layer()], s.index()) for s in sources],
                [(encode_name(slot.name()), slot.number(), slot.declared()) for slot in outputs],
                _stored(outputs[0].value()) if layer.type() == "Constant" else None,
            )
        )
    return list(map(tuple, records))


def take(network: _core.Network, file: _core.Buffer | None) -> Snapshot:
    """Everything that `restore` needs. `file` is the one that the network still equals."""
    if file is not None:
        return bytes(file)
    attachments = enumerate(network.attachment_names())
    return {
        "validates_only": network.validates_only(),
        "subgraphs": [_take_layers(subgraph) for subgraph in network.subgraphs()],
        "variables": [(name, info, _stored(value)) for name, info, value in network.variables()],
        "signatures": network.signatures(),
        "attachments": [(name, network.attachment(i)) for i, name in attachments],
    }


def _restore_layer(network: _core.Network, record: _Layer) -> _core.Layer:
    if record.value is None:
        layer = network.add_layer(record.type, record.settings, len(record.sources), record.name)
    else:
        info = record.outputs[0][2]
        layer = network.add_source(record.name, info, _array(record.value, info)).layer()
    for slot, (name, number, info) in zip(layer.outputs(), record.outputs, strict=True):
        slot.identify(name, number)
        slot.declare(info)
    return layer


def restore(snapshot: Snapshot) -> tuple[_core.Network, _core.Buffer | None]:
    """The network that a snapshot was taken of, and its file."""
    if isinstance(snapshot, bytes):
        return read_model(snapshot)
    main = _core.create_network(snapshot["validates_only"])
    for number, rows in enumerate(snapshot["subgraphs"]):
        records = list(map(_Layer._make, rows))
        network = main.add_subgraph() if number else main
        layers = [_restore_layer(network, record) for record in records]
        outputs = [layer.outputs() for layer in layers]
        for layer, record in zip(layers, records, strict=True):
            for i, source in enumerate(record.sources):
                if source is not None:
                    layer.connect(i, outputs[source[0]][source[1]])
    for name, info, value in snapshot["variables"]:
        main.add_variable(encode_name(name), info, _array(value, info))
    for name, number in snapshot["signatures"]:
        main.add_signature(encode_name(name), number)
    for name, data in snapshot["attachments"]:
        main.attach(encode_name(name), data)
    return main, None
