"""The result of one call of `pynn run`, as text and as JSON."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

import pynn
from pynn._base.dtypes import Array
from pynn._base.text import printable
from pynn._display.report import Report, Table, json_ready

_LISTED_VALUES = 8
_WIDEST_NAME = 40  # longer ones do not widen the column


def statistics(port: pynn.Port, real: Array) -> dict[str, Any]:
    """A summary of an output's real values."""
    with np.errstate(all="ignore"):
        low, high, mean = (
            (real.min(), real.max(), real.mean(dtype=float)) if real.size else [None] * 3
        )
    return {
        "name": port.name,
        "shape": real.shape,
        "dtype": port.info.dtype_name,
        "min": low,
        "max": high,
        "mean": mean,
        "values": real.reshape(-1)[:_LISTED_VALUES].tolist(),
    }


class Result(Report):
    """One call's outputs: their statistics, and `top` classes, `detections` or `segments`.

    A `mask` has the class to draw on each pixel of the picture, or -1.
    """

    def __init__(self, files: Sequence[str], outputs: list[dict[str, Any]]) -> None:
        self.files = files
        self.outputs = outputs
        self.top: list[dict[str, Any]] | None = None
        self.detections: list[dict[str, Any]] | None = None
        self.segments: list[dict[str, Any]] | None = None
        self.mask: Array | None = None

    def to_dict(self) -> dict[str, Any]:
        source = self.files[0] if len(self.files) == 1 else self.files
        found = {key: getattr(self, key) for key in ("top", "detections", "segments", "outputs")}
        result: dict[str, Any] = json_ready(
            {"input": source} | {key: value for key, value in found.items() if value is not None}
        )
        return result

    def _class_lines(self, top: list[dict[str, Any]]) -> list[str]:
        names = [printable(name_of(entry)) for entry in top]
        width = max((len(name) for name in names if len(name) <= _WIDEST_NAME), default=0)
        return [
            (f"sample {entry['sample']}: " if "sample" in entry else "")
            + f"{name:<{width}}  {entry['score']:.4f}"
            + (f"  (class {entry['index']})" if entry["label"] else "")
            for name, entry in zip(names, top, strict=True)
        ]

    def _blocks(self) -> Sequence[str | Table]:
        if self.top is not None:
            return self._class_lines(self.top)
        if self.segments is not None:
            shares = [(name_of(found), f"{found['share']:.1%}") for found in self.segments]
            return [Table(("segment", ">share"), shares)]
        if self.detections is not None:
            rows = [
                (
                    name_of(found),
                    f"{found['score']:.3f}",
                    *(f"{v:g}" for v in found["box"].values()),
                )
                for found in self.detections
            ]
            headers = ("object", ">score", ">left", ">top", ">right", ">bottom")
            return [Table(headers, rows) if rows else "nothing scores above the threshold"]
        rows = [
            (
                output["name"],
                f"{output['dtype']} {output['shape']}",
                *("" if output[k] is None else f"{output[k]:.5g}" for k in ("min", "max", "mean")),
                " ".join(f"{value:.4g}" for value in output["values"][:4]),
            )
            for output in self.outputs
        ]
        return [Table(("output", "tensor", ">min", ">max", ">mean", "first values"), rows)]


def name_of(entry: dict[str, Any]) -> str:
    """What to call a top class, a detection or a segment."""
    return entry["label"] or f"class {entry['index']}"
