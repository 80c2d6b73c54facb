"""What a file says about itself: TFLite's metadata table and zip archive, or ONNX's fields."""

from __future__ import annotations

import re
import struct
from collections.abc import Mapping
from functools import cached_property

from pynn import _core
from pynn._base.archive import Files
from pynn._base.errors import FormatError, InputError
from pynn._base.flatbuffer import Table
from pynn._base.text import listing
from pynn._data.labels import one_a_line, parse_labels, python_dict_labels

# Fields and values of TFLite's metadata schema.
_MODEL_NAME, _MODEL_DESCRIPTION, _MODEL_VERSION, _MODEL_SUBGRAPHS = 0, 1, 2, 3
_MODEL_AUTHOR, _MODEL_LICENSE = 4, 5
_SUBGRAPH_INPUTS, _SUBGRAPH_OUTPUTS = 2, 3
_TENSOR_CONTENT, _TENSOR_PROCESS_UNITS, _TENSOR_FILES = 3, 4, 6
_CONTENT_PROPERTIES_TYPE, _CONTENT_PROPERTIES = 0, 1
_AUDIO_SAMPLE_RATE = 0
_AUDIO_PROPERTIES = 4
_UNIT_OPTIONS_TYPE, _UNIT_OPTIONS = 0, 1
_NORMALIZATION_MEAN, _NORMALIZATION_DEVIATION = 0, 1
_FILE_NAME, _FILE_TYPE = 0, 2
_NORMALIZATION_OPTIONS = 1
_LABEL_FILE_TYPES = (2, 3)  # for an axis, and for values


class Metadata:
    """What a model's file says about it. Whatever it leaves out is empty or None.

    Attributes
    ----------
    name, description, version, author, license, producer : str
    properties : dict of str
        An ONNX model's own keys and values.
    mean, deviation : tuple of float or None
        The first input is ``(pixel - mean) / deviation``: one value, or one for each channel.
    sample_rate : int or None
        In Hz, if the first input is a sound.
    files : Mapping[str, bytes]
        The attached files by name.
    """

    __module__ = "pynn"

    def __init__(self, table: bytes = b"", archive: bytes = b"") -> None:
        self.name = self.description = self.version = self.author = self.license = ""
        self.producer = ""
        self.properties: dict[str, str] = {}
        self.mean: tuple[float, ...] | None = None
        self.deviation: tuple[float, ...] | None = None
        self.sample_rate: int | None = None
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
                self._read_content(tensor.table(_TENSOR_CONTENT))
            files = (f for t in subgraph.tables(_SUBGRAPH_OUTPUTS) for f in t.tables(_TENSOR_FILES))
            names = (f.text(_FILE_NAME) for f in files if f.byte(_FILE_TYPE) in _LABEL_FILE_TYPES)
            if (name := next(names, None)) in self.files:
                self._label_file = name

    def _read_onnx(self, fields: Mapping[str, str]) -> None:
        prefix = "metadata."
        self.properties = {k[len(prefix) :]: v for k, v in fields.items() if k.startswith(prefix)}
        self.name = fields.get("graph_name", "")
        said = self.properties.get
        described = fields.get("doc_string") or fields.get("graph_doc_string")
        self.description = described or said("description", "")
        version = fields.get("model_version", "0")
        self.version = said("version", "") if version == "0" else version
        self.author = said("model_author") or said("author", "")
        self.license = said("model_license") or said("license", "")
        if re.fullmatch("[0-9]{1,7}", rate := said("sample_rate", "")):
            self.sample_rate = int(rate) or None
        if self.author == "Ultralytics":
            self.mean, self.deviation = (0.0,), (255.0,)
        self.producer = " ".join(
            filter(None, (fields.get("producer_name"), fields.get("producer_version")))
        )

    def _read_normalization(self, tensor: Table) -> None:
        for unit in tensor.tables(_TENSOR_PROCESS_UNITS):
            options = unit.table(_UNIT_OPTIONS)
            if options is not None and unit.byte(_UNIT_OPTIONS_TYPE) == _NORMALIZATION_OPTIONS:
                self.mean = options.floats(_NORMALIZATION_MEAN) or None
                self.deviation = options.floats(_NORMALIZATION_DEVIATION) or None

    def _read_content(self, content: Table | None) -> None:
        if content is not None and content.byte(_CONTENT_PROPERTIES_TYPE) == _AUDIO_PROPERTIES:
            audio = content.table(_CONTENT_PROPERTIES)
            self.sample_rate = (audio and audio.integer(_AUDIO_SAMPLE_RATE, "I")) or None

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """The name of each class, from the attached label file or the property "names"."""
        if self._label_file is None:
            try:
                return python_dict_labels(self.properties.get("names", "")).names
            except InputError as error:
                raise FormatError(f'the property "names": {error}') from None
        # The schema's label files have one name a line. Others are known only by their names.
        parse = parse_labels if self._label_file.endswith((".csv", ".json")) else one_a_line
        try:
            return parse(self.files[self._label_file].decode("utf-8-sig", "replace")).names
        except InputError as error:
            raise FormatError(f"the attached file {self._label_file!r}: {error}") from None

    def __repr__(self) -> str:
        return (
            f"<Metadata {self.name!r}: mean {self.mean}, deviation {self.deviation}, "
            f"files {listing(self.files)}>"
        )


def onnx_fields(network: _core.Network) -> dict[str, str]:
    """An ONNX model's descriptive fields by name, and its properties as "metadata.<key>"."""
    return {
        name.removeprefix("onnx."): network.attachment(i).decode(errors="replace")
        for i, name in enumerate(network.attachment_names())
        if name.startswith("onnx.")
    }


def read_metadata(network: _core.Network) -> Metadata:
    """The metadata among a network's attachments."""
    names = network.attachment_names()
    table, archive = (
        network.attachment(names.index(name)) if name in names else b""
        for name in ("TFLITE_METADATA", "zip")
    )
    metadata = Metadata(table, archive)
    if fields := onnx_fields(network):
        metadata._read_onnx(fields)
    return metadata
