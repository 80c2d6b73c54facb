"""Just enough of FlatBuffers to read a model's metadata and tensor tables.

Damage raises `struct.error`.
"""

from __future__ import annotations

import struct
from typing import Any

_LONGEST_VECTOR = 256  # of tables or floats; more are ignored, which bounds nested loops
_LONGEST_TEXT = 1 << 16
_ANY_LENGTH = 1 << 32


class Table:
    """A table whose fields are read by their numbers."""

    def __init__(self, data: bytes | memoryview, position: int) -> None:
        self._data = data
        self._position = position

    @classmethod
    def root(cls, data: bytes | memoryview) -> Table:
        """The table that a buffer starts with."""
        return cls(data, struct.unpack_from("<I", data)[0])

    def _read(self, form: str, position: int) -> Any:
        if position < 0:
            raise struct.error("an offset points before the start")
        return struct.unpack_from(f"<{form}", self._data, position)[0]

    def _field(self, number: int) -> int | None:
        layout = self._position - self._read("i", self._position)
        entry = 4 + 2 * number
        offset = self._read("H", layout + entry) if entry < self._read("H", layout) else 0
        return self._position + offset if offset else None

    def _follow(self, position: int) -> int:
        return position + int(self._read("I", position))

    def _vector(self, number: int, longest: int) -> tuple[int, int]:
        """The position of the first item, and the count."""
        field = self._field(number)
        if field is None:
            return 0, 0
        start = self._follow(field)
        return start + 4, min(self._read("I", start), longest)

    def integer(self, number: int, form: str = "i") -> int:
        """A field of the `struct` type `form`, or 0."""
        field = self._field(number)
        return 0 if field is None else int(self._read(form, field))

    def byte(self, number: int) -> int:
        """A one-byte field, or 0."""
        return self.integer(number, "B")

    def vector(self, number: int, item_size: int) -> memoryview:
        """The bytes of a vector of numbers, in place."""
        start, count = self._vector(number, _ANY_LENGTH)
        if start + count * item_size > len(self._data):
            raise struct.error("a vector runs past the end")
        return memoryview(self._data)[start : start + count * item_size]

    def text(self, number: int) -> str:
        """A string, or an empty one."""
        start, count = self._vector(number, _LONGEST_TEXT)
        return bytes(self._read(f"{count}s", start)).decode(errors="replace")

    def floats(self, number: int) -> tuple[float, ...]:
        """A vector of float32."""
        start, count = self._vector(number, _LONGEST_VECTOR)
        return struct.unpack_from(f"<{count}f", self._data, start)

    def table(self, number: int) -> Table | None:
        """A table, if it is there."""
        field = self._field(number)
        return None if field is None else Table(self._data, self._follow(field))

    def count(self, number: int) -> int:
        """The length of a vector of tables."""
        return len(self.vector(number, 4)) // 4

    def item(self, number: int, index: int) -> Table:
        """One of a vector of tables."""
        start, count = self._vector(number, _ANY_LENGTH)
        if not 0 <= index < count:
            raise struct.error("an index is beyond its vector")
        return Table(self._data, self._follow(start + 4 * index))

    def tables(self, number: int) -> list[Table]:
        """A short vector of tables."""
        return [self.item(number, i) for i in range(self._vector(number, _LONGEST_VECTOR)[1])]
