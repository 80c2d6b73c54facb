"""Find whether a quantized model is still good, and where it loses accuracy.

Prints each layer's signal-to-noise ratio, split into its own and what it inherits, and the share
of its values that saturate; then the sizes, and how often the top class is the float model's.
"""

import argparse
from functools import partial

import pynn
from pynn._analysis.dataset import Files
from pynn._analysis.probe import computing_options
from pynn._base.errors import concerning
from pynn._cli._input_options import INPUTS_HELP, add_input_arguments, preparation
from pynn._cli._load_options import MODEL_HELP, add_load_arguments, load_options
from pynn._cli._measuring import add_report_arguments, show_and_plot
from pynn._cli._output_files import check_outputs
from pynn._cli._progress import with_progress
from pynn._cli._true_classes import add_label_arguments, true_classes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.allow_abbrev = False
    parser.add_argument("float_model", metavar="FLOAT_MODEL", help=MODEL_HELP)
    parser.add_argument("quantized_model", metavar="QUANTIZED_MODEL", help="the same, quantized")
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help=INPUTS_HELP)
    parser.add_argument("--speed", action="store_true", help="also time a call of each model")
    add_load_arguments(parser)
    add_report_arguments(parser)
    add_label_arguments(parser)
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
    data = Files.find(arguments.inputs, models[1] if tells else models[0], preparation(arguments))
    files = (file for group in data.groups for file in group)
    check_outputs([arguments.plot], [*paths, arguments.labels, *files])
    report = pynn.compare(
        networks[0],
        networks[1],
        data,
        labels=true_classes(data.groups, models[0], arguments),
        speed=arguments.speed,
        progress=partial(with_progress, shares_terminal=False),
        **options,
    )
    show_and_plot(report, arguments)
    return 0
