"""Descriptor fields to and from the C library's settings, as its field tables direct."""

from __future__ import annotations

import numbers
import operator
from array import array
from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np

from pynn import _core
from pynn._base.errors import ValidationError
from pynn._base.text import encode_name

_EXPECTED = {
    "int": "a 32-bit integer",
    "bool": "True or False",
    "float": "a number",
    "choice": "one of {choices}",
    "spatial": "one integer or {axes} of them",
    "padding": "'same', 'valid', one amount, {axes} amounts, or {axes} (before, after) pairs",
    "ints": "a list of 32-bit integers",
    "pairs": "a list of pairs of 32-bit integers",
    "text": "a str without NUL characters",
    "bytes": "bytes",
}


@cache
def _fields(layer_type: str) -> list[_core._Field]:
    return _core.describe_type(layer_type)[0]


def _check(condition: bool) -> None:
    if not condition:
        raise ValueError


def _flat_pairs(pairs: Any) -> list[int]:
    return [amount for before, after in pairs for amount in (before, after)]


def _padding_amounts(value: Any, axes: int) -> list[int]:
    if not isinstance(value, tuple):
        return [0 if value == "valid" else value] * 2 * axes
    if len(value) == axes:
        return _flat_pairs(item if isinstance(item, tuple) else (item, item) for item in value)
    _check(len(value) == 2 * axes)
    return list(value)


def _integers(kind: str, axes: int, value: Any) -> Iterable[int]:
    if kind == "padding":
        return _padding_amounts(value, axes)
    if kind == "pairs":
        return _flat_pairs(value)
    if not isinstance(value, tuple):
        return [value] * (axes if kind == "spatial" else 1)
    _check(kind == "ints" or len(value) == axes)
    return value


def _encode(field: _core._Field, value: Any) -> _core._Setting:
    name, kind, axes, choices = field
    if kind in ("int", "bool"):
        _check(value in (0, 1) if kind == "bool" else -(2**31) <= operator.index(value) < 2**31)
        return name, int(value), None, None
    if kind == "float":
        _check(isinstance(value, numbers.Real))
        return name, array("f", [value])[0], None, None
    if kind == "bytes":
        return name, 0, bytes(memoryview(value)), None
    if kind in ("choice", "text") or (kind == "padding" and value == "same"):
        _check(value in choices if kind == "choice" else "\0" not in value)
        return name, 0, encode_name(value), None
    return name, 0, None, array("i", _integers(kind, axes, value)).tobytes()


def encode(layer_type: str, values: dict[str, Any]) -> tuple[_core._Setting, ...]:
    """The settings for a descriptor's values. Equal layers get equal settings."""
    settings = []
    for field in _fields(layer_type):
        name, kind, axes, choices = field
        try:
            settings.append(_encode(field, values[name]))
        except (TypeError, ValueError, OverflowError):
            expected = _EXPECTED[kind].format(axes=axes, choices=", ".join(map(repr, choices)))
            message = f"{layer_type}'s {name} is {values[name]!r}, expected {expected}"
            raise ValidationError(message) from None
    return tuple(settings)


def _decode(kind: str, number: float, text: bytes | None, integers: bytes | None) -> Any:
    if kind in ("int", "bool"):
        return int(number) if kind == "int" else bool(number)
    if kind == "float":
        return float(str(np.float32(number)))  # the shortest decimal that gives this float32
    if kind == "bytes":
        return text or b""
    if text is not None:
        return text.decode(errors="surrogateescape")
    values = tuple(array("i", integers or b""))
    if kind == "padding" and not any(values):
        return "valid"
    if kind in ("padding", "pairs"):
        return tuple(zip(values[::2], values[1::2], strict=True))
    return values


def decode(layer_type: str, settings: list[_core._Setting]) -> dict[str, Any]:
    """A descriptor's values for a layer's settings."""
    return {
        field[0]: _decode(field[1], *setting[1:])
        for field, setting in zip(_fields(layer_type), settings, strict=True)
    }
