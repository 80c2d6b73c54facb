"""Zip archives: the files attached to a model, and MediaPipe's bundles of models."""

from __future__ import annotations

import io
import struct
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from pynn._base.errors import FormatError, InputError, LimitError
from pynn._base.text import listing

_LARGEST_FILE = 16 << 20
_BUNDLE_EXPANSION = 4  # weights hardly compress
_DEEPEST_BUNDLE = 3


@contextmanager
def _reading_archive() -> Iterator[None]:
    try:
        yield
    except (
        zipfile.BadZipFile,
        zlib.error,
        struct.error,
        EOFError,
        OSError,
        OverflowError,
        RuntimeError,
        ValueError,
    ) as error:
        raise FormatError(f"the model's attached files are damaged: {error!r}") from None


class Files(Mapping[str, bytes]):
    """The files attached to a model, each unpacked when it is asked for."""

    def __init__(self, archive: bytes, expansion: int = 1) -> None:
        """A large file may be `expansion` times the size of the archive."""
        self._archive = archive
        self._expansion = expansion
        self._entries: dict[str, zipfile.ZipInfo] = {}
        if archive:
            with _reading_archive():
                entries = zipfile.ZipFile(io.BytesIO(archive)).infolist()
            self._entries = {entry.filename: entry for entry in entries}

    def __getitem__(self, name: str) -> bytes:
        entry = self._entries[name]
        # A stored file cannot expand, and of the other methods only deflate can be read in steps.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise FormatError(f"the attached file {name!r} is neither stored nor deflated")
        limit = max(_LARGEST_FILE, self._expansion * len(self._archive))
        if entry.file_size > limit:
            raise LimitError(
                f"the attached file {name!r} expands to {entry.file_size} bytes; "
                f"the limit is {limit}"
            )
        with _reading_archive(), zipfile.ZipFile(io.BytesIO(self._archive)).open(entry) as file:
            return file.read(entry.file_size + 1)

    def __contains__(self, name: object) -> bool:
        return name in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __repr__(self) -> str:
        return f"<attached files {listing(self)}>"


def model_in_bundle(bundle: bytes, member: str) -> bytes | None:
    """A .tflite file in a MediaPipe .task bundle; None if the archive holds no models.

    `member` is its path inside, through any inner bundles. It may be empty if there is only one.
    """
    for _ in range(_DEEPEST_BUNDLE):
        files = Files(bundle, _BUNDLE_EXPANSION)
        models = [name for name in files if name.endswith((".tflite", ".task"))]
        if not models and not member:
            return None
        if member:
            models = [name for name in models if f"{member}/".startswith(f"{name}/")] or models
        if len(models) != 1 or not f"{member or models[0]}/".startswith(f"{models[0]}/"):
            raise InputError(
                f"the bundle holds {listing(models)}; add the one to open to its path, "
                "as in bundle.task/model.tflite"
            )
        bundle, member = files[models[0]], member[len(models[0]) + 1 :]
        if models[0].endswith(".tflite") and not member:
            return bundle
    raise LimitError(f"bundles may lie inside one another only {_DEEPEST_BUNDLE} deep")
