"""The order in which a network's layers feed each other."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pynn._graph.graph import Graph
    from pynn._graph.views import Layer, OutputSlot


def sources_of(layer: Layer) -> list[OutputSlot]:
    """What feeds the layer's connected inputs."""
    return [source for slot in layer.inputs if (source := slot.source) is not None]


def in_running_order(network: Graph) -> list[Layer]:
    """The layers without inputs, and then the rest as they run.

    The layers of a cycle, and those that it feeds, come last.
    """
    layers = {layer._handle: layer for layer in network.layers}
    first = (handle for handle in layers if handle.input_count() == 0)
    return [layers[handle] for handle in dict.fromkeys((*first, *network._handle.order(), *layers))]
