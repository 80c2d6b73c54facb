"""Evening out the ranges of a tensor's channels, which all have to share one scale.

Multiplying a layer's filter by a factor, and dividing by it the weights that read that channel,
changes nothing in floats. But a quiet channel then spans more of the 256 steps.

A swish, x * sigmoid(x), passes the factors on if one more layer undoes them before its sigmoid.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from pynn import layers
from pynn._analysis.channel_gains import representable
from pynn._base.dtypes import Array
from pynn._graph.order import sources_of
from pynn._graph.views import Layer, OutputSlot
from pynn._network import Network
from pynn._quantizer.activations import SWISH_FLOOR, swish_after
from pynn._quantizer.edits import set_constant
from pynn._quantizer.filters import BIAS, WEIGHTS, Filters, constant_at
from pynn._quantizer.operators import (
    float_sources,
    is_constant,
    is_linear,
    merges_values,
    operator_of,
    readers_of,
)
from pynn._quantizer.statistics import Moments

_STRENGTHS = (0.25, 0.5, 0.75, 1)  # powers of the largest factors that fit
_LARGEST_FACTOR = 32
_WORTHWHILE = 0.25  # of the noise; a smaller gain is lost again to clipping on unseen data

# f(s * x) = s * f(x) for each channel. So it is for ReLU6 too, as no channel is raised beyond the
# highest.
_PROPORTIONAL = (
    *("Pad", "Prelu", "Reshape", "Resize", "Squeeze", "add", "average_pool", "leaky_relu"),
    *("max_pool", "reduce_mean", "relu", "relu6", "sub"),
)


class _Region(NamedTuple):
    """Tensors that must have the same factors, and the layers that apply and undo those."""

    tensors: list[OutputSlot]
    writers: list[Layer]
    readers: list[Layer]
    gated: list[OutputSlot]  # the tensors that a swish reads


def _channels(slot: OutputSlot) -> int | None:
    shape = slot._known_info().shape
    return shape[-1] if shape else None


def _averages_channels(layer: Layer) -> bool:
    given = (
        constant_at(layer.inputs[1]) if layer.inputs[1].source else vars(layer.descriptor)["axes"]
    )
    rank = len(sources_of(layer)[0].shape or ())
    return given is None or np.size(given) == 0 or bool(np.isin(given, (-1, rank - 1)).any())


def _carried(layer: Layer) -> list[OutputSlot] | None:
    """The tensors that a layer passes factors between; None if it does not."""
    operator = operator_of(layer)
    for source in float_sources(layer) if operator == "mul" else ():
        if swish_after(source):
            return [source, layer.outputs[0]]
    if operator not in _PROPORTIONAL or merges_values(layer):
        return None
    if operator == "reduce_mean" and _averages_channels(layer):
        return None
    data = float_sources(layer)[: 2 if operator in ("add", "sub") else 1]
    fits = all(not is_constant(s) and _channels(s) == _channels(layer.outputs[0]) for s in data)
    return [*data, layer.outputs[0]] if fits else None


def _region_of(start: OutputSlot) -> tuple[_Region, bool]:
    """The region around a tensor, and whether layers with weights close it on all sides."""
    region, closed = _Region([start], [], [], []), True
    seen = {start}
    for slot in region.tensors:  # which grows
        neighbours = [
            (slot.layer, region.writers),
            *((r, region.readers) for r in readers_of(slot)),
        ]
        if swish := swish_after(slot):
            region.gated.append(slot)
            neighbours.remove((swish[0], region.readers))
        for layer, ends in neighbours:
            if is_linear(layer):
                ends.append(layer)
            elif slot in (carried := _carried(layer) or []):
                region.tensors.extend(dict.fromkeys(s for s in carried if s not in seen))
                seen.update(carried)
            else:
                closed = False
    return region, closed


def _regions(narrow: Collection[Layer]) -> Iterator[_Region]:
    seen: set[OutputSlot] = set()
    for layer in filter(is_linear, narrow):
        if layer.outputs[0] not in seen and _channels(layer.outputs[0]):
            region, closed = _region_of(layer.outputs[0])
            seen.update(region.tensors)
            if closed and region.readers and all(s.layer in narrow for s in region.tensors):
                yield region


def _room(moments: Moments, has_swish: bool) -> Array:
    """How much each channel can grow and still fit, allowing for data that was not seen."""
    lows = np.maximum(moments.lows, SWISH_FLOOR) if has_swish else moments.lows
    low, high = lows.min(), moments.highs.max()
    if has_swish:  # whose short negative side would leave no room, and is worth some steps
        low = min(low, -high / 2)
    shares = np.maximum(lows / (low or -1), moments.highs / (high or 1))
    reach = shares.max(axis=0)
    is_live = reach > 0
    if not is_live.any():
        return np.ones(len(reach))
    doubt = 1 - shares.min(axis=0) / np.where(is_live, reach, 1)
    margin = 1 + doubt + 2 * np.quantile(doubt[is_live], 0.75)
    return np.asarray(1 / np.where(doubt < 1, reach * margin, 1).clip(1 / _LARGEST_FACTOR, 1))


def _noises(filters: Filters, moments: Moments, candidates: list[Array]) -> Array:
    """For each set of factors, the power that rounding a reader's inputs and weights adds."""
    low, high = moments.extremes
    gains = np.square(filters.taps).sum(axis=(1, 2)).reshape(-1) * (moments.mean_square > 0)
    peaks = np.abs(filters.taps).max(axis=2, keepdims=True)
    noises = []
    for factors in candidates:
        of_inputs = ((high - low) / 255) ** 2 * (gains / factors**2).sum()
        steps = (peaks / filters.by_input(factors)).max(axis=3, keepdims=True) / 127
        power = filters.by_input(moments.mean_square * factors**2).sum(axis=3, keepdims=True)
        noises.append(of_inputs + filters.taps.shape[2] * (steps**2 * power).sum())
    return np.array(noises)


def _best_factors(region: _Region, moments: Mapping[OutputSlot, Moments]) -> Array | None:
    room: Array = np.min(
        [_room(moments[slot], bool(region.gated)) for slot in region.tensors], axis=0
    )
    candidates: list[Array] = [representable(room**strength) for strength in (0, *_STRENGTHS)]
    relative = []
    for reader in region.readers:
        filters = Filters(reader)
        if filters.input_channels != len(room):
            return None
        noises = _noises(filters, moments[sources_of(reader)[0]], candidates)
        relative.append(noises / noises[0] if noises[0] > 0 else np.ones_like(noises))
    totals = np.mean(relative, axis=0)
    return candidates[int(totals.argmin())] if totals.min() < _WORTHWHILE else None


def equalize(
    network: Network, narrow: Collection[Layer], moments: dict[OutputSlot, Moments]
) -> dict[OutputSlot, Array]:
    """Rescale channels among the `narrow` layers, where that is expected to lessen the noise.

    `network` and `moments` are changed. The result has the factors of each rescaled tensor.
    """
    applied = {}
    for region in list(_regions(narrow)):
        if (factors := _best_factors(region, moments)) is None:
            continue
        for layer in region.writers:
            filters = Filters(layer)
            rows = filters.rows * factors[:, None]
            set_constant(network, layer.inputs[WEIGHTS], filters.in_layer_order(rows))
            set_constant(network, layer.inputs[BIAS], filters.bias * factors)
        for layer in region.readers:
            filters = Filters(layer)
            taps = filters.taps / filters.by_input(factors)
            set_constant(network, layer.inputs[WEIGHTS], filters.in_layer_order(taps))
        for slot in region.gated:
            swish = swish_after(slot)
            assert swish is not None
            plain = network.add(
                layers.Multiplication(), slot, 1 / factors, name=f"{slot.name}:plain"
            )
            plain.connect(swish[0].inputs[0])
            moments[plain], moments[slot] = moments[slot], moments[slot].with_floor(SWISH_FLOOR)
        for slot in region.tensors:
            moments[slot].rescale(factors)
            applied[slot] = factors
    return applied
