"""One pooling layer as a .tflite file, for LiteRT to run."""

from __future__ import annotations

from typing import Any

import numpy as np

from pynn._base.extras import require
from pynn._base.tensor import TensorInfo
from pynn.bench._pooling_layers import PoolingLayer

_SCHEMA_VERSION = 3
_OPERATORS = {"average": 1, "max": 17}
_TENSOR_TYPES = {"float32": 0, "int8": 9}
_POOL_OPTIONS = 5
_SAME, _VALID = 0, 1

# Each table's fields, in the schema's order, with the builder's names for their types.
_OFFSET = "UOffsetTRelative"
_TABLES = {
    "Buffer": {},
    "Model": {"version": "Uint32"}
    | dict.fromkeys(("operator_codes", "subgraphs", "description", "buffers"), _OFFSET),
    "Operator": {"opcode_index": "Uint32", "inputs": _OFFSET, "outputs": _OFFSET}
    | {"options_type": "Uint8", "options": _OFFSET},
    "OperatorCode": {"code": "Int8"},
    "Pool": {"padding": "Int8"}
    | dict.fromkeys(("stride_w", "stride_h", "filter_width", "filter_height"), "Int32"),
    "Quantization": dict.fromkeys(("min", "max", "scale", "zero_point"), _OFFSET),
    "SubGraph": dict.fromkeys(("tensors", "inputs", "outputs", "operators"), _OFFSET),
    "Tensor": {"shape": _OFFSET, "type": "Int8", "buffer": "Uint32"}
    | dict.fromkeys(("name", "quantization"), _OFFSET),
}


class _Writer:
    def __init__(self) -> None:
        self.builder = require("flatbuffers", "writing a layer for LiteRT").Builder(0)

    def table(self, table: str, **values: int) -> Any:
        self.builder.StartObject(len(_TABLES[table]))
        for slot, (field, kind) in enumerate(_TABLES[table].items()):
            getattr(self.builder, f"Prepend{kind}Slot")(slot, values.get(field, 0), 0)
        return self.builder.EndObject()

    def numbers(self, values: Any, dtype: str = "int32") -> Any:
        return self.builder.CreateNumpyVector(np.array(values, dtype, ndmin=1))

    def tables(self, *offsets: int) -> Any:
        self.builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            self.builder.PrependUOffsetTRelative(offset)
        return self.builder.EndVector()

    def tensor(self, info: TensorInfo) -> Any:
        fields = {"shape": self.numbers(info.shape), "type": _TENSOR_TYPES[str(info.dtype_name)]}
        if info.quantization is not None:
            fields["quantization"] = self.table(
                "Quantization",
                scale=self.numbers(info.quantization.scale, "float32"),
                zero_point=self.numbers(info.quantization.zero_point, "int64"),
            )
        return self.table("Tensor", **fields)


def can_express(dtype: str) -> bool:
    """Whether LiteRT pools in this type."""
    return dtype in _TENSOR_TYPES


def as_tflite(layer: PoolingLayer, source: TensorInfo, result: TensorInfo) -> bytes:
    """The layer over the same windows. TFLite's averages leave the padding out of the divisor."""
    w = _Writer()
    stays_inside = (layer.output_side - 1) * layer.stride + layer.size <= layer.input_side
    options = w.table(
        "Pool",
        padding=_VALID if stays_inside else _SAME,
        stride_w=layer.stride,
        stride_h=layer.stride,
        filter_width=layer.size,
        filter_height=layer.size,
    )
    ends = {"inputs": w.numbers(0), "outputs": w.numbers(1)}
    operator = w.table("Operator", options_type=_POOL_OPTIONS, options=options, **ends)
    tensors = w.tables(w.tensor(source), w.tensor(result))
    model = w.table(
        "Model",
        version=_SCHEMA_VERSION,
        operator_codes=w.tables(w.table("OperatorCode", code=_OPERATORS[layer.kind])),
        subgraphs=w.tables(
            w.table("SubGraph", tensors=tensors, operators=w.tables(operator), **ends)
        ),
        buffers=w.tables(w.table("Buffer")),
    )
    w.builder.Finish(model, b"TFL3")
    return bytes(w.builder.Output())
