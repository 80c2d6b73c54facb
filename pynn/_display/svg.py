"""A network as SVG. Text lies only on the boxes' own fills, so any background will do."""

from __future__ import annotations

import unicodedata
from html import escape
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

from pynn._display.diagram import LINE_COLOUR, TEXT_COLOUR, Box, boxes, shown_layers
from pynn._display.layout import Point, lay_out

if TYPE_CHECKING:
    from pynn._graph.graph import Graph

_MOST_BOXES = 1000
_MOST_ARROWS = 3000

_FONT_SIZE = 11
_CHARACTER_WIDTH = 0.61 * _FONT_SIZE  # of the usual monospaced fonts
_LINE_HEIGHT = 13
_BOX_HEIGHT = 46
_ROW_HEIGHT = _BOX_HEIGHT + 26
_PADDING = 8
_ARROWHEAD = 6
_LINE_STYLES = (' font-weight="bold"', ' fill="#4d5560"', "")


def _width(box: Box) -> float:
    def columns(line: str) -> int:
        return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in line)

    return max(map(columns, box.lines)) * _CHARACTER_WIDTH + 2 * _PADDING


def _draw_box(box: Box, at: Point, width: float) -> str:
    lines = "".join(
        f'<text y="{(i + 1) * _LINE_HEIGHT + 1}"{style}>{escape(line)}</text>'
        for i, (line, style) in enumerate(zip(box.lines, _LINE_STYLES, strict=True))
    )
    notes = escape("\n".join(box.notes))
    return (
        f'<g transform="translate({at.x:.0f} {at.row * _ROW_HEIGHT})"><title>{notes}</title>'
        f'<rect x="{-width / 2:.0f}" width="{width:.0f}" height="{_BOX_HEIGHT}" rx="5" '
        f'fill="{box.fill}" stroke="{LINE_COLOUR}"/>{lines}</g>'
    )


def _toward(box: Point, width: float, other: Point) -> Point:
    """Where an arrow meets a box: off its middle, on the side of the arrow's next point."""
    reach = width / 2 - _PADDING
    return Point(box.x + max(-reach, min(reach, (other.x - box.x) / 2)), box.row)


def _draw_arrow(points: list[Point], widths: dict[Point, float]) -> str:
    start = _toward(points[0], widths[points[0]], points[1])
    end = _toward(points[-1], widths[points[-1]], points[-2])
    path = f"M{start.x:.0f} {start.row * _ROW_HEIGHT + _BOX_HEIGHT}"
    for upper, lower in pairwise([start, *points[1:-1], end]):
        top = upper.row * _ROW_HEIGHT + _BOX_HEIGHT
        bottom = lower.row * _ROW_HEIGHT - (_ARROWHEAD if lower is end else 0)
        middle = (top + bottom) // 2
        path += f"V{top}C{upper.x:.0f} {middle} {lower.x:.0f} {middle} {lower.x:.0f} {bottom}"
    head = f"M{end.x:.0f} {end.row * _ROW_HEIGHT}l-4-{_ARROWHEAD}h8z"
    return f'<path d="{path}" fill="none" stroke="{LINE_COLOUR}"/><path d="{head}"/>'


def to_svg(network: Graph) -> str:
    """The drawing, as a whole document with no script, style sheet or id."""
    shown = shown_layers(network)
    arrows = accumulate(len(sources) for sources in shown.values())
    drawn = boxes(shown, min(_MOST_BOXES, sum(count <= _MOST_ARROWS for count in arrows)))
    widths = [_width(box) for box in drawn]
    layout = lay_out(widths, [box.sources for box in drawn])
    width_at = dict(zip(layout.nodes, widths, strict=True))
    width = round(layout.width) + 2 * _PADDING
    height = max(0, (layout.rows - 1) * _ROW_HEIGHT + _BOX_HEIGHT) + 2 * _PADDING
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="{-_PADDING} {-_PADDING} {width} {height}" text-anchor="middle" '
        f'font-family="DejaVu Sans Mono,Menlo,Consolas,monospace" font-size="{_FONT_SIZE}">'
        f'<g fill="{LINE_COLOUR}" stroke-width="1.3">'
        + "".join(_draw_arrow(edge, width_at) for edge in layout.edges)
        + f'</g><g fill="{TEXT_COLOUR}">'
        + "".join(map(_draw_box, drawn, layout.nodes, widths))
        + "</g></svg>"
    )
