"""A .tflite file's tensors, operators and signatures, in the Interpreter's terms."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from pynn import _core
from pynn._base.dtypes import Array, numpy_dtype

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


class _Tensor(NamedTuple):
    """As the binding lists it."""

    name: str
    type: int
    shape: bytes
    shape_signature: bytes
    is_variable: bool
    scales: bytes
    zero_points: bytes
    axis: int
    block_size: int
    block_scales: int  # the number of the tensor that holds them
    data: tuple[int, int]  # where it starts and ends in the file


def _numbers(data: bytes, dtype: Any = np.int32) -> Array:
    return np.frombuffer(data, dtype).copy()


def _copied(details: dict[str, Any]) -> dict[str, Any]:
    copy = dict(details)
    for key, value in details.items():
        if isinstance(value, np.ndarray):
            copy[key] = value.copy()
        elif isinstance(value, dict):
            copy[key] = _copied(value)
    return copy


class File:
    """The lists of a file that `pynn.read` has accepted."""

    def __init__(self, data: _core.Buffer | None) -> None:
        if data is None or bytes(memoryview(data)[4:8]) != b"TFL3":
            raise ValueError("the model is not a .tflite file; run it with pynn.load")
        self.data = data
        self.subgraphs, signatures = _core.tflite_catalog(data)
        self.signatures = {
            key: Signature(subgraph, dict(sorted(inputs)), dict(sorted(outputs)))
            for key, subgraph, inputs, outputs in signatures
        }


class Subgraph:
    """The operators of one subgraph, and its tensors by number."""

    def __init__(self, file: File, number: int) -> None:
        if not 0 <= number < len(file.subgraphs):
            raise ValueError(f"there is no subgraph {number}; there are {len(file.subgraphs)}")
        self._data, self._number = file.data, number
        self._details: dict[int, dict[str, Any]] = {}  # scripts ask again for every frame
        self.count, inputs, outputs = file.subgraphs[number]
        self.inputs: list[int] = _numbers(inputs).tolist()
        self.outputs: list[int] = _numbers(outputs).tolist()

    def _tensor(self, number: int) -> _Tensor:
        if not 0 <= number < self.count:
            raise ValueError(f"there is no tensor {number}; the model has {self.count}")
        return _Tensor(*_core.tflite_catalog(self._data, self._number, number))

    def is_variable(self, number: int) -> bool:
        """Whether operators keep their state in the tensor."""
        return self._tensor(number).is_variable

    def details(self, number: int) -> dict[str, Any]:
        """The tensor as the Interpreter describes it, with its stored shape."""
        if number not in self._details:
            self._details[number] = self._read_details(number)
        return _copied(self._details[number])

    def _read_details(self, number: int) -> dict[str, Any]:
        tensor = self._tensor(number)
        scales = _numbers(tensor.scales, np.float32)
        points = np.resize(_numbers(tensor.zero_points, np.int64), scales.shape)
        whole = (float(scales[0]), int(points[0])) if scales.size == 1 else (0.0, 0)
        if tensor.block_scales >= 0 and (blocks := self.constant(tensor.block_scales)) is not None:
            scales = blocks.ravel()
        return {
            "name": tensor.name,
            "index": number,
            "shape": _numbers(tensor.shape),
            "shape_signature": _numbers(tensor.shape_signature or tensor.shape),
            "dtype": _scalar_type(tensor),
            "quantization": whole,
            "quantization_parameters": {
                "scales": scales,
                "zero_points": points.astype(np.int32),
                "quantized_dimension": tensor.axis,
                "block_size": tensor.block_size,
            },
            "sparsity_parameters": {},
        }

    def constant(self, number: int) -> Array | None:
        """A copy of the tensor's data, if the file has it as a plain array."""
        tensor = self._tensor(number)
        dtype, shape = np.dtype(_scalar_type(tensor)), _numbers(tensor.shape)
        data = memoryview(self._data)[slice(*tensor.data)]
        if not data or dtype.kind in "SO" or len(data) != np.prod(shape) * dtype.itemsize:
            return None
        return np.frombuffer(data, dtype).reshape(shape).copy()

    def operators(self) -> list[dict[str, Any]]:
        """The operators as the Interpreter describes them."""

        def types(numbers: bytes) -> list[type]:
            return [_scalar_type(self._tensor(n)) for n in _numbers(numbers).tolist() if n != -1]

        return [
            {
                "index": index,
                "op_name": name,
                "inputs": _numbers(inputs),
                "outputs": _numbers(outputs),
                "operand_types": types(inputs),
                "result_types": types(outputs),
            }
            for index, (name, inputs, outputs) in enumerate(
                _core.tflite_catalog(self._data, self._number)
            )
        ]


def _scalar_type(tensor: _Tensor) -> type:
    return numpy_dtype(_TYPES[tensor.type] if tensor.type < len(_TYPES) else "object").type
