"""Check a back end against the reference, on one layer or on a whole model.

The exit status is 0 for a pass and 1 for a failure.
"""

from __future__ import annotations

import argparse
from typing import Any

import pynn
from pynn import validate
from pynn._cli._common import add_json_argument, show
from pynn._cli._tools import add_subcommand, spellings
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


def _run_layer(arguments: argparse.Namespace) -> int:
    function, options = _LAYERS[arguments.subject]
    report = function(**{name: getattr(arguments, name) for name in _options.declared(options)})
    show(report, arguments.json)
    return 0 if report.passed else 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    subjects = parser.add_subparsers(metavar="SUBJECT", dest="subject", required=True)
    for name, (function, options) in _LAYERS.items():
        layer = add_subcommand(subjects, name, function, _run_layer)
        for option, described in _options.declared(options).items():
            _add_option(layer, option, *described)
        layer.add_argument(
            *spellings("example_args"),
            action=_CommaList,
            metavar="A,B,C",
            help="further options, with commas between",
        )
        add_json_argument(layer)


def run(arguments: argparse.Namespace) -> int:
    status: int = arguments.run_subject(arguments)
    return status
