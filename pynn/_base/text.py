"""Names, which a file may fill with any bytes, and numbers as people read them."""

from collections.abc import Iterable

_LISTED_NAMES = 12
_HARMLESS = "\u00a0\u202f\u3000\u200c\u200d"  # the spaces and joiners of ordinary writing


def encode_name(name: str) -> bytes:
    """The bytes that the C library keeps for a name."""
    if not isinstance(name, str):
        raise TypeError(f"a name must be a str, not {type(name).__name__}")
    return name.encode(errors="surrogateescape")


def printable(text: str) -> str:
    """`text` with escapes for control characters, direction marks and undecodable bytes."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in _HARMLESS else _escape(c) for c in text)


def printable_message(message: str) -> str:
    """The same for a message, whose further lines are indented."""
    return "\n  ".join(map(printable, message.split("\n  ")))


def _escape(character: str) -> str:
    if "\udc80" <= character <= "\udcff":
        return f"\\x{ord(character) - 0xDC00:02x}"
    return ascii(character)[1:-1]


def listing(names: Iterable[object]) -> str:
    """The first few names, quoted, for a message."""
    shown = [repr(name) for name in names]
    more = len(shown) - _LISTED_NAMES
    return (", ".join(shown[:_LISTED_NAMES]) or "none") + (f" and {more} more" if more > 0 else "")


def unique_names(names: Iterable[str], fallback: str) -> list[str]:
    """Distinct names: an empty one becomes `fallback` and its position, a repeat gains ":1"."""
    wanted = [name or f"{fallback}_{i}" for i, name in enumerate(names)]
    taken = set(wanted)
    repeats: dict[str, int] = {}
    result = []
    for name in wanted:
        unique = name
        while name in repeats and unique in taken:
            repeats[name] += 1
            unique = f"{name}:{repeats[name]}"
        repeats.setdefault(name, 0)
        taken.add(unique)
        result.append(unique)
    return result


def format_bytes(count: int) -> str:
    """A size such as "3.4 MB"."""
    for unit, size in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= size:
            return f"{count / size:.1f} {unit}"
    return f"{count} B"


def format_seconds(seconds: float) -> str:
    """A time such as "12.30 ms"."""
    if seconds >= 1:
        return f"{seconds:.2f} s"
    return f"{seconds * 1e3:.2f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.1f} us"
