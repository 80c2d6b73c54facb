"""Helpers for testing models, with pytest or any other runner."""

from __future__ import annotations

import os as _os
from collections.abc import Iterator as _Iterator
from collections.abc import Mapping as _Mapping
from typing import TYPE_CHECKING as _TYPE_CHECKING

import numpy as _np

from pynn._analysis import accuracy as _accuracy
from pynn._analysis.example_inputs import random_inputs
from pynn._base import files as _files
from pynn._base import tensor as _tensor
from pynn._base import text as _text

if _TYPE_CHECKING:
    from typing import Any

    from pynn._base.dtypes import Array
    from pynn._runtime.model import Model

__all__ = ["assert_close", "assert_golden", "random_inputs"]

_STATEFUL_CALLS = 3


def _array_mismatch(
    actual: Array, expected: Array, steps: int, rtol: float | None, atol: float | None
) -> str | None:
    if actual.shape != expected.shape:
        return f"found shape {actual.shape}, expected {expected.shape}"
    if _accuracy.is_integer(actual):
        tolerance = _accuracy.Tolerance(absolute=steps)
    elif rtol is None and atol is None:
        share = max(_accuracy.rounding_share(array.dtype) for array in (actual, expected))
        tolerance = _accuracy.Tolerance(absolute=share * _accuracy.peak_of(expected))
    else:
        tolerance = _accuracy.Tolerance(rtol or 0, atol or 0)
    found = _accuracy.difference(actual, expected, tolerance)
    if found.passed:
        return None
    unit = " in steps" if _accuracy.is_integer(actual) else ""
    return (
        f"{found.failing} of {found.size} elements differ (tolerance{unit}: {tolerance}); "
        f"the worst by {found}"
    )


def _mismatches(actual: Any, expected: Any, place: str, *limits: Any) -> _Iterator[str]:
    if isinstance(actual, _Mapping) != isinstance(expected, _Mapping):
        yield f"{place}: found {type(actual).__name__}, expected {type(expected).__name__}"
    elif isinstance(actual, _Mapping):
        if set(actual) != set(expected):
            yield f"{place}: found keys {_text.listing(actual)}, expected {_text.listing(expected)}"
        for key in (key for key in expected if key in actual):
            yield from _mismatches(actual[key], expected[key], f"{place}[{key!r}]", *limits)
    elif isinstance(actual, tuple | list) and isinstance(expected, tuple | list):
        if len(actual) != len(expected):
            yield f"{place}: found {len(actual)} items, expected {len(expected)}"
        for i, (ours, theirs) in enumerate(zip(actual, expected, strict=False)):
            yield from _mismatches(ours, theirs, f"{place}[{i}]", *limits)
    elif len({v.quantization for v in (actual, expected) if isinstance(v, _tensor.Tensor)}) > 1:
        yield f"{place}: found {actual.info!r}, expected {expected.info!r}"
    elif text := _array_mismatch(_tensor.as_array(actual), _tensor.as_array(expected), *limits):
        yield f"{place}: {text}"


def assert_close(
    actual: Any,
    expected: Any,
    *,
    steps: int = 0,
    rtol: float | None = None,
    atol: float | None = None,
) -> None:
    """Assert that two results agree. Shapes must be equal, and NaN equals NaN.

    Parameters
    ----------
    actual, expected
        Arrays, or tuples, lists or dicts of them.
    steps
        How far apart integers may be.
    rtol, atol
        A float passes within `atol`, or within `rtol` of its expected value. Without either, it
        passes within 0.01% of its array's largest magnitude (0.4% in float16, 3% in bfloat16).

    Raises
    ------
    AssertionError
        Naming each array that differs, and its worst element.
    """
    __tracebackhide__ = True
    if problems := list(_mismatches(actual, expected, "result", steps, rtol, atol)):
        raise AssertionError("\n".join(problems))


def _storable(array: Array) -> Array:
    """A .npz file has no bfloat16."""
    return array.astype(_np.float32) if array.dtype.name == "bfloat16" else array


def assert_golden(
    model: Model,
    path: _files.Path,
    update: bool = False,
    *,
    steps: int = 0,
    rtol: float | None = None,
    atol: float | None = None,
) -> None:
    """Assert that a model still gives the outputs in a .npz file, for the inputs stored with them.

    Parameters
    ----------
    model
        Its own state is neither used nor changed. A stateful one is called three times.
    path
        The file. That it is missing is a failure, so that a test cannot pass by creating it.
    update
        Write the file, from `random_inputs`, in place of checking it.
    steps, rtol, atol
        As in `assert_close`.
    """
    __tracebackhide__ = True
    remedy = f"update=True writes {_os.fspath(path)}"
    stored: dict[str, Array] = {}
    if not update:
        if not _os.path.exists(path):
            raise AssertionError(f"there is no golden file; {remedy}")
        with _np.load(path, allow_pickle=False) as archive:
            stored = dict(archive)
    stream = model.stream()
    arrays: dict[str, Array] = {}
    for call in range(_STATEFUL_CALLS if model.stateful else 1):
        keys = {port.name: f"call{call}_input{i}" for i, port in enumerate(model.inputs)}
        if not update and not stored.keys() >= set(keys.values()):
            raise AssertionError(f"the golden file is for a model with other inputs; {remedy}")
        inputs = random_inputs(model, call) if update else {n: stored[k] for n, k in keys.items()}
        outputs = stream.run(inputs).values()
        arrays |= {keys[name]: array for name, array in inputs.items()}
        arrays |= {f"call{call}_output{i}": array for i, array in enumerate(outputs)}
    if update:
        arrays = {key: _storable(array) for key, array in arrays.items()}
        with _files.replacing(path) as file:
            _np.savez_compressed(file, **arrays)  # type: ignore[arg-type]
    elif problems := list(_mismatches(arrays, stored, "golden", steps, rtol, atol)):
        raise AssertionError("\n".join([*problems, f"If the change is intended, {remedy}"]))
