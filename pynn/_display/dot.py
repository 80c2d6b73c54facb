"""A network in Graphviz's language."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from pynn._display.diagram import LINE_COLOUR, TEXT_COLOUR, boxes, shown_layers

if TYPE_CHECKING:
    from pynn._graph.graph import Graph

# Graphviz expands both backslash sequences and HTML's entities in a string.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def _string(lines: Iterable[str]) -> str:
    return '"' + "\\n".join(line.translate(_ESCAPES) for line in lines if line) + '"'


def to_dot(network: Graph) -> str:
    """Every layer but the constants, however many there are."""
    shown = shown_layers(network)
    lines = [
        "digraph network {",
        '  graph [bgcolor="transparent", ranksep=0.3];',
        '  node [shape=box, style="rounded,filled", fontname="monospace", fontsize=10,',
        f'        color="{LINE_COLOUR}", fontcolor="{TEXT_COLOUR}"];',
        f'  edge [color="{LINE_COLOUR}"];',
    ]
    for i, box in enumerate(boxes(shown, len(shown))):
        lines.append(f'  n{i} [label={_string(box.lines)}, fillcolor="{box.fill}"];')
        lines += [f"  n{source} -> n{i};" for source in box.sources]
    return "\n".join([*lines, "}\n"])
