"""Reports that can be drawn. Matplotlib is imported when one is."""

from __future__ import annotations

import io
import os
from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any

from pynn._base.errors import InputError
from pynn._base.extras import require
from pynn._base.files import Path, replacing
from pynn._base.text import printable
from pynn._display.report import Report

# Okabe and Ito's, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PINK, RED = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00"
GREY = "#777777"
_LONGEST_LABEL = 60
_MOST_LABELS = 150
_INCHES_PER_ROW = 0.2
_INCHES_PER_CHARACTER = 0.04


def _png(figure: Any) -> bytes:
    data = io.BytesIO()
    figure.savefig(data, format="png")
    return data.getvalue()


@cache
def _figure_type() -> Any:
    """A figure that a notebook displays without pyplot and its global state."""
    base = require("matplotlib.figure", "plotting").Figure
    return type("Figure", (base,), {"_repr_png_": _png})


def file_format(path: Path) -> str:
    """The format that a file's name asks for, if Matplotlib writes it."""
    suffix = os.path.splitext(path)[1][1:].lower()
    if suffix not in _figure_type()().canvas.get_supported_filetypes():
        raise InputError(f"{os.fspath(path)}: end the plot's name in .png, .svg or .pdf")
    return suffix


def layer_labels(heads: Sequence[str], names: Sequence[str]) -> list[str]:
    """Each head, such as a layer's type, with as much as fits of what tells its name apart."""
    # A converter joins the names of the layers that it fuses.
    paths = [printable(name.partition(";")[0] or name).split("/") for name in names]
    counts = Counter(word for path in paths for word in set(path))
    labels = []
    for head, path in zip(heads, paths, strict=True):
        rare = [word for word in path[:-1] if word and 2 * counts[word] <= max(len(paths), 2)]
        name, room = "/".join(rare + path[-1:]), max(_LONGEST_LABEL - len(head) - 1, 4)
        labels.append(f"{head} {name if len(name) <= room else '...' + name[3 - room :]}")
    return labels


def label(text: str) -> str:
    """Any name, short enough for an axis and safe from Matplotlib's mathematical notation."""
    text = printable(text)
    short = text if len(text) <= _LONGEST_LABEL else f"{text[: _LONGEST_LABEL - 3]}..."
    return short.replace("$", r"\$")


def row_panels(figure: Any, labels: Sequence[str], widths: Sequence[float]) -> Any:
    """Panels side by side, of these widths in inches, that share one row for each label."""
    longest = max((len(label(text)) for text in labels), default=0)
    height = 1.8 + _INCHES_PER_ROW * min(len(labels), _MOST_LABELS)
    figure.set_size_inches(2 + _INCHES_PER_CHARACTER * longest + sum(widths), height)
    ratios = {"width_ratios": widths}
    panels = figure.subplots(1, len(widths), sharey=True, squeeze=False, gridspec_kw=ratios)[0]
    rows = range(0, len(labels), 1 + len(labels) // (_MOST_LABELS + 1))
    panels[0].set_yticks(rows, [label(labels[row]) for row in rows], fontsize=8)
    panels[0].set_ylim(max(len(labels), 1) - 0.4, -0.6)
    for panel in panels:
        panel.grid(alpha=0.25)
        panel.set_axisbelow(True)
        panel.spines[["top", "right"]].set_visible(False)
    return panels


def add_legend(figure: Any) -> None:
    """One legend for all panels, beneath them."""
    entries = {
        name: handle
        for panel in figure.axes
        for handle, name in zip(*panel.get_legend_handles_labels(), strict=True)
    }
    if entries:
        place = {"loc": "outside lower center", "ncols": len(entries), "frameon": False}
        figure.legend(entries.values(), entries, **place)


class PlottedReport(Report):
    """A report that can also be drawn."""

    @abstractmethod
    def _draw(self, figure: Any) -> None:
        """Fill an empty figure."""

    def plot(self, path: Path | None = None) -> Any:
        """Draw the report, with Matplotlib.

        Parameters
        ----------
        path
            A .png, .svg or .pdf file to save the picture in.

        Returns
        -------
        matplotlib.figure.Figure
        """
        figure = _figure_type()(layout="constrained")
        self._draw(figure)
        if path is not None:
            chosen = file_format(path)
            with replacing(path) as file:
                figure.savefig(file, format=chosen, dpi=120)
        return figure
