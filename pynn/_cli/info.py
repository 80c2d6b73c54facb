"""Show a model's inputs, outputs, layers, parameters and memory.

A model that cannot run is described too, and then refused with the reason.
"""

import argparse
from typing import cast

import pynn
from pynn._analysis.summary import Summary
from pynn._base.errors import concerning
from pynn._base.files import read_model
from pynn._cli._common import add_json_argument, show
from pynn._cli._load_options import add_model_arguments, load_options
from pynn._runtime.options import Options, entry_point, resolve


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    parser.add_argument("--layers", action="store_true", help="list every layer")
    add_json_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    with concerning(arguments.model):
        network = pynn.Network._whole(*read_model(arguments.model, preview=True))
        entry = entry_point(network, arguments.signature)
        options = resolve(
            network._handle, lambda: network, cast("Options", load_options(arguments))
        )
        try:
            # A preview counts the weights without packing them.
            model = pynn.Model._compile(network._handle, None, options | {"preview": True})
        except pynn.UnsupportedError:
            show(Summary(entry, None, arguments.layers), arguments.json)
            raise
    show(Summary(entry, model, arguments.layers), arguments.json)
    return 0
