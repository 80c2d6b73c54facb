"""Timing several functions so that a noisy machine affects them alike."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

Progress: TypeAlias = Callable[[Sequence[Any]], Iterable[Any]]

_ROUNDS = 5
_PAUSE_SECONDS = 0.02  # for the workers of the last engine to stop spinning


class Timing(NamedTuple):
    """Statistics of the seconds that `calls` calls took."""

    calls: int
    average: float
    deviation: float
    minimum: float
    median: float
    p90: float
    p99: float
    maximum: float

    @classmethod
    def of(cls, seconds: Sequence[float]) -> Timing:
        """Summarize one time for each call."""
        percentiles = np.percentile(seconds, (0, 50, 90, 99, 100)).tolist()
        return cls(len(seconds), statistics.fmean(seconds), float(np.std(seconds)), *percentiles)


def _turn(function: Callable[[], object], calls: int, seconds: float) -> list[float]:
    function()  # brings its data back into the caches
    times: list[float] = []
    clock = time.perf_counter
    end = clock() + seconds
    while len(times) < calls or clock() < end:
        start = clock()
        function()
        times.append(clock() - start)
    return times


def take_turns(
    functions: Mapping[str, Callable[[], object]], threads: int, calls: int, seconds: float = 0
) -> dict[str, Timing]:
    """Time each function for at least `calls` calls and `seconds`, spread over a few rounds."""
    times: dict[str, list[float]] = {name: [] for name in functions}
    rounds = min(_ROUNDS, calls)
    for done in range(rounds):
        for name, function in functions.items():
            if threads > 1 and len(functions) > 1:
                time.sleep(_PAUSE_SECONDS)
            times[name] += _turn(function, (calls + done) // rounds, seconds / rounds)
    return {name: Timing.of(samples) for name, samples in times.items()}
