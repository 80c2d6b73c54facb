"""Matching labels to a model's classes, where either may lack a background class."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from pynn._base.errors import InputError
from pynn._data.labels import Labels

_BACKGROUND = re.compile(r"|\?+|_*(background|dummy|unlabell?ed|bg|n/a)_*", re.IGNORECASE)


class ClassNames(NamedTuple):
    """A name for each class, empty where there is none, and what had to be assumed for that."""

    names: tuple[str, ...]
    assumption: str | None = None

    def of(self, index: int) -> str | None:
        """The name of a class, if it has one."""
        return (self.names[index] or None) if 0 <= index < len(self.names) else None


def class_count(shape: Sequence[int]) -> int:
    """The length of a vector of scores, or of each in a batch; 0 for any other shape."""
    sizes = shape[1:] if len(shape) > 1 else shape
    return max(sizes) if sizes and math.prod(sizes) == max(sizes) > 1 else 0


def _has_background(names: tuple[str, ...]) -> bool:
    return bool(names) and _BACKGROUND.fullmatch(names[0]) is not None


def _without_first(names: tuple[str, ...]) -> ClassNames:
    first = f"{names[0]!r} is left out" if names[0] else "the labels count from 1"
    return ClassNames(names[1:], f"{first}, so class 0 is taken to be {names[1]!r}")


def _with_background(names: tuple[str, ...]) -> ClassNames:
    counts = f"there are {len(names)} labels for {len(names) + 1} classes"
    return ClassNames(("background", *names), f"{counts}, so class 0 is taken to be a background")


def _by_number(names: tuple[str, ...], classes: int) -> ClassNames:
    if len(names) == classes + 1 and _has_background(names):
        return _without_first(names)
    if len(names) > classes:
        raise InputError(f"a label has number {len(names) - 1}, but there are {classes} classes")
    if len(names) == classes and not names[0] and all(names[1:]):
        return _with_background(names[1:])
    unnamed = classes - sum(map(bool, names))
    return ClassNames(names, f"{unnamed} of {classes} classes have no label" if unnamed else None)


def for_classifier(labels: Labels, classes: int) -> ClassNames:
    """One name for each of a model's scores."""
    names = labels.names
    filled = tuple(name for name in names if name)
    if labels.numbered and filled:
        return _by_number(names, classes)
    if filled and classes in (len(names), len(filled)):
        return ClassNames(names if len(names) == classes else filled)
    for candidate in (names, filled):
        if len(candidate) == classes + 1 and _has_background(candidate):
            return _without_first(candidate)
    if filled and len(filled) == classes - 1 and not _has_background(filled):
        return _with_background(filled)
    raise InputError(
        f"there are {len(filled)} labels for the model's {classes} classes; give one for each, "
        "in order, with no title or header"
    )


def for_detector(labels: Labels, classes: int) -> ClassNames:
    """Names by a detector's class numbers, which leave the background out."""
    names = labels.names
    if len(names) > 1 and len(names) != classes and _has_background(names):
        found = _without_first(names)
    else:
        found = ClassNames(names)
    if names and len(found.names) != classes:
        counts = f"there are {len(found.names)} labels for the model's {classes} classes"
        return found._replace(assumption=f"{counts}; class 0 is taken to be {found.names[0]!r}")
    return found
