"""The options that say how a command's pictures and sounds become inputs."""

import argparse
from typing import get_args

from pynn._cli._common import positive
from pynn._data.placement import Fit
from pynn._data.samples import Preparation

INPUTS_HELP = "pictures, sounds, .npy or .npz files, or folders of them"


def _numbers(text: str) -> tuple[float, ...]:
    try:
        return tuple(float(part) for part in text.split(","))
    except ValueError:
        message = f"expected a number, or one for each channel with commas between, found {text!r}"
        raise argparse.ArgumentTypeError(message) from None


def add_input_arguments(parser: argparse.ArgumentParser) -> None:
    """The options for pictures and sounds, for `preparation`."""
    group = parser.add_argument_group(
        "pictures", "A pixel from 0 to 255 becomes (pixel - mean) / deviation."
    )
    group.add_argument("--mean", type=_numbers, metavar="M[,M,M]", help="default: the model's")
    group.add_argument(
        "--deviation", "--std", type=_numbers, metavar="D[,D,D]", help="default: the model's"
    )
    group.add_argument(
        "--channel-order",
        choices=["rgb", "bgr"],
        type=str.lower,
        default="rgb",
        help="default: rgb",
    )
    group.add_argument(
        "--fit", choices=get_args(Fit), type=str.lower, help="default: stretch; for YOLO, letterbox"
    )
    group.add_argument(
        "--background",
        type=_numbers,
        metavar="V[,G,B]",
        help="the colour behind transparent pixels and around a letterbox",
    )
    parser.add_argument_group("sounds").add_argument(
        "--sample-rate", type=positive, metavar="HZ", help="that the model takes; default: its own"
    )


def preparation(arguments: argparse.Namespace) -> Preparation:
    """What the options of `add_input_arguments` and --input-shapes say."""
    return Preparation._make(getattr(arguments, name) for name in Preparation._fields)
