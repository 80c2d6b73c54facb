"""The start-up, latency and memory of whole models, in pynn and in other engines."""

from __future__ import annotations

import math
import os
import pickle
import statistics
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from pynn._analysis import engines
from pynn._analysis.compute_library_names import backend_of, choose
from pynn._analysis.engines import ENGINES, PEERS, Inputs, format_of
from pynn._analysis.example_inputs import guessing_sizes, random_inputs
from pynn._analysis.probe import PORT_OPTIONS
from pynn._base.errors import Error, InputError, concerning
from pynn._base.files import Path, containing_file
from pynn._base.text import format_bytes, format_seconds, listing
from pynn._display.plots import BLUE, GREEN, ORANGE, PINK, PlottedReport, add_legend, row_panels
from pynn._display.report import Table
from pynn._runtime.model import load
from pynn._runtime.profile import Profile
from pynn.bench._timing import Progress, Timing, take_turns

_LEAST_CALLS = 10
_PROFILE_RUNS = 11
_COLOURS = dict(zip(ENGINES, (BLUE, ORANGE, GREEN, PINK), strict=True))


class ColdStart(NamedTuple):
    """What a fresh process that already has NumPy needs to give one result.

    Attributes
    ----------
    import_seconds, load_seconds
        To import the engine, and then to read and prepare the model.
    first_result_seconds
        Both of those and the first call.
    peak_memory
        The bytes that all this adds to the process's peak resident memory.
    """

    import_seconds: float
    load_seconds: float
    first_result_seconds: float
    peak_memory: int


class Measurement(NamedTuple):
    """One model in one engine: its `start`, and its `latency` from NumPy arrays to NumPy arrays."""

    start: ColdStart
    latency: Timing

    @property
    def throughput(self) -> float:
        """Calls a second, one after another."""
        return 1 / self.latency.average


class Result(NamedTuple):
    """One model's measurements by engine, why any peer was `left_out`, and pynn's `profile`."""

    path: str
    engines: dict[str, Measurement]
    left_out: dict[str, str]
    profile: Profile | None

    def speedup(self, peer: str) -> float:
        """The peer's median latency over pynn's."""
        return self.engines[peer].latency.median / self.engines["pynn"].latency.median


class ModelBenchmark(PlottedReport):
    """What `model` measured.

    Attributes
    ----------
    results
        For each model: its `path`, its `profile`, and in `engines` each one's `start`, `latency`
        and `throughput`.
    backend, threads
        What pynn ran with. Peers get as many threads.
    peers
        The name and version of each.
    """

    __module__ = "pynn.bench"

    def __init__(
        self, results: Sequence[Result], backend: str, threads: int, peers: Mapping[str, str]
    ) -> None:
        self.results = tuple(results)
        self.backend = backend
        self.threads = threads
        self.peers = dict(peers)

    @property
    def speedups(self) -> dict[str, float]:
        """The geometric mean of pynn's speed-up over each peer, on the models that it ran."""
        ratios = {
            peer: [result.speedup(peer) for result in self.results if peer in result.engines]
            for peer in self.peers
        }
        return {peer: statistics.geometric_mean(each) for peer, each in ratios.items() if each}

    def to_dict(self) -> dict[str, Any]:
        models = [
            {
                "path": result.path,
                "engines": {
                    name: found.start._asdict()
                    | {"latency": found.latency._asdict(), "throughput": found.throughput}
                    for name, found in result.engines.items()
                },
                "left_out": dict(result.left_out),
                "profile": result.profile and result.profile.to_dict(),
            }
            for result in self.results
        ]
        setting = {"backend": self.backend, "threads": self.threads, "peers": dict(self.peers)}
        return setting | {"speedups": self.speedups, "models": models}

    def _setting(self) -> str:
        against = f", against {' and '.join(self.peers.values())}" if self.peers else ""
        return f"pynn on {self.backend} with {self.threads} thread(s){against}"

    def _blocks(self) -> list[str | Table]:
        rows = [
            (
                os.path.basename(result.path),
                ENGINES[name].title,
                format_seconds(found.start.load_seconds),
                format_seconds(found.start.first_result_seconds),
                *map(format_seconds, (found.latency.median, found.latency.p90, found.latency.p99)),
                f"{found.throughput:,.1f}",
                format_bytes(found.start.peak_memory),
                "" if name == "pynn" else f"{result.speedup(name):.2f}",
            )
            for result in self.results
            for name, found in result.engines.items()
        ]
        headers = (
            *("model", "engine", ">load", ">first result", ">median", ">p90", ">p99", ">calls/s"),
            *(">peak memory", ">pynn's speed-up"),
        )
        columns = len(headers) if self.speedups else -1
        blocks: list[str | Table] = [self._setting()]
        blocks.append(Table(headers[:columns], [row[:columns] for row in rows]))
        if len(self.results) > 1:
            blocks += [
                f"Geometric mean of the speed-up over {PEERS[peer].title}: {mean:.2f}"
                for peer, mean in self.speedups.items()
            ]
        for result in self.results:
            name = os.path.basename(result.path)
            blocks += [
                f"{PEERS[peer].title} is left out of {name}: {reason}"
                for peer, reason in result.left_out.items()
            ]
            if result.profile is not None:
                blocks += [f"The steps of {name}:", *result.profile._blocks()]
        return blocks

    def _draw(self, figure: Any) -> None:
        rows = [(r, name, found) for r in self.results for name, found in r.engines.items()]
        labels = [os.path.basename(r.path) if name == "pynn" else "" for r, name, _ in rows]
        panels = row_panels(figure, labels, [3, 2.5, 2.5])
        for row, (_, name, (start, latency)) in enumerate(rows):
            values = 1e3 * latency.median, 1e3 * start.first_result_seconds, start.peak_memory / 1e6
            for panel, value in zip(panels, values, strict=True):
                bar = panel.barh(row, value, 0.8, color=_COLOURS[name], label=ENGINES[name].title)
                text = f"{value:.3g}" if value < 100 else f"{value:.0f}"
                panel.bar_label(bar, [text], padding=3, fontsize=8)
        titles = "median latency, ms", "first result, ms", "peak memory, MB"
        for panel, title in zip(panels, titles, strict=True):
            panel.set_xlabel(title)
            panel.margins(x=0.15)
        figure.suptitle(self._setting())
        add_legend(figure)


def _cold_start(job: tuple[str, str, Inputs, dict[str, Any]]) -> list[float]:
    """The fields of `ColdStart` in a fresh process, which finds the packages that this one does."""
    child = subprocess.run(
        [sys.executable, "-P", engines.__file__],
        input=pickle.dumps(job),
        capture_output=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        check=False,
    )
    if child.returncode != 0:
        last_words = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise Error(f"its process ended with status {child.returncode}: {last_words}")
    return [float(word) for word in child.stdout.split()[-4:]]


def _median_start(samples: Sequence[Sequence[float]]) -> ColdStart:
    importing, loading, first, memory = map(statistics.median, zip(*samples, strict=True))
    return ColdStart(importing, loading, first, int(memory))


class _Job(NamedTuple):
    """One model, and the file that each peer gets for it; None if there is none."""

    path: str
    files: dict[str, str | None]
    inputs: Inputs
    profile: Profile | None

    def measure(self, own: Mapping[str, Any], threads: int, seconds: float, starts: int) -> Result:
        """`own` are the options that only pynn gets."""
        options: dict[str, dict[str, Any]] = {name: {"threads": threads} for name in self.files}
        options["pynn"] = {"threads": threads, **own}
        files = {name: file for name, file in {"pynn": self.path, **self.files}.items() if file}
        left_out = {
            name: f"it needs {'an' if name == 'onnxruntime' else 'a'} "
            f"{' or '.join(PEERS[name].formats)} file"
            for name in self.files
            if name not in files
        }
        # Fresh processes go first, so a peer that crashes on the model takes only that along.
        samples: dict[str, list[list[float]]] = {name: [] for name in files}
        for _ in range(starts):
            for name in list(samples):
                try:
                    samples[name].append(
                        _cold_start((name, files[name], self.inputs, options[name]))
                    )
                except Error as error:
                    if name == "pynn":
                        raise
                    left_out[name] = str(error)
                    del samples[name]
        functions = {
            name: partial(
                ENGINES[name].load(files[name], self.inputs, **options[name]), self.inputs
            )
            for name in samples
        }
        timings = take_turns(functions, threads, _LEAST_CALLS, seconds)
        engines = {
            name: Measurement(_median_start(samples[name]), timings[name]) for name in samples
        }
        return Result(self.path, engines, left_out, self.profile)


def _file_for(peer: str, path: str, onnx: Path | None) -> str | None:
    if peer == "onnxruntime" and onnx is not None:
        return os.fspath(onnx)
    with open(containing_file(path), "rb") as file:
        return path if format_of(file.read(8)) in PEERS[peer].formats else None


def model(
    *paths: Path,
    against: str | Iterable[str] = (),
    onnx: Path | Sequence[Path] = (),
    profile: bool = False,
    seconds: float = 1.0,
    starts: int = 3,
    threads: int | None = None,
    backend: str = "auto",
    quantize_activations: bool = False,
    shapes: Mapping[str, Sequence[int]] | None = None,
    progress: Progress = iter,
    **options: Any,
) -> ModelBenchmark:
    """Measure the load time, latency, throughput and peak memory of models, on random inputs.

    Parameters
    ----------
    *paths
        .tflite, .onnx or .armnn files.
    against
        Any of "litert", "openvino" and "onnxruntime", to time in the same run, taking turns.
    onnx
        For ONNX Runtime, each model as an .onnx file, if they are of another format.
    profile
        Also time each of pynn's steps.
    seconds
        How long to call each model in each engine.
    starts
        How many fresh processes to take the median load time and memory from.
    threads, backend, quantize_activations, **options
        As in `pynn.load`.
    shapes
        Of dynamic inputs, by name. Otherwise a dynamic dimension is 1.
    progress
        Wraps the list of models, as ``tqdm.tqdm`` does.
    """
    twins: list[Path | None] = [onnx] if isinstance(onnx, str | os.PathLike) else list(onnx)
    if not paths or len(twins) not in (0, len(paths)):
        counts = f"{len(paths)} model(s) and {len(twins)} .onnx file(s)"
        raise InputError(f"expected models, with an .onnx file for all or none; found {counts}")
    if not 0 <= seconds < math.inf or starts < 1:
        raise InputError(f"expected seconds from 0 and starts from 1, not {seconds} and {starts}")
    wanted = [against] if isinstance(against, str) else against
    names = [choose("against", name, PEERS) for name in wanted] + ["onnxruntime"] * bool(twins)
    if names and (own_ports := [key for key in (*PORT_OPTIONS, "signature") if options.get(key)]):
        raise InputError(f"other engines run a model as it is, so leave out {listing(own_ports)}")
    pairs = list(zip([os.fspath(p) for p in paths], twins or [None] * len(paths), strict=True))
    peers = {
        name: PEERS[name].require()
        for name in names
        if name != "onnxruntime" or any(_file_for(name, *pair) for pair in pairs)
    }
    shapes = options.pop("input_shapes", shapes)
    backend = backend_of(backend)
    own: dict[str, Any] = {
        "backend": backend,
        "quantize_activations": quantize_activations,
        **options,
    }

    results = []
    for path, twin in progress(pairs):
        with concerning(path):
            loaded = load(path, threads=threads, **own)
            inputs, threads = random_inputs(loaded, shapes=shapes), loaded.threads
            with guessing_sizes(loaded, shapes):
                steps = loaded.profile(*inputs.values(), runs=_PROFILE_RUNS if profile else 1)
        files = {name: _file_for(name, path, twin) for name in names}
        job = _Job(path, files, inputs, steps if profile else None)
        results.append(job.measure(own, threads, seconds, starts))
    return ModelBenchmark(results, backend, threads or 1, peers)
