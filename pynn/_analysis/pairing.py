"""Which tensor of a float network each tensor of its quantized form stands for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pynn._analysis.probe import activations, in_tflite_form, is_real
from pynn._base.errors import InputError
from pynn._base.tensor import Shape
from pynn._graph.order import sources_of
from pynn._graph.views import OutputSlot
from pynn._network import Network
from pynn._runtime.options import entry_point

CONVERSIONS = ("Quantize", "Dequantize")


class Partner(NamedTuple):
    """A float tensor, and whether it was found by "name" or by "position"."""

    slot: OutputSlot
    by: str


def _form(slot: OutputSlot) -> tuple[object, ...]:
    """What partners have in common. Converters differ on whether a batch is dynamic or 1."""
    shape = slot._known_info().shape
    sizes = shape and tuple(1 if size is None else size for size in shape)
    return slot.layer.type, slot.index, sizes


def _closest(
    slot: OutputSlot, candidates: Sequence[OutputSlot], known: dict[OutputSlot, Partner]
) -> OutputSlot | None:
    """Of the candidates that read the partners of the slot's sources, the first that is most alike.

    If none of its sources has a partner, any candidate will do.
    """
    sources = {known[source].slot for source in sources_of(slot.layer) if source in known}
    fed_alike = [other for other in candidates if sources <= set(sources_of(other.layer))]
    descriptor = slot.layer.descriptor
    return min(fed_alike, key=lambda other: other.layer.descriptor != descriptor, default=None)


def pair_tensors(floats: Network, quantized: Network) -> dict[OutputSlot, Partner]:
    """Partners for the quantized network's real-valued tensors, in running order.

    Inputs pair by order. The result of a conversion has the partner of what was converted.
    """
    free = [slot for slot in activations(floats) if is_real(slot) and slot.layer.type != "Input"]
    wanted = list(filter(is_real, activations(quantized)))
    ends = zip(quantized.inputs, floats.inputs, strict=True)
    known = {ours: Partner(theirs, "position") for ours, theirs in ends}
    by_name = {(slot.name, _form(slot)[2]): slot for slot in free if slot.name}
    keys = {key[0]: key for key in by_name}
    for slot in wanted:
        key = slot.name, _form(slot)[2]
        if key[1] is None:  # what control flow gives may have no rank until it is compiled
            key = keys.get(slot.name, key)
        if slot.layer.type not in ("Input", *CONVERSIONS) and key in by_name:
            known[slot] = Partner(by_name.pop(key), "name")

    taken = {partner.slot for partner in known.values()}
    by_form: dict[tuple[object, ...], list[OutputSlot]] = {}
    for slot in (slot for slot in free if slot not in taken):
        by_form.setdefault(_form(slot), []).append(slot)
    for slot in (slot for slot in wanted if slot not in known):
        candidates = by_form.get(_form(slot), [])
        if slot.layer.type in CONVERSIONS:
            if (source := sources_of(slot.layer)[0]) in known:
                known[slot] = Partner(known[source].slot, "position")
        elif found := _closest(slot, candidates, known):
            candidates.remove(found)
            known[slot] = Partner(found, "position")
    return {slot: known[slot] for slot in wanted if slot in known}


def _agree(ours: Sequence[Shape], theirs: Sequence[Shape]) -> bool:
    sizes = (zip(a or (), b or (), strict=False) for a, b in zip(ours, theirs, strict=False))
    return len(ours) == len(theirs) and not any(a and b and a != b for s in sizes for a, b in s)


def with_ports_of(
    floats: Network, converted: Network, signature: str | None
) -> tuple[Network, list[bool]]:
    """The float network, with channels last if `converted` has them so; and which inputs turned."""

    def shapes(network: Network) -> list[Shape]:
        return [slot.shape for slot in entry_point(network, signature).inputs]

    ours, theirs = shapes(floats), [slot.shape for slot in converted.inputs]
    if any(slot.quantization for slot in entry_point(floats, signature).inputs):
        raise InputError("the first model has a quantized input; give the float model first")
    if ours != theirs:
        turned = in_tflite_form(floats, channels_last=True)
        if shapes(turned) == theirs or (
            _agree(shapes(turned), theirs) and not _agree(ours, theirs)
        ):
            return turned, [a != b for a, b in zip(ours, shapes(turned), strict=True)]
    if not _agree(ours, theirs):
        raise InputError(f"the models must take the same inputs, but take {ours} and {theirs}")
    return floats, [False] * len(ours)


def closest_form(
    floats: Network, converted: Network, signature: str | None
) -> tuple[Network, dict[OutputSlot, Partner]]:
    """The float network, or its form for TFLite if more tensors pair with that, and the pairs."""

    def merit(form: tuple[Network, dict[OutputSlot, Partner]]) -> tuple[int, int]:
        return len(form[1]), sum(partner.by == "name" for partner in form[1].values())

    forms = floats, in_tflite_form(floats)
    return max(((f, pair_tensors(entry_point(f, signature), converted)) for f in forms), key=merit)


def output_order(
    original: Network, converted: Network, pairs: Mapping[OutputSlot, Partner]
) -> dict[int, int]:
    """The float model's output for each of the quantized one's. Converters may reorder them."""
    ours, theirs = original.outputs, converted.outputs
    places = {slot: i for i, slot in enumerate(ours)}
    known = {
        i: places[p.slot] for i, s in enumerate(theirs) if (p := pairs.get(s)) and p.slot in places
    }
    in_turn = len(ours) == len(theirs) and all(i == j for i, j in known.items())
    return {i: i for i in range(len(ours))} if in_turn else known
