"""The ``pynn`` command.

Each module here whose name has no leading underscore is the subcommand of that name. The first
line of its docstring is its help, ``add_arguments(parser)`` declares its arguments, and
``run(arguments)`` returns its exit status. To fail, it raises. A module with subcommands of its own
has no ``run``, and gives each of them one through ``add_subcommand``.
"""

from __future__ import annotations

import argparse
import contextlib
import importlib
import io
import os
import pkgutil
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

import pynn
from pynn._cli._common import describe_error, describe_warning, note

_INTERRUPTED = 130
_BROKEN_PIPE = 141
_SIGNALLED = 128  # a shell adds the signal's number


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        note(f"error: {message} (see `{self.prog} --help`)")
        self.exit(2)


def _parse(words: list[str]) -> argparse.Namespace:
    parser = _Parser(prog="pynn", description="Run and inspect .tflite, .onnx and .armnn models.")
    parser.add_argument("--version", action="version", version=f"pynn {pynn.__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    names = [module.name for module in pkgutil.iter_modules(__path__) if module.name[0] != "_"]
    chosen = words[0] if words and words[0] in names else None
    for name in [chosen] if chosen else names:
        module = importlib.import_module(f"{__name__}.{name}")
        text = module.__doc__ or ""
        command = commands.add_parser(name, help=text.partition("\n")[0], description=text)
        module.add_arguments(command)
        if hasattr(module, "run"):
            command.set_defaults(run_command=module.run)
    return _parse_from(parser, words or ["--help"])


def _parse_from(parser: argparse.ArgumentParser, words: list[str]) -> argparse.Namespace:
    """Hand the words to the innermost subcommand, so that options may stand between its files."""
    if parser._subparsers is None:
        return parser.parse_intermixed_args(words)
    subcommands: Any = parser._subparsers._group_actions[0].choices
    if not words or words[0] not in subcommands:
        return parser.parse_args(words)
    return _parse_from(subcommands[words[0]], words[1:])


class _Terminated(BaseException):
    """Raised for a signal that asks the process to end, so that partial files are removed."""


@contextlib.contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    def terminate(number: int, frame: object) -> NoReturn:
        raise _Terminated(number)

    with contextlib.ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in (s for s in signal.Signals if s.name in ("SIGTERM", "SIGHUP")):
                if signal.getsignal(number) == signal.SIG_DFL:  # nohup's choice stands
                    stack.callback(signal.signal, number, signal.signal(number, terminate))
        yield


@contextlib.contextmanager
def _warnings_as_notes() -> Iterator[None]:
    told = set()

    def tell_once(message: Warning | str, *details: Any, **more: Any) -> None:
        if (text := describe_warning(message)) not in told:
            told.add(text)
            note(text)

    with warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = tell_once
        yield


def main(words: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status. ``PYNN_TRACEBACK=1`` lets failures raise."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        arguments = _parse(list(sys.argv[1:] if words is None else words))
        with _unwinding_on_signals(), _warnings_as_notes():
            status: int = arguments.run_command(arguments)
        sys.stdout.flush()
    except _Terminated as stop:
        note("terminated")
        return _SIGNALLED + int(stop.args[0])
    except KeyboardInterrupt:
        note("interrupted")
        return _INTERRUPTED
    except BrokenPipeError:
        return _BROKEN_PIPE
    except Exception as error:
        if os.environ.get("PYNN_TRACEBACK"):
            raise
        note(f"error: {describe_error(error)}")
        return 1
    return status
