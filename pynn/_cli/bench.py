"""Time models or pooling layers, alone or beside other engines."""

from __future__ import annotations

import argparse
import json
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import pynn
from pynn import bench
from pynn._analysis.compute_library_names import choose
from pynn._analysis.engines import PEERS
from pynn._base.files import replacing
from pynn._cli._common import emit, positive
from pynn._cli._load_options import add_load_arguments, load_options
from pynn._cli._measuring import add_report_arguments, add_subcommand, spellings
from pynn._cli._output_files import check_outputs
from pynn._cli._progress import with_progress
from pynn._display.plots import PlottedReport
from pynn.bench import _pooling

_FORMATS: dict[str, Callable[[PlottedReport], str]] = {
    "pretty": str,
    "json": lambda report: json.dumps(report.to_dict(), indent=2),
    "markdown": PlottedReport.to_markdown,
}


def _one_of(choices: Iterable[str]) -> dict[str, Any]:
    """The keywords for an option whose value is one of `choices`, in any case."""

    def parse(text: str) -> str:
        try:
            return choose("it", text, choices)
        except pynn.InputError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return {"type": parse, "metavar": "|".join(choices)}


def _add_shared_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        *spellings("log_format"), **_one_of(_FORMATS), default="pretty", help="default: pretty"
    )
    parser.add_argument(*spellings("log_file"), metavar="FILE", help="write there, not to stdout")
    add_report_arguments(parser)


def _deliver(report: PlottedReport, arguments: argparse.Namespace) -> None:
    text = _FORMATS["json" if arguments.json else arguments.log_format](report)
    if arguments.log_file is None:
        emit(text)
    else:
        with replacing(arguments.log_file) as file:
            file.write(f"{text}\n".encode())
    if arguments.plot:
        report.plot(arguments.plot)


def _add_pooling_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--mode",
        **_one_of(_pooling.BATCHES),
        default="precommit",
        help="batch 1, or also 4 and 8; default: precommit",
    )
    add("--type", **_one_of(_pooling.TYPES), action="append", help="repeatable; default: all")
    add("--layout", **_one_of(_pooling.LAYOUTS), default="NHWC", help="default: NHWC")
    add("--filter", default="", metavar="REGEX", help="only the cases whose names it is found in")
    add(*spellings("list_tests"), action="store_true", help="print the names, and run nothing")
    add("--iterations", type=positive, default=30, metavar="N", help="timed calls; default: 30")
    add("--threads", type=positive, default=1, metavar="N", help="default: 1")
    add("--backend", "--target", default="auto", help="default: the fastest")
    add("--against", **_one_of(["litert"]), help="time the same layers there too")
    _add_shared_arguments(parser)


def _run_pooling(arguments: argparse.Namespace) -> int:
    types = arguments.type or _pooling.TYPES
    if arguments.list_tests:
        cases = _pooling.select(arguments.mode, types, arguments.layout, arguments.filter)
        names = [case.name for case in cases]
        as_json = arguments.json or arguments.log_format == "json"
        emit(json.dumps(names, indent=2) if as_json else "\n".join(names))
        return 0
    check_outputs([arguments.log_file, arguments.plot], [])
    options = ("mode", "layout", "filter", "iterations", "threads", "backend", "against")
    report = bench.pooling(
        types=types,
        progress=partial(with_progress, shares_terminal=False, unit="case"),
        **{name: getattr(arguments, name) for name in options},
    )
    _deliver(report, arguments)
    return 0 if report.passed else 1


def _add_model_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    several: dict[str, Any] = {"action": "append", "default": []}
    add("models", nargs="+", metavar="MODEL", help=".tflite, .onnx or .armnn files")
    add("--against", **_one_of(PEERS), **several, help="time that engine too; repeatable")
    add(
        "--onnx",
        **several,
        metavar="FILE",
        help="for ONNX Runtime, one for each model of another format",
    )
    add("--profile", action="store_true", help="show each step's kernel, time and arithmetic rate")
    add("--seconds", type=float, default=1, metavar="S", help="for each engine; default: 1")
    add("--starts", type=positive, default=3, metavar="N", help="fresh processes; default: 3")
    add_load_arguments(parser, targets=True)
    _add_shared_arguments(parser)


def _run_model(arguments: argparse.Namespace) -> int:
    check_outputs(
        [arguments.log_file, arguments.plot],
        [*arguments.models, *arguments.onnx, arguments.custom_ops],
    )
    options = load_options(arguments)
    settings = ("against", "onnx", "profile", "seconds", "starts")
    report = bench.model(
        *arguments.models,
        shapes=options.pop("input_shapes", None),
        progress=partial(with_progress, shares_terminal=False, unit="model"),
        **{name: getattr(arguments, name) for name in settings},
        **options,
    )
    _deliver(report, arguments)
    return 0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    subjects = parser.add_subparsers(metavar="SUBJECT", required=True)
    _add_model_arguments(add_subcommand(subjects, "model", bench.model, _run_model))
    _add_pooling_arguments(add_subcommand(subjects, "pooling", bench.pooling, _run_pooling))
