"""Measures the fixed cost of a call beside peers', and a model's time per sample by batch size.

Usage: measure_calls.py MODEL.tflite ... Each figure is the median of rounds taken in turn.
"""

import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType

import numpy as np
import onnxruntime
from ai_edge_litert import interpreter as litert

import pynn
import pynn.compat.onnxruntime
import pynn.compat.tflite
import pynn.testing

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support import onnx_models
from support.tflite_builder import ModelBuilder

BATCHES = (1, 2, 8, 64)
ROUNDS = 5


def take_turns(jobs: list[tuple[Callable[[], object], int]], rounds: int = ROUNDS) -> list[float]:
    """Seconds per call of each function, which a round calls so many times."""
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(rounds):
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
    feed = {"x": array}
    onnx_file = onnx_models.model(
        [onnx_models.node("Relu", "x", "y")], feed, "y"
    ).SerializeToString()

    def interpreting(runtime: ModuleType) -> Callable[[], object]:
        interpreter = runtime.Interpreter(model_content=file, num_threads=1)
        interpreter.allocate_tensors()

        def call() -> object:
            interpreter.set_tensor(x, array)
            interpreter.invoke()
            return interpreter.get_tensor(y)

        return call

    def running(runtime: ModuleType) -> Callable[[], object]:
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1
        return partial(runtime.InferenceSession(onnx_file, options).run, ["y"], feed)

    calls = {
        "pynn": partial(pynn.load(file, threads=1), array),
        "LiteRT": interpreting(litert),
        "its drop-in": interpreting(pynn.compat.tflite),
        "ONNX Runtime": running(onnxruntime),
        "and its drop-in": running(pynn.compat.onnxruntime),
    }
    times = take_turns([(call, 1000) for call in calls.values()], rounds=101)
    shown = (f"{name} {time * 1e6:.2f}" for name, time in zip(calls, times, strict=True))
    print("One ReLU on 16 values, in us:", ", ".join(shown))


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
