"""Load and run seeded mutations and truncations of the small models in a folder.

Each must run or raise a pynn.Error. Anything else ends the program, and --verbose then shows the
number of the attempt, which --first repeats.
"""

import argparse
import faulthandler
import math
import random
import struct
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

import pynn

LARGEST_MODEL = 64 << 10
LARGEST_INPUT = 1 << 18  # elements
MEMORY_LIMIT = 16 << 20
PATIENCE = 120  # seconds, after which an attempt counts as a hang
WORDS = [
    *(struct.pack("<i", n) for n in (-(2**31), -2, -1, 0, 1, 2, 3, 7, 255, 2**16, 2**31 - 1)),
    *(struct.pack("<f", x) for x in (1e-45, 1e-20, -1, 3e38, math.inf, math.nan)),
]


def damage(model: bytes, rng: random.Random) -> bytes:
    """A model cut short, or with a few bytes or aligned words replaced."""
    if rng.random() < 0.1:
        return model[: rng.randrange(len(model))]
    damaged = bytearray(model)
    for _ in range(rng.choice((1, 1, 1, 2, 4))):
        if rng.random() < 0.5:
            damaged[rng.randrange(len(model))] = rng.randrange(256)
        else:
            start = 4 * rng.randrange(len(model) // 4)
            damaged[start : start + 4] = rng.choice(WORDS)
    return bytes(damaged)


def stops_by_itself(network: pynn.Network) -> bool:
    """A damaged loop may be a valid endless one, so loops are left to the libFuzzer targets."""
    return not any(
        isinstance(layer.descriptor, pynn.layers.While | pynn.layers.Loop)
        for graph in network.subgraphs
        for layer in graph.layers
    )


def attempt(file: bytes, backend: str) -> str:
    """What became of a file: "ran", "loaded", or the name of the error."""
    try:
        network = pynn.read(file)
        model = network.compile(backend=backend, threads=1, memory_limit=MEMORY_LIMIT)
        repr((network, model, model.metadata, model.metadata.labels))
        inputs: list[Any] = []
        for port in model.inputs:
            shape = [2 if size is None else size for size in port.shape or ()]
            if math.prod(max(size, 1) for size in shape) > LARGEST_INPUT:
                return "loaded"
            inputs.append(np.ones(shape, port.dtype))
        if not stops_by_itself(network):
            return "loaded"
        model(*inputs)
    except pynn.Error as error:
        return type(error).__name__
    return "ran"


def survey(models: Sequence[bytes], numbers: range, verbose: bool = False) -> Counter[str]:
    """Count the outcomes of these attempts. Its number decides all about an attempt."""
    outcomes: Counter[str] = Counter()
    for number in numbers:
        if verbose:
            print(number, flush=True)
        rng = random.Random(number)
        faulthandler.dump_traceback_later(PATIENCE, exit=True)
        outcomes[attempt(damage(rng.choice(models), rng), rng.choice(pynn.backends()))] += 1
    faulthandler.cancel_dump_traceback_later()
    return outcomes


def main() -> None:
    """Survey a folder, and print the outcomes."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="searched for models")
    parser.add_argument("--count", type=int, default=20_000)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--verbose", action="store_true")
    arguments = parser.parse_args()
    models = [
        path.read_bytes()
        for path in sorted(arguments.folder.rglob("*"))
        if path.suffix in (".tflite", ".onnx", ".armnn")
        and 4 <= path.stat().st_size <= LARGEST_MODEL
    ]
    if not models:
        parser.error(f"{arguments.folder} has no model of at most {LARGEST_MODEL} bytes")
    numbers = range(arguments.first, arguments.first + arguments.count)
    outcomes = survey(models, numbers, arguments.verbose)
    print(f"{len(numbers)} damaged copies of {len(models)} models")
    for outcome, count in outcomes.most_common():
        print(count, outcome)


if __name__ == "__main__":
    main()
