"""Measures how the cost of loading grows from 10,000 to 100,000 layers.

Usage: measure_scaling.py [GRAPH ...]. Prints a Markdown table of CPU milliseconds at both sizes,
in which a linear cost grows about tenfold. The .tflite files come from the tests' builder.
"""

import gc
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import pynn
from pynn import layers

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support.tflite_builder import ModelBuilder, options

SIZES = (10_000, 100_000)
SHAPE = (None, 4, 4, 2)  # the unknown size leaves planning to the first call
TANH = layers.Activation("tanh")


def chain(net: pynn.Network, size: int) -> None:
    y = net.input("x", SHAPE)
    for _ in range(size):
        y = net.add(TANH, y)
    net.output("y", y)


def nchw_chain(net: pynn.Network, size: int) -> None:
    """Gives every pass work: layout, transposes, a sum to fold into the bias, a ReLU to fuse."""
    convolution = layers.Convolution2d(layout="NCHW")
    weights, shift = net.constant(np.eye(4).reshape(4, 4, 1, 1)), net.constant(np.ones((4, 1, 1)))
    y = net.input("x", SHAPE)
    for _ in range(size // 3):
        y = net.add(layers.Addition(), net.add(convolution, y, weights), shift)
        y = net.add(layers.Activation("relu"), y)
    net.output("y", y)


def fan(net: pynn.Network, size: int) -> None:
    """One tensor feeds every layer, and all their results are alive until one Concat."""
    x = net.input("x", SHAPE)
    net.output("y", net.add(layers.Concat(axis=3), *(net.add(TANH, x) for _ in range(size))))


def ports(net: pynn.Network, size: int) -> None:
    """Every layer has an input and an output of its own."""
    for i in range(size // 3):
        net.output(f"y{i}", net.add(TANH, net.input(f"x{i}", SHAPE)))


def tflite_file(graph: str, size: int) -> bytes:
    model = ModelBuilder()
    main = model.main
    x = main.input(SHAPE)
    results = [main.tensor(SHAPE) for _ in range(size)]
    for source, result in zip([x, *results], results, strict=False):
        main.add("TANH", [source if graph == "chain" else x], [result])
    if graph == "chain":
        main.outputs.append(results[-1])
    else:
        joined = main.output((*SHAPE[:3], SHAPE[3] * size))
        main.add("CONCATENATION", results, [joined], options("Concatenation", axis=3))
    return model.build()


def measure(build: Callable[[pynn.Network, int], None], size: int, path: Path) -> dict[str, float]:
    times = {}

    def timed(stage: str, action: Callable[[], Any]) -> Any:
        start = time.process_time()
        result = action()
        times[stage] = (time.process_time() - start) * 1000
        return result

    net = pynn.Network()
    timed("build", lambda: build(net, size))
    timed("infer", net.copy().validate_shapes)
    ends = net.inputs, net.outputs
    timed("extract", lambda: net.extract(*ends))
    timed("save", lambda: net.save(path))
    timed("read .armnn", lambda: pynn.read(path))
    if build in (chain, fan):
        file = tflite_file(build.__name__, size)
        timed("read .tflite", lambda: pynn.read(file))
    model = timed("compile", lambda: net.compile(threads=1))
    inputs = [np.zeros((1, *SHAPE[1:]), np.float32)] * len(model.inputs)
    outputs = timed("plan and run", lambda: model(*inputs))
    timed("run with out=", lambda: model(*inputs, out=outputs))
    return times


def main(names: list[str]) -> None:
    gc.disable()  # its pauses depend on what the other stages have left
    graphs = [g for g in (chain, nchw_chain, fan, ports) if g.__name__ in names or not names]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.armnn")
        columns = [[measure(graph, size, path) for size in SIZES] for graph in graphs]
    print("| Stage |", " | ".join(graph.__name__ for graph in graphs), "|")
    print("|---" * (len(graphs) + 1) + "|")
    for stage in max((small for small, _ in columns), key=len):
        cells = (f"{a[stage]:.0f} / {b[stage]:.0f}" if stage in a else "" for a, b in columns)
        print(f"| {stage} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main(sys.argv[1:])
