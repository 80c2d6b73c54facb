"""The options of the layer validators, for both the functions and the commands.

They keep the names that Compute Library's validation programs gave them.
"""

import math
import operator
import os
from collections.abc import Mapping
from difflib import get_close_matches
from types import SimpleNamespace
from typing import Annotated, Any, NamedTuple, TypeAlias, TypedDict, get_args, get_type_hints

import numpy as np

from pynn._analysis.compute_library_names import choose
from pynn._base.errors import InputError

TYPES = {"F32": "float32", "F16": "float16", "QASYMM8": "uint8", "QASYMM8_SIGNED": "int8"}
CONVOLUTION_METHODS = {
    "Default": "auto",
    "GEMM": "gemm",
    "Winograd": "winograd",
    "Direct": "direct",
}
DEPTHWISE_METHODS = {
    "Default": "auto",
    "GEMV": "depthwise_generic",
    "Optimized3x3": "depthwise_3x3",
}
ACTIVATIONS = ("none", "relu", "relu6", "relu_n1_to_1")


class Option(NamedTuple):
    """An option's meaning, its default (None if that depends on others), and its valid values."""

    help: str
    default: Any = None
    choices: tuple[str, ...] = ()
    least: int | None = None


Data: TypeAlias = str | os.PathLike[str] | np.ndarray[Any, Any]  # a .npy file, or its array


def _size(text: str, default: int = 1) -> Option:
    return Option(text, default, least=1)


class CommonOptions(TypedDict, total=False):
    """What all three validators take."""

    target: Annotated[str, Option("a back end, or NEON for the best of Arm's", "auto")]
    threads: Annotated[int, Option("0 is every usable CPU", 0, least=0)]
    type: Annotated[str, Option("of the tensors", "F32", (*TYPES, *TYPES.values()))]
    batch: Annotated[int, _size("samples in the input")]
    activation: Annotated[str, Option("fused into the layer", "none", ACTIVATIONS)]
    seed: Annotated[int, Option("of the random data", 0, least=0)]
    input_range_low: Annotated[float, Option("lowest real value of the random input and bias")]
    input_range_high: Annotated[float, Option("highest real value of the random input and bias")]
    weights_range_low: Annotated[float, Option("lowest real value of the random weights")]
    weights_range_high: Annotated[float, Option("highest real value of the random weights")]
    weights_scale: Annotated[float, Option("of quantized weights")]
    weights_offset: Annotated[int, Option("zero point of quantized weights")]
    output_scale: Annotated[float, Option("of a quantized output")]
    output_offset: Annotated[int, Option("zero point of a quantized output")]
    input_image: Annotated[Data, Option("the input, channels first in either layout")]
    weights_npy: Annotated[Data, Option("the weights, output channels first and width last")]
    bias_image: Annotated[Data, Option("the bias")]
    reference_image: Annotated[Data, Option("the expected output, in the layer's layout")]
    abs_tolerance: Annotated[float, Option("an element passes within this; negative: the default")]
    rel_tolerance: Annotated[float, Option("or within this share of its expected value")]
    tolerance_num: Annotated[float, Option("the share of elements that may fail")]


class WindowOptions(CommonOptions, total=False):
    """What both convolutions take."""

    width: Annotated[int, _size("of the input", 9)]
    height: Annotated[int, _size("of the input", 9)]
    channels: Annotated[int, _size("of the input")]
    layout: Annotated[str, Option("of the input and the output", "NHWC", ("NHWC", "NCHW"))]
    scale: Annotated[float, Option("of a quantized input")]
    offset: Annotated[int, Option("zero point of a quantized input")]
    weights_width: Annotated[int, _size("of the filter", 3)]
    weights_height: Annotated[int, _size("of the filter", 3)]
    stride_x: Annotated[int, _size("across")]
    stride_y: Annotated[int, _size("down")]
    dilation_x: Annotated[int, _size("across")]
    dilation_y: Annotated[int, _size("down")]
    padding_mode: Annotated[
        str, Option("Valid, unless an amount is given", None, ("Valid", "Same", "Manual"))
    ]
    padding_top: Annotated[int, Option("for Manual", 0, least=0)]
    padding_bottom: Annotated[int, Option("for Manual", 0, least=0)]
    padding_left: Annotated[int, Option("for Manual", 0, least=0)]
    padding_right: Annotated[int, Option("for Manual", 0, least=0)]


class ConvolutionOptions(WindowOptions, total=False):
    """The keywords of `convolution`."""

    OFM: Annotated[int, _size("output channels")]
    convolution_method: Annotated[str, Option("the algorithm", "Default", (*CONVOLUTION_METHODS,))]


class DepthwiseOptions(WindowOptions, total=False):
    """The keywords of `depthwise`."""

    depth_multiplier: Annotated[int, _size("output channels for each input channel")]
    convolution_method: Annotated[str, Option("the algorithm", "Default", (*DEPTHWISE_METHODS,))]


class FullyConnectedOptions(CommonOptions, total=False):
    """The keywords of `fully_connected`."""

    width: Annotated[int, _size("of the input", 3)]
    num_outputs: Annotated[int, _size("of each sample")]
    input_scale: Annotated[float, Option("of a quantized input")]
    input_offset: Annotated[int, Option("zero point of a quantized input")]


def declared(options: type) -> dict[str, tuple[Any, Option]]:
    """The type and description of each option in one of the classes above."""
    hints = get_type_hints(options, include_extras=True)
    return {name: (get_args(hint)[0], get_args(hint)[1]) for name, hint in hints.items()}


def checked(name: str, kind: Any, option: Option, value: Any) -> Any:
    """One option's value in its usual spelling."""
    if option.choices:
        return choose(name, value, option.choices)
    if kind is int:
        if not hasattr(value, "__index__"):
            raise TypeError(f"{name} must be an int, not {value!r}")
        if option.least is not None and value < option.least:
            raise InputError(f"{name} must be at least {option.least}, not {value}")
        return operator.index(value)
    if kind is float and not math.isfinite(value):
        raise InputError(f"{name} must be finite, not {value}")
    return value


def resolve(options: type, given: Mapping[str, Any]) -> SimpleNamespace:
    """Every option's value, with `type` in Compute Library's spelling and `dtype` in NumPy's."""
    known = declared(options)
    for name in given.keys() - known.keys():
        close = get_close_matches(name, known, 1)
        hint = f"; did you mean {close[0]!r}?" if close else ""
        raise TypeError(f"there is no option {name!r}{hint}")
    values = {
        name: option.default
        if given.get(name) is None
        else checked(name, kind, option, given[name])
        for name, (kind, option) in known.items()
    }
    name, dtype = next(pair for pair in TYPES.items() if values["type"] in pair)
    return SimpleNamespace(**values | {"type": name, "dtype": dtype})
