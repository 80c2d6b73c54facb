"""Inputs for the tools that measure models: random ones, and the caller's in one form."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from pynn._base.dtypes import INTEGERS, Array, to_bfloat16
from pynn._base.errors import InputError
from pynn._runtime.model import Model
from pynn._runtime.ports import Port, by_position


def _random_array(port: Port, shape: Sequence[int], random: np.random.Generator) -> Array:
    name = port.info.dtype_name
    if name in INTEGERS and (port.quantization is not None or port.dtype.itemsize == 1):
        limits = np.iinfo(name)
        return random.integers(limits.min, limits.max, shape, port.dtype, endpoint=True)
    if name in INTEGERS or name == "bool":
        return random.integers(0, 2, shape).astype(port.dtype)
    values = random.uniform(-1, 1, shape)
    return to_bfloat16(values) if name == "bfloat16" else values.astype(port.dtype)


def random_inputs(
    model: Model, seed: int = 0, *, shapes: Mapping[Any, Sequence[int]] | None = None
) -> dict[str, Array]:
    """Random inputs by name, for ``model.run``.

    Floats are uniform from -1 to 1, and quantized or 8-bit integers over their whole type. Other
    integers, which tend to be indices, are 0 or 1.

    Parameters
    ----------
    model
        A compiled model.
    seed
        The same seed gives the same inputs.
    shapes
        For some inputs, by name. Otherwise a dynamic dimension is 1.
    """
    random = np.random.default_rng(seed)
    given = by_position(shapes or {}, model.inputs, "input", complete=False)
    inputs = {}
    for i, port in enumerate(model.inputs):
        shape = given.get(i, port.shape)
        if shape is None:
            raise InputError(f"input {port.name!r} has no shape of its own, so it needs one")
        sizes = [1 if size is None else size for size in shape]
        inputs[port.name] = np.asarray(_random_array(port, sizes, random))
    return inputs


def in_order(sample: Any, ports: Sequence[Port]) -> Sequence[Any]:
    """One call's inputs by position, from an array, a tuple or a dict."""
    if isinstance(sample, Mapping):
        return list(by_position(sample, ports, "input").values())
    return sample if isinstance(sample, tuple) else (sample,)


def as_calls(model: Model, values: Sequence[Any]) -> Iterator[dict[str, Array]]:
    """The inputs by name in their ports' types and ranks.

    A batch for a model that is written for single samples becomes a call for each.
    """
    names = [port.name for port in model.inputs]
    arrays = [
        array[None] if port.shape is not None and array.ndim < len(port.shape) else array
        for array, port in zip(model._convert(values), model.inputs, strict=True)
    ]
    if not (model._takes_batches and len({len(array) for array in arrays}) == 1):
        yield dict(zip(names, arrays, strict=True))
        return
    for i in range(len(arrays[0])):
        yield {name: array[i : i + 1] for name, array in zip(names, arrays, strict=True)}
