"""A network too large to take in as a drawing, as a table of its parts."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from pynn._display.diagram import short_name, shown_layers, tensor_text
from pynn._display.report import WIDEST_HTML_CELL, Bar, Table, scrolling
from pynn._display.svg import to_svg
from pynn._graph.graph import Graph
from pynn._graph.order import sources_of
from pynn._graph.views import Layer

_MOST_WITHOUT_OVERVIEW = 60  # layers
_MOST_PARTS = 48
_FINE_ENOUGH = 8  # a part is divided while it has over an eighth of the layers
_DEEPEST_SCOPE = 16
_RUNS = 16  # that a network without scopes is cut into
_NETRON = (
    "<p>To explore it, open its file in Netron: <code>pip install netron</code>, then "
    "<code>netron.widget(netron.start(path, browse=False))</code>.</p>"
)


class _Part(NamedTuple):
    scope: tuple[str, ...]
    layers: list[Layer]
    is_run: bool = False  # of consecutive layers, which their scope does not tell from the rest

    @property
    def title(self) -> str:
        if self.is_run:
            return f"from {short_name(self.layers[0]) or self.layers[0].type}"
        return "/".join(self.scope) or "(top level)"


def _scope(layer: Layer) -> tuple[str, ...]:
    """The folders of a name such as "/encoder/layer.0/MatMul"."""
    return tuple(short_name(layer).strip("/").split("/", _DEEPEST_SCOPE)[:-1])


def _divided(part: _Part, total: int, room: int) -> list[_Part]:
    """A large part by its inner scopes, as far as there is room for them; or else in equal runs."""
    count = len(part.layers)
    if count * _FINE_ENOUGH <= total:
        return [part]
    inner: dict[tuple[str, ...], list[Layer]] = {}
    for layer in part.layers:
        inner.setdefault(_scope(layer)[: len(part.scope) + 1], []).append(layer)
    if list(inner) == [part.scope] or len(inner) > room:
        step = math.ceil(max(total / _RUNS, count / room))
        runs = [_Part(part.scope, part.layers[i : i + step], True) for i in range(0, count, step)]
        return runs if len(runs) > 1 else [part]
    parts: list[_Part] = []
    for i, (scope, layers) in enumerate(inner.items(), 1):
        parts += _divided(_Part(scope, layers), total, room - len(parts) - (len(inner) - i))
    return parts


def _parameters(layer: Layer, shown: dict[Layer, list[Layer]]) -> int:
    """The elements of the constants that a layer reads."""
    shapes = (slot._known_info().shape for slot in sources_of(layer) if slot.layer not in shown)
    return sum(math.prod(size or 1 for size in shape or ()) for shape in shapes)


def _main_types(layers: Sequence[Layer], shown: dict[Layer, list[Layer]]) -> str:
    """As many types as fit in a cell: those with the most parameters, then the commonest."""
    counts = Counter(layer.type for layer in layers)
    sizes: Counter[str] = Counter()
    for layer in layers:
        sizes[layer.type] += _parameters(layer, shown)
    ranked = sorted(counts, key=lambda name: (-sizes[name], -counts[name]))
    first, *longer = accumulate((f"{counts[name]} {name}" for name in ranked), "{}, {}".format)
    return [first, *(text for text in longer if len(text) <= WIDEST_HTML_CELL)][-1]


def _table(layers: list[Layer], shown: dict[Layer, list[Layer]]) -> Table:
    parts = _divided(_Part((), layers), len(layers), _MOST_PARTS)
    sizes = [sum(_parameters(layer, shown) for layer in part.layers) for part in parts]
    rows = [
        (
            part.title,
            len(part.layers),
            _main_types(part.layers, shown),
            "".join(map(tensor_text, part.layers[-1].outputs[:1])),
            Bar(size / (max(sizes) or 1), f"{size:,}"),
        )
        for part, size in zip(parts, sizes, strict=True)
    ]
    return Table(("part", ">layers", "main layers", "last output", ">parameters"), rows)


def to_html(network: Graph) -> str:
    """What a notebook shows: the drawing, which for a large network is folded below an overview."""
    drawing = scrolling(to_svg(network).replace("<svg ", '<svg style="max-width:none" ', 1))
    shown = shown_layers(network)
    layers = [layer for layer in shown if layer.type not in ("Input", "Output")]
    if len(layers) <= _MOST_WITHOUT_OVERVIEW:
        return drawing
    return (
        f"<p>{len(layers):,} layers</p>{_table(layers, shown).html()}"
        f"<details><summary>The drawing</summary>{drawing}</details>{_NETRON}"
    )
