"""Turns the arrays given to `Network.add` into tensors that suit their layer."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from pynn._base.dtypes import FLOATS, INTEGERS, to_bfloat16
from pynn._base.errors import InputError
from pynn._base.quantization import Quantization
from pynn._base.tensor import Tensor, TensorInfo, as_array
from pynn._graph.views import OutputSlot, input_names

# The layers in which a Python number takes the type of the other operand, as it does in NumPy.
_ARITHMETIC = (
    "Addition",
    "Comparison",
    "Division",
    "ElementwiseBinary",
    "Maximum",
    "Minimum",
    "Multiplication",
    "Subtraction",
)


def as_constant(value: Any, float_type: str = "float32") -> Tensor:
    """`value` as a tensor: float64 becomes `float_type`, and Python's ints int32 if they fit."""
    if isinstance(value, Tensor) and value.dtype != np.float64:
        return value
    array = as_array(value)
    if array.dtype.name == "float64":
        array = to_bfloat16(array) if float_type == "bfloat16" else array.astype(float_type)
        return Tensor._described(array, TensorInfo(array.shape, float_type))
    plain = isinstance(value, int | list | tuple | range)
    if plain and array.dtype.kind == "i" and np.array_equal(array, array.astype(np.int32)):
        array = array.astype(np.int32)
    return Tensor(array)


def _arithmetic_operand(value: Any, other: TensorInfo) -> Any:
    array = as_array(value)
    if other.quantization is not None:
        return Tensor.quantize(array, other.dtype_name)
    if other.dtype_name in FLOATS:
        return array.astype(np.float64)
    if other.dtype_name in INTEGERS and array.dtype.kind == "i":
        narrowed = array.astype(other.dtype_name)
        if not np.array_equal(narrowed, array):
            raise InputError(f"the operand {value} does not fit the other's {other.dtype_name}")
        return narrowed
    return value


def _quantized_bias(bias: Tensor, data: TensorInfo, weights: TensorInfo) -> Tensor:
    """A bias in the units of the sums that it is added to."""
    if data.quantization is None or weights.quantization is None:
        return bias
    scales = np.float64(data.quantization.scale) * weights.quantization.scale
    axis = None if weights.quantization.axis is None else len(bias.shape) - 1
    dtype = "int64" if data.dtype_name == "int16" else "int32"
    return Tensor.quantize(bias, dtype, Quantization(scales, 0, axis))


def in_order(layer_type: str, sources: Iterable[Any], named: Mapping[str, Any]) -> list[Any]:
    """Positional and named sources as one list, with None in the gaps."""
    ordered = list(sources)
    names = input_names(layer_type)
    for name, source in named.items():
        if name not in names:
            raise InputError(f"{layer_type} has no input {name!r}; it has {', '.join(names)}")
        position = names.index(name)
        ordered += [None] * (position + 1 - len(ordered))
        if ordered[position] is not None:
            raise InputError(f"{layer_type}'s input {name!r} is given twice")
        ordered[position] = source
    return ordered


def prepare(layer_type: str, inputs: list[Any]) -> list[OutputSlot | Tensor | None]:
    """A layer's inputs, with a tensor in place of everything that is not a slot or None."""
    if all(value is None or isinstance(value, OutputSlot) for value in inputs):
        return inputs
    slots = (value.info for value in inputs if isinstance(value, OutputSlot))
    lead = next(slots, TensorInfo(None))
    float_type = lead.dtype_name if lead.dtype_name in FLOATS else "float32"
    operands: list[OutputSlot | Tensor | None] = []
    for value in inputs:
        if layer_type in _ARITHMETIC and isinstance(value, int | float | list | tuple):
            value = _arithmetic_operand(value, lead)
        given = value is None or isinstance(value, OutputSlot)
        operands.append(value if given else as_constant(value, float_type))

    roles = dict(zip(input_names(layer_type), operands, strict=False))
    data, weights, bias = operands[0], roles.get("weights"), roles.get("bias")
    if data and weights and isinstance(bias, Tensor) and bias.info.dtype_name in FLOATS:
        position = input_names(layer_type).index("bias")
        operands[position] = _quantized_bias(bias, data.info, weights.info)
    return operands
