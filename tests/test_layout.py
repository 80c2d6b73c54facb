"""The C sources keep to the layering that docs/internals/architecture.md describes."""

import re
from pathlib import Path

import pytest

SOURCES = Path(__file__).parent.parent / "csrc"
STACK = [
    "python",
    "runtime",
    "compiler",
    "formats",
    "rewrite",
    "operators",
    "layers",
    "graph",
    "tensor",
    "base",
]
ALLOWED = {folder: set(STACK[i:]) for i, folder in enumerate(STACK)} | {
    "kernels": {"kernels", "base"}
}
ALLOWED["operators"].add("kernels")
ALLOWED["formats"].remove("operators")
ALLOWED["rewrite"].remove("operators")


@pytest.mark.parametrize("folder", ALLOWED)
def test_includes_point_one_way(folder):
    files = list((SOURCES / folder).rglob("*.[ch]"))
    assert files
    for path in files:
        text = path.read_text()
        used = set(re.findall(r'#include "(\w+)/', text))
        assert used <= ALLOWED[folder], path
        assert folder == "python" or "Python.h" not in text, path
        assert folder == "kernels" or not re.search(r"immintrin\.h|arm_neon\.h", text), path
