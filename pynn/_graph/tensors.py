"""Finding a network's tensors by name or by number."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pynn._base.text import listing
from pynn._graph.views import Layer, OutputSlot


class Tensors(Mapping[str, OutputSlot]):
    """A network's output slots by name.

    A tensor's number in its file, and the name of a network input or output, find it too.
    """

    def __init__(self, layers: Iterable[Layer]) -> None:
        self._by_name: dict[str, OutputSlot] = {}
        self._aliases: dict[str | int | None, OutputSlot] = {}
        for layer in layers:
            for slot in layer.outputs:
                self._by_name.setdefault(slot.name, slot)
                if slot.number is not None:
                    self._aliases.setdefault(slot.number, slot)
            if layer.type == "Input":
                self._aliases.setdefault(layer.name, layer.outputs[0])
            elif layer.type == "Output" and layer.inputs[0].source is not None:
                self._aliases.setdefault(layer.name, layer.inputs[0].source)

    def __getitem__(self, key: Any) -> OutputSlot:
        slot = self._by_name.get(key) or self._aliases.get(key)
        if slot is None:
            raise KeyError(f"there is no tensor {key!r}; the names are {listing(self)}")
        return slot

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_name)

    def __len__(self) -> int:
        return len(self._by_name)

    def __repr__(self) -> str:
        return f"<tensors {listing(self)}>"
