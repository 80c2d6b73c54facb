"""The tensors of a layer under test: random or from files, and quantized where the type is."""

from __future__ import annotations

import os
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from pynn._analysis.accuracy import is_integer
from pynn._base.dtypes import INTEGERS, Array
from pynn._base.errors import InputError
from pynn._base.quantization import Quantization, integer_range
from pynn._base.tensor import Tensor, as_array

Shape = tuple[int, ...]


class Operands(NamedTuple):
    """A layer's inputs."""

    input: Tensor
    weights: Tensor
    bias: Tensor


def _without_leading_ones(shape: Shape) -> Shape:
    return next((shape[i:] for i, size in enumerate(shape) if size != 1), ())


def read_array(options: SimpleNamespace, name: str, shape: Shape) -> Array | None:
    """The array or .npy file of an option, if it was given."""
    source = getattr(options, name)
    if source is None:
        return None
    if isinstance(source, str | os.PathLike):
        name = f"{name} {os.fspath(source)}"
        with open(source, "rb") as file:
            try:
                source = np.lib.format.read_array(file, allow_pickle=False)
            except (ValueError, EOFError) as error:
                raise InputError(f"{name} is not a readable .npy file: {error}") from None
    array = as_array(source)
    if array.dtype.kind not in "iuf":
        raise InputError(f"{name}: expected real numbers, found {array.dtype}")
    if _without_leading_ones(array.shape) != _without_leading_ones(shape):
        raise InputError(f"{name}: the options call for shape {shape}, found {array.shape}")
    return array.reshape(shape)


def is_quantized(options: SimpleNamespace) -> bool:
    """Whether the layer's tensors hold integers."""
    return options.dtype in INTEGERS


def stated_quantization(
    scale: float | None, offset: int | None, array: Array | None
) -> Quantization | None:
    """What the options say; None to choose one. Stored integers leave nothing to choose."""
    if scale is None and offset is None and (array is None or not is_integer(array)):
        return None
    return Quantization(1.0 if scale is None else scale, offset or 0)


def as_tensor(array: Array, dtype: str, quantization: Quantization | None) -> Tensor:
    """`array` in `dtype`. For a quantized type, integers are stored values and floats real ones."""
    if dtype not in INTEGERS:
        with np.errstate(over="ignore"):
            return Tensor(array.astype(dtype))
    if not is_integer(array):
        return Tensor.quantize(array, dtype, quantization)
    if not np.array_equal(array.astype(dtype), array):
        raise InputError(f"stored values from {array.min()} to {array.max()} do not fit {dtype}")
    return Tensor(array.astype(dtype), quantization)


def _bounds(
    options: SimpleNamespace, role: str, quantization: Quantization | None
) -> tuple[float, float]:
    """The real range of random data. By default -1 to 1, or all that a quantization spans."""
    defaults: Any = (-1.0, 1.0)
    if quantization is not None:
        defaults = quantization._dequantize(np.array(integer_range(options.dtype))).tolist()
    given = getattr(options, f"{role}_range_low"), getattr(options, f"{role}_range_high")
    low, high = (d if g is None else g for g, d in zip(given, defaults, strict=True))
    if not 0 <= high - low < np.inf:
        raise InputError(f"{role}_range_low to {role}_range_high is {low:g} to {high:g}, no range")
    return low, high


def make_operands(options: SimpleNamespace, input_shape: Shape, weights_shape: Shape) -> Operands:
    """The tensors in the shapes of their files, where the weights' first axis is the output's."""
    streams = map(np.random.default_rng, np.random.SeedSequence(options.seed).spawn(3))
    quantized = is_quantized(options)

    def operand(role: str, file: str, shape: Shape) -> tuple[Tensor, tuple[float, float]]:
        array, random = read_array(options, file, shape), next(streams)
        scale, offset = getattr(options, f"{role}_scale"), getattr(options, f"{role}_offset")
        quantization = stated_quantization(scale, offset, array) if quantized else None
        bounds = _bounds(options, role, quantization)
        values = random.uniform(*bounds, shape) if array is None else array
        return as_tensor(values, options.dtype, quantization), bounds

    data, bounds = operand("input", "input_image", input_shape)
    weights, _ = operand("weights", "weights_npy", weights_shape)
    bias = read_array(options, "bias_image", weights_shape[:1])
    if bias is None:
        bias = next(streams).uniform(*bounds, weights_shape[:1])
    if data.quantization is None or weights.quantization is None:
        return Operands(data, weights, as_tensor(bias, options.dtype, None))
    sums = Quantization(data.quantization.scale * weights.quantization.scale)
    return Operands(data, weights, as_tensor(bias, "int32", sums))


def transposed(tensor: Tensor, *axes: int) -> Tensor:
    """The tensor with its axes in another order, and leading ones added to make as many."""
    array = tensor.numpy().reshape((1,) * (len(axes) - len(tensor.shape)) + tensor.shape)
    return Tensor(np.ascontiguousarray(array.transpose(axes)), tensor.quantization)
