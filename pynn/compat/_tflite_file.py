"""A .tflite file's own account of its tensors and signatures.

A network keeps only the tensors that it computes with, while scripts index the file's whole list.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from pynn._base.dtypes import Array, numpy_dtype
from pynn._base.flatbuffer import Table

_MODEL_SUBGRAPHS, _MODEL_BUFFERS, _MODEL_SIGNATURES = 2, 4, 7
_SUBGRAPH_TENSORS, _SUBGRAPH_INPUTS, _SUBGRAPH_OUTPUTS = range(3)
_SHAPE, _TYPE, _BUFFER, _NAME, _QUANTIZATION, _IS_VARIABLE, _SPARSITY, _SHAPE_SIGNATURE = range(8)
_SCALES, _ZERO_POINTS, _AXIS = 2, 3, 6
_SIGNATURE_INPUTS, _SIGNATURE_OUTPUTS, _SIGNATURE_KEY, _SIGNATURE_SUBGRAPH = 0, 1, 2, 4
_ENTRY_NAME, _ENTRY_TENSOR = range(2)
_BUFFER_DATA = 0

# By the values of the schema's TensorType. Integers of 2 and 4 bits count as bytes.
_TYPES = (
    *("float32", "float16", "int32", "uint8", "int64", "bytes", "bool", "int16", "complex64"),
    *("int8", "float64", "complex128", "uint64", "object", "object", "uint32", "uint16", "int8"),
    *("bfloat16", "int8", "uint8"),
)


class Signature(NamedTuple):
    """A named entry point. Its tensors' numbers are in the order of their names."""

    subgraph: int
    inputs: dict[str, int]
    outputs: dict[str, int]


def _numbers(table: Table | None, field: int, dtype: Any = np.int32) -> Array:
    data = b"" if table is None else table.vector(field, np.dtype(dtype).itemsize)
    return np.frombuffer(data, dtype).copy()


def _copied(details: dict[str, Any]) -> dict[str, Any]:
    copy = dict(details)
    for key, value in details.items():
        if isinstance(value, np.ndarray):
            copy[key] = value.copy()
        elif isinstance(value, dict):
            copy[key] = _copied(value)
    return copy


def _named_tensors(signature: Table, field: int) -> dict[str, int]:
    entries = (signature.item(field, i) for i in range(signature.count(field)))
    return dict(sorted((e.text(_ENTRY_NAME), e.integer(_ENTRY_TENSOR)) for e in entries))


class File:
    """The tables of a file that `pynn.read` has accepted."""

    def __init__(self, data: memoryview) -> None:
        if bytes(data[4:8]) != b"TFL3":
            raise ValueError("the model is not a .tflite file; run it with pynn.load")
        self.root = Table.root(data)
        self.subgraph_count = self.root.count(_MODEL_SUBGRAPHS)
        self.signatures: dict[str, Signature] = {}
        for i in range(self.root.count(_MODEL_SIGNATURES)):
            table = self.root.item(_MODEL_SIGNATURES, i)
            self.signatures[table.text(_SIGNATURE_KEY)] = Signature(
                table.integer(_SIGNATURE_SUBGRAPH),
                _named_tensors(table, _SIGNATURE_INPUTS),
                _named_tensors(table, _SIGNATURE_OUTPUTS),
            )


class TensorList:
    """The tensors of one subgraph, by number."""

    def __init__(self, file: File, subgraph: int) -> None:
        if not 0 <= subgraph < file.subgraph_count:
            raise ValueError(f"there is no subgraph {subgraph}; there are {file.subgraph_count}")
        self._root = file.root
        self._details: dict[int, dict[str, Any]] = {}  # scripts ask again for every frame
        self._subgraph = file.root.item(_MODEL_SUBGRAPHS, subgraph)
        self.count = self._subgraph.count(_SUBGRAPH_TENSORS)
        self.inputs: list[int] = _numbers(self._subgraph, _SUBGRAPH_INPUTS).tolist()
        self.outputs: list[int] = _numbers(self._subgraph, _SUBGRAPH_OUTPUTS).tolist()

    def _table(self, number: int) -> Table:
        if not 0 <= number < self.count:
            raise ValueError(f"there is no tensor {number}; the model has {self.count}")
        return self._subgraph.item(_SUBGRAPH_TENSORS, number)

    def is_variable(self, number: int) -> bool:
        """Whether operators keep their state in the tensor."""
        return bool(self._table(number).byte(_IS_VARIABLE))

    def details(self, number: int) -> dict[str, Any]:
        """The tensor as the Interpreter describes it, with its stored shape."""
        if number not in self._details:
            self._details[number] = self._read_details(number)
        return _copied(self._details[number])

    def _read_details(self, number: int) -> dict[str, Any]:
        table = self._table(number)
        shape, signature = _numbers(table, _SHAPE), _numbers(table, _SHAPE_SIGNATURE)
        quantization = table.table(_QUANTIZATION)
        scales = _numbers(quantization, _SCALES, np.float32)
        points = np.resize(_numbers(quantization, _ZERO_POINTS, np.int64), scales.shape)
        kind = table.byte(_TYPE)
        return {
            "name": table.text(_NAME),
            "index": number,
            "shape": shape,
            "shape_signature": signature if signature.size else shape,
            "dtype": numpy_dtype(_TYPES[kind] if kind < len(_TYPES) else "object").type,
            "quantization": (float(scales[0]), int(points[0])) if scales.size == 1 else (0.0, 0),
            "quantization_parameters": {
                "scales": scales,
                "zero_points": points.astype(np.int32),
                "quantized_dimension": quantization.integer(_AXIS) if quantization else 0,
                "block_size": 0,
            },
            "sparsity_parameters": {},
        }

    def constant(self, number: int) -> Array | None:
        """A copy of the tensor's data, if the file has it as a plain array."""
        table, details = self._table(number), self.details(number)
        buffer = table.integer(_BUFFER)
        if buffer == 0 or table.table(_SPARSITY) or details["dtype"] in (np.bytes_, np.object_):
            return None
        data = self._root.item(_MODEL_BUFFERS, buffer).vector(_BUFFER_DATA, 1)
        if len(data) != np.prod(details["shape"]) * np.dtype(details["dtype"]).itemsize:
            return None
        return np.frombuffer(data, details["dtype"]).reshape(details["shape"]).copy()
