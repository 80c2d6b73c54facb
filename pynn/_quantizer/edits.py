"""Small edits of a network."""

from __future__ import annotations

from typing import Any

from pynn._base.tensor import TensorInfo
from pynn._graph.graph import Graph
from pynn._graph.views import InputSlot, Layer, OutputSlot
from pynn.layers import Descriptor


def discard_if_unread(slot: OutputSlot | None) -> None:
    """Remove a constant that nothing reads any longer."""
    if slot is not None and slot.layer.type == "Constant" and not slot.connections:
        slot.layer.remove()


def reconnect(end: InputSlot, source: OutputSlot) -> None:
    """Feed an input from another source."""
    former = end.source
    source.connect(end)
    discard_if_unread(former)


def set_constant(network: Graph, end: InputSlot, value: Any) -> None:
    """Feed an input from a new constant. Other readers of the old one keep it."""
    name = end.source.name if end.source else f"{end.layer.name}/{end.name}"
    reconnect(end, network.constant(value, name))


def append(
    network: Graph, descriptor: Descriptor, source: OutputSlot, name: str, info: TensorInfo
) -> OutputSlot:
    """A new layer on `source`. Nothing is inferred, so the network may be halfway converted."""
    layer = network.add_layer(descriptor, name)
    source.connect(layer.inputs[0])
    layer.outputs[0].info = info
    return layer.outputs[0]


def replace_layer(network: Graph, layer: Layer, descriptor: Descriptor, *sources: Any) -> None:
    """Put another layer in the place of one with a single output, under the same names."""
    old, former_sources = layer.outputs[0], [end.source for end in layer.inputs]
    new = network.add(descriptor, *sources, name=layer.name)
    new.name = old.name
    for end in old.connections:
        new.connect(end)
    layer.remove()
    for source in dict.fromkeys(former_sources):
        discard_if_unread(source)
