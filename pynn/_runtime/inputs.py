"""Inputs as people have them, turned into arrays that fit, or refused with the remedy."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pynn._base.dtypes import FLOATS, Array, dense, from_bfloat16, numpy_dtype, to_bfloat16
from pynn._base.errors import InputError
from pynn._base.extras import is_pillow_image
from pynn._base.tensor import Shape, Tensor, TensorInfo, as_array, matches
from pynn._runtime.ports import Port, names_of

_PREPROCESS = "pynn.preprocess(image, model)"


def _stored_values(tensor: Tensor, info: TensorInfo) -> Array:
    """A Tensor's values in the terms of `info`."""
    if info.dtype_name in FLOATS and tensor.quantization is not None:
        return tensor.dequantize()
    if tensor.quantization not in (None, info.quantization):
        raise InputError(
            f"expected {info.quantization or 'plain integers'}, found a Tensor with "
            f"{tensor.quantization}; convert it with Tensor.quantize(tensor, dtype, quantization)"
        )
    return tensor.dequantize() if tensor.info.dtype_name == "bfloat16" else tensor.numpy()


def _to_integers(array: Array, info: TensorInfo, name: str) -> Array:
    if array.dtype.kind == "f" and array.size > 0:
        remedy = f"round them and convert with .astype('{name}')"
        if info.quantization is not None:
            remedy = (
                "load the model with float_inputs=True to have them quantized, or use "
                "Tensor.quantize(values, port.dtype, port.quantization)"
            )
        kind = f"quantized {name}" if info.quantization else name
        raise InputError(f"expected {kind}, found {array.dtype.name} values; {remedy}")
    low, high = (0, 1) if name == "bool" else (np.iinfo(name).min, np.iinfo(name).max)
    if array.size > 0 and not low <= int(array.min()) <= int(array.max()) <= high:
        pixels = array.dtype == np.uint8 and info.quantization is not None
        raise InputError(
            f"expected {name}, which holds {low} to {high}, found {array.dtype.name} values from "
            f"{array.min()} to {array.max()}" + (f"; for a picture, use {_PREPROCESS}" * pixels)
        )
    return dense(array, name)


def _to_floats(array: Array, name: str) -> Array:
    if array.dtype == np.uint8:
        raise InputError(
            f"expected {name}, found uint8, whose scaling is ambiguous; for a picture use "
            f"{_PREPROCESS}, or keep the numbers as they are with .astype('float32')"
        )
    try:
        with np.errstate(over="raise", invalid="ignore", under="ignore"):
            converted = to_bfloat16(array) if name == "bfloat16" else dense(array, name)
    except FloatingPointError:
        largest = np.abs(array[np.isfinite(array)]).max()
        raise InputError(
            f"expected {name}, found {array.dtype.name} values up to {largest:.4g}, which would "
            "become infinite; scale or clip them"
        ) from None
    if array.dtype.kind in "iu":
        real = from_bfloat16(converted) if name == "bfloat16" else converted.real
        with np.errstate(invalid="ignore"):
            exact = np.array_equal(real.astype(array.dtype), array)
        if not exact:
            raise InputError(
                f"expected {name}, found {array.dtype.name} values that it cannot hold exactly; "
                "convert them to floats first if rounding is intended"
            )
    return converted


def to_type(value: Any, info: TensorInfo) -> Array:
    """`value` as a dense array of `info`'s type. Only rounding of floats may change it."""
    name = info.dtype_name
    assert name is not None
    array = _stored_values(value, info) if isinstance(value, Tensor) else as_array(value)
    if array.dtype == numpy_dtype(name):
        return dense(array)
    if name == "bfloat16" and array.dtype.name == "uint16":  # bit patterns
        return dense(array).view(numpy_dtype(name))
    if array.dtype.name == "bfloat16":
        array = from_bfloat16(array)
    if array.dtype.kind not in ("biufc" if name == "complex64" else "biuf"):
        if isinstance(value, str) or hasattr(value, "__fspath__"):
            raise InputError(f"expected {name} values, found a path or text; use {_PREPROCESS}")
        found = f"{array.dtype.name} values" if array.ndim else type(value).__name__
        raise InputError(f"expected {name} values, found {found}")
    if name in FLOATS or name == "complex64":
        return _to_floats(array, name)
    return _to_integers(array, info, name)


def _fits(given: Sequence[int], shape: Shape, any_batch: bool) -> bool:
    return matches(given, (None, *shape[1:]) if any_batch and shape else shape)


def _shape_remedy(array: Array, shape: Shape, any_batch: bool) -> str | None:
    """What to do about the usual mistakes with pictures."""
    if shape is not None and shape[-1:] == (1,) and matches((1, *array.shape, 1), shape):
        return "add the axis of the one channel with array[..., None]"
    if shape is None or len(shape) != 4 or array.ndim not in (3, 4):
        return None
    given = (1, *array.shape)[-4:]
    for order, found, wanted, move in (
        ((0, 2, 3, 1), "first", "last", "-3, -1"),
        ((0, 3, 1, 2), "last", "first", "-1, -3"),
    ):
        if _fits([given[axis] for axis in order], shape, any_batch):
            return (
                f"it has channels {found}, and the model takes channels {wanted}: "
                f"transpose it with numpy.moveaxis(array, {move})"
            )
    if shape[3] in (1, 3) and given[3] in (1, 3, 4) and given[0] == 1:
        return f"for a picture, {_PREPROCESS} resizes it and converts its channels"
    return None


def _convert(value: Any, info: TensorInfo, any_batch: bool) -> Array:
    if is_pillow_image(value):
        from pynn._data.pictures import pixels_for

        value = pixels_for(value, info.shape)
    array = to_type(value, info)
    if _fits(array.shape, info.shape, any_batch) or matches((1, *array.shape), info.shape):
        return array
    remedy = _shape_remedy(array, info.shape, any_batch)
    remedy = f"; {remedy}" if remedy else ""
    raise InputError(f"expected shape {info.shape}, found {array.shape}{remedy}")


def convert_inputs(
    values: Sequence[Any], ports: Sequence[Port], any_batch: bool
) -> tuple[Array, ...]:
    """An array that fits each port."""
    if len(values) == 1 and isinstance(values[0], Mapping):
        raise InputError("inputs by name go to run({...}); a call takes them by position")
    if len(values) != len(ports):
        raise InputError(
            f"the model takes {len(ports)} input(s) ({names_of(ports)}), but got {len(values)}"
        )
    arrays = []
    for value, port in zip(values, ports, strict=True):
        try:
            arrays.append(_convert(value, port.info, any_batch))
        except InputError as error:
            raise InputError(f"input {port.name!r}: {error}") from None
    return tuple(arrays)


def check_outputs(out: Any, ports: Sequence[Port]) -> tuple[Array, ...]:
    """The arrays of ``out=``, which are never converted."""
    given = out if isinstance(out, tuple | list) else (out,)
    if len(given) != len(ports):
        raise InputError(
            f"the model has {len(ports)} output(s) ({names_of(ports)}), but out= has {len(given)}"
        )
    arrays = tuple(item.numpy() if isinstance(item, Tensor) else item for item in given)
    for array, port in zip(arrays, ports, strict=True):
        if not isinstance(array, np.ndarray):
            found = f"{type(array).__module__}.{type(array).__name__}".removeprefix("builtins.")
        elif array.dtype != port.dtype:
            found = f"an array of {array.dtype}"
        elif not array.flags.writeable:
            found = "a read-only array"
        elif not (array.flags.c_contiguous and array.flags.aligned):
            found = "a strided or misaligned array"
        else:
            continue
        raise InputError(
            f"output {port.name!r}: out= needs a writable, C-contiguous {port.dtype} array, "
            f"found {found}"
        )
    return arrays
