"""Operators implemented in Python."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from pynn._base.dtypes import Array, numpy_dtype
from pynn._base.errors import InputError
from pynn._base.tensor import Shape, TensorInfo, as_array, as_shape
from pynn._runtime.inputs import to_type

if TYPE_CHECKING:
    from pynn._core import _Info

_Inputs: TypeAlias = "Sequence[tuple[_Info, Array | None] | None]"


class CustomOp(NamedTuple):
    """An operator implemented in Python, for the `custom_ops` option.

    Attributes
    ----------
    run
        Takes an array for each input (None for an absent one), and returns the output, or a tuple
        for several. The values are the stored ones, so quantized tensors are integers.
    shapes
        The shape rule: takes each input's shape, and returns the output's, or a list for several.
        Without one, `run` is tried on zeros whenever the input shapes are new.
    takes_options
        Whether both also take ``options=``: the bytes that the model gives the operator.
    """

    run: Callable[..., Any]
    shapes: Callable[..., Any] | None = None
    takes_options: bool = False


CustomOp.__module__ = "pynn"


class Adapter:
    """A `CustomOp` behind the two functions that the binding calls."""

    def __init__(self, name: str, op: Any) -> None:
        self._name = name
        self._op = CustomOp(*op) if isinstance(op, tuple) else CustomOp(op)
        if not callable(self._op.run) or not (self._op.shapes is None or callable(self._op.shapes)):
            raise TypeError(f"custom operator {name!r} must be a function or a pynn.CustomOp")

    def _refuse(self, problem: object) -> InputError:
        return InputError(f"custom operator {self._name!r}: {problem}")

    def _call(self, function: Callable[..., Any], arguments: list[Any], options: bytes) -> Any:
        return function(*arguments, **({"options": options} if self._op.takes_options else {}))

    def _results(self, arrays: list[Array | None], options: bytes, count: int) -> Sequence[Any]:
        result = self._call(self._op.run, arrays, options)
        several = isinstance(result, tuple) or (
            isinstance(result, list) and (count != 1 or all(hasattr(r, "shape") for r in result))
        )
        results = result if several else () if result is None else (result,)
        if len(results) != count:
            raise self._refuse(f"expected {count} output(s), but it returned {len(results)}")
        return results

    def infer(self, options: bytes, inputs: _Inputs, outputs: Sequence[_Info]) -> tuple[Shape, ...]:
        """The output shapes."""
        if self._op.shapes is None:
            samples = [item and _sample(*item) for item in inputs]
            with np.errstate(all="ignore"):
                results = self._results(samples, options, len(outputs))
            return tuple(as_array(result).shape for result in results)
        found = self._call(self._op.shapes, [item and item[0][1] for item in inputs], options)
        if not isinstance(found, tuple | list):
            raise self._refuse(f"its shape rule returned {found!r}, not a shape")
        single = len(outputs) == 1 and not (found and isinstance(found[0], tuple | list))
        shapes = tuple(map(as_shape, [found] if single else found))
        if len(shapes) != len(outputs) or any(s is None or None in s for s in shapes):
            raise self._refuse(f"expected {len(outputs)} known shape(s) from its rule, not {found}")
        return shapes

    def run(self, options: bytes, inputs: _Inputs, outputs: Sequence[_Info]) -> tuple[Array, ...]:
        """The outputs, with exactly the planned types and shapes."""
        results = self._results([item and _sample(*item) for item in inputs], options, len(outputs))
        arrays = []
        for i, (result, described) in enumerate(zip(results, outputs, strict=True)):
            info = TensorInfo._from_core(described)
            try:
                array = to_type(result, info)
            except InputError as error:
                raise self._refuse(f"output {i}: {error}") from None
            if array.shape != info.shape:
                raise self._refuse(f"output {i}: expected shape {info.shape}, found {array.shape}")
            arrays.append(array)
        return tuple(arrays)


def _sample(info: Any, array: Array | None) -> Array:
    """The input's value where it is known, else zeros."""
    return np.zeros(info[1], numpy_dtype(info[0])) if array is None else array
