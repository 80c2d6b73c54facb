"""The order in which a network's layers feed each other."""

from __future__ import annotations

import heapq
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pynn._graph.graph import Graph
    from pynn._graph.views import Layer, OutputSlot


def sources_of(layer: Layer) -> list[OutputSlot]:
    """What feeds the layer's connected inputs."""
    return [source for slot in layer.inputs if (source := slot.source) is not None]


def in_running_order(network: Graph) -> list[Layer]:
    """Each layer after those that feed it, and otherwise in the order of their adding.

    The layers of a cycle, and those that it feeds, come last.
    """
    layers = network.layers
    positions = {layer: i for i, layer in enumerate(layers)}
    waiting = [len(sources_of(layer)) for layer in layers]
    ready = [i for i, count in enumerate(waiting) if count == 0]
    ordered = []
    while ready:
        ordered.append(layers[heapq.heappop(ready)])
        for reader in (end.layer for slot in ordered[-1].outputs for end in slot.connections):
            waiting[positions[reader]] -= 1
            if waiting[positions[reader]] == 0:
                heapq.heappush(ready, positions[reader])
    return ordered + [layer for layer, count in zip(layers, waiting, strict=True) if count]
