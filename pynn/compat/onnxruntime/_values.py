"""OrtValue and IOBinding, over NumPy arrays."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from pynn._base.dtypes import Array, numpy_dtype

# By the values of ONNX's TensorProto.DataType.
_ELEMENT_TYPES = {
    **{1: "float32", 2: "uint8", 3: "int8", 4: "uint16", 5: "int16", 6: "int32", 7: "int64"},
    **{9: "bool", 10: "float16", 11: "float64", 12: "uint32", 13: "uint64", 14: "complex64"},
    16: "bfloat16",
}


def type_text(dtype_name: str | None) -> str:
    """A type as ONNX writes it."""
    names = {"float32": "float", "float64": "double"}
    return f"tensor({names.get(dtype_name or '', dtype_name)})"


def _dtype(element_type: Any) -> np.dtype[Any]:
    if isinstance(element_type, int):
        return numpy_dtype(_ELEMENT_TYPES[element_type])
    dtype: np.dtype[Any] = np.dtype(element_type)
    return dtype


def _require_cpu(device_type: str) -> None:
    if device_type != "cpu":
        raise RuntimeError(f"pynn runs only on the CPU, not on {device_type!r}")


def _array_at(address: int, element_type: Any, shape: Sequence[int]) -> Array:
    dtype = _dtype(element_type)
    size = math.prod(shape) * dtype.itemsize
    if size == 0:
        return np.empty(shape, dtype)
    if not address:
        raise RuntimeError("buffer_ptr is null")
    memory: Any = (ctypes.c_char * size).from_address(address)
    return np.frombuffer(memory, dtype).reshape(shape)


class OrtValue:
    """A tensor. It shares the memory of the array that it is made from."""

    def __init__(self, array: Array) -> None:
        self._array = array

    @classmethod
    def ortvalue_from_numpy(
        cls, numpy_obj: Array, /, device_type: str = "cpu", device_id: int = 0
    ) -> OrtValue:
        """From an array."""
        _require_cpu(device_type)
        return cls(np.asarray(numpy_obj, order="C"))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls, shape: Sequence[int], element_type: Any, device_type: str = "cpu", device_id: int = 0
    ) -> OrtValue:
        """Of zeros."""
        _require_cpu(device_type)
        return cls(np.zeros(shape, _dtype(element_type)))

    def numpy(self) -> Array:
        """The array."""
        return self._array

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self._array, dtype) if copy else np.asarray(self._array, dtype)

    def update_inplace(self, data: Any) -> None:
        """Copy other values into it."""
        np.copyto(self._array, np.asarray(data).reshape(self._array.shape), casting="no")

    def shape(self) -> list[int]:
        """The sizes."""
        return list(self._array.shape)

    def data_type(self) -> str:
        """Such as "tensor(float)"."""
        return type_text(self._array.dtype.name)

    def element_type(self) -> int:
        """ONNX's number for the type."""
        return next(n for n, name in _ELEMENT_TYPES.items() if name == self._array.dtype.name)

    def data_ptr(self) -> int:
        """The address of the values."""
        return int(self._array.ctypes.data)

    def device_name(self) -> str:
        """Always "cpu"."""
        return "cpu"

    def is_tensor(self) -> bool:
        """Always true."""
        return True

    has_value = is_tensor


class IOBinding:
    """Inputs and outputs for `InferenceSession.run_with_iobinding`."""

    def __init__(self, session: Any) -> None:
        self._inputs: dict[str, Array] = {}
        self._targets: dict[str, Array | None] = {}  # None where the call is to allocate
        self._results: list[Array] = []

    def bind_cpu_input(self, name: str, arr_on_cpu: Array) -> None:
        """Read an input from an array."""
        self._inputs[name] = arr_on_cpu

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        """Read an input from a value."""
        self._inputs[name] = ortvalue.numpy()

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: Any,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        """Read an input from an address, which the caller keeps valid."""
        _require_cpu(device_type)
        self._inputs[name] = _array_at(buffer_ptr, element_type, shape)

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: Any = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        """Ask for an output: in a new array, or at an address that the caller keeps valid."""
        _require_cpu(device_type)
        if buffer_ptr is None:
            self._targets[name] = None
        elif element_type is None or shape is None:
            raise ValueError("give element_type and shape with buffer_ptr")
        else:
            self._targets[name] = _array_at(buffer_ptr, element_type, shape)

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        """Write an output into a value."""
        self._targets[name] = ortvalue.numpy()

    def _store(self, results: Sequence[Array]) -> None:
        self._results = list(results)
        for i, (name, target) in enumerate(self._targets.items()):
            if target is None:
                continue
            if (target.dtype, target.shape) != (results[i].dtype, results[i].shape):
                raise RuntimeError(
                    f"output {name!r} is {results[i].dtype} {results[i].shape}, but is bound to "
                    f"{target.dtype} {target.shape}"
                )
            target[...] = results[i]
            self._results[i] = target

    def get_outputs(self) -> list[OrtValue]:
        """The last call's outputs, in the order of their binding."""
        return [OrtValue(result) for result in self._results]

    def copy_outputs_to_cpu(self) -> list[Array]:
        """Copies of the same."""
        return [result.copy() for result in self._results]

    def clear_binding_inputs(self) -> None:
        """Forget the inputs."""
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        """Forget the outputs."""
        self._targets.clear()
        self._results = []

    def synchronize_inputs(self) -> None:
        """There is nothing to wait for."""

    synchronize_outputs = synchronize_inputs
