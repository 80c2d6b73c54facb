"""What `validate`, `compare` and `bench` share."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from typing import Any

import pynn
from pynn._analysis.dataset import Files
from pynn._cli._common import add_json_argument, show
from pynn._cli._input_options import preparation
from pynn._cli._output_files import check_outputs
from pynn._display.plots import PlottedReport, file_format


def add_subcommand(
    subjects: Any, name: str, function: Any, run: Callable[[argparse.Namespace], int]
) -> argparse.ArgumentParser:
    """The parser for a public function. It takes no abbreviations, so a misspelling is an error."""
    summary = (function.__doc__ or "").partition("\n")[0]
    parser: argparse.ArgumentParser = subjects.add_parser(
        name, help=summary, description=summary, allow_abbrev=False
    )
    parser.set_defaults(run_command=run)
    return parser


def spellings(name: str) -> list[str]:
    """An option with underscores, with hyphens and in lower case."""
    return [f"--{word}" for word in dict.fromkeys((name, name.replace("_", "-"), name.lower()))]


def _plot_path(text: str) -> str:
    """Refuses before the work what could not be drawn after it."""
    try:
        file_format(text)
    except (ImportError, ValueError) as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return text


def add_report_arguments(parser: argparse.ArgumentParser) -> None:
    """--json and --plot."""
    add_json_argument(parser)
    parser.add_argument(
        "--plot", type=_plot_path, metavar="FILE", help="draw the result, as .png, .svg or .pdf"
    )


def show_and_plot(report: PlottedReport, arguments: argparse.Namespace) -> None:
    """Act on the options of `add_report_arguments`."""
    show(report, arguments.json)
    if arguments.plot:
        report.plot(arguments.plot)


def read_samples(
    model: pynn.Model, arguments: argparse.Namespace, *model_paths: str
) -> list[tuple[Any, ...]]:
    """The inputs of each call, from the command's files, none of which --plot may replace."""
    groups, reader = Files.find(arguments.inputs, model, preparation(arguments))
    check_outputs([arguments.plot], [*model_paths, *(file for files in groups for file in files)])
    return [tuple(call) for files in groups for call in reader.read(files).calls]
