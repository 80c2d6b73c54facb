"""A layered drawing of a directed graph, after Sugiyama, Tagawa and Toda (1981).

Nodes go into rows, each below its sources. An edge that skips rows runs through a thin node in
each, and all such edges from one source share that lane. Rows are then ordered and placed by the
mean position of each node's neighbours.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

_GAP = 18.0
_MOST_LANE_NODES = 6000  # further edges go straight across the rows between their ends
_LANE_WEIGHT = 4.0  # how much harder than a box a lane holds its line
_CENTRING = 0.85  # keeps a long graph from drifting sideways
_ORDERING_SWEEPS = 3
_PLACING_SWEEPS = 9


class Point(NamedTuple):
    """The middle of a node."""

    x: float
    row: int


class Layout(NamedTuple):
    """Where each node is, and each edge as its points from source to destination."""

    nodes: list[Point]
    edges: list[list[Point]]
    width: float
    rows: int


@dataclass(eq=False)
class _Node:
    row: int
    width: float = 0.0
    x: float = 0.0
    above: list[_Node] = field(default_factory=list)
    below: list[_Node] = field(default_factory=list)

    @property
    def weight(self) -> float:
        return 1.0 if self.width else _LANE_WEIGHT


def _assign_rows(sources: Sequence[Sequence[int]]) -> list[int]:
    """Each node is just below its lowest source, or if it has none just above its first reader."""
    rows: list[int] = []
    first_reader: dict[int, int] = {}
    for node, feeders in enumerate(sources):
        earlier = [source for source in feeders if source < node]
        rows.append(max((rows[source] + 1 for source in earlier), default=0))
        for source in earlier:
            first_reader[source] = min(first_reader.get(source, rows[node]), rows[node])
    return [row if row else first_reader.get(node, 1) - 1 for node, row in enumerate(rows)]


def _link(upper: _Node, lower: _Node) -> None:
    upper.below.append(lower)
    lower.above.append(upper)


def _route(nodes: list[_Node], sources: Sequence[Sequence[int]]) -> list[list[_Node]]:
    """The nodes along each edge. Those of new lanes are appended to `nodes`."""
    limit = len(nodes) + _MOST_LANE_NODES
    lanes = [[node] for node in nodes]
    edges = []
    for end, feeders in zip(nodes[:], sources, strict=True):
        for lane in (lanes[source] for source in feeders):
            span = end.row - lane[0].row
            if span < 1 or len(nodes) + span - len(lane) > limit:
                edges.append([lane[0], end])
                continue
            while len(lane) < span:
                nodes.append(_Node(lane[-1].row + 1))
                _link(lane[-1], nodes[-1])
                lane.append(nodes[-1])
            _link(lane[span - 1], end)
            edges.append([*lane[:span], end])
    return edges


def _pack(row: list[_Node], wishes: list[float]) -> None:
    """Place a row as near to `wishes` as its order and widths allow, by least squares.

    Without each node's offset in the tightly packed row this is isotonic regression, which pooling
    adjacent violators solves.
    """
    offsets, edge = [], 0.0
    for node in row:
        offsets.append(edge + node.width / 2)
        edge += node.width + _GAP
    pools: list[tuple[float, float, int]] = []  # weighted sum, weight, count
    for node, wish, offset in zip(row, wishes, offsets, strict=True):
        total, weight, count = (wish - offset) * node.weight, node.weight, 1
        while pools and pools[-1][0] / pools[-1][1] >= total / weight:
            last = pools.pop()
            total, weight, count = total + last[0], weight + last[1], count + last[2]
        pools.append((total, weight, count))
    shifts = (total / weight for total, weight, count in pools for _ in range(count))
    for node, offset, shift in zip(row, offsets, shifts, strict=True):
        node.x = offset + shift


def _wish(node: _Node, neighbours: list[_Node]) -> float:
    lane = [] if node.width else [other for other in neighbours if not other.width]
    mean = fmean(other.x for other in lane or neighbours or [node])
    return mean if lane else mean * _CENTRING


def _arrange(rows: list[list[_Node]]) -> None:
    for sweep in range(_ORDERING_SWEEPS + _PLACING_SWEEPS):
        down, ordering = sweep % 2 == 0, sweep < _ORDERING_SWEEPS
        for row in rows if down else reversed(rows):
            if ordering:
                wishes = {node: _wish(node, node.above if down else node.below) for node in row}
                row.sort(key=wishes.__getitem__)
            else:
                wishes = {node: _wish(node, node.above + node.below) for node in row}
            _pack(row, [wishes[node] for node in row])


def lay_out(widths: Sequence[float], sources: Sequence[Sequence[int]]) -> Layout:
    """Place nodes of positive widths, each of which is listed after its sources if it can be."""
    nodes = [_Node(row, width) for row, width in zip(_assign_rows(sources), widths, strict=True)]
    edges = _route(nodes, sources)
    rows: list[list[_Node]] = [[] for _ in range(max((n.row + 1 for n in nodes), default=0))]
    for node in nodes:
        rows[node.row].append(node)
    _arrange(rows)
    left = min((node.x - node.width / 2 for node in nodes), default=0.0)
    right = max((node.x + node.width / 2 for node in nodes), default=0.0)
    points = {node: Point(node.x - left, node.row) for node in nodes}
    return Layout(
        [points[node] for node in nodes[: len(widths)]],
        [[points[node] for node in edge] for edge in edges],
        right - left,
        len(rows),
    )
