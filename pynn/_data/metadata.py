"""What a .tflite file says about itself: its metadata table and the zip archive at its end."""

from __future__ import annotations

import io
import struct
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property

from pynn import _core
from pynn._base.errors import FormatError, InputError, LimitError
from pynn._base.flatbuffer import Table
from pynn._base.text import listing
from pynn._data.labels import parse_labels

_LARGEST_FILE = 16 << 20

# Fields and values of TFLite's metadata schema.
_MODEL_NAME, _MODEL_DESCRIPTION, _MODEL_VERSION, _MODEL_SUBGRAPHS = 0, 1, 2, 3
_MODEL_AUTHOR, _MODEL_LICENSE = 4, 5
_SUBGRAPH_INPUTS, _SUBGRAPH_OUTPUTS = 2, 3
_TENSOR_PROCESS_UNITS, _TENSOR_FILES = 4, 6
_UNIT_OPTIONS_TYPE, _UNIT_OPTIONS = 0, 1
_NORMALIZATION_MEAN, _NORMALIZATION_DEVIATION = 0, 1
_FILE_NAME, _FILE_TYPE = 0, 2
_NORMALIZATION_OPTIONS = 1
_LABEL_FILE_TYPES = (2, 3)  # for an axis, and for values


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

    def __init__(self, archive: bytes) -> None:
        self._archive = archive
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
        limit = max(_LARGEST_FILE, len(self._archive))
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


class Metadata:
    """What a model's file says about it. Whatever it leaves out is empty or None.

    Attributes
    ----------
    name, description, version, author, license : str
    mean, deviation : tuple of float or None
        The first input is ``(pixel - mean) / deviation``: one value, or one for each channel.
    files : Mapping[str, bytes]
        The attached files by name.
    """

    __module__ = "pynn"

    def __init__(self, table: bytes = b"", archive: bytes = b"") -> None:
        self.name = self.description = self.version = self.author = self.license = ""
        self.mean: tuple[float, ...] | None = None
        self.deviation: tuple[float, ...] | None = None
        self.files = Files(archive)
        self._label_file = next((name for name in self.files if "label" in name.lower()), None)
        if table:
            try:
                self._read_model(Table.root(table))
            except struct.error:
                raise FormatError("the model's metadata is damaged") from None

    def _read_model(self, model: Table) -> None:
        self.name = model.text(_MODEL_NAME)
        self.description = model.text(_MODEL_DESCRIPTION)
        self.version = model.text(_MODEL_VERSION)
        self.author = model.text(_MODEL_AUTHOR)
        self.license = model.text(_MODEL_LICENSE)
        for subgraph in model.tables(_MODEL_SUBGRAPHS)[:1]:
            for tensor in subgraph.tables(_SUBGRAPH_INPUTS)[:1]:
                self._read_normalization(tensor)
            files = (f for t in subgraph.tables(_SUBGRAPH_OUTPUTS) for f in t.tables(_TENSOR_FILES))
            names = (f.text(_FILE_NAME) for f in files if f.byte(_FILE_TYPE) in _LABEL_FILE_TYPES)
            if (name := next(names, None)) in self.files:
                self._label_file = name

    def _read_normalization(self, tensor: Table) -> None:
        for unit in tensor.tables(_TENSOR_PROCESS_UNITS):
            options = unit.table(_UNIT_OPTIONS)
            if options is not None and unit.byte(_UNIT_OPTIONS_TYPE) == _NORMALIZATION_OPTIONS:
                self.mean = options.floats(_NORMALIZATION_MEAN) or None
                self.deviation = options.floats(_NORMALIZATION_DEVIATION) or None

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """The name of each class, from the attached label file."""
        if self._label_file is None:
            return ()
        try:
            return parse_labels(self.files[self._label_file].decode("utf-8-sig", "replace")).names
        except InputError as error:
            raise FormatError(f"the attached file {self._label_file!r}: {error}") from None

    def __repr__(self) -> str:
        return (
            f"<Metadata {self.name!r}: mean {self.mean}, deviation {self.deviation}, "
            f"files {listing(self.files)}>"
        )


def read_metadata(network: _core.Network) -> Metadata:
    """The metadata among a network's attachments."""
    names = network.attachment_names()
    table, archive = (
        network.attachment(names.index(name)) if name in names else b""
        for name in ("TFLITE_METADATA", "zip")
    )
    return Metadata(table, archive)
