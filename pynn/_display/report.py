"""The base of the reports: results that print as tables and convert to JSON."""

from __future__ import annotations

import html
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

from pynn._base.text import printable

_WIDEST_CELL = 48
WIDEST_HTML_CELL = 40
_LONGEST_TOOLTIP = 400
_MOST_HTML_ROWS = 2000
_BAR_PIXELS = 70
_CELL_STYLE = "white-space:nowrap;max-width:none"  # JupyterLab would cut a cell at 150 pixels


def scrolling(content: str) -> str:
    """HTML in a pane of bounded height, where MathJax leaves names with dollar signs alone."""
    style = "max-height:640px;overflow:auto"
    return f'<div class="tex2jax_ignore mathjax_ignore" style="{style}">{content}</div>'


class Bar(NamedTuple):
    """A cell that a notebook shows as a bar before its text. A terminal shows only the text.

    Attributes
    ----------
    length
        From 0 to 1.
    """

    length: float
    text: str

    def __str__(self) -> str:
        return self.text


class Table(NamedTuple):
    """Rows of cells, each shown as its ``str``.

    Attributes
    ----------
    headers
        One for each column. A leading ">" aligns the column to the right.
    rows
        The cells, which may hold any text from a file.
    """

    headers: Sequence[str]
    rows: Sequence[Sequence[object]]

    def _cells(self) -> list[list[str]]:
        headers = [header.removeprefix(">") for header in self.headers]
        return [[printable(str(cell)) for cell in row] for row in (headers, *self.rows)]

    def text(self) -> str:
        """For a terminal. Long cells lose their middle."""
        rows = [[_shortened(cell) for cell in row] for row in self._cells()]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join(
            "  ".join(
                cell.rjust(width) if header.startswith(">") else cell.ljust(width)
                for cell, width, header in zip(row, widths, self.headers, strict=True)
            ).rstrip()
            for row in rows
        )

    def markdown(self) -> str:
        """For a document."""
        head, *body = ([_for_markdown(cell) for cell in row] for row in self._cells())
        rule = ["--:" if header.startswith(">") else "---" for header in self.headers]
        return "\n".join(f"| {' | '.join(row)} |" for row in (head, rule, *body))

    def html(self) -> str:
        """For a notebook. A long cell has its whole text as a tooltip."""
        bars = [isinstance(cell, Bar) for cell in (self.rows[0] if self.rows else self.headers)]
        sides = [
            "right" if header.startswith(">") and not bar else "left"
            for header, bar in zip(self.headers, bars, strict=True)
        ]

        def line(row: Sequence[object], tag: str) -> str:
            cells = (
                f'<{tag} style="text-align:{side};{_CELL_STYLE}">{_cell_html(cell)}</{tag}>'
                for cell, side in zip(row, sides, strict=True)
            )
            return f"<tr>{''.join(cells)}</tr>"

        head = line([header.removeprefix(">") for header in self.headers], "th")
        body = "".join(line(row, "td") for row in self.rows[:_MOST_HTML_ROWS])
        left_out = len(self.rows) - _MOST_HTML_ROWS
        note = f"<p>and {left_out:,} more rows, which print() shows</p>" if left_out > 0 else ""
        return scrolling(f"<table><thead>{head}</thead><tbody>{body}</tbody></table>{note}")


def _cell_html(cell: object) -> str:
    text = printable(str(cell))
    shown = html.escape(_shortened(text, WIDEST_HTML_CELL))
    if isinstance(cell, Bar):
        pixels = min(cell.length, 1) * _BAR_PIXELS if cell.length > 0 else 0
        style = f"display:inline-block;width:{pixels:.0f}px;height:10px;background-color:#4c8be0"
        return f'<span style="{style}"></span> {shown}'
    if len(text) > WIDEST_HTML_CELL:
        return f'<span title="{html.escape(text[:_LONGEST_TOOLTIP])}">{shown}</span>'
    return shown


def _for_markdown(text: str) -> str:
    return re.sub(r"[\\|*`<\[]|\b_", r"\\\g<0>", text)


def _shortened(cell: str, width: int = _WIDEST_CELL) -> str:
    if len(cell) <= width:
        return cell
    start = width // 3
    return f"{cell[:start]}...{cell[start + 3 - width :]}"


def json_ready(value: Any) -> Any:
    """`value` in JSON's own types. NaN and the infinities, which JSON lacks, become None."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): json_ready(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_ready(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


class Report(ABC):
    """A result that prints as a table, displays in a notebook and converts to a dict."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """The result in JSON's types, as its command's ``--json`` prints it. Times are seconds."""

    @abstractmethod
    def _blocks(self) -> Sequence[str | Table]:
        """What a person sees: lines of text and tables, in order."""

    def to_markdown(self) -> str:
        """The result as Markdown, to paste into a document."""
        return "\n\n".join(
            block.markdown() if isinstance(block, Table) else _for_markdown(printable(block))
            for block in self._blocks()
        )

    def __repr__(self) -> str:
        blocks = self._blocks()
        pieces = []
        for i, block in enumerate(blocks):
            if i > 0 and (isinstance(block, Table) or isinstance(blocks[i - 1], Table)):
                pieces.append("")
            pieces.append(block.text() if isinstance(block, Table) else printable(block))
        return "\n".join(pieces)

    def _repr_html_(self) -> str:
        pieces: list[str] = []
        for are_lines, blocks in groupby(self._blocks(), lambda block: isinstance(block, str)):
            parts = (
                b.html() if isinstance(b, Table) else html.escape(printable(b)) for b in blocks
            )
            pieces += [scrolling(f"<p>{'<br>'.join(parts)}</p>")] if are_lines else parts
        return "".join(pieces)
