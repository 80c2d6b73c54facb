"""The package's modules import one another without cycles, inside functions too."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "pynn"
MODULES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}


def imported_by(path):
    """A public name such as `pynn.Network` is left out: annotations may use it from anywhere."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else node.module for name in names)


def test_there_is_no_import_cycle():
    imports = {
        name: set(imported_by(path)) & MODULES.keys() - {"pynn"} for name, path in MODULES.items()
    }
    assert imports["pynn._network"] >= {"pynn._graph.graph", "pynn._runtime.model"}
    TopologicalSorter(imports).prepare()
