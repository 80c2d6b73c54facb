"""What the subcommands share: common arguments, reports and messages."""

from __future__ import annotations

import argparse
import json
import os
import sys
from typing import Any

import pynn
from pynn._base.errors import concerning
from pynn._base.text import printable_message
from pynn._display.report import Report

# Remedies in the library's messages, and the options that apply them.
_OPTIONS = {"load the model with float_inputs=True": "pass --float-inputs"}


def positive(text: str) -> int:
    """An argument type: a whole number from 1."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1, found {text!r}")
    return int(text)


def add_threads_argument(parser: argparse.ArgumentParser) -> None:
    """--threads."""
    parser.add_argument("--threads", type=positive, metavar="N", help="default: every usable CPU")


def add_signature_argument(parser: argparse.ArgumentParser) -> None:
    """--signature."""
    parser.add_argument("--signature", metavar="NAME", help="the entry point, if there are several")


def add_engine_arguments(parser: argparse.ArgumentParser) -> None:
    """--threads, --backend and --signature, for `model_options`."""
    add_threads_argument(parser)
    parser.add_argument(
        "--backend", default="auto", choices=["auto", *pynn.backends()], help="default: the fastest"
    )
    add_signature_argument(parser)


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    """MODEL and the options of loading it, for `load_model`."""
    parser.add_argument("model", metavar="MODEL", help="a .tflite or .armnn file")
    add_engine_arguments(parser)


def add_json_argument(parser: argparse.ArgumentParser) -> None:
    """--json, for `show`."""
    parser.add_argument("--json", action="store_true", help="print JSON in place of text")


def model_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The options of compiling that `add_engine_arguments` declared."""
    return {name: getattr(arguments, name) for name in ("threads", "backend", "signature")}


def load_model(arguments: argparse.Namespace, **options: Any) -> pynn.Model:
    """The model that `add_model_arguments` described."""
    with concerning(arguments.model):
        return pynn.load(arguments.model, **model_options(arguments), **options)


def show(report: Report, as_json: bool) -> None:
    """Print a report as text or as JSON."""
    print(json.dumps(report.to_dict(), indent=2) if as_json else report)


def note(message: str) -> None:
    """Tell the user something beside the result, on stderr."""
    print(f"pynn: {printable_message(message)}", file=sys.stderr)


def describe_error(error: Exception) -> str:
    """An exception as one line for a person."""
    if isinstance(error, OSError) and error.strerror:
        named = isinstance(error.filename, str | bytes | os.PathLike)
        return f"{os.fsdecode(error.filename)}: {error.strerror}" if named else error.strerror
    if isinstance(error, MemoryError):
        return f"out of memory: {error}".removesuffix(": ")
    if not isinstance(error, pynn.Error | ImportError | OSError):
        return f"{type(error).__name__}: {error} (PYNN_TRACEBACK=1 shows where)"
    message = str(error)
    for remedy, option in _OPTIONS.items():
        message = message.replace(remedy, option)
    return message
