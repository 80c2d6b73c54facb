"""Where a quantized model loses the accuracy of its float original."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from pynn._analysis.example_inputs import as_calls, in_order
from pynn._analysis.pairing import CONVERSIONS, pair_tensors
from pynn._analysis.probe import (
    Probe,
    activations,
    as_network,
    computing_options,
    is_real,
    real_values,
)
from pynn._base.dtypes import Array
from pynn._base.errors import InputError
from pynn._base.files import Source
from pynn._base.quantization import integer_range
from pynn._base.tensor import Tensor, as_array
from pynn._base.text import listing
from pynn._display.plots import (
    BLUE,
    GREY,
    ORANGE,
    RED,
    PlottedReport,
    add_legend,
    layer_labels,
    row_panels,
)
from pynn._display.report import Bar, Table, json_ready
from pynn._graph.order import sources_of
from pynn._graph.views import OutputSlot
from pynn._network import Network
from pynn._runtime.options import entry_point
from pynn._runtime.ports import Port

_QUIET_DECIBELS = 60
_UNBOUNDED = 1e38  # float32's extremes stand in for the infinities


def _noise_bar(ratio: float) -> Bar:
    """A ratio in dB, with a bar that is longer for more noise."""
    return Bar(float(np.clip(np.nan_to_num(1 - ratio / _QUIET_DECIBELS), 0, 1)), f"{ratio:.1f}")


class LayerNoise(NamedTuple):
    """The error in one tensor of the quantized model.

    Attributes
    ----------
    name, type
        The tensor, and the type of the layer that computes it.
    float_name, paired_by
        Its partner in the float model, found by "name" or "position".
    snr
        The ratio of the float tensor's power to that of the error, in dB. No error is infinity.
    own_snr
        The same for what the layer adds: the error against the float layer on the same inputs.
    inherited_snr
        The same for the rest: what the float layer makes of the errors in those inputs.
    saturated
        The share of values that lie beyond what the tensor's quantization can hold.
    """

    name: str
    type: str
    float_name: str
    paired_by: str
    snr: float
    own_snr: float
    inherited_snr: float
    saturated: float


class Comparison(PlottedReport):
    """What `pynn.compare` found.

    Attributes
    ----------
    layers
        In running order, each with `name`, `type`, `float_name`, `paired_by`, `snr`, `own_snr`,
        `inherited_snr` and `saturated`.
    unpaired
        The quantized model's tensors that have no partner. Their error counts as the next layer's.
    calls
        How many the ratios are over.
    """

    __module__ = "pynn"

    def __init__(self, layers: Iterable[LayerNoise], unpaired: Iterable[str], calls: int) -> None:
        self.layers = tuple(layers)
        self.unpaired = tuple(unpaired)
        self.calls = calls

    @property
    def worst(self) -> LayerNoise:
        """The layer that adds the most noise for its signal."""
        return min(self.layers, key=lambda layer: np.nan_to_num(layer.own_snr, nan=-math.inf))

    def to_dict(self) -> dict[str, Any]:
        return {
            "calls": self.calls,
            "worst": self.worst.name,
            "layers": [json_ready(layer._asdict()) for layer in self.layers],
            "unpaired": list(self.unpaired),
        }

    def _blocks(self) -> list[str | Table]:
        rows = [
            (
                *(i, layer.name, layer.type, layer.paired_by),
                *map(_noise_bar, (layer.snr, layer.own_snr, layer.inherited_snr)),
                f"{layer.saturated:.2%}",
            )
            for i, layer in enumerate(self.layers)
        ]
        headers = (">#", "tensor", "layer", "paired by", ">SNR", ">own", ">inherited", ">saturated")
        worst = self.worst
        return [
            Table(headers, rows),
            f"Signal-to-noise ratios in dB over {self.calls} call(s); 6 dB is one bit.",
            *([f"Without a partner: {listing(self.unpaired)}"] if self.unpaired else []),
            f"Layer {self.layers.index(worst)} ({worst.type}) adds the most noise: "
            f"{worst.own_snr:.1f} dB."
            if worst.own_snr != math.inf
            else "The models agree exactly.",
        ]

    def _draw(self, figure: Any) -> None:
        rows = range(len(self.layers))
        heads = [f"{i} {layer.type}" for i, layer in enumerate(self.layers)]
        labels = layer_labels(heads, [layer.name for layer in self.layers])
        noise, clipping = row_panels(figure, labels, [5, 2])
        for field, style, colour, name in (
            ("snr", "-", GREY, "total"),
            ("own_snr", "o", BLUE, "the layer's own"),
            ("inherited_snr", "x", ORANGE, "inherited"),
        ):
            ratios = [getattr(layer, field) for layer in self.layers]
            noise.plot(ratios, rows, style, color=colour, label=name)
        noise.set_xlabel("signal-to-noise ratio in dB (left is worse)")
        shares = [100 * layer.saturated for layer in self.layers]
        clipping.barh(rows, shares, 0.7, color=RED)
        clipping.set(xlabel="saturated %", xlim=(0, max(1, 1.05 * max(shares))))
        figure.suptitle("Error of the quantized model, layer by layer")
        add_legend(figure)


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


def _sums(slot: OutputSlot, exact: Array, local: Array, found: Array) -> Array:
    """The energies of the signal and of the three errors, then the saturated and total counts."""
    if not exact.shape == local.shape == found.shape:
        raise InputError(
            f"{slot.name!r} has shape {found.shape}, but {exact.shape} in the float model"
        )
    with np.errstate(all="ignore"):
        # An infinity is a marker, as in the padding of a maximum or a mask, and not a signal.
        counted = ~(np.abs(exact, dtype=np.float64) >= _UNBOUNDED)
        parts = exact, found - exact, found - local, local - exact
        energies = [np.square(part, dtype=np.float64).sum(where=counted) for part in parts]
        return np.array([*energies, _saturated(local, counted, slot), np.count_nonzero(counted)])


def _decibels(signal: float, noise: float) -> float:
    with np.errstate(all="ignore"):
        return math.inf if noise == 0 else float(10 * np.log10(np.float64(signal) / noise))


def _for_floats(value: Any, port: Port) -> Any:
    """Integers of the quantized input's own type are its stored values."""
    if port.quantization is None or isinstance(value, Tensor | list):
        return value
    array = as_array(value)
    return Tensor(array, port.quantization) if array.dtype == port.dtype else array


def _for_quantized(array: Array, port: Port) -> Array:
    if port.quantization is None:
        return array
    return Tensor.quantize(array, port.dtype, port.quantization).numpy()


def _check_inputs(original: Network, converted: Network) -> None:
    ours, theirs = ([slot.shape for slot in net.inputs] for net in (original, converted))
    sizes = (zip(a or (), b or (), strict=False) for a, b in zip(ours, theirs, strict=False))
    if len(ours) != len(theirs) or any(a and b and a != b for pair in sizes for a, b in pair):
        raise InputError(f"the models must take the same inputs, but take {ours} and {theirs}")
    if any(slot.quantization for slot in original.inputs):
        raise InputError("the first model has a quantized input; give the float model first")


def compare(
    float_model: Source | Network,
    quantized_model: Source | Network,
    *inputs: Any,
    threads: int | None = None,
    backend: str = "auto",
    signature: str | None = None,
    custom_ops: Mapping[str, Any] | None = None,
    **options: Any,
) -> Comparison:
    """Find where quantization loses accuracy.

    Tensors are paired by name, then by their position in the graph. Each layer's own error is told
    from what it inherits by running the float layer on the quantized layer's inputs.

    Parameters
    ----------
    float_model, quantized_model
        Paths, bytes, binary files or networks.
    *inputs
        Realistic data, one for each call: an array, or a tuple or dict of them, as the float model
        takes it. Integers of a quantized input's type are taken as its stored values.
    threads, backend, signature, custom_ops, **options
        As in `pynn.load`. `outputs` limits the report to those tensors of the quantized model.
    """
    if options.get("carry"):
        raise InputError(
            "comparing pairs tensors call by call; leave out carry, and give the state"
        )
    shared = computing_options(options)
    shared.update(threads=threads, backend=backend, signature=signature, custom_ops=custom_ops)
    networks = as_network(float_model), as_network(quantized_model)
    original, converted = (entry_point(network, signature) for network in networks)
    _check_inputs(original, converted)
    pairs = pair_tensors(original, converted)
    if all(slot.layer.type in ("Input", *CONVERSIONS) for slot in pairs):
        raise InputError("the models have no layer in common; give two forms of one model")

    # Of a tensor and its conversions, later layers read the last.
    stand_ins = {partner.slot: slot for slot, partner in pairs.items()}
    partners = list(stand_ins)
    whole = networks[0].compile(**shared)
    floats = Probe(networks[0], partners, **shared)
    isolated = Probe(networks[0], partners, partners, **shared)
    quantized = Probe(networks[1], list(pairs), **shared)
    ports = quantized.model.inputs

    totals = {slot: np.zeros(6) for slot in pairs}
    count = 0
    for sample in inputs:
        values = list(in_order(sample, whole.inputs))
        values[: len(ports)] = map(_for_floats, values, ports)
        for arrays in as_calls(whole, values):
            count += 1
            exact = floats.run(arrays)
            stored = dict(zip(arrays, map(_for_quantized, arrays.values(), ports), strict=True))
            found = {s: real_values(array, s) for s, array in quantized.run(stored).items()}
            seen = {partner: found[slot] for partner, slot in stand_ins.items()}
            entries = zip(arrays.items(), original.inputs, strict=True)
            local = isolated.run({name: seen.get(s, array) for (name, array), s in entries}, seen)
            for slot, (partner, _) in pairs.items():
                signal = real_values(exact[partner], partner)
                if slot.layer.type in CONVERSIONS and sources_of(slot.layer)[0] in found:
                    ideal = found[sources_of(slot.layer)[0]]
                else:
                    is_input = slot.layer.type == "Input"
                    ideal = signal if is_input else real_values(local[partner], partner)
                totals[slot] += _sums(slot, signal, ideal, found[slot])
    if count == 0:
        raise InputError("comparing needs at least one input, like those the model is meant for")

    if (wanted := options.get("outputs")) is not None and wanted != "all":
        chosen = converted._find(wanted)
        if missing := [slot.name for slot in chosen if slot not in pairs]:
            raise InputError(f"the float model has no partner for {listing(missing)}")
        reported = {slot: pairs[slot] for slot in chosen}
    else:
        reported = pairs
    layers = []
    for slot, (partner, by) in reported.items():
        power, *noises, clipped, size = totals[slot].tolist()
        total, own, inherited = (_decibels(power, noise) for noise in noises)
        names = slot.name, slot.layer.type, partner.name, by
        layers.append(LayerNoise(*names, total, own, inherited, clipped / (size or 1)))
    unpaired = (s.name for s in activations(converted) if is_real(s) and s not in pairs)
    return Comparison(layers, unpaired, count)
