"""Descriptions of tensors, and arrays that carry theirs."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np

from pynn._base.dtypes import FOUR_BIT, Array, dtype_name, from_bfloat16, numpy_dtype
from pynn._base.errors import InputError
from pynn._base.quantization import Quantization, blocked_shape, integer_range

if TYPE_CHECKING:
    from pynn._core import _Info

Shape: TypeAlias = tuple[int | None, ...] | None
ShapeLike: TypeAlias = Iterable[int | None] | None


def as_shape(shape: ShapeLike) -> Shape:
    """A shape as a tuple of Python ints and None."""
    if shape is None:
        return None
    try:
        sizes = tuple(None if size is None else operator.index(size) for size in shape)
    except TypeError:
        raise TypeError(f"a shape is a tuple of ints and None, not {shape!r}") from None
    if any(size is not None and size < 0 for size in sizes):
        raise InputError(f"shape {sizes} has a negative size; an unknown size is written None")
    return sizes


def matches(shape: Sequence[int], pattern: Sequence[int | None] | None) -> bool:
    """Whether `shape` differs from `pattern` only where that has None."""
    return pattern is None or (
        len(shape) == len(pattern)
        and all(wanted in (None, size) for size, wanted in zip(shape, pattern, strict=True))
    )


def _is_torch(value: Any) -> bool:
    return hasattr(value, "detach") and str(getattr(value, "dtype", "")).startswith("torch.")


def _from_torch(tensor: Any) -> Array:
    """A PyTorch tensor's values. The float types that NumPy lacks all fit in float32."""
    if "float8" in str(tensor.dtype) or "bfloat16" in str(tensor.dtype):
        tensor = tensor.float()
    elif "qint" in str(tensor.dtype) or "quint" in str(tensor.dtype):
        tensor = tensor.dequantize()
    try:
        return np.asarray(tensor.numpy(force=True))
    except (TypeError, RuntimeError) as error:
        raise InputError(f"the PyTorch tensor has no dense values: {error}") from None


def as_array(value: Any) -> Array:
    """Anything array-like, sharing its memory where that is possible."""
    if isinstance(value, np.ndarray):
        if np.any(getattr(value, "mask", False)):
            raise InputError("the array has masked elements; choose their value with .filled()")
    elif _is_torch(value):
        return _from_torch(value)
    elif isinstance(value, list | tuple) and value and _is_torch(value[0]):
        value = [as_array(item) for item in value]
    elif hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
        return np.from_dlpack(value)
    try:
        return np.asarray(value)
    except ValueError as error:
        raise InputError(f"the {type(value).__name__} is not an array: {error}") from None


def _four_bit_values(array: Array, name: str) -> Array:
    if array.dtype.name in FOUR_BIT:
        array = array.astype(np.int8)
    first, last = FOUR_BIT[name]
    if array.dtype.kind not in "iu":
        raise InputError(f"{name} holds integers, not {array.dtype}; use Tensor.quantize")
    if array.min(initial=0) < first or array.max(initial=0) > last:
        raise InputError(f"{name} holds {first} to {last}, not {array.min()} to {array.max()}")
    return array.astype(numpy_dtype(name), copy=False)


def _extremes(values: Array, axis: int | None, block_size: int | None) -> tuple[Array, Array]:
    """The least and the greatest finite value: in all, at each index of `axis`, or per block."""
    finite = np.where(np.isfinite(values), values, 0)
    if block_size is None:
        others = tuple(i for i in range(values.ndim) if i != axis)
        return finite.min(others, initial=0), finite.max(others, initial=0)
    if axis is None or operator.index(block_size) < 1:
        raise InputError(f"blocks need an axis and a positive size, not {axis} and {block_size}")
    starts = np.arange(0, values.shape[axis], block_size)
    return np.minimum.reduceat(finite, starts, axis), np.maximum.reduceat(finite, starts, axis)


class TensorInfo:
    """The shape, type and quantization of a tensor. Immutable and comparable.

    Parameters
    ----------
    shape
        A tuple in which None is an unknown size, or None for an unknown rank.
    dtype
        Anything that NumPy takes for a type, "bfloat16", or for a constant "int4" or "uint4".
        None leaves it to be inferred.
    quantization
        For an integer type whose values stand for real numbers.
    """

    __module__ = "pynn"
    __slots__ = ("_dtype_name", "_quantization", "_shape")

    def __init__(
        self, shape: ShapeLike, dtype: Any = "float32", quantization: Quantization | None = None
    ) -> None:
        self._shape = as_shape(shape)
        self._dtype_name = None if dtype is None else dtype_name(dtype)
        if quantization is not None:
            if not isinstance(quantization, Quantization):
                raise TypeError(f"expected a pynn.Quantization, not {quantization!r}")
            if dtype is None:
                raise InputError("a quantization needs the integer type that is stored")
            first, last = integer_range(dtype)
            points = quantization.zero_point
            if np.any(points < first) or np.any(points > last):
                raise InputError(f"zero point {points} is outside {self._dtype_name}'s range")
            if quantization.block_size and (self._shape is None or last > 255):
                raise InputError(
                    f"blocks need 4-bit or 8-bit integers of a known shape, not {self}"
                )
            if self._shape is not None:
                quantization = quantization._fitted(self._shape)
        self._quantization = quantization

    @classmethod
    def _from_core(cls, info: _Info) -> Self:
        self = cls.__new__(cls)
        self._dtype_name, self._shape, scales, points, axis = info[:5]
        blocks = None
        for size in info[5:]:  # the zero points of blocks cross over as a byte each
            points = np.frombuffer(points, self.dtype).astype(np.int32).tobytes()
            blocks = size, blocked_shape(self._shape or (), axis, size)
        quantized = scales or blocks
        self._quantization = (
            Quantization._from_core(scales, points, axis, blocks) if quantized else None
        )
        return self

    def _to_core(self) -> _Info:
        rule = self._quantization
        scales, points, axis, blocks = rule._key() if rule else (b"", b"", 0, None)
        if blocks is None:
            return self._dtype_name, self._shape, scales, points, axis or 0
        points = np.frombuffer(points, np.int32).astype(self.dtype).tobytes()
        return self._dtype_name, self._shape, scales, points, axis or 0, blocks[0]

    @property
    def shape(self) -> Shape:
        """The sizes, with None for an unknown one; or None if the rank is unknown."""
        return self._shape

    @property
    def dtype(self) -> np.dtype[Any] | None:
        """The type of its arrays: 8 bits for 4, and without ml_dtypes uint16 for bfloat16."""
        return None if self._dtype_name is None else numpy_dtype(self._dtype_name)

    @property
    def dtype_name(self) -> str | None:
        """The name of the type, which says "bfloat16" with or without ml_dtypes."""
        return self._dtype_name

    @property
    def quantization(self) -> Quantization | None:
        """How the stored integers stand for real numbers, if they do."""
        return self._quantization

    def __reduce__(self) -> tuple[Any, ...]:
        return self._from_core, (self._to_core(),)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, TensorInfo):
            return NotImplemented
        return self._to_core() == other._to_core()

    def __hash__(self) -> int:
        return hash(self._to_core())

    def __str__(self) -> str:
        shape = "of unknown rank" if self._shape is None else self._shape
        return f"{self._dtype_name or 'unknown type'} {shape}"

    def __repr__(self) -> str:
        quantization = f", {self._quantization!r}" if self._quantization else ""
        return f"TensorInfo({self._shape}, {self._dtype_name!r}{quantization})"


class Tensor:
    """A NumPy array with its `TensorInfo`. It is accepted wherever an array is.

    Parameters
    ----------
    array
        The stored values, whose memory is shared.
    quantization
        How they stand for real numbers.
    dtype
        "int4" or "uint4" for integers that a network is to hold in 4 bits. Arrays give each a byte.
    """

    __module__ = "pynn"
    __slots__ = ("_array", "_info")

    def __init__(
        self, array: Any, quantization: Quantization | None = None, *, dtype: Any = None
    ) -> None:
        self._array = as_array(array).view()
        name = dtype_name(self._array.dtype) if dtype is None else dtype_name(dtype)
        if isinstance(array, Tensor):
            quantization = quantization or array.quantization
            name = (array.info.dtype_name or name) if dtype is None else name
        if name in FOUR_BIT:
            self._array = _four_bit_values(self._array, name)
        elif dtype is not None and self._array.dtype != numpy_dtype(name):
            raise InputError(f"the array is {self._array.dtype}, not {name}; convert it first")
        self._info = TensorInfo(self._array.shape, name, quantization)

    @classmethod
    def _described(cls, array: Array, info: TensorInfo) -> Self:
        self = cls.__new__(cls)
        self._array, self._info = array, info
        return self

    @classmethod
    def quantize(
        cls,
        array: Any,
        dtype: Any,
        quantization: Quantization | None = None,
        axis: int | None = None,
        *,
        block_size: int | None = None,
    ) -> Self:
        """Quantize real values, rounding halves away from zero and saturating.

        Parameters
        ----------
        array
            The real values.
        dtype
            The integer type to store.
        quantization
            By default, `Quantization.from_range` of the finite values.
        axis
            With the default, gives each index of this axis its own scale.
        block_size
            With the default, gives each run of this many elements along `axis` its own instead.
        """
        values = Tensor(array).dequantize() if isinstance(array, Tensor) else as_array(array)
        if axis is not None and not -values.ndim <= axis < values.ndim:
            raise InputError(f"shape {values.shape} has no axis {axis}")
        axis = None if axis is None else axis % values.ndim
        if quantization is None:
            low, high = _extremes(values, axis, block_size)
            quantization = Quantization.from_range(
                low, high, dtype, axis=axis, block_size=block_size
            )
        elif block_size not in (None, quantization.block_size):
            raise InputError(f"block_size={block_size} contradicts {quantization}; leave it out")
        elif axis is not None and quantization._fitted(values.shape).axis != axis:
            raise InputError(f"axis={axis} contradicts {quantization!r}; leave it out")
        return cls(quantization._quantize(values, dtype), quantization, dtype=dtype)

    def dequantize(self) -> Array:
        """The real values, as a new float32 array."""
        if self.quantization is not None:
            return self.quantization._dequantize(self._array)
        if self._info.dtype_name == "bfloat16":
            return from_bfloat16(self._array)
        return self._array.astype(np.float32)

    def numpy(self) -> Array:
        """The stored values, sharing memory."""
        return self._array.view()

    @property
    def info(self) -> TensorInfo:
        """The shape, type and quantization."""
        return self._info

    @property
    def shape(self) -> tuple[int, ...]:
        """The array's shape."""
        return tuple(self._array.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the stored values."""
        return self._array.dtype

    @property
    def quantization(self) -> Quantization | None:
        """How the stored integers stand for real numbers, if they do."""
        return self._info.quantization

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False and dtype is not None and np.dtype(dtype) != self.dtype:
            raise ValueError(f"{self.dtype} values cannot become {dtype} without a copy")
        return self.numpy().astype(self.dtype if dtype is None else dtype, copy=bool(copy))

    def __dlpack__(self, **options: Any) -> Any:
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self) -> Any:
        return self._array.__dlpack_device__()

    def __repr__(self) -> str:
        quantization = f", {self.quantization!r}" if self.quantization else ""
        name = self._info.dtype_name
        dtype = f", dtype={name!r}" if name in FOUR_BIT else ""
        return f"Tensor({self._array!r}{quantization}{dtype})"
