"""Counting the instructions of a call, from within a Python that runs under count_plugin.c."""

import bisect
import functools
import os
import subprocess
from collections import Counter
from collections.abc import Callable
from pathlib import Path


def _counts_path() -> Path:
    _, found, path = os.environ.get("QEMU_PLUGIN", "").partition(",counts=")
    if not found:
        raise SystemExit(
            "QEMU's counting plugin is not loaded; see docs/internals/arm.md for the commands"
        )
    return Path(path)


def count_blocks(call: Callable[[], object]) -> dict[int, int]:
    """The instructions of a call, by the address of each block of code."""
    path = _counts_path()
    os.getppid()
    call()
    os.getppid()
    lines = path.read_text().splitlines()
    blocks: Counter[int] = Counter()
    for address, count in map(str.split, lines):
        blocks[int(address)] += int(count)
    return blocks


def count(call: Callable[[], object]) -> int:
    """The instructions of a second call, since the first may set things up."""
    call()
    return sum(count_blocks(call).values())


@functools.cache
def _functions_of(library: str) -> list[tuple[int, str]]:
    """Start addresses and names, in order. A static function's name includes its object file."""
    command = ["aarch64-linux-gnu-readelf", "--syms", "--wide", library]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    functions = [(0, Path(library).name)]
    if "'.symtab'" not in listing:
        return functions
    source = ""
    for fields in map(str.split, listing.splitlines()):
        if len(fields) == 8 and fields[3] == "FILE":
            source = f"{fields[7]}: "
        elif len(fields) == 8 and fields[3] == "FUNC" and fields[6] != "UND":
            functions.append((int(fields[1], 16), source + fields[7]))
        elif len(fields) == 7 and fields[3] == "FILE":
            source = ""
    return sorted(functions)


def by_function(blocks: dict[int, int]) -> Counter[str]:
    """Totals by function, or by library where that has no symbols."""
    mappings = []
    starts: dict[str, int] = {}
    for fields in map(str.split, Path("/proc/self/maps").read_text().splitlines()):
        if len(fields) == 6 and fields[5].startswith("/"):
            low, high = (int(bound, 16) for bound in fields[0].split("-"))
            mappings.append((low, high, fields[5]))
            starts.setdefault(fields[5], low)
    totals: Counter[str] = Counter()
    for low, high, library in mappings:
        for address in (address for address in blocks if low <= address < high):
            functions = _functions_of(library)
            index = bisect.bisect(functions, address - starts[library], key=lambda f: f[0])
            totals[functions[index - 1][1]] += blocks[address]
    return totals
