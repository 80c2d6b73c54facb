"""Find where a quantized model loses the accuracy of its float original.

Prints each layer's signal-to-noise ratio, split into its own and what it inherits, and the share
of its values that saturate.
"""

import argparse

import pynn
from pynn._analysis.probe import computing_options
from pynn._base.errors import concerning
from pynn._cli._input_options import INPUTS_HELP, add_input_arguments
from pynn._cli._load_options import MODEL_HELP, add_load_arguments, load_options
from pynn._cli._measuring import add_report_arguments, read_samples, show_and_plot


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.allow_abbrev = False
    parser.add_argument("float_model", metavar="FLOAT_MODEL", help=MODEL_HELP)
    parser.add_argument("quantized_model", metavar="QUANTIZED_MODEL", help="the same, quantized")
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help=INPUTS_HELP)
    add_load_arguments(parser)
    add_report_arguments(parser)
    add_input_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    options = load_options(arguments)
    networks, models = [], []
    paths = arguments.float_model, arguments.quantized_model
    for path in paths:
        with concerning(path):
            networks.append(pynn.read(path))
            models.append(networks[-1].compile(**computing_options(options)))
    # Without other word on how pixels are scaled, an input's quantization tells.
    stated = arguments.mean or arguments.deviation or models[0].metadata.mean
    tells = not stated and any(port.quantization for port in models[1].inputs)
    samples = read_samples(models[1] if tells else models[0], arguments, *paths)
    show_and_plot(pynn.compare(networks[0], networks[1], *samples, **options), arguments)
    return 0
