"""Run a model on pictures, sounds, arrays or folders.

Prints the top classes, the detected objects or a summary of the outputs. A folder gives JSON Lines.
"""

from __future__ import annotations

import argparse
import json
import os
import sys
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

import pynn
from pynn._base.dtypes import Array
from pynn._base.errors import concerning
from pynn._base.text import printable, unique_names
from pynn._cli._common import add_json_argument, describe_error, emit, note, show
from pynn._cli._drawing import draw, picture_format
from pynn._cli._explainer import Explainer, add_result_arguments
from pynn._cli._input_options import INPUTS_HELP, add_input_arguments, preparation
from pynn._cli._load_options import add_model_arguments, load_model
from pynn._cli._output_files import Outcome, ResultFile, check_outputs, result_file
from pynn._cli._progress import with_progress
from pynn._cli._results import Result
from pynn._data.folders import group_files
from pynn._data.samples import Sample, SampleReader


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    parser.add_argument(
        "inputs", nargs="*", default=[], metavar="INPUT", help=f"{INPUTS_HELP}; without any, zeros"
    )
    parser.add_argument(
        "--output", metavar="FILE", help="save the outputs as .npz, or the results as .jsonl"
    )
    add_json_argument(parser)
    add_result_arguments(parser)
    add_input_arguments(parser)


class _Task(NamedTuple):
    """The files of one call, what its saved outputs' names start with, and where it is drawn."""

    files: Sequence[str]
    prefix: str
    drawing: str | None


class _Scored(NamedTuple):
    sample: Sample
    outputs: dict[str, Array]
    result: Result


class _Job:
    """One model with the command's options."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self.model = load_model(arguments)
        self._explainer = Explainer(self.model, arguments)
        self._reader = SampleReader(self.model, preparation(arguments), self._explainer.form)

    def _run(self, sample: Sample) -> dict[str, Array]:
        """From the model's first state. The outputs of several calls gain a first axis."""
        self.model.reset()
        names = [port.name for port in self.model.inputs]
        calls = [self.model.run(dict(zip(names, call, strict=True))) for call in sample.calls]
        if len(calls) == 1:
            return calls[0]
        if any(call[name].shape != calls[0][name].shape for call in calls for name in call):
            raise pynn.InputError("the outputs of its windows differ in shape; cut it into windows")
        return {name: np.stack([call[name] for call in calls]) for name in calls[0]}

    def score(self, task: _Task) -> _Scored:
        """Read and run one sample. This writes nothing, so any failure is the sample's."""
        sample = self._reader.read(task.files)
        with concerning(", ".join(task.files) or "zeros"):
            if task.drawing is not None and sample.picture is None:
                raise pynn.InputError("--draw needs a picture as the input")
            outputs = self._run(sample)
            result = self._explainer.explain(task.files, sample, list(outputs.values()))
        return _Scored(sample, outputs, result)


def _save(task: _Task, scored: _Scored, destination: ResultFile) -> None:
    if task.drawing is not None:
        draw(scored.sample.picture, scored.result, task.drawing)
    arrays = {task.prefix + name: array for name, array in scored.outputs.items()}
    destination.add(Outcome(scored.result.to_dict(), arrays))


def _score_all(job: _Job, tasks: list[_Task], destination: ResultFile, as_json: bool) -> int:
    """Score every file, whichever of them fail. Only a failure to write stops it."""
    printing = not destination.path.lower().endswith(".jsonl")
    failures = 0
    for task in with_progress(tasks, shares_terminal=printing and sys.stdout.isatty()):
        try:
            scored = job.score(task)
        except (pynn.Error, OSError, MemoryError) as error:
            failures += 1
            note(describe_error(error))
            line = {"input": task.files[0], "error": describe_error(error)}
            destination.add(Outcome(line, None))
            if printing and as_json:
                emit(json.dumps(line))
            continue
        _save(task, scored, destination)
        if printing and as_json:
            emit(json.dumps(scored.result.to_dict()))
        elif printing:
            emit(f"{printable(task.files[0])}:\n{scored.result}\n")
    return failures


def _folder_tasks(groups: list[tuple[str, ...]], folder: str | None) -> list[_Task]:
    stems = unique_names((os.path.splitext(os.path.basename(g[0]))[0] for g in groups), "input")
    return [
        _Task(files, f"{stem}/", folder and os.path.join(folder, f"{stem}.boxes.png"))
        for files, stem in zip(groups, stems, strict=True)
    ]


def run(arguments: argparse.Namespace) -> int:
    destination = result_file(arguments.output)
    job = _Job(arguments)
    groups, skipped = group_files(arguments.inputs, job.model)
    has_folder = any(os.path.isdir(path) for path in arguments.inputs)
    several = has_folder or len(groups) > 1
    drawing = arguments.draw or None
    tasks = _folder_tasks(groups, drawing) if several else [_Task(groups[0], "", drawing)]
    if drawing and several:
        os.makedirs(drawing, exist_ok=True)
    check_outputs(
        [arguments.output, *(task.drawing for task in tasks)],
        [
            arguments.model,
            arguments.labels,
            arguments.custom_ops,
            *(file for files in groups for file in files),
        ],
    )
    if several:
        with destination:
            failures = _score_all(job, tasks, destination, arguments.json or has_folder)
        counts = [f"{len(tasks) - failures}/{len(tasks)} done"]
        counts += [f"{failures} failed"] * bool(failures) + [f"skipped {skipped}"] * bool(skipped)
        note(", ".join(counts))
        return 1 if failures else 0

    if drawing:
        picture_format(drawing)
    if not arguments.inputs and job.model.inputs:
        note("no input was given, so the model runs on zeros")
    scored = job.score(tasks[0])
    with destination:
        _save(tasks[0], scored, destination)
    show(scored.result, arguments.json)
    return 0
