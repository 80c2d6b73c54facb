"""Show a model's inputs, outputs, layers, parameters and memory.

A model that cannot run is described too, and then refused with the reason.
"""

import argparse

import pynn
from pynn._analysis.summary import Summary
from pynn._base.errors import concerning
from pynn._cli._common import add_json_argument, show
from pynn._cli._load_options import add_model_arguments, load_options
from pynn._runtime.options import entry_point


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    parser.add_argument("--layers", action="store_true", help="list every layer")
    add_json_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    with concerning(arguments.model):
        network = pynn.read(arguments.model)
        entry = entry_point(network, arguments.signature)
        try:
            model = network.compile(**load_options(arguments))
        except pynn.UnsupportedError:
            show(Summary(entry, None, arguments.layers), arguments.json)
            raise
    show(Summary(entry, model, arguments.layers), arguments.json)
    return 0
