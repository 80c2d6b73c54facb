"""The base of the reports: results that print as tables and convert to JSON."""

from __future__ import annotations

import html
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

from pynn._text import printable

_WIDEST_CELL = 48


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
        """For a notebook."""
        sides = ["right" if header.startswith(">") else "left" for header in self.headers]

        def line(row: list[str], tag: str) -> str:
            cells = (
                f'<{tag} style="text-align:{side}">{html.escape(cell)}</{tag}>'
                for cell, side in zip(row, sides, strict=True)
            )
            return f"<tr>{''.join(cells)}</tr>"

        head, *body = self._cells()
        rows = "".join(line(row, "td") for row in body)
        return f"<table><thead>{line(head, 'th')}</thead><tbody>{rows}</tbody></table>"


def _for_markdown(text: str) -> str:
    return re.sub(r"[\\|*`<\[]|\b_", r"\\\g<0>", text)


def _shortened(cell: str) -> str:
    if len(cell) <= _WIDEST_CELL:
        return cell
    start = _WIDEST_CELL // 3
    return f"{cell[:start]}...{cell[start + 3 - _WIDEST_CELL :]}"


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
        return "".join(
            block.html() if isinstance(block, Table) else f"<p>{html.escape(printable(block))}</p>"
            for block in self._blocks()
        )
