"""A collection whose layers or slots are found by name."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Protocol, TypeVar

from pynn._base.text import listing


class _HasName(Protocol):
    @property
    def name(self) -> str: ...


_Item = TypeVar("_Item", bound=_HasName)


class Named(tuple[_Item, ...]):
    """A tuple whose items can also be found by name. Of several with one name, the first."""

    def __init__(self, items: Iterable[_Item]) -> None:
        self._by_name: dict[str, _Item] | None = None

    def _names(self) -> dict[str, _Item]:
        if self._by_name is None:
            self._by_name = {}
            for item in self:
                self._by_name.setdefault(item.name, item)
        return self._by_name

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, str):
            return super().__getitem__(key)
        if key not in self._names():
            raise KeyError(f"nothing is named {key!r}; the names are {listing(self._names())}")
        return self._names()[key]

    def __contains__(self, key: object) -> bool:
        return key in self._names() if isinstance(key, str) else super().__contains__(key)
