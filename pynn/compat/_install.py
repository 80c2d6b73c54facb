"""Making other runtimes' names resolve to the drop-ins."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.metadata import Distribution, DistributionFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from pynn._base.text import listing

# Each package's version, which is that of the interface that its drop-in follows.
VERSIONS = {
    "tflite_runtime": "2.14.0",
    "ai_edge_litert": "2.4.1",
    "onnxruntime": "1.32.0",
    "pyarmnn": "22.0.0",
}


def _modules(package: str) -> dict[str, ModuleType]:
    """What stands in for a package and its modules, by name."""
    if package in ("tflite_runtime", "ai_edge_litert"):
        interpreter = import_module("pynn.compat.tflite")
        parent = ModuleType(package, interpreter.__doc__)
        parent.__spec__ = ModuleSpec(package, None, is_package=True)
        vars(parent).update(__path__=[], __version__=VERSIONS[package], interpreter=interpreter)
        return {package: parent, f"{package}.interpreter": interpreter}
    names = [package]
    if package == "onnxruntime":
        names += ["onnxruntime.capi", "onnxruntime.capi.onnxruntime_pybind11_state"]
    return {name: import_module(f"pynn.compat.{name}") for name in names}


class _Installed(Distribution):
    """Programs ask `importlib.metadata` whether a runtime is there, and for its version."""

    def __init__(self, package: str) -> None:
        self._package = package

    def read_text(self, filename: str) -> str | None:
        name, version = self._package.replace("_", "-"), VERSIONS[self._package]
        texts = {"METADATA": f"Name: {name}\nVersion: {version}\n", "top_level.txt": self._package}
        return texts.get(filename)

    def locate_file(self, path: Any) -> Path:
        return Path(__file__).parent / str(path)


class _Finder(DistributionFinder):
    def __init__(self) -> None:
        self.packages: list[str] = []

    def find_spec(self, *args: Any, **keywords: Any) -> None:
        """The modules are in `sys.modules` already."""

    def find_distributions(self, context: Any = None) -> Iterator[Distribution]:
        wanted = (getattr(context, "name", None) or "").lower().replace("-", "_")
        return (_Installed(package) for package in self.packages if wanted in ("", package))


_finder = _Finder()


def install(*packages: str) -> None:
    """Make importing other runtimes give pynn's drop-ins, in this process only.

    It makes no difference whether the real ones are installed.

    Parameters
    ----------
    *packages
        Any of "tflite_runtime", "ai_edge_litert", "onnxruntime" and "pyarmnn". By default, all.

    Raises
    ------
    ImportError
        If one of them has been imported already. Nothing is replaced then.
    """
    if unknown := [package for package in packages if package not in VERSIONS]:
        raise ValueError(f"there is no drop-in for {unknown[0]!r}; see {listing(VERSIONS)}")
    new = [name for name in dict.fromkeys(packages or VERSIONS) if name not in _finder.packages]
    if imported := [package for package in new if sys.modules.get(package) is not None]:
        raise ImportError(
            f"{imported[0]} has been imported already; call pynn.compat.install() before that, or "
            "start the program with `python -m pynn.compat`"
        )
    for package in new:
        sys.modules.update(_modules(package))
    _finder.packages += new
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)
