"""A network as boxes and arrows. Constants are not boxes; they are listed with their readers."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from pynn._base.text import printable
from pynn._graph.order import in_running_order, sources_of

if TYPE_CHECKING:
    from pynn._graph.graph import Graph
    from pynn._graph.views import Layer, OutputSlot

_LONGEST_LINE = 34
_LONGEST_NOTE = 400
_MOST_NOTES = 12

_ARITHMETIC = ("Addition", "Subtraction", "Multiplication", "Division", "Maximum", "Minimum")
_UNPACKING = ("Dequantize", "Cast", "MemCopy")

# Pale fills for dark text, by the words in a layer's type. The first match counts.
_FILLS = {
    "#d5f0d5": ("Input", "Output"),
    "#cfe2fb": ("Convolution", "FullyConnected", "MatMul", "Lstm", "Rnn", "Svdf"),
    "#d0eeee": ("Pooling", "Resize", "Mean", "Reduce"),
    "#fde5c4": ("Activation", "Softmax", "Prelu", "Normalization", "Elementwise", *_ARITHMETIC),
    "#e8dcf7": ("Quantize", "Dequantize", "Cast", "Convert"),
    "#f9d4d4": ("Custom", "Variable", "While", "If", "Call"),
}
_PLAIN_FILL = "#e9ebee"
TEXT_COLOUR = "#1c2128"
LINE_COLOUR = "#808893"  # as visible on black as on white


class Box(NamedTuple):
    """One layer. All of its text is printable, but not escaped for any format.

    Attributes
    ----------
    lines
        Its type, its name and its output.
    notes
        Its full name, descriptor, constants and outputs.
    sources
        The positions of the boxes that feed it.
    """

    lines: tuple[str, str, str]
    notes: tuple[str, ...]
    fill: str
    sources: tuple[int, ...]


def shown_layers(network: Graph) -> dict[Layer, list[Layer]]:
    """The layers that get a box, in order, each with those of them that feed it."""
    ordered = {
        layer: list(dict.fromkeys(slot.layer for slot in sources_of(layer)))
        for layer in in_running_order(network)
    }
    constant: set[Layer] = set()
    for layer, sources in ordered.items():
        unpacks = layer.type in _UNPACKING and sources and constant.issuperset(sources)
        if (layer.type == "Constant" or unpacks) and layer.outputs[0].connections:
            constant.add(layer)
    return {
        layer: [source for source in sources if source not in constant]
        for layer, sources in ordered.items()
        if layer not in constant
    }


def short_name(layer: Layer) -> str:
    """The first of the names that a converter joins when it fuses layers."""
    return layer.name.partition(";")[0] or layer.name


def tensor_text(slot: OutputSlot) -> str:
    """A tensor's type and shape, in few characters."""
    info = slot._known_info()
    sizes = ("?" if size is None else str(size) for size in info.shape or ())
    shape = "any shape" if info.shape is None else "\N{MULTIPLICATION SIGN}".join(sizes) or "scalar"
    return f"{info.dtype_name or '?'} {shape}"


def ending(text: str, length: int) -> str:
    """The printable end of a text, which is where names differ."""
    text = printable(text[-length - 1 :])
    return text if len(text) <= length else f"\N{HORIZONTAL ELLIPSIS}{text[1 - length :]}"


def _title(layer: Layer) -> str:
    """The type, with the choice that leads its descriptor: "Pooling2d max"."""
    field, value = next(iter(vars(layer.descriptor).items()), ("", None))
    chosen = isinstance(value, str) and field not in ("padding", "layout") and value != "none"
    return f"{layer.type} {value}" if chosen else layer.type


def _box(layer: Layer, sources: tuple[int, ...], shown: dict[Layer, list[Layer]]) -> Box:
    fed = [(slot.name, slot.source) for slot in layer.inputs if slot.source is not None]
    results = [slot for _, slot in fed] if layer.type == "Output" else layer.outputs
    result = tensor_text(results[0]) if results else ""
    if len(results) > 1:
        result += f" and {len(results) - 1} more"
    notes = [layer.name, repr(layer.descriptor)]
    notes += [f"{role}: {tensor_text(s)}" for role, s in fed[:_MOST_NOTES] if s.layer not in shown]
    for slot in results[:_MOST_NOTES]:
        quantization = slot._known_info().quantization
        notes.append(f"gives {tensor_text(slot)}" + (f", {quantization}" if quantization else ""))
    fills = (fill for fill, words in _FILLS.items() if any(word in layer.type for word in words))
    return Box(
        (ending(_title(layer), _LONGEST_LINE), ending(short_name(layer), _LONGEST_LINE), result),
        tuple(ending(note, _LONGEST_NOTE) for note in notes),
        next(fills, _PLAIN_FILL),
        sources,
    )


def boxes(shown: dict[Layer, list[Layer]], count: int) -> list[Box]:
    """The first `count` of `shown_layers`, and then one box for any that are left."""
    positions = dict(zip(shown, range(count), strict=False))
    result = [
        _box(layer, tuple(positions[s] for s in shown[layer] if s in positions), shown)
        for layer in positions
    ]
    if len(shown) > count:
        lines = (
            f"and {len(shown) - count:,} more layers",
            "extract() a part to see it,",
            "or use to_dot()",
        )
        result.append(Box(lines, (), _PLAIN_FILL, (count - 1,) if count else ()))
    return result
