"""Builds and inspects .armnn files with the official flatbuffers package, apart from pynn.

A table is a list of its fields in the schema's order. A field is None if it is absent, a NumPy
scalar, a string, a NumPy array for a vector of scalars, a list for a table, `Tables` for a vector
of tables, or a `Connection`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import flatbuffers
import numpy as np
from flatbuffers import number_types
from flatbuffers.table import Table

# The tag in the union of layers, and the number in the list of layer types.
LAYERS = {
    "Activation": (1, 9),
    "Addition": (2, 0),
    "Constant": (5, 12),
    "Convolution2d": (6, 7),
    "DepthwiseConvolution2d": (7, 8),
    "FullyConnected": (8, 11),
    "Input": (9, 1),
    "Output": (11, 3),
    "Pooling2d": (13, 4),
    "Reshape": (14, 5),
    "Softmax": (15, 6),
    "Equal": (19, 17),
    "Rsqrt": (23, 21),
    "Greater": (25, 24),
    "ResizeBilinear": (26, 25),
    "Subtraction": (27, 26),
    "StridedSlice": (28, 27),
    "Gather": (29, 28),
    "Merger": (31, 30),
    "Concat": (41, 39),
    "TransposeConvolution2d": (44, 42),
    "Abs": (47, 46),
    "UnidirectionalSequenceLstm": (64, 63),
    "ScatterNd": (73, 72),
}
DATA_TYPES = {
    "Float16": 0,
    "Float32": 1,
    "QuantisedAsymm8": 2,
    "Signed32": 3,
    "Boolean": 4,
    "QuantisedSymm16": 5,
    "QAsymmU8": 6,
    "QSymmS16": 7,
    "QAsymmS8": 8,
    "QSymmS8": 9,
}
NHWC, NCHW = np.int8(0), np.int8(1)


class Tables(tuple[Any, ...]):
    """A vector of tables."""


class Connection(NamedTuple):
    layer: int
    slot: int = 0


def _write(builder: flatbuffers.Builder, value: Any) -> int:
    if isinstance(value, str):
        return builder.CreateString(value)
    if isinstance(value, np.ndarray):
        return builder.CreateNumpyVector(value)
    if isinstance(value, Tables):
        offsets = [_write(builder, table) for table in value]
        builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            builder.PrependUOffsetTRelative(offset)
        return builder.EndVector()
    inline = (np.generic, Connection, type(None))
    children = {i: _write(builder, v) for i, v in enumerate(value) if not isinstance(v, inline)}
    builder.StartObject(len(value))
    for i, field in enumerate(value):
        if i in children:
            builder.PrependUOffsetTRelativeSlot(i, children[i], 0)
        elif isinstance(field, Connection):
            builder.Prep(4, 8)
            builder.PrependUint32(field.slot)
            builder.PrependUint32(field.layer)
            builder.PrependStructSlot(i, builder.Offset(), 0)
        elif field is not None:
            getattr(builder, f"Prepend{field.dtype.name.title()}")(field.item())
            builder.Slot(i)
    return builder.EndObject()


def uints(*values: int) -> list[np.uint32]:
    """Consecutive fields of that type."""
    return [np.uint32(value) for value in values]


def info(
    shape: Sequence[int],
    data_type: str = "Float32",
    scale: float | Sequence[float] | None = None,
    offset: int | None = None,
    *,
    dimensionality: int | None = None,
    known: Sequence[bool] | None = None,
) -> list[Any]:
    """A TensorInfo. What is not given keeps the schema's default."""
    per_axis = isinstance(scale, Sequence)
    return [
        np.array(shape, np.uint32),
        np.int8(DATA_TYPES[data_type]),
        None if scale is None or per_axis else np.float32(scale),
        None if offset is None else np.int32(offset),
        np.array(scale, np.float32) if per_axis else None,
        None,
        None if dimensionality is None else np.uint32(dimensionality),
        None if known is None else np.array(known, np.uint8),
    ]


def constant(array: np.ndarray, described: list[Any] | None = None) -> list[Any]:
    """A ConstTensor, by default of float32. Its data are stored as integers of the same size."""
    tag = array.itemsize.bit_length()
    data = np.ascontiguousarray(array).ravel().view(f"i{array.itemsize}")
    return [described or info(array.shape), np.uint8(tag), [data]]


def layer(
    kind: str,
    index: int,
    sources: Sequence[int | Connection | list[Any]] = (),
    outputs: Sequence[list[Any]] = (),
    *fields: Any,
    name: str | None = None,
    binding: int = 0,
    tag: int | None = None,
    label: int | None = None,
) -> list[Any]:
    """An AnyLayer. A source is a layer's index, a connection, or a whole InputSlot."""
    slots = [
        s if isinstance(s, list) else [np.uint32(i), Connection(s) if isinstance(s, int) else s]
        for i, s in enumerate(sources)
    ]
    base = [
        np.uint32(index),
        f"{kind}Layer" if name is None else name,
        np.uint32(LAYERS[kind][1] if label is None else label),
        Tables(slots),
        Tables([np.uint32(i), output] for i, output in enumerate(outputs)),
    ]
    if kind in ("Input", "Output"):
        base = [base, np.int32(binding)]
    return [np.uint8(LAYERS[kind][0] if tag is None else tag), [base, *fields]]


def build(
    layers: Sequence[list[Any]],
    input_ids: Sequence[int],
    output_ids: Sequence[int],
    features: Sequence[int] | None = None,
    identifier: bytes | None = b"ARMN",
) -> bytes:
    """A file. The features are the binding scheme, the weights' layout and constants as inputs."""
    builder = flatbuffers.Builder()
    graph = [
        Tables(layers),
        np.array(input_ids, np.int32),
        np.array(output_ids, np.int32),
        None if features is None else uints(*features),
    ]
    builder.Finish(_write(builder, graph), identifier)
    return bytes(builder.Output())


def single(
    kind: str,
    inputs: Sequence[list[Any]],
    output: list[Any],
    *fields: Any,
    weights_layout: int = 0,
    **options: Any,
) -> bytes:
    """A file of one layer between its inputs and its output."""
    n = len(inputs)
    layers = [layer("Input", i, [], [inputs[i]], name=f"in{i}", binding=i) for i in range(n)]
    layers.append(layer(kind, n, range(n), [output], *fields, **options))
    layers.append(layer("Output", n + 1, [n]))
    return build(layers, range(n), [0], [1, weights_layout, weights_layout])


class View:
    """A table of an existing file, whose fields are read by their positions."""

    def __init__(self, data: bytes, position: int | None = None) -> None:
        root = int.from_bytes(data[:4], "little")
        self._table = Table(data, root if position is None else position)

    def _offset(self, field: int) -> int:
        return self._table.Offset(4 + 2 * field)

    def has(self, field: int) -> bool:
        return self._offset(field) != 0

    def scalar(self, field: int, kind: str = "Int32") -> Any:
        return self._table.GetSlot(4 + 2 * field, 0, getattr(number_types, f"{kind}Flags"))

    def vector(self, field: int, kind: str = "Int32") -> np.ndarray:
        flags = getattr(number_types, f"{kind}Flags")
        return self._table.GetVectorAsNumpy(flags, self._offset(field))

    def child(self, field: int) -> View:
        return View(self._table.Bytes, self._table.Indirect(self._table.Pos + self._offset(field)))

    def tables(self, field: int) -> list[View]:
        table, offset = self._table, self._offset(field)
        start, count = table.Vector(offset), table.VectorLen(offset)
        return [View(table.Bytes, table.Indirect(start + 4 * i)) for i in range(count)]

    def layer(self, kind: str) -> View:
        """The table of a file's only layer of this kind."""
        (found,) = (t for t in self.tables(0) if t.scalar(0, "Uint8") == LAYERS[kind][0])
        return found.child(1)
