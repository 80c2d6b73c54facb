"""Measures the fixed cost of a call beside LiteRT's, and a model's time per sample by batch size.

Usage: measure_calls.py MODEL.tflite ... Each figure is the median of rounds taken in turn.
"""

import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

import pynn
import pynn.testing

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support.tflite_builder import ModelBuilder

BATCHES = (1, 2, 8, 64)
ROUNDS = 5


def take_turns(jobs: list[tuple[Callable[[], object], int]]) -> list[float]:
    """Seconds per call of each function, which a round calls so many times."""
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(ROUNDS):
        for (call, count), taken in zip(jobs, times, strict=True):
            start = time.perf_counter()
            for _ in range(count):
                call()
            taken.append((time.perf_counter() - start) / count)
    return [statistics.median(taken) for taken in times]


def measure_one_layer() -> None:
    builder = ModelBuilder()
    graph = builder.main
    x, y = graph.input((1, 16)), graph.output((1, 16))
    graph.add("RELU", [x], [y])
    file, array = builder.build(), np.ones((1, 16), np.float32)
    model = pynn.load(file, threads=1)
    peer = Interpreter(model_content=file, num_threads=1)
    peer.allocate_tensors()

    def call_peer() -> object:
        peer.set_tensor(x, array)
        peer.invoke()
        return peer.get_tensor(y)

    ours, theirs = take_turns([(lambda: model(array), 20_000), (call_peer, 20_000)])
    print(f"One ReLU on 16 values: pynn {ours * 1e6:.2f} us, LiteRT {theirs * 1e6:.2f} us")


def measure_batches(path: str, threads: int) -> None:
    model = pynn.load(path, threads=threads)
    (sample,) = pynn.testing.random_inputs(model, seed=0).values()
    jobs = [(partial(model, sample.repeat(n, axis=0)), max(BATCHES) // n) for n in BATCHES]
    times = (f"{t / n * 1e3:.2f} at {n}" for t, n in zip(take_turns(jobs), BATCHES, strict=True))
    print(f"{Path(path).stem}, {threads} thread(s), ms per sample:", ", ".join(times))


if __name__ == "__main__":
    measure_one_layer()
    for name in sys.argv[1:]:
        for count in (1, 2):
            measure_batches(name, count)
