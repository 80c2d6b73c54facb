"""Reading a model's bytes, and writing files without ever leaving half of one."""

from __future__ import annotations

import contextlib
import os
import stat
from collections.abc import Iterator
from typing import IO, Any, TypeAlias

from pynn import _core
from pynn._base.errors import FormatError, InputError, LimitError

Path: TypeAlias = "str | os.PathLike[str]"
Source: TypeAlias = "Path | bytes | bytearray | memoryview | IO[bytes]"

_CHUNK = 1 << 20
_ZIP = b"PK\x03\x04"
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


def _read_path(path: Path, preview: bool) -> _core.Buffer:
    with open(path, "rb", buffering=0) as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            return _read_stream(file)
        try:
            return _core.read_file(file.fileno(), status.st_size, preview)
        except EOFError:
            raise FormatError("the file became shorter while it was being read") from None


def containing_file(path: Path) -> str:
    """`path`, or the bundle that it leads into, as "hands.task/detector.tflite" does."""
    outer = os.fspath(path)
    while not os.path.exists(outer) and outer != os.path.dirname(outer):
        outer = os.path.dirname(outer)
    return outer if os.path.isfile(outer) else os.fspath(path)


def _read(source: Source, preview: bool) -> _core.Buffer:
    if isinstance(source, str | os.PathLike):
        return _read_path(source, preview)
    if hasattr(source, "encoding"):
        raise TypeError("a model file must be opened in binary mode, with 'rb'")
    with contextlib.suppress(TypeError):
        return _core.copy_bytes(source)
    if hasattr(source, "read"):
        return _read_stream(source)
    raise TypeError(f"expected a path, bytes or a binary file, not {type(source).__name__}")


def read_source(source: Source, preview: bool = False) -> _core.Buffer:
    """The C library's own copy of the model in a path, a buffer or a binary file."""
    member = ""
    if isinstance(source, str | os.PathLike) and (outer := containing_file(source)) != os.fspath(
        source
    ):
        source, member = outer, os.path.relpath(source, outer).replace(os.sep, "/")
    data = _read(source, preview)
    # MediaPipe puts zeros before a bundle, to align the models in it.
    if bytes(memoryview(data)[:8]).lstrip(b"\0").startswith(_ZIP):
        from pynn._base.archive import model_in_bundle

        model = model_in_bundle(bytes(memoryview(data)), member)
        return data if model is None else _core.copy_bytes(model)
    if member:
        raise InputError(f"there is no {member!r} in the file, which is not a .task bundle")
    return data


def read_model(source: Source, preview: bool = False) -> tuple[_core.Network, _core.Buffer | None]:
    """A source's network, and its file unless some of its data lies in other files.

    A preview is only for describing the model. It maps the files without copying them, so they
    must stay as they are, and its large weights may read as zeros.
    """
    file = read_source(source, preview)
    if isinstance(source, str | os.PathLike):
        return _core.read_network(file, os.fsencode(source), preview)
    return _core.read_network(file)


@contextlib.contextmanager
def naming(path: Path, stand_in: str | None = None) -> Iterator[None]:
    """Put `path` into the block's system errors that name no file, or name `stand_in`."""
    try:
        yield
    except OSError as error:
        if error.errno and error.filename in (stand_in, None):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` once it is complete, and otherwise vanishes."""
    target = os.path.realpath(path)
    if os.path.exists(target) and not os.path.isfile(target):
        with naming(path), open(path, "wb") as device:
            yield device
        return
    partial = os.path.join(os.path.dirname(target), f".pynn-{os.urandom(8).hex()}.partial")
    try:
        with naming(path, partial):
            with open(partial, "xb") as file:
                with contextlib.suppress(OSError):
                    os.chmod(partial, stat.S_IMODE(os.stat(target).st_mode))
                yield file
                file.flush()
                os.fsync(file.fileno())
            os.replace(partial, target)
    except BaseException:
        with contextlib.suppress(OSError):
            os.remove(partial)
        raise
