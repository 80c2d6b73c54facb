"""What the subcommands share: common arguments, reports and messages."""

from __future__ import annotations

import argparse
import json
import os
import re
import sys

import pynn
from pynn._base.files import naming
from pynn._base.text import printable_message
from pynn._display.report import Report

# Remedies in the library's messages, and the options that apply them.
_OPTIONS = {"load the model with float_inputs=True": "pass --float-inputs"}


def positive(text: str) -> int:
    """An argument type: a whole number from 1."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1, found {text!r}")
    return int(text)


def add_threads_argument(parser: argparse._ActionsContainer) -> None:
    """--threads."""
    parser.add_argument("--threads", type=positive, metavar="N", help="default: every usable CPU")


def add_json_argument(parser: argparse.ArgumentParser) -> None:
    """--json, for `show`."""
    parser.add_argument("--json", action="store_true", help="print JSON in place of text")


def emit(text: str) -> None:
    """Print a result."""
    try:
        with naming("standard output"):
            print(text, flush=True)
    except OSError:
        # Python flushes once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise


def show(report: Report, as_json: bool) -> None:
    """Print a report as text or as JSON."""
    emit(json.dumps(report.to_dict(), indent=2) if as_json else str(report))


def note(message: str) -> None:
    """Tell the user something beside the result, on stderr."""
    print(f"pynn: {printable_message(message)}", file=sys.stderr)


def describe_warning(warning: Warning | str) -> str:
    """A warning, with the keywords that it advises, such as "mean=", spelled as options."""
    return re.sub(r"(?<= )([a-z_]+)=(?= )", lambda m: f"--{m[1].replace('_', '-')}", str(warning))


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
