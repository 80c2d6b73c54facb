"""Choosing the types in which each layer computes and holds its weights."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

from pynn._base.errors import InputError
from pynn._base.text import listing
from pynn._graph.graph import Graph
from pynn._graph.order import in_running_order, sources_of
from pynn._graph.views import Layer, OutputSlot
from pynn._quantizer.operators import (
    LINEAR,
    SHAPE_READERS,
    float_sources,
    has_kernel,
    is_constant,
    is_float,
    keeps_scale,
    merges_values,
    operator_of,
    readers_of,
)

BOUNDARY = ("Input", "Output", "Constant")
_NARROWEST_FIRST = ("int8", "int16", "float32")
_ARITHMETIC = frozenset(
    (
        *("add", "sub", "mul", "div", "neg", "power", "square", "squared_difference", "sqrt"),
        *("rsqrt", "reduce_mean", "reduce_sum"),
    )
)
_ROUNDINGS = ("Cast", "Range", "ceil", "floor", "floor_div", "floor_mod", "round")
_MASKED = -1e4  # a score from here down means "do not attend"


class Precision(NamedTuple):
    """The type of a layer's activations, and that of its weights."""

    activations: str
    weights: str

    @property
    def is_integer(self) -> bool:
        """Whether the layer computes on integers."""
        return self.activations != "float32"

    def alternatives(self) -> dict[str, Precision]:
        """What a layer of a model of this precision may be kept in, by name."""
        names = ("float16", "float32") if self.is_integer else ("int8", "float16", "float32")
        integers = ("int8", "int16") if self.is_integer else ()
        return {name: Precision(name, "int8") for name in integers} | {
            name: Precision("float32", name) for name in names
        }

    def wider(self) -> dict[str, Precision]:
        """The alternatives that a search tries in turn."""
        halfway = {Precision("int8", "int8"): "int16", Precision("float32", "int4"): "int8"}
        names = halfway.get(self), "float32"
        return {name: other for name, other in self.alternatives().items() if name in names}


FLOAT = Precision("float32", "float32")


def find_layers(network: Graph, pattern: str) -> list[Layer]:
    """The layers with this name, type or output; or else those that it matches with * and ?."""
    if not isinstance(pattern, str):
        raise TypeError(f"a layer to keep is given by its name, not as {pattern!r}")
    names = {
        layer: (layer.name, layer.type, *(slot.name for slot in layer.outputs))
        for subgraph in network.subgraphs
        for layer in subgraph.layers
        if layer.type not in BOUNDARY
    }
    found = [layer for layer, own in names.items() if pattern in own] or [
        layer for layer, own in names.items() if any(fnmatchcase(name, pattern) for name in own)
    ]
    if not found:
        raise InputError(
            f"there is no layer {pattern!r} to keep. Batch normalizations and ReLUs have become "
            f"part of the layer before them, which leaves {listing(layer.name for layer in names)}"
        )
    return found


def _spread(starts: Iterable[Layer], step: Callable[[Layer], Iterable[Layer]]) -> set[Layer]:
    """All that repeating `step` reaches, and the starts."""
    reached = set(starts)
    waiting = list(reached)
    while waiting:
        fresh = set(step(waiting.pop())) - reached
        reached |= fresh
        waiting += fresh
    return reached


def _readers(layer: Layer) -> list[Layer]:
    return [reader for slot in layer.outputs for reader in readers_of(slot)]


def _arithmetic_before(layer: Layer) -> list[Layer]:
    """The producers of a layer's floats, if they only do simple arithmetic or move values."""
    producers = (slot.layer for slot in float_sources(layer))
    return [other for other in producers if operator_of(other) in _ARITHMETIC or keeps_scale(other)]


def _normalizations(layers: Collection[Layer]) -> set[Layer]:
    """The arithmetic around a root. A variance spans the square of what 8 bits can hold."""

    def neighbours(layer: Layer) -> list[Layer]:
        near = (*_readers(layer), *(slot.layer for slot in float_sources(layer)))
        return [other for other in near if operator_of(other) in _ARITHMETIC]

    roots = (layer for layer in layers if operator_of(layer) in ("sqrt", "rsqrt"))
    return _spread(roots, neighbours)


def _masks(layers: Collection[Layer]) -> set[Layer]:
    """The layers from a hugely negative constant to the softmax that it masks."""

    def reads_mask(layer: Layer) -> bool:
        values = (slot.value for slot in sources_of(layer) if is_constant(slot) and is_float(slot))
        return any(value and value.numpy().min(initial=0) <= _MASKED for value in values)

    scores = _spread((layer for layer in layers if layer.type == "Softmax"), _arithmetic_before)
    masks = list(filter(reads_mask, scores))
    # The least error in what such a constant multiplies would mask too.
    factors = _spread((mask for mask in masks if operator_of(mask) == "mul"), _arithmetic_before)
    return factors | _spread(
        masks,
        lambda layer: () if layer.type == "Softmax" else scores.intersection(_readers(layer)),
    )


def fragile_layers(network: Graph, unbounded: Iterable[OutputSlot]) -> set[Layer]:
    """The layers that have integer kernels, perhaps, but would give nonsense with them.

    `unbounded` are the tensors in which calibration met an infinity.
    """
    layers = network.layers
    sources = (layer for layer in layers if layer.type in ("Input", "ReadVariable"))
    sizes = set(layers) - _spread(sources, _readers)
    roundings = (layer for layer in layers if operator_of(layer) in _ROUNDINGS)
    indices = _spread(roundings, _arithmetic_before)
    infinite = {
        layer
        for slot in unbounded
        if slot.layer.type != "Pad"
        for layer in (slot.layer, *readers_of(slot))
    }
    return sizes | indices | infinite | _normalizations(layers) | _masks(layers)


def _widest(dtypes: Iterable[str], default: str) -> str:
    return max(dtypes, key=_NARROWEST_FIRST.index, default=default)


def _with_kernel(layer: Layer, dtype: str, usual: str) -> str:
    """`dtype`, or the next wider type that the layer has a kernel for."""
    if dtype == "float32" or has_kernel(layer, dtype):
        return dtype
    return "int8" if usual == "int8" and keeps_scale(layer) else "float32"


def assign_precisions(
    network: Graph,
    usual: Precision,
    kept: Mapping[Layer, Precision],
    fragile: Collection[Layer],
    output_type: str,
) -> dict[Layer, Precision]:
    """The precision of every layer that reads floats, in running order.

    A layer that only moves values is wide if both what feeds it and what reads it are. One that
    merges tensors for a float output, say, is wide anyway, which spares them a common scale.
    """
    order = [
        layer
        for layer in in_running_order(network)
        if layer.type not in (*BOUNDARY, *SHAPE_READERS) and float_sources(layer)
    ]
    dtypes: dict[Layer, str] = {}
    followers = set()
    for layer in reversed(order):
        if layer in kept:
            dtype = kept[layer].activations
        elif layer in fragile:
            dtype = "float32"
        elif usual.is_integer and keeps_scale(layer):
            followers.add(layer)
            readers = (r for slot in layer.outputs if is_float(slot) for r in readers_of(slot))
            wanted = (output_type if r.type == "Output" else dtypes[r] for r in readers)
            dtype = _widest(wanted, usual.activations)
        else:
            dtype = usual.activations
        dtypes[layer] = _with_kernel(layer, dtype, usual.activations)

    for layer in order:
        if layer in followers and not (merges_values(layer) and _only_moved_out(layer)):
            given = (dtypes.get(s.layer, "float32") for s in float_sources(layer))
            narrower = min(dtypes[layer], _widest(given, "float32"), key=_NARROWEST_FIRST.index)
            dtypes[layer] = _with_kernel(layer, narrower, usual.activations)
    return {layer: Precision(dtypes[layer], kept.get(layer, usual).weights) for layer in order}


def _only_moved_out(layer: Layer) -> bool:
    """Whether no layer with weights reads a layer's result, directly or after moves."""
    reached = _spread([layer], lambda other: _readers(other) if keeps_scale(other) else ())
    return not any(other.type in LINEAR for other in reached)
