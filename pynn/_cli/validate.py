"""Check a back end against the reference, on one layer or on a whole model.

The exit status is 0 for a pass and 1 for a failure.
"""

from __future__ import annotations

import argparse
from functools import partial
from typing import Any

import pynn
from pynn import validate
from pynn._base.errors import concerning
from pynn._cli._common import add_json_argument, show
from pynn._cli._input_options import INPUTS_HELP, add_input_arguments
from pynn._cli._load_options import add_model_arguments, load_options
from pynn._cli._measuring import (
    add_report_arguments,
    add_subcommand,
    read_samples,
    show_and_plot,
    spellings,
)
from pynn.validate import _options

_LAYERS: dict[str, tuple[Any, type]] = {
    "depthwise": (validate.depthwise, _options.DepthwiseOptions),
    "convolution": (validate.convolution, _options.ConvolutionOptions),
    "fully-connected": (validate.fully_connected, _options.FullyConnectedOptions),
}
_METAVARS = {int: "N", float: "X", str: "NAME"}


class _CommaList(argparse.Action):
    """Parses its value as further options."""

    def __call__(
        self, parser: argparse.ArgumentParser, namespace: Any, values: Any, option: Any = None
    ) -> None:
        parser.parse_args([word for word in values.split(",") if word], namespace)


def _add_option(
    parser: argparse.ArgumentParser, name: str, kind: Any, option: _options.Option
) -> None:
    def parse(text: str) -> Any:
        try:
            return _options.checked(name, kind, option, kind(text) if kind in _METAVARS else text)
        except pynn.InputError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    parse.__name__ = "whole number" if kind is int else "number"  # for argparse's own message
    choices = f": {', '.join(option.choices)}" if option.choices else ""
    default = "" if option.default is None else f"; default: {option.default}"
    parser.add_argument(
        *spellings(name),
        dest=name,
        type=parse,
        metavar=_METAVARS.get(kind, "FILE.npy"),
        help=option.help + choices + default,
    )


def _run_layer(function: Any, options: type, arguments: argparse.Namespace) -> int:
    report = function(**{name: getattr(arguments, name) for name in _options.declared(options)})
    show(report, arguments.json)
    return 0 if report.passed else 1


def _add_model_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_model_arguments(parser, targets=True)
    add("inputs", nargs="*", metavar="INPUT", help=f"{INPUTS_HELP}; default: random data")
    add(
        "--against",
        choices=["reference", "litert", "onnxruntime"],
        type=str.lower,
        default="reference",
        help="with another engine, only the outputs are compared",
    )
    add("--tolerance", type=float, metavar="X", help="for floats, as a share of a tensor's peak")
    add("--steps", type=int, metavar="N", help="the tolerance for integers")
    _add_option(parser, "seed", *_options.declared(_options.CommonOptions)["seed"])
    add_report_arguments(parser)
    add_input_arguments(parser)


def _run_model(arguments: argparse.Namespace) -> int:
    options = load_options(arguments)
    target = options.pop("backend")
    with concerning(arguments.model):
        network = pynn.read(arguments.model)
        model = network.compile(backend="reference", **options)
    report = validate.model(
        arguments.model if arguments.against == "onnxruntime" else network,
        *read_samples(model, arguments, arguments.model),
        target=target,
        seed=arguments.seed or 0,
        **{name: getattr(arguments, name) for name in ("against", "tolerance", "steps")},
        **options,
    )
    show_and_plot(report, arguments)
    return 0 if report.passed else 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    subjects = parser.add_subparsers(metavar="SUBJECT", required=True)
    for name, (function, options) in _LAYERS.items():
        layer = add_subcommand(subjects, name, function, partial(_run_layer, function, options))
        for option, described in _options.declared(options).items():
            _add_option(layer, option, *described)
        layer.add_argument(
            *spellings("example_args"),
            action=_CommaList,
            metavar="A,B,C",
            help="further options, with commas between",
        )
        add_json_argument(layer)
    _add_model_arguments(add_subcommand(subjects, "model", validate.model, _run_model))
