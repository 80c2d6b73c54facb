"""The files that a command writes. None takes the place of an input, or is left half written."""

from __future__ import annotations

import contextlib
import io
import json
import os
import stat
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

import pynn
from pynn._base.dtypes import Array
from pynn._base.files import containing_file, naming, replacing
from pynn._base.text import printable


def _identity(path: str) -> object:
    """The same for every path and link to one file. None for a device or pipe."""
    try:
        status = os.stat(containing_file(path))
    except OSError:
        return os.path.realpath(path)
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def check_outputs(outputs: Iterable[str | None], inputs: Iterable[str | None]) -> None:
    """Refuse an output that is also an input or another output, or has no folder."""
    written: dict[object, str] = {}
    for path in filter(None, outputs):
        with naming(path, folder := os.path.dirname(path) or os.curdir):
            os.stat(folder)
        if (identity := _identity(path)) in written:
            raise pynn.InputError(f"{path}: two results would be written there; name another file")
        if identity is not None:
            written[identity] = path
    for path in filter(None, inputs) if written else ():
        if (output := written.get(_identity(path))) is not None:
            raise pynn.InputError(
                f"{output}: writing it would destroy the input {path}; name another file"
            )


class Outcome(NamedTuple):
    """What came of one call: its line of JSON, and its arrays by name unless it failed."""

    line: Mapping[str, Any]
    arrays: Mapping[str, Array] | None


class ResultFile(contextlib.ExitStack):
    """Where outcomes go: nowhere, unless `result_file` chose a kind of file."""

    def __init__(self, path: str = "") -> None:
        super().__init__()
        self.path = path

    def add(self, outcome: Outcome) -> None:
        """Take the next outcome. A file is not touched until one of them is a result."""


class _Archive(ResultFile):
    """An .npz file, which is of no use in part, and so appears only at the end."""

    _archive: zipfile.ZipFile | None = None

    def add(self, outcome: Outcome) -> None:
        if outcome.arrays is None:
            return
        if self._archive is None:
            file = self.enter_context(replacing(self.path))
            self._archive = self.enter_context(zipfile.ZipFile(file, "w"))
        for name, array in outcome.arrays.items():
            plain = array.view(np.uint16) if array.dtype.name == "bfloat16" else array
            with self._archive.open(printable(f"{name}.npy"), "w", force_zip64=True) as member:
                np.save(member, plain, allow_pickle=False)


@contextlib.contextmanager
def _all_or_nothing(file: io.FileIO) -> Iterator[None]:
    """Take back what the block appended, if it fails."""
    size = os.fstat(file.fileno()).st_size
    try:
        yield
    except BaseException:
        with contextlib.suppress(OSError):  # a pipe cannot
            file.truncate(size)
        raise


class _Lines(ResultFile):
    """A .jsonl file. Lines are written as they come, so an interrupted job keeps what it has."""

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self._file: io.FileIO | None = None
        self._waiting = bytearray()

    def add(self, outcome: Outcome) -> None:
        self._waiting += f"{json.dumps(outcome.line)}\n".encode()
        if self._file is None:
            if outcome.arrays is None:
                return
            if os.path.isfile(self.path) or not os.path.exists(self.path):
                with replacing(self.path) as first:
                    first.write(self._waiting)
                self._waiting.clear()
            self._file = self.enter_context(io.FileIO(self.path, "a"))
        with naming(self.path), _all_or_nothing(self._file):
            while self._waiting:
                del self._waiting[: self._file.write(self._waiting)]


def result_file(path: str | None) -> ResultFile:
    """The file that --output names."""
    if path is None:
        return ResultFile()
    if not path.lower().endswith((".npz", ".jsonl")):
        raise pynn.InputError(f"--output must end in .npz or .jsonl, unlike {path!r}")
    return _Archive(path) if path.lower().endswith(".npz") else _Lines(path)
