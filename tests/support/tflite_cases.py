"""Single-operator .tflite models, and running them beside LiteRT."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

import pynn
from support.tflite_builder import Array, LiteRT, ModelBuilder, Scale


class Fed(NamedTuple):
    """An operand that arrives at run time."""

    value: Array
    scale: Scale | None = None


class Stored(NamedTuple):
    """An operand that is a constant of the file."""

    value: Array
    scale: Scale | None = None


class Parameter(NamedTuple):
    """An operand that may be either."""

    value: Array
    scale: Scale | None = None


class State(NamedTuple):
    """An operand that is a variable tensor."""

    shape: tuple[int, ...]
    dtype: str = "float32"
    scale: Scale | None = None


class Result(NamedTuple):
    dtype: str = "float32"
    scale: Scale | None = None
    shape: tuple[int, ...] = ()


Operand = Fed | Stored | Parameter | State | None


def ints(*values: Any) -> Parameter:
    return Parameter(np.array(values, np.int32))


def number(value: float, dtype: str = "int32") -> Parameter:
    return Parameter(np.array(value, dtype))


@dataclass
class Case:
    """All of one operator but its name."""

    operands: Sequence[Operand]
    results: Sequence[Result]
    settings: Any = None
    steps: int = 0  # by which an integer result may differ from LiteRT's
    scratch: Sequence[Result] = ()  # further outputs of the operator, but not of the model

    def build(self, name: str, *, feed_parameters: bool = False) -> tuple[bytes, list[Array]]:
        """The model and its inputs."""
        model = ModelBuilder()
        graph = model.main
        operands, inputs = [], []
        for operand in self.operands:
            if operand is None:
                operands.append(-1)
            elif isinstance(operand, State):
                operands.append(graph.tensor(*operand, is_variable=True))
            elif isinstance(operand, Fed) or (isinstance(operand, Parameter) and feed_parameters):
                value, scale = operand
                operands.append(graph.input(value.shape, value.dtype.name, scale))
                inputs.append(value)
            else:
                operands.append(graph.constant(*operand))
        results = [graph.output(shape, dtype, scale) for dtype, scale, shape in self.results]
        results += [graph.tensor(shape, dtype, scale) for dtype, scale, shape in self.scratch]
        graph.add(name, operands, results, self.settings)
        return model.build(), inputs


class Draw:
    """Seeded random operands of one type. Types of 16 bits or fewer are quantized."""

    def __init__(self, dtype: str = "float32", seed: int = 0) -> None:
        self.rng = np.random.default_rng(seed)
        self.dtype = dtype
        self.quantized = dtype in ("int8", "uint8", "int16")

    def size(self, low: int = 2, high: int = 5) -> int:
        return int(self.rng.integers(low, high + 1))

    def shape(self, rank: int) -> tuple[int, ...]:
        return tuple(self.size() for _ in range(rank))

    def flag(self) -> bool:
        return bool(self.rng.integers(2))

    def scale(self, reach: float = 4) -> Scale | None:
        """One that spans about `reach` on either side of 0."""
        if not self.quantized:
            return None
        limits = np.iinfo(self.dtype)
        scale = 2 * reach * self.rng.uniform(0.8, 1.2) / (limits.max - limits.min)
        shift = 0 if self.dtype == "int16" else self.size(-20, 20)
        return Scale(scale, (limits.max + limits.min + 1) // 2 + shift)

    def values(self, shape: Sequence[int], low: float = -4, high: float = 4) -> Array:
        if self.quantized:
            limits = np.iinfo(self.dtype)
            return np.asarray(self.rng.integers(limits.min + 1, limits.max, shape), self.dtype)
        if self.dtype == "bool":
            return np.asarray(self.rng.random(shape) < 0.5)
        values = np.asarray(self.rng.uniform(low, high, shape))
        if self.dtype == "complex64":
            values = values + 1j * self.rng.uniform(low, high, shape)
        return values.astype(self.dtype)

    def fed(self, shape: Sequence[int], low: float = -4, high: float = 4) -> Fed:
        return Fed(self.values(shape, low, high), self.scale())

    def like(self, other: Fed, shape: Sequence[int]) -> Fed:
        return Fed(self.values(shape), other.scale)

    def stored(self, *shape: int) -> Stored:
        return Stored(self.values(shape, -1, 1), self.scale(1))

    def result(self, reach: float = 4) -> Result:
        return Result(self.dtype, self.scale(reach))


def run(model: Any, *inputs: Array) -> list[Array]:
    outputs = model(*inputs)
    return list(outputs) if isinstance(outputs, tuple) else [outputs]


def assert_close(actual: Sequence[Array], expected: Sequence[Array], steps: int = 0) -> None:
    for found, wanted in zip(actual, expected, strict=True):
        forms = [(array.dtype, array.shape) for array in (found, wanted)]
        assert forms[0] == forms[1], forms
        if wanted.dtype.kind in "fc":
            np.testing.assert_allclose(found, wanted, rtol=1e-4, atol=1e-4)
        else:
            np.testing.assert_allclose(found.astype(np.int64), wanted, rtol=0, atol=steps)


def assert_follows_litert(model: bytes, *calls: Sequence[Array]) -> None:
    """Each back end gives what LiteRT gives, over a series of calls on one loaded model."""
    oracle = LiteRT(model)
    expected = [oracle(*inputs) for inputs in calls]
    for backend in pynn.backends():
        loaded = pynn.load(model, backend=backend, threads=1)
        for inputs, wanted in zip(calls, expected, strict=True):
            assert_close(run(loaded, *inputs), wanted)
