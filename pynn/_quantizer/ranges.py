"""The range of each tensor: the one in which rounding and clipping together do the least harm."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from pynn._base.dtypes import Array
from pynn._base.quantization import Quantization
from pynn._data.pictures import Geometry
from pynn._graph.views import OutputSlot
from pynn._quantizer.activations import Function, activation_after
from pynn._quantizer.operators import float_sources, keeps_scale, operator_of, readers_of
from pynn._quantizer.statistics import Histogram, Moments

_STEPS = 255
_SHARES = np.geomspace(1, 1 / 256, 128)  # of an extreme, to try as a bound
_HEADROOM_16_BIT = 2  # for values beyond those of the calibration; it costs one bit


def _errors(histogram: Histogram, effect: Function, lows: Array, highs: Array) -> Array:
    """The sum of squared errors after `effect`, for each of some ranges."""
    filled = histogram.counts > 0
    values, counts = histogram.centres[filled], histogram.counts[filled]
    lows, highs = lows.reshape(-1, 1), highs.reshape(-1, 1)
    clipped = np.clip(values, lows, highs)
    # Rounding errs evenly within half a step, so by this much on the root of the mean square.
    deviation = (highs - lows) / _STEPS / np.sqrt(12)
    exact = effect(values)
    errors = (effect(clipped + deviation) - exact) ** 2 + (effect(clipped - deviation) - exact) ** 2
    return np.asarray(errors @ counts)


def best_range(
    histogram: Histogram, extremes: tuple[float, float], effect: Function
) -> tuple[float, float]:
    """The bounds for 8 bits with the least squared error, by turns for each side."""
    lows, highs = (extreme * _SHARES for extreme in extremes)
    low = high = 0
    for _ in range(2 if all(extremes) else 1):
        if extremes[0]:
            low = int(_errors(histogram, effect, lows, highs[high, None]).argmin())
        if extremes[1]:
            high = int(_errors(histogram, effect, lows[low, None], highs).argmin())
    return lows[low], highs[high]


def _holds_results(slot: OutputSlot) -> bool:
    """Whether a tensor's values are outputs or a softmax's scores, whose extremes matter most."""
    waiting, seen = [slot], {slot}
    while waiting:
        for reader in readers_of(waiting.pop()):
            if reader.type in ("Output", "Softmax", "LogSoftmax", "ArgMinMax"):
                return True
            if keeps_scale(reader):
                waiting += set(reader.outputs) - seen
                seen.update(reader.outputs)
    return False


def _is_picture(slot: OutputSlot) -> bool:
    """Such an input keeps its whole range, which tells `preprocess` how pixels are scaled."""
    source = float_sources(slot.layer)[0] if slot.layer.type == "Transpose" else slot
    is_image = len(source.shape or ()) == 4 and source.layer.type == "Input"
    return is_image and Geometry.of(source.shape) is not None


class Ranges:
    """The quantization of each tensor, worked out when it is first needed."""

    def __init__(
        self, moments: Mapping[OutputSlot, Moments], histograms: Mapping[OutputSlot, Histogram]
    ) -> None:
        self.moments = moments
        self._histograms = histograms
        self._chosen: dict[tuple[OutputSlot, str], Quantization] = {}

    def _bounds(self, slot: OutputSlot, dtype: str) -> tuple[float, float]:
        readers = readers_of(slot)
        if [operator_of(reader) for reader in readers] == ["max_pool"]:
            slot = readers[0].outputs[0]  # the values that are dropped do not count
        low, high = extremes = self.moments[slot].extremes
        if dtype == "int16":
            return low * _HEADROOM_16_BIT, high * _HEADROOM_16_BIT
        if slot not in self._histograms or _holds_results(slot) or _is_picture(slot):
            return extremes
        return best_range(self._histograms[slot], extremes, activation_after(slot) or np.positive)

    def quantization(self, slot: OutputSlot, dtype: str) -> Quantization:
        """For "int8" or "int16"."""
        if (slot, dtype) not in self._chosen:
            self._chosen[slot, dtype] = Quantization.from_range(*self._bounds(slot, dtype), dtype)
        return self._chosen[slot, dtype]
