"""Activation functions that flatten out, so that part of their input's range is of no use."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from pynn._base.dtypes import Array
from pynn._graph.views import Layer, OutputSlot
from pynn._quantizer.operators import operator_of, readers_of

Function: TypeAlias = Callable[[Array], Array]

SWISH_FLOOR = -8  # below it, x * sigmoid(x) is within 0.003 of zero


def _sigmoid(x: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(x / 2))


_FUNCTIONS: dict[str, Function] = {
    "relu": lambda x: np.maximum(x, 0),
    "relu6": lambda x: np.clip(x, 0, 6),
    "sigmoid": _sigmoid,
    "tanh": np.tanh,
    "hard_swish": lambda x: x * np.clip(x + 3, 0, 6) / 6,
    "gelu": lambda x: x * _sigmoid(1.702 * x),
    "gelu_tanh": lambda x: x * _sigmoid(1.702 * x),
}


def swish_after(slot: OutputSlot) -> tuple[Layer, Layer] | None:
    """The sigmoid and the product, if a tensor x is read only as x * sigmoid(x)."""
    readers = {operator_of(reader): reader for reader in readers_of(slot)}
    if readers.keys() != {"sigmoid", "mul"} or len(slot.connections) != 2:
        return None
    gate, product = readers["sigmoid"], readers["mul"]
    return (gate, product) if readers_of(gate.outputs[0]) == [product] else None


def activation_after(slot: OutputSlot) -> Function | None:
    """The function, if it is one of these, through which alone a network sees a tensor."""
    if swish_after(slot):
        return lambda x: x * _sigmoid(x)
    operators = set(map(operator_of, readers_of(slot)))
    return _FUNCTIONS.get(operators.pop()) if len(operators) == 1 else None
