"""How stored integers stand for real numbers."""

import operator
from collections.abc import Sequence
from typing import Any, Self, TypeAlias

import numpy as np

from pynn._base.dtypes import FOUR_BIT, INTEGERS, Array, dtype_name, numpy_dtype
from pynn._base.errors import InputError

_Blocks: TypeAlias = tuple[int, tuple[int, ...]]  # their size, and the shape of the scales


def integer_range(dtype: Any) -> tuple[int, int]:
    """The values of a type that can be quantized."""
    name = dtype_name(dtype)
    if name in FOUR_BIT:
        return FOUR_BIT[name]
    if name not in INTEGERS:
        raise InputError(f"only integer types are quantized, not {name}")
    limits = np.iinfo(name)
    return limits.min, limits.max


def _round_half_away(values: Array) -> Array:
    whole = np.trunc(values)
    rounded: Array = whole + np.copysign(np.abs(values - whole) >= 0.5, values)
    return rounded


def blocked_shape(shape: Sequence[Any], axis: int, block_size: int) -> tuple[int, ...]:
    """The shape of the scales of a tensor in blocks."""
    return tuple(-(-size // block_size) if i == axis else size for i, size in enumerate(shape))


def _block_axis(scales: Array, axis: int | None, block_size: int) -> int:
    """Check the arguments of a quantization in blocks, and count its axis from the front."""
    if not 1 <= operator.index(block_size) < 2**31:
        raise InputError(f"expected a positive block_size, not {block_size}")
    if axis is None or not -scales.ndim <= axis < scales.ndim:
        raise InputError(f"blocks need axis= to be one of the scales' {scales.ndim}, not {axis}")
    if not np.all(np.isfinite(scales)):
        raise InputError("expected a finite scale for each block")
    return axis % scales.ndim


class Quantization:
    """The rule ``real = scale * (stored - zero_point)``, for a tensor, an axis or blocks.

    Parameters
    ----------
    scale
        A positive number, or one for each index of `axis`. It is kept as float32.
    zero_point
        The stored value of a real zero: one, or one for each scale.
    axis
        The axis that several scales, or the blocks, run along.
    block_size
        Gives each run of this many elements along `axis` its own scale, which may be of either
        sign. `scale` then has the tensor's shape, but with `axis` counting blocks, of which the
        last may be shorter. Only a constant of 4-bit or 8-bit integers can be in blocks.
    """

    __module__ = "pynn"
    __slots__ = ("_axis", "_blocks", "_scales", "_zero_points")

    def __init__(
        self,
        scale: Any,
        zero_point: Any = 0,
        axis: int | None = None,
        *,
        block_size: int | None = None,
    ) -> None:
        with np.errstate(over="ignore"):
            scales = np.atleast_1d(np.asarray(scale, np.float32))
        points = np.atleast_1d(zero_point)
        self._blocks: _Blocks | None = None
        if block_size is not None:
            axis = _block_axis(scales, axis, block_size)
            self._blocks = operator.index(block_size), scales.shape
        elif scales.ndim != 1 or scales.size == 0 or not np.all(np.isfinite(scales) & (scales > 0)):
            raise InputError(f"expected a positive, finite scale or a list of them, not {scale}")
        if points.dtype.kind not in "iuf" or not np.all((points % 1 == 0) & (abs(points) < 2**31)):
            raise InputError(f"a zero point must be a 32-bit integer, not {zero_point}")
        if points.shape not in ((1,), scales.shape):
            raise InputError(f"{scales.size} scale(s) cannot have {points.size} zero points")
        if scales.size > 1 and axis is None:
            raise InputError(f"{scales.size} scales need the axis that they run along; pass axis=")
        self._scales = scales.tobytes()
        self._zero_points = np.broadcast_to(points, scales.shape).astype(np.int32).tobytes()
        has_axis = scales.size > 1 or self._blocks is not None
        self._axis = operator.index(axis) if axis is not None and has_axis else None

    @classmethod
    def _from_core(
        cls, scales: bytes, zero_points: bytes, axis: int | None, blocks: _Blocks | None = None
    ) -> Self:
        """What a file says, unchecked."""
        self = cls.__new__(cls)
        self._scales, self._zero_points, self._blocks = scales, zero_points, blocks
        self._axis = axis if blocks or len(scales) > np.float32().nbytes else None
        return self

    @classmethod
    def from_range(
        cls,
        low: Any,
        high: Any,
        dtype: Any,
        *,
        axis: int | None = None,
        symmetric: bool | None = None,
        block_size: int | None = None,
    ) -> Self:
        """The finest quantization that covers `low` to `high` and represents zero exactly.

        Parameters
        ----------
        low, high
            The real bounds: numbers, or one of each for every index of `axis` or every block.
        dtype
            The stored integer type.
        axis
            The axis that several bounds run along.
        symmetric
            Whether the zero point must be 0. By default it is where models expect that: in signed
            types that are wider than 8 bits or quantized per axis or in blocks.
        block_size
            As for `Quantization`.
        """
        first, last = integer_range(dtype)
        low, high = np.asarray(low, np.float64), np.asarray(high, np.float64)
        if not np.all(np.isfinite(low) & np.isfinite(high) & (low <= high)):
            raise InputError(f"expected finite bounds with low <= high, not {low} and {high}")
        low, high = np.minimum(low, 0), np.maximum(high, 0)
        if symmetric is None:
            symmetric = first < 0 and (last > 127 or axis is not None)
        step = np.maximum(-low, high) / last if symmetric else (high - low) / (last - first)
        step = np.where(step > 0, np.maximum(step, np.finfo(np.float32).tiny), 1.0)
        zero = 0 if symmetric else np.clip(_round_half_away(first - low / step), first, last)
        return cls(step, zero, axis, block_size=block_size)

    def _shaped(self, values: Array) -> Any:
        if self._axis is None:
            return values[0].item()
        return values.reshape(self._blocks[1]) if self._blocks else values

    @property
    def scale(self) -> Any:
        """A float, or per axis or in blocks a read-only array."""
        return self._shaped(np.frombuffer(self._scales, np.float32))

    @property
    def zero_point(self) -> Any:
        """An int, or per axis or in blocks a read-only array."""
        return self._shaped(np.frombuffer(self._zero_points, np.int32))

    @property
    def block_size(self) -> int | None:
        """How many elements along `axis` share a scale, or None if there are no blocks."""
        return self._blocks[0] if self._blocks else None

    @property
    def axis(self) -> int | None:
        """The axis of the scales, or None if there is one for the whole tensor."""
        return self._axis

    def _fitted(self, shape: tuple[int | None, ...]) -> Self:
        """The same with its axis counted from the front of `shape`, which it must fit."""
        if self._axis is None:
            return self
        if self._blocks:
            size, scales = self._blocks
            if None in shape or blocked_shape(shape, self._axis, size) != scales:
                raise InputError(f"{self}, of shape {scales}, do not fit shape {shape}")
            return self
        count = len(self.scale)
        if not -len(shape) <= self._axis < len(shape) or shape[self._axis] not in (count, None):
            raise InputError(f"{count} scales along axis {self._axis} do not fit shape {shape}")
        return self._from_core(self._scales, self._zero_points, self._axis % len(shape))

    def _broadcast(self, shape: tuple[int, ...]) -> tuple[Array, Array]:
        axis = self._fitted(shape).axis
        if self.block_size is not None and axis is not None:
            blocks = np.arange(shape[axis]) // self.block_size
            return self.scale.take(blocks, axis), self.zero_point.take(blocks, axis)
        along = [-1 if i == axis else 1 for i in range(len(shape))]
        return np.reshape(np.float32(self.scale), along), np.reshape(self.zero_point, along)

    def _quantize(self, values: Array, dtype: Any) -> Array:
        """As the Quantize layer: halves round away from zero, and NaN becomes the zero point."""
        first, last = integer_range(dtype)
        scale, zero_point = self._broadcast(values.shape)
        real = np.float32 if last < 2**16 else np.float64
        with np.errstate(all="ignore"):
            steps = np.nan_to_num(values.astype(real) / scale.astype(real)).astype(np.float64)
            stored = _round_half_away(steps) + zero_point
        # The largest int64 is not a float64; this is the float below it.
        return np.asarray(
            np.clip(stored, first, min(last, 2**63 - 1024)), numpy_dtype(dtype_name(dtype))
        )

    def _dequantize(self, stored: Array) -> Array:
        scale, zero_point = self._broadcast(stored.shape)
        with np.errstate(all="ignore"):
            return np.asarray((stored.astype(np.float64) - zero_point) * scale, np.float32)

    def _key(self) -> tuple[bytes, bytes, int | None, _Blocks | None]:
        return self._scales, self._zero_points, self._axis, self._blocks

    def __reduce__(self) -> tuple[Any, ...]:
        return self._from_core, self._key()

    def __eq__(self, other: object) -> bool:
        return self._key() == other._key() if isinstance(other, Quantization) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._key())

    def __str__(self) -> str:
        if self._blocks:
            return (
                f"{self.scale.size} scales for blocks of {self.block_size} along axis {self._axis}"
            )
        if self._axis is not None:
            return f"{len(self.scale)} scales along axis {self._axis}"
        return f"scale {self.scale:.6g}, zero point {self.zero_point}"

    def __repr__(self) -> str:
        if self._axis is None:
            return f"Quantization({np.float32(self.scale)!s}, {self.zero_point})"
        scales, points = (
            np.array2string(values, separator=", ", threshold=8)
            for values in (self.scale, self.zero_point)
        )
        blocks = f", block_size={self.block_size}" if self._blocks else ""
        return f"Quantization({scales}, {points}, axis={self._axis}{blocks})"
