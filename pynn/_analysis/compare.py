"""Where a quantized model loses the accuracy of its float original."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from pynn._analysis.channel_gains import attached_gains
from pynn._analysis.comparison import Comparison, LayerNoise
from pynn._analysis.dataset import Call, Dataset, Files, Progress, is_path, with_channels_last
from pynn._analysis.pairing import CONVERSIONS, Partner, closest_form, output_order, with_ports_of
from pynn._analysis.probe import (
    Probe,
    activations,
    as_network,
    computing_options,
    is_real,
    real_values,
)
from pynn._analysis.quality import (
    UNBOUNDED,
    Both,
    Scoreboard,
    class_numbers,
    decibels,
    real_outputs,
)
from pynn._base.dtypes import FOUR_BIT, Array
from pynn._base.errors import InputError
from pynn._base.files import Source
from pynn._base.quantization import integer_range
from pynn._base.tensor import Tensor, as_array
from pynn._base.text import listing
from pynn._graph.order import sources_of
from pynn._graph.views import OutputSlot
from pynn._network import Network
from pynn._quantizer.activations import Function, activation_after
from pynn._runtime.model import Model
from pynn._runtime.options import entry_point
from pynn._runtime.ports import Port
from pynn.bench._timing import take_turns

_UNNOTICED = 0.1  # a change in what an activation gives
_TIMED_CALLS, _TIMED_SECONDS = 5, 0.2


def _saturated(real: Array, counted: Array, slot: OutputSlot) -> int:
    """How many of the values would be clipped, rather than rounded, on their way into a slot."""
    info = slot._known_info()
    if info.quantization is None:
        return 0
    first, last = integer_range(info.dtype_name)
    scale, zero_point = info.quantization._broadcast(real.shape)
    steps = real / scale + zero_point
    # A whole step of slack, because ranges such as Softmax's stop one step short of 1.
    return int(np.count_nonzero(((steps < first - 1) | (steps > last + 1)) & counted))


def _harmlessly_clipped(
    real: Array, slot: OutputSlot, gains: Array | int, after: Function
) -> Array:
    """The values, but clipped to the slot's range where the activation `after` would not notice."""
    info = slot._known_info()
    if info.quantization is None or info.quantization.axis is not None:
        return real
    step, zero_point = info.quantization.scale / np.float32(gains), info.quantization.zero_point
    clipped = real.clip(*((end - zero_point) * step for end in integer_range(info.dtype_name)))
    with np.errstate(all="ignore"):
        return np.where(np.abs(after(clipped) - after(real)) <= _UNNOTICED, clipped, real)


def _sums(slot: OutputSlot, exact: Array, local: Array, found: Array, gains: Array | int) -> Array:
    """The energies of the signal and of the three errors, then the saturated and total counts."""
    if not exact.shape == local.shape == found.shape:
        raise InputError(
            f"{slot.name!r} has shape {found.shape}, but {exact.shape} in the float model"
        )
    with np.errstate(all="ignore"):
        # An infinity is a marker, as in the padding of a maximum or a mask, and not a signal.
        counted = ~(np.abs(exact, dtype=np.float64) >= UNBOUNDED)
        parts = exact, found - exact, found - local, local - exact
        energies = [np.square(part, dtype=np.float64).sum(where=counted) for part in parts]
        clipped = _saturated(local * gains, counted, slot)
        return np.array([*energies, clipped, np.count_nonzero(counted)])


def _for_floats(value: Any, port: Port, is_turned: bool) -> Any:
    """Integers of the quantized input's own type are its stored values."""
    value = with_channels_last(value, port) if is_turned else value
    if port.quantization is None or isinstance(value, Tensor | list):
        return value
    array = as_array(value)
    return Tensor(array, port.quantization) if array.dtype == port.dtype else array


def _for_quantized(array: Array, port: Port) -> Array:
    if port.quantization is None:
        return array
    return Tensor.quantize(array, port.dtype, port.quantization).numpy()


class _Layers:
    """Adds up the noise in each tensor that has a partner."""

    def __init__(
        self,
        floats: Network,
        quantized: Network,
        pairs: dict[OutputSlot, Partner],
        options: dict[str, Any],
    ) -> None:
        self._pairs = pairs
        self._inputs = entry_point(floats, options["signature"]).inputs
        # Of a tensor and its conversions, later layers read the last.
        self._stand_ins = {partner.slot: slot for slot, partner in pairs.items()}
        partners = list(self._stand_ins)
        self._floats = Probe(floats, partners, **options)
        self._isolated = Probe(floats, partners, partners, **options)
        self._quantized = Probe(quantized, list(pairs), **options)
        self._activations = {partner: activation_after(partner) for partner in partners}
        self._totals = {slot: np.zeros(6) for slot in pairs}
        self._gains: dict[OutputSlot, Array] = {}
        recorded = attached_gains(quantized)
        for slot in pairs:
            if slot.layer.type in CONVERSIONS and sources_of(slot.layer)[0] in self._gains:
                self._gains[slot] = self._gains[sources_of(slot.layer)[0]]
            elif slot.name in recorded and recorded[slot.name].shape == (slot.shape or ())[-1:]:
                self._gains[slot] = recorded[slot.name]

    def add(self, call: Call) -> None:
        """Run one call of the float model through both."""
        exact = self._floats.run(call)
        stored = map(_for_quantized, call.values(), self._quantized.model.inputs)
        found = {
            slot: real_values(array, slot) / self._gains.get(slot, np.float32(1))
            for slot, array in self._quantized.run(dict(zip(call, stored, strict=True))).items()
        }
        seen = {partner: found[slot] for partner, slot in self._stand_ins.items()}
        entries = zip(call.items(), self._inputs, strict=True)
        local = self._isolated.run({name: seen.get(s, array) for (name, array), s in entries}, seen)
        for slot, (partner, _) in self._pairs.items():
            signal = real_values(exact[partner], partner)
            if slot.layer.type in CONVERSIONS and sources_of(slot.layer)[0] in found:
                ideal = found[sources_of(slot.layer)[0]]
            else:
                is_input = slot.layer.type == "Input"
                ideal = signal if is_input else real_values(local[partner], partner)
            gains = self._gains.get(slot, 1)
            if after := self._activations[partner]:
                signal, ideal = (
                    _harmlessly_clipped(a, slot, gains, after) for a in (signal, ideal)
                )
            self._totals[slot] += _sums(slot, signal, ideal, found[slot], gains)

    def noise(self, slot: OutputSlot) -> LayerNoise:
        """Over the calls so far."""
        power, *noises, clipped, size = self._totals[slot].tolist()
        total, own, inherited = (decibels(power, noise) for noise in noises)
        names = slot.name, slot.layer.type, self._pairs[slot].slot.name, self._pairs[slot].by
        return LayerNoise(*names, total, own, inherited, clipped / (size or 1))


def _constant_bytes(network: Network) -> int:
    """Of the values and their scales."""
    total = 0.0
    for layer in (layer for subgraph in network.subgraphs for layer in subgraph.layers):
        if layer.type == "Constant" and (info := layer.outputs[0].info).dtype is not None:
            width = 0.5 if info.dtype_name in FOUR_BIT else info.dtype.itemsize
            total += width * math.prod(size or 0 for size in info.shape or ())
            total += 4 * np.size(info.quantization.scale) if info.quantization else 0
    return math.ceil(total)


def _seconds(models: Sequence[Model], call: Call) -> Both:
    runs = {
        str(i): partial(model, *map(_for_quantized, call.values(), model.inputs))
        for i, model in enumerate(models)
    }
    timings = take_turns(runs, models[0].threads, _TIMED_CALLS, _TIMED_SECONDS)
    return Both(*(timing.median for timing in timings.values()))


def _reported(
    converted: Network, pairs: Mapping[OutputSlot, Partner], wanted: Any
) -> list[OutputSlot]:
    if wanted is None or wanted == "all":
        return list(pairs)
    chosen = converted._find(wanted)
    if missing := [slot.name for slot in chosen if slot not in pairs]:
        raise InputError(f"the float model has no partner for {listing(missing)}")
    return list(dict.fromkeys(chosen))


def compare(
    float_model: Source | Network,
    quantized_model: Source | Network,
    *inputs: Any,
    labels: Any = None,
    metric: Callable[[Model], float] | None = None,
    speed: bool = False,
    progress: Progress | None = None,
    threads: int | None = None,
    backend: str = "auto",
    signature: str | None = None,
    custom_ops: Mapping[str, Any] | None = None,
    **options: Any,
) -> Comparison:
    """Find whether a quantized model is still good, and where it loses accuracy.

    Tensors are paired by name, then by their position in the graph. Each layer's own error is told
    from what it inherits by running the float layer on the quantized layer's inputs.

    Parameters
    ----------
    float_model, quantized_model
        Paths, bytes, binary files or networks.
    *inputs
        Realistic data, one for each call: an array, or a tuple or dict of them, as the float model
        takes it. Integers of a quantized input's type are taken as its stored values. Or one
        iterator over such data, or one folder.
    labels
        The right class of each sample, to measure the accuracy.
    metric
        Is given each model, compiled with float ports, and returns its score.
    speed
        Also time a call of each model.
    progress
        Wraps the loop over the samples, as ``tqdm`` does.
    threads, backend, signature, custom_ops, **options
        As in `pynn.load`. `outputs` limits the layers to those tensors of the quantized model.
    """
    if options.get("carry"):
        raise InputError(
            "comparing pairs tensors call by call; leave out carry, and give the state"
        )
    truth = None if labels is None else class_numbers(labels)
    shared = computing_options(options)
    shared.update(threads=threads, backend=backend, signature=signature, custom_ops=custom_ops)
    networks = [as_network(float_model), as_network(quantized_model)]
    converted = entry_point(networks[1], signature)
    networks[0], turned = with_ports_of(networks[0], converted, signature)
    floats, pairs = closest_form(networks[0], converted, signature)
    if all(slot.layer.type in ("Input", *CONVERSIONS) for slot in pairs):
        raise InputError("the models have no layer in common; give two forms of one model")
    reported = _reported(converted, pairs, options.get("outputs"))

    models = [network.compile(**shared) for network in networks]
    ports = models[1].inputs
    is_one_source = len(inputs) == 1 and (
        is_path(inputs[0]) or isinstance(inputs[0], Iterator | Files)
    )
    data = Dataset(
        inputs[0] if is_one_source else inputs,
        models[0],
        progress,
        lambda values: [*map(_for_floats, values, ports, turned), *values[len(ports) :]],
    )
    layers = _Layers(floats, networks[1], pairs, shared)
    order = output_order(entry_point(floats, signature), converted, pairs)
    board = Scoreboard([models[1].outputs[i].name for i in order])
    count = 0
    for sample, call in data:
        count += 1
        layers.add(call)
        exact, found = (real_outputs(model, list(call.values())) for model in models)
        board.add(sample, [exact[i] for i in order.values()], [found[i] for i in order])
    if count == 0:
        raise InputError("comparing needs at least one input, like those the model is meant for")

    with_floats = (net.compile(float_inputs=True, float_outputs=True, **shared) for net in networks)
    return Comparison(
        map(layers.noise, reported),
        (s.name for s in activations(converted) if is_real(s) and s not in pairs),
        count,
        outputs=board.outputs,
        dtypes={slot.name: str(slot._known_info().dtype_name) for slot in reported},
        size=Both(*map(_constant_bytes, networks)),
        seconds=_seconds(models, call) if speed else None,
        accuracy=None if truth is None else board.accuracy(truth),
        metric=Both(*(float(metric(model)) for model in with_floats)) if metric else None,
    )
