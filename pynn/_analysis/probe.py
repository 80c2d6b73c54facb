"""Looking inside a network: the tensors that it computes, and each layer run by itself."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from pynn._base.dtypes import FLOATS, Array
from pynn._base.files import Source
from pynn._base.tensor import Tensor
from pynn._base.text import unique_names
from pynn._graph.order import in_running_order, sources_of
from pynn._graph.views import OutputSlot
from pynn._network import Network, read
from pynn._runtime.model import Model
from pynn._runtime.options import entry_point

# The options of loading that change what a call takes or gives.
PORT_OPTIONS = ("outputs", "float_inputs", "float_outputs", "carry")


def computing_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Those options of loading that hold for a `Probe` too, whose ports are its own."""
    return {k: v for k, v in options.items() if k not in (*PORT_OPTIONS, "input_shapes")}


def as_network(source: Source | Network) -> Network:
    """A network, or the one in a file."""
    return source if isinstance(source, Network) else read(source)


def in_tflite_form(network: Network, channels_last: bool = False) -> Network:
    """A copy of TFLite's operators, in which no two computed tensors have one name."""
    lowered = network._lowered(channels_last)
    computed = (s for layer in lowered.layers if layer.type != "Constant" for s in layer.outputs)
    slots = list(dict.fromkeys((*lowered.inputs, *lowered.outputs, *computed)))
    for slot, name in zip(slots, unique_names((s.name for s in slots), "tensor"), strict=True):
        if name != slot.name:
            slot.name = name
    return lowered


def activations(network: Network) -> list[OutputSlot]:
    """The tensors that follow from the inputs or the state and are used, in running order."""
    found: dict[OutputSlot, None] = {}
    for layer in in_running_order(network):
        if layer.type in ("Input", "ReadVariable") or any(s in found for s in sources_of(layer)):
            found |= {slot: None for slot in layer.outputs if slot.connections}
    return list(found)


def is_real(slot: OutputSlot) -> bool:
    """Whether a tensor holds real numbers, rather than indices, sizes or truth values."""
    info = slot._known_info()
    return info.dtype_name in FLOATS or info.quantization is not None


def real_values(array: Array, slot: OutputSlot) -> Array:
    """What the values in a slot stand for."""
    return Tensor._described(array, slot._known_info()).dequantize()


class Probe:
    """A model that gives some of a network's tensors.

    Parameters
    ----------
    network, signature, options
        What to compile, and how. The network is not changed.
    slots
        The tensors to give.
    cuts
        Tensors whose readers get values from the caller, in place of the computed ones.
    """

    def __init__(
        self,
        network: Network,
        slots: Sequence[OutputSlot],
        cuts: Sequence[OutputSlot] = (),
        *,
        signature: str | None,
        **options: Any,
    ) -> None:
        self._slots = slots
        self._cuts = [slot for slot in cuts if slot.layer.type != "Input"]
        copy = network.copy()
        entry = entry_point(copy, signature)
        twins = dict(zip(entry_point(network, signature).layers, entry.layers, strict=True))
        for slot in self._cuts:
            supplied = entry.input("", slot._known_info())
            for reader in twins[slot.layer].outputs[slot.index].connections:
                supplied.connect(reader)
        outputs = [twins[slot.layer].outputs[slot.index] for slot in slots]
        self.model: Model = copy.compile(outputs=outputs, signature=signature, **options)

    def inputs(
        self, own: Mapping[str, Array], cuts: Mapping[OutputSlot, Array]
    ) -> dict[str, Array]:
        """The model's inputs: the network's own, then the value of each cut."""
        values = (*own.values(), *(cuts[slot] for slot in self._cuts))
        return dict(zip((port.name for port in self.model.inputs), values, strict=True))

    def run(
        self, own: Mapping[str, Array], cuts: Mapping[OutputSlot, Array] | None = None
    ) -> dict[OutputSlot, Array]:
        """The value of each of `slots`."""
        outputs = self.model.run(self.inputs(own, cuts or {}))
        return dict(zip(self._slots, outputs.values(), strict=True))
