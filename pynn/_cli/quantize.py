"""Quantize a float model, save it, and report whether it is still good.

With calibration data the default is int8 throughout; without, int8 weights and float activations.
"""

from __future__ import annotations

import argparse
import json
import os
from functools import partial
from typing import Any, get_args

import pynn
from pynn._analysis.dataset import Files
from pynn._base.errors import concerning
from pynn._base.text import format_bytes, printable
from pynn._cli._common import add_threads_argument, emit, note, positive
from pynn._cli._input_options import INPUTS_HELP, add_input_arguments, preparation
from pynn._cli._load_options import MODEL_HELP, add_model_needs, load_options
from pynn._cli._measuring import add_report_arguments, show_and_plot
from pynn._cli._output_files import check_outputs
from pynn._cli._progress import with_progress
from pynn._cli._true_classes import add_label_arguments, true_classes
from pynn._quantizer.quantize import METRICS, Activations, PortType, Weights

_KEPT_TYPES = ("float32", "float16", "int16", "int8")


def _kept(text: str) -> tuple[str, str]:
    name, _, dtype = text.rpartition("=")
    return (name, dtype.lower()) if name and dtype.lower() in _KEPT_TYPES else (text, "float32")


def _ports(text: str) -> tuple[str, str]:
    dtypes = [part.strip().lower() for part in text.split(",")]
    if len(dtypes) > 2 or not set(dtypes) <= set(get_args(PortType)):
        choices = ", ".join(get_args(PortType))
        raise argparse.ArgumentTypeError(f"expected one or two of {choices}, found {text!r}")
    return dtypes[0], dtypes[-1]


def _target(text: str) -> tuple[str, float]:
    metric, _, value = (part.strip() for part in text.lower().partition("="))
    unit = "db" if metric == "snr" else "%"
    try:
        number = float(value.removesuffix(unit)) / (100 if value.endswith("%") else 1)
    except ValueError:
        metric = ""
    if metric not in METRICS:
        examples = "agreement=0.99, accuracy=97% or snr=30"
        raise argparse.ArgumentTypeError(f"expected a target such as {examples}, found {text!r}")
    return metric, number


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.allow_abbrev = False
    add = parser.add_argument
    add("model", metavar="MODEL", help=MODEL_HELP)
    add("destination", metavar="OUT", help="the .tflite or .armnn file to write")
    add("--calibration", action="append", metavar="FOLDER", help=f"{INPUTS_HELP}; repeatable")
    add(
        "--validation",
        action="append",
        metavar="FOLDER",
        help="other data, for the report and the target; default: the calibration's",
    )
    add(
        "--weights", choices=get_args(Weights), type=str.lower, default="int8", help="default: int8"
    )
    add("--activations", choices=get_args(Activations), type=str.lower)
    add(
        "--ports",
        type=_ports,
        default="float32",
        metavar="TYPE[,TYPE]",
        help=f"of the inputs and outputs: {', '.join(get_args(PortType))}",
    )
    add(
        "--keep",
        type=_kept,
        action="append",
        default=[],
        metavar="LAYER[=TYPE]",
        help="in float32, or in int16, say; a name, a type or a pattern with *; repeatable",
    )
    add("--block-size", type=positive, default=32, metavar="N", help="of int4; default: 32")
    add(
        "--target",
        type=_target,
        metavar="METRIC=VALUE",
        help=f"keep the few layers wide that reach it; the metrics are {', '.join(METRICS)}",
    )
    add("--channels-last", action="store_true", help="give the file NHWC inputs and outputs")
    add_threads_argument(parser)
    add_model_needs(parser)
    add_report_arguments(parser)
    add_label_arguments(parser)
    add_input_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    destination, options = arguments.destination, load_options(arguments)
    if not destination.lower().endswith((".tflite", ".armnn")):
        raise pynn.InputError(f"{destination}: end the name of the file to write in .tflite")
    with concerning(arguments.model):
        network = pynn.read(arguments.model)
        model = network.compile(**options)
    calibration, validation = (
        paths and Files.find(paths, model, preparation(arguments))
        for paths in (arguments.calibration, arguments.validation)
    )
    files = (f for data in (calibration, validation) if data for fs in data.groups for f in fs)
    check_outputs([destination, arguments.plot], [arguments.model, arguments.labels, *files])
    test = validation or calibration
    if not test and (arguments.plot or arguments.labelled or arguments.labels):
        raise pynn.InputError("--plot and --labelled need --calibration or --validation")
    labels = true_classes(test.groups, model, arguments) if test else None

    goal: dict[str, Any] = {}
    if arguments.target:
        metric, target = arguments.target
        if metric == "accuracy" and labels is None:
            raise pynn.InputError("a target for accuracy needs --labelled data")
        goal = {"metric": metric, "target": target, "validation": validation}
        goal["labels"] = labels if metric == "accuracy" else None
    progress = partial(with_progress, shares_terminal=False, unit="step")
    small = pynn.quantize(
        network,
        calibration,
        weights=arguments.weights,
        activations=arguments.activations,
        ports=arguments.ports,
        keep=dict(arguments.keep),
        block_size=arguments.block_size,
        channels_last=arguments.channels_last,
        progress=progress,
        **goal,
        **options,
    )
    small.save(destination)

    size = os.path.getsize(destination)
    wrote = f"wrote {printable(destination)} ({format_bytes(size)})"
    if not test:
        note("without --validation data there is no report on its accuracy")
        emit(json.dumps({"path": destination, "bytes": size}) if arguments.json else wrote)
        return 0
    note(wrote)
    if not validation:
        note("the report is on the calibration data, which flatters; --validation gives other data")
    report = pynn.compare(
        network, destination, test, labels=labels, speed=True, progress=progress, **options
    )
    show_and_plot(report, arguments)
    return 0
