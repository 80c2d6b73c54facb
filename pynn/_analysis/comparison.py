"""The report on a quantized model: is it still good, and if not, where does it lose accuracy?"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from pynn._analysis.quality import Both, OutputQuality
from pynn._base.text import format_bytes, format_seconds, listing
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

_QUIET_DECIBELS = 60
_FIGURES: dict[str, Any] = {
    "size": format_bytes,
    "seconds": format_seconds,
    "accuracy": "{:.2%}".format,
    "metric": "{:.6g}".format,
}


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
    outputs
        Each with its `name`, `snr` and `agreement`: the share of samples whose top class is the
        float model's, or None if the output has no classes.
    dtypes
        The type of each of `layers`, by name.
    size, seconds, accuracy, metric
        The bytes of constants, the median time of a call, the share of right top classes, and what
        the metric gave: each as (`original`, `quantized`), or None if it was not asked for.
    """

    __module__ = "pynn"

    def __init__(
        self,
        layers: Iterable[LayerNoise],
        unpaired: Iterable[str],
        calls: int,
        *,
        outputs: Iterable[OutputQuality] = (),
        dtypes: Mapping[str, str] | None = None,
        size: Both | None = None,
        seconds: Both | None = None,
        accuracy: Both | None = None,
        metric: Both | None = None,
    ) -> None:
        self.layers = tuple(layers)
        self.unpaired = tuple(unpaired)
        self.calls = calls
        self.outputs = tuple(outputs)
        self.dtypes = dict(dtypes or {})
        self.size, self.seconds, self.accuracy, self.metric = size, seconds, accuracy, metric

    @property
    def agreement(self) -> float | None:
        """That of the first output that has classes."""
        return next((out.agreement for out in self.outputs if out.agreement is not None), None)

    @property
    def worst(self) -> LayerNoise:
        """The layer that adds the most noise for its signal."""
        return min(self.layers, key=lambda layer: np.nan_to_num(layer.own_snr, nan=-math.inf))

    def _figures(self) -> dict[str, Both | None]:
        return {name: getattr(self, name) for name in _FIGURES}

    def to_dict(self) -> dict[str, Any]:
        return {
            "calls": self.calls,
            "agreement": self.agreement,
            **{name: both and json_ready(both._asdict()) for name, both in self._figures().items()},
            "outputs": [json_ready(output._asdict()) for output in self.outputs],
            "worst": self.worst.name,
            "layers": [
                json_ready(layer._asdict() | {"dtype": self.dtypes.get(layer.name)})
                for layer in self.layers
            ],
            "unpaired": list(self.unpaired),
        }

    def _summary(self) -> list[str | Table]:
        titles = {"size": "constants", "seconds": "time of a call"}
        figures = [
            (titles.get(name, name), *map(_FIGURES[name], both))
            for name, both in self._figures().items()
            if both
        ]
        outputs = [
            (name, f"{snr:.1f}", "-" if agreement is None else f"{agreement:.1%}")
            for name, snr, agreement in self.outputs
        ]
        tables = [
            Table(("", ">float", ">quantized"), figures),
            Table(("output", ">SNR", ">same top class"), outputs),
        ]
        return [table for table in tables if table.rows]

    def _blocks(self) -> list[str | Table]:
        rows = [
            (
                *(i, layer.name, layer.type, self.dtypes.get(layer.name, ""), layer.paired_by),
                *map(_noise_bar, (layer.snr, layer.own_snr, layer.inherited_snr)),
                f"{layer.saturated:.2%}",
            )
            for i, layer in enumerate(self.layers)
        ]
        headers = ("tensor", "layer", "type", "paired by", ">SNR", ">own", ">inherited")
        worst = self.worst
        return [
            Table((">#", *headers, ">saturated"), rows),
            f"Signal-to-noise ratios in dB over {self.calls} call(s); 6 dB is one bit.",
            *([f"Without a partner: {listing(self.unpaired)}"] if self.unpaired else []),
            f"Layer {self.layers.index(worst)} ({worst.type}) adds the most noise: "
            f"{worst.own_snr:.1f} dB."
            if worst.own_snr != math.inf
            else "The models agree exactly.",
            *self._summary(),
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
        same = "" if self.agreement is None else f" (same top class: {self.agreement:.1%})"
        figure.suptitle(f"Error of the quantized model, layer by layer{same}")
        add_legend(figure)
