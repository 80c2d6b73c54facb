"""Making other runtimes' names resolve to the drop-ins."""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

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
    from pynn.compat._distributions import finder  # slow to import, and only needed here

    if unknown := [package for package in packages if package not in VERSIONS]:
        raise ValueError(f"there is no drop-in for {unknown[0]!r}; see {listing(VERSIONS)}")
    new = [name for name in dict.fromkeys(packages or VERSIONS) if name not in finder.versions]
    if imported := [package for package in new if sys.modules.get(package) is not None]:
        raise ImportError(
            f"{imported[0]} has been imported already; call pynn.compat.install() before that, or "
            "start the program with `python -m pynn.compat`"
        )
    for package in new:
        sys.modules.update(_modules(package))
    finder.versions |= {package: VERSIONS[package] for package in new}
    if finder not in sys.meta_path:
        sys.meta_path.insert(0, finder)
