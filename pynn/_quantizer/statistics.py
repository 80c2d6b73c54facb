"""What calibration learns of each tensor, in memory that the number of calls does not affect."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from pynn._analysis.probe import Probe
from pynn._base.dtypes import Array
from pynn._base.errors import InputError
from pynn._graph.order import in_running_order
from pynn._graph.views import OutputSlot
from pynn._network import Network
from pynn._quantizer.operators import is_constant, is_float

_BINS = 2048
_UNBOUNDED = 1e30  # such a value stands for an infinity


def _bounded(values: Array) -> Array:
    return np.where(np.abs(values) < _UNBOUNDED, values, np.float32(0))


class Moments:
    """The extremes, mean and mean square of each channel, which is an index of the last axis.

    Attributes
    ----------
    lows, highs
        They include 0. Row 0 is over the even calls and row 1 over the odd ones, so that their
        difference shows how far the extremes can be trusted.
    unbounded
        Whether there were infinities, which count as 0.
    floored
        Whether `lows` were raised, because lower values have the same effect.
    """

    def __init__(self, slot: OutputSlot) -> None:
        shape = slot._known_info().shape
        self._name = slot.name
        self.channels = (shape and shape[-1]) or 1
        self.lows, self.highs, self._sums = np.zeros((3, 2, self.channels))
        self.unbounded = self.floored = False
        self._rows = self._calls = 0

    def add(self, array: Array) -> None:
        """Take in the tensor's value in one call."""
        rows = array.reshape(-1, self.channels)
        low, high = rows.min(0, initial=0), rows.max(0, initial=0)
        if np.isnan(low).any():
            raise InputError(
                f"the float model computes NaN in {self._name!r} in call {self._calls} of the "
                "calibration; check that the data is scaled as the model expects"
            )
        if max(-low.min(), high.max()) >= _UNBOUNDED:
            self.unbounded = True
            return self.add(_bounded(rows))
        half = self._calls % 2
        self.lows[half] = np.minimum(self.lows[half], low)
        self.highs[half] = np.maximum(self.highs[half], high)
        self._sums += rows.sum(0, np.float64), np.einsum("ij,ij->j", rows, rows, dtype=np.float64)
        self._rows += len(rows)
        self._calls += 1

    def with_floor(self, floor: float) -> Moments:
        """A copy in which lower values count as `floor`."""
        other = copy.deepcopy(self)
        other.lows, other.floored = np.maximum(self.lows, floor), True
        return other

    def rescale(self, factors: Array) -> None:
        """Account for each channel's being multiplied by a factor."""
        self.lows *= factors
        self.highs *= factors
        self._sums *= factors, factors**2

    @property
    def extremes(self) -> tuple[float, float]:
        """The least and the greatest value of all channels."""
        return float(self.lows.min()), float(self.highs.max())

    @property
    def mean(self) -> Array:
        """Of each channel."""
        return np.asarray(self._sums[0] / max(self._rows, 1))

    @property
    def mean_square(self) -> Array:
        """Of each channel."""
        return np.asarray(self._sums[1] / max(self._rows, 1))


class Histogram:
    """How many of a tensor's values, other than 0, lie in each of some even bins."""

    def __init__(self, moments: Moments) -> None:
        self._low, high = moments.extremes
        self._width = max((high - self._low) / _BINS, 1e-30)
        self._unbounded = moments.unbounded
        self._floors = np.float32(moments.lows.min(axis=0)) if moments.floored else None
        self.counts = np.zeros(_BINS)

    def _bins(self, values: Array) -> Array:
        places = values.reshape(-1) - np.float32(self._low)
        places *= np.float32(1 / self._width)
        return np.asarray(places.clip(0, _BINS - 1, out=places), np.intp)

    def add(self, array: Array) -> None:
        """Take in the tensor's value in one call."""
        values = _bounded(array) if self._unbounded else array
        values = values if self._floors is None else np.maximum(values, self._floors)
        self.counts += np.bincount(self._bins(values), minlength=_BINS)
        self.counts[self._bins(np.zeros(1, np.float32))] -= np.count_nonzero(values == 0)

    @property
    def centres(self) -> Array:
        """Of the bins."""
        return self._low + self._width * (np.arange(_BINS) + 0.5)


def float_tensors(network: Network) -> list[OutputSlot]:
    """Those that are computed or given, in running order."""
    slots = (slot for layer in in_running_order(network) for slot in layer.outputs)
    return [slot for slot in slots if is_float(slot) and not is_constant(slot)]


def _values(
    network: Network,
    slots: Sequence[OutputSlot],
    calls: Iterable[Mapping[str, Array]],
    options: Mapping[str, Any],
) -> Iterator[tuple[OutputSlot, Array]]:
    probe = Probe(network, slots, signature=None, **options)
    for call in calls:
        yield from probe.run(call).items()


def observe(
    network: Network,
    observers: Mapping[OutputSlot, Moments | Histogram],
    calls: Iterable[Mapping[str, Array]],
    options: Mapping[str, Any],
) -> None:
    """Run the network, and show each tensor's values to its observer."""
    if observers:
        for slot, array in _values(network, list(observers), calls, options):
            observers[slot].add(array)
