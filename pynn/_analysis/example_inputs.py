"""Inputs for the tools that measure models: random ones, and the caller's in one form."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from pynn._base.dtypes import INTEGERS, Array, to_bfloat16
from pynn._base.errors import InputError
from pynn._base.text import listing
from pynn._runtime.model import Model
from pynn._runtime.ports import Port, by_position, filled_shape

# For open axes, if a model refuses less. The last also bounds their product within an input.
_TRIAL_SIZES = (32, 256, 1024, 65536)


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
        For some inputs, by name. Otherwise a dynamic dimension is 1, or 0 for the length of a
        decoder's cache, which is an input whose name starts with "past".
    """
    random = np.random.default_rng(seed)
    given = by_position(shapes or {}, model.inputs, "input", complete=False)
    inputs = {}
    for i, port in enumerate(model.inputs):
        shape = given.get(i, port.shape)
        if shape is None:
            raise InputError(f"input {port.name!r} has no shape of its own, so it needs one")
        inputs[port.name] = np.asarray(_random_array(port, filled_shape(port, shape), random))
    return inputs


def _open_ports(model: Model, shapes: Mapping[Any, Any] | None) -> dict[Port, Sequence[int | None]]:
    given = by_position(shapes or {}, model.inputs, "input", complete=False)
    stated = {port: given.get(i, port.shape) or () for i, port in enumerate(model.inputs)}
    return {port: shape for port, shape in stated.items() if None in shape}


@contextmanager
def guessing_sizes(model: Model, shapes: Mapping[Any, Any] | None) -> Iterator[None]:
    """If the model refuses `random_inputs` in the block, name the sizes that were left open."""
    try:
        yield
    except InputError as error:
        if ports := _open_ports(model, shapes):
            tried = listing(f"{p.name}={tuple(filled_shape(p, s))}" for p, s in ports.items())
            error.args = (
                f"{error}. The model leaves sizes open, and {tried} was tried; state others with "
                "input_shapes (--input-shapes)",
            )
        raise


def accepted_inputs(model: Model, seed: int, shapes: Mapping[str, Any]) -> dict[str, Array]:
    """`random_inputs`, with larger open sizes if the model does not run on the smallest."""
    inputs, ports = random_inputs(model, seed, shapes=shapes), _open_ports(model, shapes)
    if not ports:
        return inputs
    most_axes = max(list(shape[1:]).count(None) for shape in ports.values())
    sizes = [size for size in _TRIAL_SIZES if 1 < size**most_axes <= _TRIAL_SIZES[-1]]
    with guessing_sizes(model, shapes):
        try:
            model.stream().run(inputs)
        except InputError:
            for size in sizes:
                larger = {p.name: filled_shape(p, shape, size) for p, shape in ports.items()}
                inputs = random_inputs(model, seed, shapes={**shapes, **larger})
                with suppress(InputError):
                    model.stream().run(inputs)
                    return inputs
            raise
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
