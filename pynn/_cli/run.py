"""Run a model on pictures, arrays or folders.

Prints the top classes, the detected objects or a summary of the outputs. A folder gives JSON Lines.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import sys
import zipfile
from collections.abc import Sequence
from typing import IO

import numpy as np

import pynn
from pynn._base.errors import concerning
from pynn._base.files import replacing
from pynn._base.text import printable, unique_names
from pynn._cli._common import (
    add_json_argument,
    add_model_arguments,
    describe_error,
    load_model,
    note,
    positive,
    show,
)
from pynn._cli._drawing import draw_detections
from pynn._cli._input_files import SampleReader, add_picture_arguments, group_files
from pynn._cli._progress import with_progress
from pynn._cli._results import Explainer, Result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    parser.add_argument(
        "inputs",
        nargs="*",
        default=[],
        metavar="INPUT",
        help="pictures, .npy or .npz files, or folders of them; without any, zeros",
    )
    parser.add_argument("--labels", metavar="FILE", help="class names; default: the model's own")
    parser.add_argument("--top", type=positive, metavar="N", help="classes to show; default: 5")
    parser.add_argument(
        "--output", metavar="FILE", help="save the outputs as .npz, or the results as .jsonl"
    )
    parser.add_argument(
        "--float-inputs", action="store_true", help="quantize float arrays for a quantized model"
    )
    add_json_argument(parser)
    add_picture_arguments(parser)
    group = parser.add_argument_group("detectors")
    group.add_argument(
        "--threshold", type=float, default=0.5, metavar="SCORE", help="the lowest; default: 0.5"
    )
    group.add_argument(
        "--draw", metavar="PATH", help="save the picture with its boxes; for several, a folder"
    )


class _Job:
    """One model with the command's options, and the file that --output names."""

    def __init__(self, arguments: argparse.Namespace, stack: contextlib.ExitStack) -> None:
        self.archive: zipfile.ZipFile | None = None
        self.lines: IO[bytes] | None = None
        output = arguments.output
        if output is not None and not output.lower().endswith((".npz", ".jsonl")):
            raise pynn.InputError(f"--output must end in .npz or .jsonl, unlike {output!r}")
        self.model = load_model(arguments, float_inputs=arguments.float_inputs)
        self.reader = SampleReader(self.model, arguments)
        self.explainer = Explainer(self.model, arguments.labels, arguments.top, arguments.threshold)
        if arguments.draw and not self.explainer.detector_outputs:
            raise pynn.InputError("--draw needs a detector that ends in DetectionPostProcess")
        if output is not None and output.lower().endswith(".npz"):
            file = stack.enter_context(replacing(output))
            self.archive = stack.enter_context(zipfile.ZipFile(file, "w"))
        elif output is not None:
            # Written as they come, so that an interrupted job keeps what it has.
            self.lines = stack.enter_context(open(output, "wb", buffering=0))  # noqa: SIM115

    def score(self, files: Sequence[str], prefix: str, drawing: str | None) -> Result:
        """Run one sample from the model's first state, saving outputs under `prefix`."""
        sample = self.reader.read(files)
        self.model.reset()
        with concerning(", ".join(files) or "zeros"):
            names = (port.name for port in self.model.inputs)
            outputs = self.model.run(dict(zip(names, sample.inputs, strict=True)))
        result = self.explainer.explain(files, sample, list(outputs.values()))
        if drawing is not None:
            if sample.picture is None:
                raise pynn.InputError("--draw needs a picture as the input")
            draw_detections(sample.picture, result.detections or [], drawing)
        if self.archive is not None:
            for name, array in outputs.items():
                plain = array.view(np.uint16) if array.dtype.name == "bfloat16" else array
                with self.archive.open(
                    printable(f"{prefix}{name}.npy"), "w", force_zip64=True
                ) as file:
                    np.save(file, plain, allow_pickle=False)
        return result

    def record(self, line: dict[str, object]) -> None:
        """Add a line to the .jsonl file, if there is one."""
        if self.lines is not None:
            self.lines.write(f"{json.dumps(line)}\n".encode())


def _score_all(job: _Job, groups: list[tuple[str, ...]], as_json: bool, folder: str | None) -> int:
    """Score every file, whichever of them fail, drawing into `folder`."""
    if folder is not None:
        os.makedirs(folder, exist_ok=True)
    stems = unique_names((os.path.splitext(os.path.basename(g[0]))[0] for g in groups), "input")
    printing = job.lines is None
    failures = 0
    samples = list(zip(groups, stems, strict=True))
    for files, stem in with_progress(samples, shares_terminal=printing and sys.stdout.isatty()):
        drawing = None if folder is None else os.path.join(folder, f"{stem}.boxes.png")
        try:
            result = job.score(files, f"{stem}/", drawing)
            line, text = result.to_dict(), f"{printable(files[0])}:\n{result}\n\n"
        except (pynn.Error, OSError, MemoryError) as error:
            failures += 1
            note(describe_error(error))
            line, text = {"input": files[0], "error": describe_error(error)}, ""
        job.record(line)
        if printing:
            print(f"{json.dumps(line)}\n" if as_json else text, end="", flush=True)
    failed = f", {failures} failed" if failures else ""
    note(f"{len(groups) - failures}/{len(groups)} done{failed}")
    return 1 if failures else 0


def run(arguments: argparse.Namespace) -> int:
    with contextlib.ExitStack() as stack:
        job = _Job(arguments, stack)
        groups = group_files(arguments.inputs, job.model)
        has_folder = any(os.path.isdir(path) for path in arguments.inputs)
        if has_folder or len(groups) > 1:
            return _score_all(job, groups, arguments.json or has_folder, arguments.draw)
        if not arguments.inputs and job.model.inputs:
            note("no input was given, so the model runs on zeros")
        result = job.score(groups[0], "", arguments.draw)
        job.record(result.to_dict())
    show(result, arguments.json)
    return 0
