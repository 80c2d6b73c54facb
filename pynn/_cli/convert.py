"""Save a model as an .armnn file.

What the format cannot express is refused, with the list of layers.
"""

import argparse

import pynn
from pynn._base.errors import concerning
from pynn._base.text import printable
from pynn._cli._common import emit
from pynn._cli._load_options import MODEL_HELP
from pynn._cli._output_files import check_outputs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument("destination", metavar="OUT.armnn", help="the file to write")
    parser.add_argument(
        "--release", choices=["20.08"], help="write for this Arm NN, not for the current one"
    )


def run(arguments: argparse.Namespace) -> int:
    check_outputs([arguments.destination], [arguments.model])
    with concerning(arguments.model):
        pynn.read(arguments.model).save(arguments.destination, arguments.release)
    emit(f"wrote {printable(arguments.destination)}")
    return 0
