"""Progress through a list, on stderr."""

import sys
import time
from collections.abc import Iterator, Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import TypeVar

from pynn._cli._common import note

_Item = TypeVar("_Item")
_SECONDS_BETWEEN_LINES = 5


def with_progress(
    items: Sequence[_Item], shares_terminal: bool, unit: str = "file"
) -> Iterator[_Item]:
    """The items, behind a bar if tqdm is there and has the terminal to itself, else with lines."""
    if sys.stderr.isatty() and not shares_terminal and find_spec("tqdm"):
        yield from import_module("tqdm").tqdm(items, unit=unit, leave=False)
        return
    reported = time.monotonic()
    for done, item in enumerate(items):
        if time.monotonic() - reported > _SECONDS_BETWEEN_LINES:
            note(f"{done}/{len(items)} done")
            reported = time.monotonic()
        yield item
