#!/usr/bin/env python3
"""Save each model of some suites as .tflite, and check the files in LiteRT and in pynn.

A suite is a folder with a `cases.json`, a list of objects like this one:

    {"name": "add", "model": "add.onnx", "expect": "ok", "steps": 1,
     "tolerance": [{"atol": 1e-5, "rtol": 0, "max_mismatch": 0}]}

The model may be compressed with xz. `add.npz` holds the inputs `s0_in0`, ... and the expected
outputs `s0_out0`, ... of step 0, and so on. Steps run one after another on one loaded model.

A written file must pass in LiteRT, with XNNPACK and without, unless it came from a .tflite file
that fails there too. It must then also give the same bits in pynn as that file. The exit status is
1 if any file is wrong. A refusal is listed, but is a failure only for a .tflite model.
"""

from __future__ import annotations

import argparse
import json
import lzma
import multiprocessing
import os
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from numpy.typing import NDArray

import pynn

Arrays = Sequence[NDArray[Any]]
Engine = Callable[[Arrays], Arrays]

RESOLVERS = {
    "LiteRT": OpResolverType.AUTO,
    "LiteRT without XNNPACK": OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
}


class Case:
    def __init__(self, suite: Path, spec: dict[str, Any]) -> None:
        self.suite, self.spec = suite, spec
        self.is_tflite = ".tflite" in spec["model"]

    def model(self) -> bytes:
        data: bytes = (self.suite / self.spec["model"]).read_bytes()
        return lzma.decompress(data) if self.spec["model"].endswith(".xz") else data

    def steps(self) -> Iterator[tuple[Arrays, Arrays]]:
        with np.load(self.suite / f"{self.spec['name']}.npz") as data:

            def numbered(prefix: str) -> Arrays:
                count = sum(key.startswith(prefix) for key in data.files)
                return [data[f"{prefix}{i}"] for i in range(count)]

            for step in range(self.spec["steps"]):
                yield numbered(f"s{step}_in"), numbered(f"s{step}_out")

    def mismatch(self, engine: Engine) -> str | None:
        for step, (inputs, expected) in enumerate(self.steps()):
            outputs = zip(engine(inputs), expected, self.spec["tolerance"], strict=True)
            for i, (got, want, limit) in enumerate(outputs):
                if problem := difference(got, want, limit):
                    return f"step {step}, output {i}: {problem}"
        return None


def difference(got: NDArray[Any], want: NDArray[Any], limit: dict[str, float]) -> str | None:
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return f"it is {got.dtype}{got.shape}, expected {want.dtype}{want.shape}"
    wide = np.result_type(got.dtype, np.longdouble)
    a, b = got.astype(wide), want.astype(wide)
    wrong = ~np.isclose(a, b, rtol=limit["rtol"], atol=limit["atol"], equal_nan=True)
    if wrong.sum() <= limit.get("max_mismatch", 0) * a.size:
        return None
    return f"{wrong.sum()} of {a.size} values differ, by up to {np.abs(a - b)[wrong].max():.4g}"


def litert(model: bytes, resolver: OpResolverType) -> Engine:
    interpreter = Interpreter(model_content=model, experimental_op_resolver_type=resolver)
    interpreter.allocate_tensors()

    def run(inputs: Arrays) -> Arrays:
        # A file may also list constants as inputs, which a written one does not.
        ports = list(zip(interpreter.get_input_details(), inputs, strict=False))
        if any(tuple(port["shape"]) != array.shape for port, array in ports):
            for port, array in ports:
                interpreter.resize_tensor_input(port["index"], array.shape)
            interpreter.allocate_tensors()
        for port, array in ports:
            interpreter.set_tensor(port["index"], array)
        interpreter.invoke()
        return [interpreter.get_tensor(port["index"]) for port in interpreter.get_output_details()]

    return run


def results_in_pynn(case: Case, source: bytes, backend: str) -> list[tuple[Any, bytes]]:
    model = pynn.load(source, threads=1, backend=backend, **case.spec.get("options", {}))
    results = []
    for inputs, _ in case.steps():
        outputs = model(*inputs[: len(model.inputs)])
        results += outputs if isinstance(outputs, tuple) else [outputs]
    return [((array.dtype, array.shape), array.tobytes()) for array in results]


def send_result(job: Callable[[], str | None], pipe: Connection) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    try:
        pipe.send(job())
    except Exception as error:
        pipe.send(f"{type(error).__name__}: {error}")


def isolated(job: Callable[[], str | None]) -> str | None:
    """The problem that a job finds. It has a process of its own, since LiteRT may abort."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=send_result, args=(job, sender))
    child.start()
    sender.close()
    try:
        problem: str | None = receiver.recv()
    except EOFError:
        problem = "crashed"
    child.join()
    return problem


def check(case: Case, path: Path, backend: str) -> tuple[str, str]:
    """The verdict, and its reason."""
    original = case.model()

    def in_litert(model: bytes, resolver: OpResolverType) -> str | None:
        return isolated(lambda: case.mismatch(litert(model, resolver)))

    def differs_in_pynn() -> str | None:
        before, after = (results_in_pynn(case, model, backend) for model in (original, written))
        return None if before == after else "other bits in pynn"

    if problem := isolated(lambda: pynn.read(original).save(path)):
        refused = problem.startswith("UnsupportedError") and not (
            case.is_tflite and in_litert(original, OpResolverType.AUTO) is None
        )
        return "refused" if refused else "wrong", problem
    written = path.read_bytes()
    verdict = "passed"
    for name, resolver in RESOLVERS.items():
        if problem := in_litert(written, resolver):
            if not case.is_tflite or in_litert(original, resolver) is None:
                return "wrong", f"{name}: {problem}"
            verdict = "fail in LiteRT as before" if name == "LiteRT" else verdict
    if case.is_tflite and (problem := isolated(differs_in_pynn)):
        return "wrong", problem
    return verdict, ""


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("suites", nargs="+", type=Path, metavar="SUITE")
    parser.add_argument("-k", "--match", default="", help="a regular expression on case names")
    parser.add_argument("--backend", default="auto", help="on which pynn's bits are compared")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="where to leave the files")
    arguments = parser.parse_args()
    wrong = 0
    with tempfile.TemporaryDirectory() as scratch:
        for suite in arguments.suites:
            verdicts: Counter[str] = Counter()
            for spec in json.loads((suite / "cases.json").read_text()):
                name = spec["name"]
                if (
                    spec["expect"] != "ok"
                    or "quirk" in spec
                    or not re.search(arguments.match, name)
                ):
                    continue
                path = arguments.keep / name if arguments.keep else Path(scratch, "model")
                verdict, reason = check(
                    Case(suite, spec), Path(f"{path}.tflite"), arguments.backend
                )
                verdicts[verdict] += 1
                if reason:
                    print(f"{verdict} {name}: {' '.join(reason.split())}"[:330], flush=True)
            counts = ", ".join(f"{count} {verdict}" for verdict, count in sorted(verdicts.items()))
            print(f"{suite.name}: {counts or 'no cases'}", flush=True)
            wrong += verdicts["wrong"]
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
