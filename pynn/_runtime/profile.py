"""The time and work of each step of a model."""

from __future__ import annotations

import statistics
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from pynn._base.dtypes import Array
from pynn._base.errors import InputError
from pynn._base.text import format_bytes, format_seconds, printable
from pynn._display.report import Bar, Report, Table, json_ready

if TYPE_CHECKING:
    from pynn import Model
    from pynn._core import _Step

_SLOWEST_SHOWN = 10


class Step(NamedTuple):
    """One executed layer, or several that were fused.

    The steps of a loop's body or a branch follow the layer that runs them, each with its totals
    over all turns. That layer's own time leaves theirs out.

    Attributes
    ----------
    layers, types
        The layers' names and their types.
    kernel
        What computed them; "reference" for a reference kernel, and "control_flow" for the own
        work of a layer that runs subgraphs.
    seconds
        The median over the runs.
    macs
        Multiply-accumulates, by the layers' definitions.
    bytes
        The size of the tensors read and written.
    """

    layers: tuple[str, ...]
    types: tuple[str, ...]
    kernel: str
    seconds: float
    macs: int
    bytes: int


class Profile(Report):
    """What `Model.profile` measured.

    Attributes
    ----------
    steps
        In the order that they ran, each with `layers`, `types`, `kernel`, `seconds`, `macs` and
        `bytes`.
    backend, threads
        Those of the model.
    """

    __module__ = "pynn"

    def __init__(self, steps: Sequence[Step], backend: str, threads: int) -> None:
        self.steps = tuple(steps)
        self.backend = backend
        self.threads = threads

    @property
    def seconds(self) -> float:
        """The time of all steps together."""
        return sum(step.seconds for step in self.steps)

    @property
    def macs(self) -> int:
        """The multiply-accumulates of all steps together."""
        return sum(step.macs for step in self.steps)

    def by_time(self) -> Profile:
        """The same profile with its slowest step first."""
        steps = sorted(self.steps, key=lambda step: -step.seconds)
        return Profile(steps, self.backend, self.threads)

    def to_dict(self) -> dict[str, Any]:
        return {
            "backend": self.backend,
            "threads": self.threads,
            "seconds": self.seconds,
            "macs": self.macs,
            "steps": [json_ready(step._asdict()) for step in self.steps],
        }

    def to_chrome_trace(self) -> dict[str, Any]:
        """The steps laid end to end, in Chrome's Trace Event Format.

        Saved with `json.dump`, it opens in Perfetto and at chrome://tracing.
        """
        events, start = [], 0.0
        for step in self.steps:
            names, duration = [printable(name) for name in step.layers], step.seconds * 1e6
            facts = {"layers": names, "kernel": step.kernel, "macs": step.macs, "bytes": step.bytes}
            place = {"ph": "X", "pid": 1, "tid": 1, "ts": start, "dur": duration}
            events.append({"name": " + ".join(step.types), "cat": "step", **place, "args": facts})
            start += duration
        about = {"backend": self.backend, "threads": self.threads}
        return {"traceEvents": events, "displayTimeUnit": "ns", "otherData": about}

    def _shares(self, times: Sequence[float]) -> list[Bar]:
        """Each time's part of the whole. The longest fills its bar."""
        total, longest = self.seconds or 1.0, max(times, default=0.0) or 1.0
        return [Bar(time / longest, f"{time / total:.1%}") for time in times]

    def _by_type(self) -> Table:
        """The steps under the type of their first layer, slowest first."""
        groups = defaultdict(list)
        for step in self.steps:
            groups[step.types[0] if step.types else step.kernel].append(step.seconds)
        totals = sorted(((sum(times), name) for name, times in groups.items()), reverse=True)
        shares = self._shares([time for time, _ in totals])
        rows = [
            (name, len(groups[name]), format_seconds(time), share)
            for (time, name), share in zip(totals, shares, strict=True)
        ]
        return Table(("type", ">steps", ">time", ">share"), rows)

    def _by_step(self, steps: Sequence[Step]) -> Table:
        shares = self._shares([step.seconds for step in steps])
        rows = [
            (
                format_seconds(step.seconds),
                share,
                step.layers[0] if step.layers else "",
                " + ".join(step.types),
                step.kernel,
                f"{step.macs:,}" if step.macs else "",
                f"{step.macs / step.seconds / 1e9:.1f}" if step.macs and step.seconds else "",
                format_bytes(step.bytes),
            )
            for step, share in zip(steps, shares, strict=True)
        ]
        headers = (">time", ">share", "layer", "type", "kernel", ">MACs", ">GMAC/s", ">memory")
        return Table(headers, rows)

    def _blocks(self) -> list[str | Table]:
        blocks: list[str | Table] = [self._by_step(self.steps)]
        ranked = self.by_time().steps
        if len(ranked) > 2 * _SLOWEST_SHOWN and ranked != self.steps:
            slowest = self._by_step(ranked[:_SLOWEST_SHOWN])
            blocks += [f"The {_SLOWEST_SHOWN} slowest steps:", slowest]
        return [
            *blocks,
            self._by_type(),
            f"{len(self.steps)} steps, {self.macs:,} MACs in {format_seconds(self.seconds)} "
            f"on {self.backend} with {self.threads} thread(s)",
        ]


_Place: TypeAlias = tuple[
    tuple[int, int], ...
]  # the subgraph and position of a step and its callers


def _totals(record: Sequence[_Step]) -> dict[tuple[int, _Place], Step]:
    """One run's steps, each before those that it invoked, whose turns are added up."""
    placed: list[tuple[_Place, Step]] = []
    place: _Place = ()
    for layers, kernel, seconds, macs, size, depth, own in reversed(record):  # callers end last
        place = (*place[:depth], own)
        names, types = tuple(name for name, _ in layers), tuple(kind for _, kind in layers)
        placed.append((place, Step(names, types, kernel, seconds, macs, size)))
    totals: dict[tuple[int, _Place], Step] = {}
    sample = 0
    for place, step in reversed(placed):
        if (sample, place[:1]) in totals:  # a batch runs the whole model once for each sample
            sample += 1
        if (old := totals.get((sample, place))) is not None:
            step = step._replace(
                seconds=old.seconds + step.seconds,
                macs=old.macs + step.macs,
                bytes=old.bytes + step.bytes,
            )
        totals[sample, place] = step
    return dict(sorted(totals.items()))


def measure(model: Model, inputs: tuple[Array, ...], runs: int) -> Profile:
    """Profile `runs` calls, each from the model's present state, on a stream of their own."""
    if runs < 1:
        raise InputError(f"runs must be at least 1, not {runs}")
    stream, state = model.stream(), model.state
    samples = []
    for _ in range(runs):
        record: list[_Step] = []
        stream.state = state
        stream._execute(inputs, None, record)
        samples.append(_totals(record))
    steps = [
        step._replace(seconds=statistics.median(s[key].seconds for s in samples if key in s))
        for key, step in samples[0].items()
    ]
    return Profile(steps, model.backend, model.threads)
