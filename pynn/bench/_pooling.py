"""Compute Library's pooling benchmark, beside a plain copy and LiteRT."""

from __future__ import annotations

import math
import re
import statistics
from collections.abc import Callable, Iterable, Sequence
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from pynn import layers
from pynn._analysis.accuracy import difference, rounding_tolerance
from pynn._analysis.compute_library_names import backend_of, choose
from pynn._analysis.engines import PEERS
from pynn._base.dtypes import Array
from pynn._base.errors import InputError
from pynn._base.quantization import Quantization
from pynn._display.plots import BLUE, GREY, ORANGE, RED, PlottedReport, add_legend, row_panels
from pynn._display.report import Table
from pynn._network import Network
from pynn._runtime.model import Model
from pynn.bench._pooling_file import as_tflite, can_express
from pynn.bench._pooling_layers import LAYERS, PoolingLayer
from pynn.bench._timing import Progress, Timing, take_turns

TYPES = {"F32": "float32", "F16": "float16", "QS8": "int8"}
BATCHES = {"precommit": (1,), "nightly": (1, 4, 8), "all": (1, 4, 8)}
LAYOUTS = ("NHWC", "NCHW")
_FIXED_POINT = Quantization(1 / 16, 0)
_CACHE_LINE = 64


class Case(NamedTuple):
    """One layer in one type, batch size and layout."""

    layer: PoolingLayer
    type: str
    batch: int
    layout: Any

    @property
    def name(self) -> str:
        """What `filter` searches."""
        layer = self.layer
        return (
            f"{layer.network}PoolingLayer/Input={layer.image}/Pool={layer.kind}/Size={layer.size}"
            f"/Stride={layer.stride}/DataType={self.type}/Layout={self.layout}/Batches={self.batch}"
        )

    def network(self) -> Network:
        """The layer alone."""
        layer, dtype, network = self.layer, TYPES[self.type], Network()
        plane = layer.input_side, layer.input_side
        shape = (*plane, layer.channels) if self.layout == "NHWC" else (layer.channels, *plane)
        quantization = _FIXED_POINT if dtype == "int8" else None
        pool = layers.Pooling2d(
            layer.kind,
            layer.size,
            layer.stride,
            layer.padding,
            "ignore_value",
            layer.rounding,
            layout=self.layout,
        )
        source = network.input("input", (self.batch, *shape), dtype, quantization)
        network.output("output", network.add(pool, source))
        return network


class Result(NamedTuple):
    """The measurements of one case.

    Attributes
    ----------
    kernel, correct
        What ran, and whether its result is the reference kernel's.
    bytes
        Read and written.
    timings
        Of "pynn", of a "copy" that reads and writes as many bytes, and perhaps of "litert".
    """

    case: Case
    kernel: str
    correct: bool
    bytes: int
    timings: dict[str, Timing]

    @property
    def bandwidth(self) -> float:
        """Bytes a second, at the median time."""
        return self.bytes / self.timings["pynn"].median

    def time_over(self, other: str) -> float:
        """pynn's median time over that of "copy" or "litert"."""
        return self.timings["pynn"].median / self.timings[other].median


class PoolingBenchmark(PlottedReport):
    """What `pooling` measured.

    Attributes
    ----------
    results
        For each `case`: its `kernel`, whether it is `correct`, its `bytes`, `bandwidth` and
        `timings`.
    backend, threads
        What pynn ran with.
    peer
        LiteRT's name and version, if it took part.
    """

    __module__ = "pynn.bench"

    def __init__(
        self, results: Sequence[Result], backend: str, threads: int, peer: str | None
    ) -> None:
        self.results = tuple(results)
        self.backend = backend
        self.threads = threads
        self.peer = peer

    @property
    def passed(self) -> bool:
        """Whether every result is the reference kernel's."""
        return all(result.correct for result in self.results)

    def _by_type(self) -> dict[str, list[Result]]:
        groups: dict[str, list[Result]] = {}
        for result in self.results:
            groups.setdefault(result.case.type, []).append(result)
        return groups

    @property
    def geometric_means(self) -> dict[str, dict[str, float]]:
        """For each type, pynn's "time_over_copy" and perhaps its "speedup_over_litert"."""
        means: dict[str, dict[str, float]] = {}
        for name, results in self._by_type().items():
            ratios = {
                other: statistics.geometric_mean(result.time_over(other) for result in results)
                for other in results[0].timings
            }
            means[name] = {"time_over_copy": ratios["copy"]}
            if "litert" in ratios:
                means[name]["speedup_over_litert"] = 1 / ratios["litert"]
        return means

    def to_dict(self) -> dict[str, Any]:
        return {
            "passed": self.passed,
            "backend": self.backend,
            "threads": self.threads,
            "peer": self.peer,
            "geometric_means": self.geometric_means,
            "cases": [
                {"name": result.case.name, **result.case._asdict()}
                | {"layer": result.case.layer._asdict(), "kernel": result.kernel}
                | {"correct": result.correct, "bytes": result.bytes, "bandwidth": result.bandwidth}
                | {"timings": {name: t._asdict() for name, t in result.timings.items()}}
                for result in self.results
            ],
        }

    def _row(self, result: Result) -> list[object]:
        case, ours, peer = result.case, result.timings["pynn"], result.timings.get("litert")
        times = ours.median, ours.average, ours.deviation, ours.minimum, ours.maximum
        return [
            *(case.layer.network, f"{case.batch}x{case.layer.image}", case.layer.window, case.type),
            *(f"{seconds * 1e6:.1f}" for seconds in times),
            f"{result.bandwidth / 1e9:.1f}",
            f"{result.timings['copy'].median * 1e6:.1f}",
            f"{result.time_over('copy'):.2f}",
            f"{peer.median * 1e6:.1f}" if peer else "",
            f"{1 / result.time_over('litert'):.2f}" if peer else "",
        ]

    def _blocks(self) -> list[str | Table]:
        headers = (
            *("network", "input", "window", "type", ">median", ">average", ">deviation", ">min"),
            *(">max", ">GB/s", ">copy", ">time/copy", ">LiteRT", ">speed-up"),
        )
        columns = len(headers) if self.peer else -2
        summary = ("geometric mean", ">time/copy", ">speed-up over LiteRT")[: 3 if self.peer else 2]
        means = [
            [name, *(f"{ratio:.2f}" for ratio in ratios.values()), ""][: len(summary)]
            for name, ratios in self.geometric_means.items()
        ]
        wrong = [f"WRONG RESULT: {r.case.name}" for r in self.results if not r.correct]
        return [
            f"{self._setting()}. Times are microseconds.",
            Table(headers[:columns], [self._row(result)[:columns] for result in self.results]),
            Table(summary, means),
            *(wrong or [f"All {len(self.results)} results agree with the reference."]),
        ]

    def _setting(self) -> str:
        against = f", against {self.peer}" if self.peer else ""
        layout = self.results[0].case.layout
        return f"Pooling in {layout} on {self.backend} with {self.threads} thread(s){against}"

    def _draw(self, figure: Any) -> None:
        groups = self._by_type()
        rows = list(dict.fromkeys((r.case.layer, r.case.batch) for r in self.results))
        labels = [
            f"{layer.network.removeprefix('GoogLeNet')} {batch}x{layer.image} {layer.window}"
            for layer, batch in rows
        ]
        panels = row_panels(figure, labels, [3] * len(groups))
        for panel, (name, results) in zip(panels, groups.items(), strict=True):
            places = [rows.index((r.case.layer, r.case.batch)) for r in results]
            rates = {
                engine: [r.bytes / r.timings[engine].median / 1e9 for r in results]
                for engine in results[0].timings
            }
            colours = [BLUE if result.correct else RED for result in results]
            panel.barh(places, rates["pynn"], 0.7, color=colours, label="pynn")
            panel.plot(rates["copy"], places, "|", color=GREY, ms=10, mew=2, label="copy")
            if "litert" in rates:
                panel.plot(rates["litert"], places, "o", color=ORANGE, ms=5, label="LiteRT")
            panel.set(title=name, xlabel="GB/s")
        figure.suptitle(self._setting())
        add_legend(figure)


def _aligned(shape: Any, dtype: Any) -> Array:
    """Zeros that start on a cache line, as the tensors inside an engine do."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    block = np.full(size + _CACHE_LINE, 0, np.uint8)
    start = -block.ctypes.data % _CACHE_LINE
    return np.ndarray(shape, dtype, block, start)


def _litert(case: Case, model: Model, data: Array) -> Callable[[], object]:
    """A call of LiteRT whose input is already in place, and whose output stays there."""
    content = as_tflite(case.layer, model.inputs[0].info, model.outputs[0].info)
    interpreter = import_module(PEERS["litert"].module).Interpreter(
        model_content=content, num_threads=model.threads
    )
    interpreter.allocate_tensors()
    interpreter.set_tensor(0, data)
    invoke: Callable[[], object] = interpreter.invoke
    return invoke


def _measure(case: Case, backend: str, threads: int, iterations: int, with_peer: bool) -> Result:
    network = case.network()
    model = network.compile(backend=backend, threads=threads)
    data, output = (_aligned(port.shape, port.dtype) for port in (*model.inputs, *model.outputs))
    stored = np.random.default_rng(0).integers(-128, 128, data.shape, np.int8)
    data[...] = stored if case.type == "QS8" else stored / np.float32(16)
    size = data.nbytes + output.nbytes
    source, destination = (_aligned((size // 2,), np.uint8) for _ in range(2))
    functions: dict[str, Callable[[], object]] = {
        "pynn": lambda: model(data, out=output),
        "copy": lambda: np.copyto(destination, source),
    }
    if with_peer and can_express(TYPES[case.type]):
        functions["litert"] = _litert(case, model, data)
    timings = take_turns(functions, threads, iterations)

    expected = network.compile(backend="reference").run({"input": data})["output"]
    correct = np.array_equal(output, expected) or (
        case.layer.kind == "average"
        and difference(output, expected, rounding_tolerance(expected)).passed
    )
    steps = model.profile(data, runs=1).steps
    kernel = next(step.kernel for step in steps if "Pooling2d" in step.types)
    return Result(case, kernel, correct, size, timings)


def select(mode: str, types: str | Iterable[str], layout: str, pattern: str) -> list[Case]:
    """The cases that `pooling` would run."""
    wanted = [types] if isinstance(types, str) else types
    chosen = {choose("type", name, (*TYPES, *TYPES.values())) for name in wanted}
    try:
        search = re.compile(pattern).search
    except re.error as error:
        raise InputError(f"the filter {pattern!r} is not a regular expression: {error}") from None
    cases = [
        Case(layer, name, batch, choose("layout", layout, LAYOUTS))
        for name, dtype in TYPES.items()
        if chosen & {name, dtype}
        for batch in BATCHES[choose("mode", mode, BATCHES)]
        for layer in LAYERS
    ]
    if matching := [case for case in cases if search(case.name)]:
        return matching
    example = Case(LAYERS[0], "F32", 1, "NHWC").name
    raise InputError(f"no case matches the filter {pattern!r}; the names are like {example}")


def pooling(
    *,
    mode: str = "precommit",
    types: str | Iterable[str] = ("F32", "F16", "QS8"),
    layout: str = "NHWC",
    filter: str = "",
    iterations: int = 30,
    threads: int = 1,
    backend: str = "auto",
    against: str | None = None,
    progress: Progress = iter,
) -> PoolingBenchmark:
    """Time the 35 pooling layers of seven networks, and check their results.

    Parameters
    ----------
    mode
        "precommit" runs batch 1. "nightly" and "all" add batches 4 and 8.
    types
        Of "F32", "F16" and "QS8", which is int8 with scale 1/16.
    layout
        "NHWC" or "NCHW".
    filter
        A regular expression to search the cases' names for.
    iterations
        Timed calls of each case.
    threads, backend
        As in `pynn.load`. The copy always has one thread.
    against
        "litert" also times the F32 and QS8 layers in LiteRT, taking turns.
    progress
        Wraps the list of cases, as ``tqdm.tqdm`` does.
    """
    cases = select(mode, types, layout, filter)
    backend = backend_of(backend)
    if iterations < 1:
        raise InputError(f"iterations must be at least 1, not {iterations}")
    peer = None if against is None else PEERS[choose("against", against, ["litert"])].require()
    if peer and cases[0].layout != "NHWC":
        raise InputError("LiteRT pools only in NHWC; choose that layout to compare with it")
    results = [_measure(case, backend, threads, iterations, bool(peer)) for case in progress(cases)]
    return PoolingBenchmark(results, backend, threads, peer)
