"""A float network with what is known of its tensors, from which quantized ones are built."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from pynn._analysis.channel_gains import attach_gains
from pynn._analysis.dataset import Call, Dataset
from pynn._base.errors import InputError
from pynn._graph.views import Layer, OutputSlot
from pynn._network import Network
from pynn._quantizer.conversion import convert
from pynn._quantizer.equalization import equalize
from pynn._quantizer.operators import float_sources, is_linear, keeps_scale
from pynn._quantizer.precision import Precision, assign_precisions, fragile_layers
from pynn._quantizer.ranges import Ranges
from pynn._quantizer.statistics import Histogram, Moments, float_tensors, observe
from pynn._quantizer.weights_only import weight_inputs


def _checked_calls(data: Dataset) -> Iterator[Call]:
    """Minus infinity passes, since masks are made of it."""
    varies = False
    for index, call in data:
        for name, array in call.items():
            if array.dtype.kind == "f" and not np.all(array < np.inf):
                found = "NaN" if np.isnan(array).any() else "an infinity"
                raise InputError(
                    f"{data.describe(index)}: input {name!r} holds {found}; "
                    "mend the sample, or leave it out of the calibration"
                )
            varies = varies or bool(array.any())
        yield call
    if not varies:
        raise InputError("the calibration data is empty or all zeros; give realistic inputs")


class Calibrated:
    """Takes over a network from `prepare`, and measures what its `usual` precision needs.

    Attributes
    ----------
    kept
        The precisions that the user chose for some layers.
    """

    def __init__(
        self,
        network: Network,
        data: Dataset | None,
        usual: Precision,
        kept: Mapping[Layer, Precision],
        ports: tuple[str, str],
        block_size: int,
        options: Mapping[str, Any],
    ) -> None:
        self.network, self.usual, self.kept = network, usual, kept
        self._ports, self._block_size = ports, block_size
        self._fragile: set[Layer] = set()
        moments: dict[OutputSlot, Moments] = {}
        histograms: dict[OutputSlot, Histogram] = {}
        if data is not None:
            weighed = (float_sources(layer)[:1] for layer in network.layers if is_linear(layer))
            wanted = float_tensors(network) if usual.is_integer else [s for w in weighed for s in w]
            moments = {slot: Moments(slot) for slot in wanted}
            observe(network, moments, _checked_calls(data), options)
        if data is not None and usual.is_integer:
            self._fragile = fragile_layers(network, (s for s in moments if moments[s].unbounded))
            narrow = [layer for layer, p in self.precisions({}).items() if p.activations == "int8"]
            gains = equalize(network, dict.fromkeys(narrow), moments)
            attach_gains(network, {slot.name: factors for slot, factors in gains.items()})
            if narrow:
                histograms = {slot: Histogram(moments[slot]) for slot in moments}
                observe(network, histograms, (call for _, call in data), options)
        self._ranges = Ranges(moments, histograms)

    def precisions(self, wider: Mapping[Layer, Precision]) -> dict[Layer, Precision]:
        """Of all layers, if some more are kept `wider`. Those of subgraphs compute in floats."""
        kept = {**self.kept, **wider}
        assigned = assign_precisions(self.network, self.usual, kept, self._fragile, self._ports[1])
        for layer in (
            layer for subgraph in self.network.subgraphs[1:] for layer in subgraph.layers
        ):
            if float_sources(layer) and layer.type != "Output":
                assigned[layer] = Precision("float32", kept.get(layer, self.usual).weights)
        return assigned

    def lossy_layers(self) -> list[Layer]:
        """Those that round something of their own, and whose precision the user left open."""
        return [
            layer
            for layer, precision in self.precisions({}).items()
            if layer not in self.kept
            and (weight_inputs(layer) or (precision.is_integer and not keeps_scale(layer)))
        ]

    def build(self, wider: Mapping[Layer, Precision]) -> Network:
        """The quantized network."""
        precisions = self.precisions(wider)
        return convert(self.network, precisions, self._ranges, self._ports, self._block_size)
