"""Reading a model's bytes, and writing files without ever leaving half of one."""

from __future__ import annotations

import contextlib
import os
import stat
from collections.abc import Iterator
from typing import IO, Any, TypeAlias

from pynn import _core
from pynn._base.errors import FormatError, LimitError

Path: TypeAlias = "str | os.PathLike[str]"
Source: TypeAlias = "Path | bytes | bytearray | memoryview | IO[bytes]"

_CHUNK = 1 << 20
_LONGEST_STREAM = 1 << 31  # the largest FlatBuffer


def _read_stream(file: Any) -> _core.Buffer:
    data = bytearray()
    while chunk := file.read(_CHUNK):
        if isinstance(chunk, str):
            raise TypeError("a model file must be opened in binary mode, with 'rb'")
        data += chunk
        if len(data) > _LONGEST_STREAM:
            raise LimitError("the stream is longer than 2 GiB; save it and pass the file's path")
    return _core.copy_bytes(data)


def _read_path(path: Path) -> _core.Buffer:
    with open(path, "rb", buffering=0) as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            return _read_stream(file)
        try:
            return _core.read_file(file.fileno(), status.st_size)
        except EOFError:
            raise FormatError("the file became shorter while it was being read") from None


def read_source(source: Source) -> _core.Buffer:
    """The C library's own copy of a path's, a buffer's or a binary file's bytes."""
    if isinstance(source, str | os.PathLike):
        return _read_path(source)
    if hasattr(source, "encoding"):
        raise TypeError("a model file must be opened in binary mode, with 'rb'")
    with contextlib.suppress(TypeError):
        return _core.copy_bytes(source)
    if hasattr(source, "read"):
        return _read_stream(source)
    raise TypeError(f"expected a path, bytes or a binary file, not {type(source).__name__}")


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` once it is complete, and otherwise vanishes."""
    target = os.path.realpath(path)
    if os.path.exists(target) and not os.path.isfile(target):
        with open(path, "wb") as device:
            yield device
        return
    partial = os.path.join(os.path.dirname(target), f".pynn-{os.urandom(8).hex()}.partial")
    try:
        with open(partial, "xb") as file:
            with contextlib.suppress(OSError):
                os.chmod(partial, stat.S_IMODE(os.stat(target).st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(partial, target)
    except BaseException as error:
        with contextlib.suppress(OSError):
            os.remove(partial)
        if isinstance(error, OSError) and error.filename in (partial, None) and error.errno:
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise
