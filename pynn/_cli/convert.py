"""Save a model as a .tflite or .armnn file.

What the format cannot express is refused, with the list of layers.
"""

import argparse
from collections.abc import Sequence

import pynn
from pynn._base.errors import concerning
from pynn._base.tensor import matches
from pynn._base.text import listing, printable
from pynn._cli._common import emit
from pynn._cli._load_options import MODEL_HELP, _named_shape
from pynn._cli._output_files import check_outputs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument("destination", metavar="OUT", help="the .tflite or .armnn file to write")
    parser.add_argument(
        "--release", choices=["20.08"], help="write for this Arm NN, not for the current one"
    )
    parser.add_argument(
        "--channels-last", action="store_true", help="give a .tflite file NHWC inputs and outputs"
    )
    parser.add_argument(
        "--input-shapes",
        "--shape",
        type=_named_shape,
        action="append",
        metavar="NAME=1,8,3",
        help="fix a dynamic input; repeatable",
    )


def _fix_shapes(network: pynn.Network, shapes: Sequence[tuple[str, list[int]]]) -> None:
    inputs = {slot.name: slot for slot in network.inputs}
    for name, shape in shapes:
        if name not in inputs:
            raise pynn.InputError(f"there is no input {name!r}; the model has {listing(inputs)}")
        info = inputs[name].info
        if not matches(shape, info.shape):
            raise pynn.InputError(f"input {name!r} is {info}, so it cannot be {tuple(shape)}")
        inputs[name].info = pynn.TensorInfo(shape, info.dtype_name, info.quantization)


def run(arguments: argparse.Namespace) -> int:
    check_outputs([arguments.destination], [arguments.model])
    with concerning(arguments.model):
        network = pynn.read(arguments.model)
        _fix_shapes(network, arguments.input_shapes or ())
        network.save(
            arguments.destination, arguments.release, channels_last=arguments.channels_last
        )
    emit(f"wrote {printable(arguments.destination)}")
    return 0
