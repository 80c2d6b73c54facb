"""PyArmNN's tensors and their descriptions."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator, Sequence
from typing import Any, Self, TypeAlias

import numpy as np

import pynn
from pynn._base.dtypes import Array

DataType_Float16 = 0
DataType_Float32 = 1
DataType_QAsymmU8 = 2
DataType_Signed32 = 3
DataType_Boolean = 4
DataType_QSymmS16 = 5
DataType_QSymmS8 = 7
DataType_QAsymmS8 = 8
DataType_Signed64 = 10

_DTYPES = {
    DataType_Float16: "float16",
    DataType_Float32: "float32",
    DataType_QAsymmU8: "uint8",
    DataType_Signed32: "int32",
    DataType_Boolean: "bool",
    DataType_QSymmS16: "int16",
    DataType_QAsymmS8: "int8",
    DataType_QSymmS8: "int8",
    DataType_Signed64: "int64",
}
_QUANTIZED = (DataType_QAsymmU8, DataType_QSymmS16, DataType_QSymmS8, DataType_QAsymmS8)


class TensorShape:
    """The sizes of a tensor, made from a tuple."""

    def __init__(self, sizes: Sequence[int]) -> None:
        self._sizes = [operator.index(size) for size in sizes]

    def GetNumDimensions(self) -> int:
        """The rank."""
        return len(self._sizes)

    def GetNumElements(self) -> int:
        """The product of the sizes; 0 if there are none."""
        return math.prod(self._sizes) if self._sizes else 0

    def _checked(self, axis: int) -> int:
        if not -len(self) <= axis < len(self):
            raise ValueError(f"there is no dimension {axis} in the shape {tuple(self)}")
        return axis

    def __getitem__(self, axis: int) -> int:
        return self._sizes[self._checked(axis)]

    def __setitem__(self, axis: int, size: int) -> None:
        self._sizes[self._checked(axis)] = operator.index(size)

    def __iter__(self) -> Iterator[int]:
        return iter(self._sizes)

    def __len__(self) -> int:
        return len(self._sizes)

    def __repr__(self) -> str:
        return (
            f"TensorShape{{Shape({', '.join(map(str, self))}), NumDimensions: {len(self)}, "
            f"NumElements: {self.GetNumElements()}}}"
        )


class _Described:
    """What a description and a tensor both tell."""

    _shape: TensorShape
    _data_type: int

    def GetShape(self) -> TensorShape:
        """The sizes."""
        return self._shape

    def GetDataType(self) -> int:
        """One of the ``DataType_`` numbers."""
        return self._data_type

    def GetNumDimensions(self) -> int:
        """The rank."""
        return self._shape.GetNumDimensions()

    def GetNumElements(self) -> int:
        """How many values there are."""
        return self._shape.GetNumElements()

    def GetNumBytes(self) -> int:
        """The size of the values."""
        return self.GetNumElements() * self._dtype().itemsize

    def _dtype(self) -> np.dtype[Any]:
        if self._data_type not in _DTYPES:
            raise ValueError(f"{self._data_type!r} is not one of the DataType_ numbers")
        return np.dtype(_DTYPES[self._data_type])

    def _counts(self) -> str:
        return f"NumDimensions: {self.GetNumDimensions()}, NumElements: {self.GetNumElements()}"


class TensorInfo(_Described):
    """A shape, data type and quantization; or a copy of another TensorInfo."""

    def __init__(
        self,
        shape: TensorShape | TensorInfo | None = None,
        dataType: int = DataType_Float32,
        quantizationScale: float = 0.0,
        quantizationOffset: int = 0,
        isConstant: bool = False,
    ) -> None:
        self._data_type, self._offset, self._constant = dataType, quantizationOffset, isConstant
        self.SetQuantizationScale(1.0 if shape is None else quantizationScale)
        if isinstance(shape, TensorInfo):
            vars(self).update(vars(shape))
            shape = shape.GetShape()
        self.SetShape(shape or TensorShape(()))

    def SetShape(self, shape: TensorShape) -> None:
        """Take a copy of `shape`."""
        self._shape = TensorShape(tuple(shape))

    def SetDataType(self, dataType: int) -> None:
        """Change the type."""
        self._data_type = dataType

    def GetQuantizationScale(self) -> float:
        """The real value of one step."""
        return self._scale

    def SetQuantizationScale(self, scale: float) -> None:
        """Change the scale, which is kept as float32."""
        self._scale = float(np.float32(scale))

    def GetQuantizationOffset(self) -> int:
        """The stored value of a real zero."""
        return self._offset

    def SetQuantizationOffset(self, offset: int) -> None:
        """Change the offset."""
        self._offset = offset

    def IsQuantized(self) -> bool:
        """Whether the type is a quantized one."""
        return self._data_type in _QUANTIZED

    def IsConstant(self) -> bool:
        """The flag that later releases of Arm NN want on inputs. pynn ignores it."""
        return self._constant

    def SetConstant(self, IsConstant: bool = True) -> None:
        """Change that flag."""
        self._constant = IsConstant

    def IsTypeSpaceMatch(self, other: TensorInfo) -> bool:
        """Whether stored values mean the same in both."""
        return self._data_type == other._data_type and (
            not self.IsQuantized() or (self._scale, self._offset) == (other._scale, other._offset)
        )

    def __repr__(self) -> str:
        return (
            f"TensorInfo{{DataType: {self._data_type}, IsQuantized: {self.IsQuantized():d}, "
            f"QuantizationScale: {self._scale:f}, QuantizationOffset: {self._offset}, "
            f"{self._counts()}}}"
        )


def describe(port: pynn.Port) -> TensorInfo:
    """A port in Arm NN's terms, where a scalar has one element and an unknown size is 1."""
    data_type = next((key for key, name in _DTYPES.items() if name == port.info.dtype_name), None)
    if data_type is None:
        raise RuntimeError(f"Arm NN has no type for {port!r}; run the model with pynn.load")
    shape = TensorShape([1 if size is None else size for size in port.shape or (1,)])
    q = port.quantization
    scale, offset = (np.ravel(q.scale)[0], np.ravel(q.zero_point)[0]) if q else (0, 0)
    return TensorInfo(shape, data_type, scale, int(offset))


class _BaseTensor(_Described):
    """A description with an array."""

    _array: Any
    _info: TensorInfo

    def _hold(self, source: TensorInfo | _BaseTensor | None) -> None:
        """Take the description of `source`, and share its array if it has one."""
        self._array = source._array if isinstance(source, _BaseTensor) else None
        if not isinstance(source, TensorInfo | _BaseTensor | None):
            raise ValueError(f"expected a TensorInfo or a tensor, not {type(source).__name__}")
        self._info = TensorInfo(source._info if isinstance(source, _BaseTensor) else source)
        self._shape, self._data_type = self._info.GetShape(), self._info.GetDataType()

    def GetInfo(self) -> TensorInfo:
        """The description."""
        return self._info

    def get_memory_area(self) -> Any:
        """The array itself; None for a tensor that was made from nothing."""
        return self._array

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin._hold(self)
        return twin

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}{{DataType: {self._data_type}, "
            f"NumBytes: {self.GetNumBytes()}, {self._counts()}}}"
        )


class Tensor(_BaseTensor):
    """A flat array for an output: new for a TensorInfo, or shared with another Tensor."""

    def __init__(self, source: TensorInfo | Tensor | None = None) -> None:
        self._hold(source)
        if isinstance(source, TensorInfo):
            self._array = np.zeros(self.GetNumElements(), self._dtype())


class ConstTensor(_BaseTensor):
    """An input: a TensorInfo and an array with its type and element count, or another tensor."""

    def __init__(self, source: TensorInfo | _BaseTensor | None = None, data: Any = None) -> None:
        self._hold(source)
        if not isinstance(source, TensorInfo):
            return
        if data is None:
            raise ValueError("a ConstTensor needs an array after its TensorInfo")
        if not isinstance(data, np.ndarray) or data.dtype != self._dtype():
            found = data.dtype if isinstance(data, np.ndarray) else type(data).__name__
            raise TypeError(f"expected a NumPy array of {self._dtype()}, found {found}")
        if data.size != self.GetNumElements():
            raise ValueError(f"expected the shape {tuple(self._shape)}, found {data.shape}")
        self._array = data


Binding: TypeAlias = tuple[int, TensorInfo]


def make_input_tensors(
    inputs_binding_info: Sequence[Binding], input_data: Sequence[Array]
) -> list[tuple[int, ConstTensor]]:
    """Pair each input's binding id with its array, for `IRuntime.EnqueueWorkload`."""
    if len(inputs_binding_info) != len(input_data):
        raise ValueError(f"{len(inputs_binding_info)} binding(s) got {len(input_data)} array(s)")
    pairs = zip(inputs_binding_info, input_data, strict=True)
    return [(binding[0], ConstTensor(binding[1], data)) for binding, data in pairs]


def make_output_tensors(outputs_binding_info: Sequence[Binding]) -> list[tuple[int, Tensor]]:
    """Pair each output's binding id with a new tensor, which calls may reuse."""
    return [(binding[0], Tensor(binding[1])) for binding in outputs_binding_info]


def workload_tensors_to_ndarray(workload_tensors: Sequence[tuple[int, _BaseTensor]]) -> list[Array]:
    """A view of each tensor, in its shape."""
    return [t.get_memory_area().reshape(tuple(t.GetShape())) for _, t in workload_tensors]


def from_output_tensor(output_tensor: tuple[int, _BaseTensor]) -> tuple[Array, TensorInfo]:
    """The flat array and the description of one item of `make_output_tensors`."""
    return output_tensor[1].get_memory_area(), output_tensor[1].GetInfo()


def _limits(dtype: str) -> tuple[int, int]:
    if dtype not in ("uint8", "int8", "int16", "int32"):
        raise ValueError(f"expected 'uint8', 'int8', 'int16' or 'int32', not {dtype!r}")
    return np.iinfo(dtype).min, np.iinfo(dtype).max


def quantize(value: float, scale: float, offset: int, target_dtype: str) -> int:
    """One real number as a stored one, rounding halves away from zero and saturating."""
    low, high = _limits(target_dtype)
    with np.errstate(all="ignore"):
        steps = np.float32(value) / np.float32(scale)
    whole = pynn.Tensor.quantize(steps, "int64", pynn.Quantization(1)).numpy()
    return max(low, min(high, int(whole) + int(offset)))


def dequantize(value: int, scale: float, offset: int, from_dtype: str) -> float:
    """One stored number as a real one."""
    low, high = _limits(from_dtype)
    if not low <= value <= high:
        raise ValueError(f"{value} is outside the range of {from_dtype}")
    return float(np.float32(int(value) - offset) * np.float32(scale))
