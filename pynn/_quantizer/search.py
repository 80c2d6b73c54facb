"""Finding the few layers to keep wide, so that a model reaches a target."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from pynn._analysis.dataset import Call, Dataset, Progress
from pynn._analysis.quality import Scoreboard, real_outputs
from pynn._base.dtypes import Array
from pynn._base.errors import InputError
from pynn._graph.views import Layer
from pynn._network import Network
from pynn._quantizer.calibrated import Calibrated
from pynn._quantizer.precision import FLOAT, Precision
from pynn._runtime.model import Model

Metric: TypeAlias = Literal["agreement", "accuracy", "snr"] | Callable[[Model], float]

_MOST_RECONSIDERED = 16
_RANKING_CALLS = 8


class Goal(NamedTuple):
    """The least score that will do, and how it is measured."""

    target: float
    metric: Metric
    data: Dataset
    labels: Array | None


def fewest_layers(
    ranked: Sequence[Layer], suffices: Callable[[Sequence[Layer]], bool]
) -> list[Layer] | None:
    """A short list of layers that suffices, or None if not even all of them do.

    `ranked` has the most harmful layer first. Doubling and then halving finds how many of the first
    are needed. Then each of those is left out again if the others will do.
    """
    too_few, enough = 0, 1
    if not suffices(ranked):
        return None
    while enough < len(ranked) and not suffices(ranked[:enough]):
        too_few, enough = enough, 2 * enough
    counts = range(too_few + 1, min(enough, len(ranked)))
    # Bisection ends at a count that it tried, or after the last, which is known to suffice.
    count = too_few + 1 + bisect_left(counts, True, key=lambda count: suffices(ranked[:count]))
    chosen = list(ranked[:count])
    for layer in reversed(chosen[-1 - _MOST_RECONSIDERED : -1]):
        if suffices(others := [other for other in chosen if other != layer]):
            chosen = others
    return chosen


class Search:
    """Builds and measures one quantized network after another."""

    def __init__(self, calibrated: Calibrated, goal: Goal, options: Mapping[str, Any]) -> None:
        self._calibrated, self._goal, self._options = calibrated, goal, options
        self._floats = calibrated.network.compile(**options)

    def _board(self, network: Network, calls: Iterable[tuple[int, Call]]) -> Scoreboard:
        model, floats = network.compile(**self._options), self._floats.stream()
        board = Scoreboard([port.name for port in model.outputs])
        for sample, call in calls:
            board.add(sample, *(real_outputs(m, list(call.values())) for m in (floats, model)))
        return board

    def score(self, wider: Mapping[Layer, Precision]) -> float:
        """By the goal's metric."""
        _, metric, data, labels = self._goal
        network = self._calibrated.build(wider)
        if callable(metric):
            model = network.compile(float_inputs=True, float_outputs=True, **self._options)
            return float(metric(model))
        board = self._board(network, data.quietly())
        if metric == "snr":
            return float(np.min([output.snr for output in board.outputs]))
        if metric == "accuracy" and labels is not None:
            return board.accuracy(labels).quantized
        for output in board.outputs:
            if output.agreement is not None:
                return output.agreement
        raise InputError("no output has classes to agree on; set the target in snr, or by a metric")

    def _ranked(self, progress: Progress) -> list[Layer]:
        """The lossy layers, by the noise in the outputs when each alone is quantized."""
        layers = self._calibrated.lossy_layers()
        calls = list(islice(self._goal.data.quietly(), _RANKING_CALLS))
        noises = {}
        for layer in progress(layers):
            alone = self._calibrated.build({other: FLOAT for other in layers if other != layer})
            ratios = np.array([output.snr for output in self._board(alone, calls).outputs])
            noises[layer] = np.nan_to_num(10 ** (-ratios / 10), nan=1).sum()
        return sorted(layers, key=noises.__getitem__, reverse=True)

    def widen(self, progress: Progress) -> tuple[list[Layer], str]:
        """The layers that reach the goal, and the narrowest type in which they do."""
        target, usual = self._goal.target, self._calibrated.usual
        if self.score({}) >= target:
            return [], ""
        best = self.score(dict.fromkeys(self._calibrated.lossy_layers(), FLOAT))
        if best >= target:
            ranked = self._ranked(progress)
            for name, wide in usual.wider().items():

                def suffices(layers: Sequence[Layer], wide: Precision = wide) -> bool:
                    return self.score(dict.fromkeys(layers, wide)) >= target

                if (chosen := fewest_layers(ranked, suffices)) is not None:
                    return chosen, name
        raise InputError(
            f"the target of {target:g} is out of reach: with all layers in float32, but for those "
            f"to keep, the score is {best:g}"
        )
