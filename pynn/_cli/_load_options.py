"""The options of `pynn.load` as arguments, which every command that runs a model takes."""

from __future__ import annotations

import argparse
import re
import runpy
from collections.abc import Sequence
from typing import Any, get_args

import pynn
from pynn._base.errors import concerning
from pynn._cli._common import add_threads_argument, positive
from pynn._runtime.options import ConvolutionMethod, Options

MODEL_HELP = "a .tflite, .onnx or .armnn file"
_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "ki": 2**10, "mi": 2**20, "gi": 2**30}


def _named_shape(text: str) -> tuple[str, list[int]]:
    name, _, sizes = text.rpartition("=")
    if not name:
        raise argparse.ArgumentTypeError(f"expected NAME=SIZE,SIZE,..., found {text!r}")
    return name, [0 if size == "0" else positive(size) for size in sizes.split(",")]


def _carried(text: str) -> tuple[str, str]:
    output, _, input_name = text.partition("=")
    if text != "auto" and not (output and input_name):
        raise argparse.ArgumentTypeError(f"expected auto or OUTPUT=INPUT, found {text!r}")
    return output, input_name


def _bytes(text: str) -> int:
    match = re.fullmatch(r"([0-9]+(?:\.[0-9]+)?) ?([kmg]i?|)b?", text.lower())
    if match is None:
        raise argparse.ArgumentTypeError(f"expected a size such as 500MB or 2GiB, found {text!r}")
    return int(float(match[1]) * _UNITS[match[2]])


def add_model_needs(parser: argparse._ActionsContainer) -> None:
    """The options without which some models cannot run."""
    add = parser.add_argument
    add(
        "--input-shapes",
        "--shape",
        type=_named_shape,
        action="append",
        metavar="NAME=1,8,3",
        help="of a dynamic input; repeatable",
    )
    add("--custom-ops", metavar="FILE.py", help="a script that defines the dict custom_ops")


def add_load_arguments(parser: argparse.ArgumentParser, *, targets: bool = False) -> None:
    """Every option, for `load_options`. With `targets`, the command checks the back end's name."""
    group = parser.add_argument_group("loading", "The options of pynn.load.")
    add = group.add_argument
    add_threads_argument(group)
    if targets:
        add("--backend", "--target", default="auto", help="default: the fastest")
    else:
        choices = ["auto", *pynn.backends()]
        add("--backend", default="auto", choices=choices, help="default: the fastest")
    add("--signature", metavar="NAME", help="the entry point, if there are several")
    add(
        "--outputs",
        action="append",
        metavar="TENSOR",
        help="give it in place of the model's outputs; repeatable, or all",
    )
    add_model_needs(group)
    add("--float-inputs", action="store_true", help="quantize float arrays for a quantized model")
    add("--float-outputs", action="store_true", help="dequantize a quantized model's outputs")
    add("--memory-limit", type=_bytes, metavar="SIZE", help="such as 500MB; default: the machine's")
    add("--convolution-method", choices=get_args(ConvolutionMethod), help="default: auto")
    add("--quantize-activations", action="store_true", help="of a dynamic-range model, to 8 bits")
    add("--rounding", metavar="NAME", help="tflite-2.19, the default, or litert-2")
    add(
        "--carry",
        type=_carried,
        action="append",
        metavar="OUTPUT=INPUT",
        help="feed an output back as state; repeatable, or auto",
    )


def add_model_arguments(parser: argparse.ArgumentParser, *, targets: bool = False) -> None:
    """MODEL and the options of loading it, for `load_model`."""
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    add_load_arguments(parser, targets=targets)


class _ScriptedOps(dict[str, Any]):
    """The custom operators that a script defines. In another process the script runs again."""

    def __init__(self, script: str) -> None:
        ops = runpy.run_path(script).get("custom_ops")
        if not isinstance(ops, dict):
            raise pynn.InputError(f"{script}: it must define custom_ops, a dict of operators")
        super().__init__(ops)
        self._script = script

    def __reduce__(self) -> tuple[Any, ...]:
        return _ScriptedOps, (self._script,)


def _outputs(words: Sequence[str]) -> Any:
    return "all" if words == ["all"] else list(words)


def _carry(pairs: Sequence[tuple[str, str]]) -> Any:
    if pairs == [("auto", "")]:
        return "auto"
    if ("auto", "") in pairs or len(dict(pairs)) < len(pairs):
        raise pynn.InputError("--carry takes auto alone, or each output once")
    return dict(pairs)


_CONVERSIONS: dict[str, Any] = {
    "outputs": _outputs,
    "input_shapes": dict,
    "custom_ops": _ScriptedOps,
    "carry": _carry,
}


def load_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keywords for `pynn.load` that were given."""
    given = {name: getattr(arguments, name, None) for name in Options.__annotations__}
    return {
        name: _CONVERSIONS[name](value) if name in _CONVERSIONS else value
        for name, value in given.items()
        if value is not None and value is not False
    }


def load_model(arguments: argparse.Namespace) -> pynn.Model:
    """The model that `add_model_arguments` described."""
    options = load_options(arguments)
    with concerning(arguments.model):
        return pynn.load(arguments.model, **options)
