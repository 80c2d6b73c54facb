"""How far an array is from the one that was expected, and whether that is acceptable."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from pynn._base.dtypes import Array, from_bfloat16

# What summing in another order may change, as a share of the largest magnitude in a tensor.
_ROUNDING = {"float16": 4e-3, "bfloat16": 3e-2}
_FLOAT32_ROUNDING = 1e-4


class Tolerance(NamedTuple):
    """An element passes within `relative` or `absolute`, and a `share` of elements may fail."""

    relative: float = 0.0
    absolute: float = 0.0
    share: float = 0.0

    def __str__(self) -> str:
        if not any(self):
            return "exact"
        parts = (
            f"{self.relative:.3g} relative" if self.relative else "",
            f"{self.absolute:.3g} absolute" if self.absolute else "",
        )
        bounds = " or ".join(filter(None, parts)) or "exact"
        return f"{bounds}, but for {100 * self.share:g}% of elements" if self.share else bounds


class Difference(NamedTuple):
    """The outcome of comparing two arrays of one shape.

    Attributes
    ----------
    worst
        The largest difference, which for integers is in steps. An unmatched NaN counts as infinite.
    position, actual, expected
        Where that is, and both values there. If elements fail, it is the worst of those.
    peak
        The largest finite magnitude that was expected.
    failing, size
        How many elements are beyond the `tolerance`, and how many there are.
    """

    worst: float
    position: tuple[int, ...]
    actual: float
    expected: float
    peak: float
    failing: int
    size: int
    tolerance: Tolerance

    @property
    def passed(self) -> bool:
        """Whether few enough elements fail."""
        return self.failing <= self.tolerance.share * self.size

    def to_dict(self) -> dict[str, Any]:
        """The fields by name."""
        return self._asdict() | {"tolerance": self.tolerance._asdict(), "passed": self.passed}

    def __str__(self) -> str:
        if not self.worst:
            return "0"
        values = f"found {self.actual:.7g}, expected {self.expected:.7g}"
        return f"{self.worst:.3g} at {self.position}: {values}"


def is_integer(array: Array) -> bool:
    """Whether differences are counted in steps."""
    return array.dtype.kind in "biu"


def _widened(array: Array) -> Array:
    if array.dtype.name == "bfloat16":
        array = from_bfloat16(array)
    return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64).reshape(-1)


def peak_of(array: Array) -> float:
    """The largest finite magnitude."""
    magnitudes = np.abs(_widened(array))
    return float(magnitudes.max(initial=0, where=np.isfinite(magnitudes)))


def rounding_share(dtype: np.dtype[Any]) -> float:
    """The share of a float tensor's peak by which two correct kernels may differ."""
    return _ROUNDING.get(dtype.name, _FLOAT32_ROUNDING)


def rounding_tolerance(expected: Array) -> Tolerance:
    """What two correct kernels may differ by: nothing for integers."""
    if is_integer(expected):
        return Tolerance()
    return Tolerance(absolute=rounding_share(expected.dtype) * peak_of(expected))


def _distances(actual: Array, expected: Array) -> Array:
    if is_integer(actual) and is_integer(np.empty(0, np.result_type(actual, expected))):
        # Unsigned subtraction is exact even where float64 cannot tell two int64 values apart.
        pair = actual.reshape(-1), expected.reshape(-1)
        steps = np.maximum(*pair).astype(np.uint64) - np.minimum(*pair).astype(np.uint64)
        return steps.astype(np.float64)
    ours, theirs = _widened(actual), _widened(expected)
    distances = np.nan_to_num(np.abs(ours - theirs), nan=np.inf, posinf=np.inf)
    return np.where((ours == theirs) | (np.isnan(ours) & np.isnan(theirs)), 0.0, distances)


def difference(actual: Array, expected: Array, tolerance: Tolerance) -> Difference:
    """Compare two arrays of one shape. NaN equals NaN."""
    peak = peak_of(expected)
    if np.array_equal(actual, expected):
        return Difference(0.0, (), 0, 0, peak, 0, expected.size, tolerance)
    with np.errstate(all="ignore"):
        distances = _distances(actual, expected)
        allowed = np.fmax(tolerance.relative * np.abs(_widened(expected)), tolerance.absolute)
    fails = (distances > allowed) | np.isinf(distances)
    place = int(np.argmax(np.where(fails, distances, 0) if fails.any() else distances))
    index = tuple(map(int, np.unravel_index(place, expected.shape)))
    found, wanted = (array[index].real.item() for array in (actual, expected))
    failing = int(np.count_nonzero(fails))
    return Difference(
        float(distances[place]), index, found, wanted, peak, failing, expected.size, tolerance
    )
