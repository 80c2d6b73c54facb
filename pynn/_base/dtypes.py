"""The engine's data types, known by their NumPy names."""

from functools import cache
from importlib import import_module
from typing import Any, TypeAlias

import numpy as np

from pynn._base.errors import InputError

Array: TypeAlias = "np.ndarray[Any, np.dtype[Any]]"

FLOATS = ("float32", "float16", "bfloat16", "float64")
INTEGERS = ("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64")
FOUR_BIT = {"int4": (-8, 7), "uint4": (0, 15)}  # for constants; with their ranges
NAMES = (*FLOATS, "complex64", *INTEGERS, "bool", *FOUR_BIT)


@cache
def numpy_dtype(name: str) -> "np.dtype[Any]":
    """The type of the arrays for `name`. Without ml_dtypes, bfloat16 is uint16 bit patterns."""
    if name in FOUR_BIT:
        return np.dtype(name.replace("4", "8"))
    if name != "bfloat16":
        return np.dtype(name)
    try:
        bfloat16: np.dtype[Any] = np.dtype(import_module("ml_dtypes").bfloat16)
    except ImportError:
        return np.dtype(np.uint16)
    return bfloat16


def dtype_name(dtype: Any) -> str:
    """The name of a type given as NumPy would take it."""
    try:
        name = dtype if isinstance(dtype, str) and dtype in NAMES else np.dtype(dtype).name
    except TypeError:
        name = repr(dtype)
    if name not in NAMES:
        raise InputError(f"{name} is not one of pynn's data types: {', '.join(NAMES)}")
    return name


def to_bfloat16(values: Array) -> Array:
    """Round to the nearest bfloat16, ties to even."""
    floats = values.astype(np.float32).reshape(-1)
    bits = floats.view(np.uint32)
    rounded = (bits + (((bits >> 16) & 1) + np.uint32(0x7FFF))) >> 16
    halves = np.where(np.isnan(floats), (bits >> 16) | 0x40, rounded).astype(np.uint16)
    return halves.view(numpy_dtype("bfloat16")).reshape(values.shape)


def from_bfloat16(values: Array) -> Array:
    """Widen bfloat16 values, or their bit patterns, to float32."""
    bits = values.view(np.uint16).reshape(-1).astype(np.uint32) << 16
    return bits.view(np.float32).reshape(values.shape)


def dense(array: Array, dtype: Any = None) -> Array:
    """`array` as the C library reads it: native, aligned and in row-major order."""
    array = np.asarray(array, array.dtype.newbyteorder("=") if dtype is None else dtype, order="C")
    return array if array.flags.aligned else array.copy()
