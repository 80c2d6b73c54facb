"""Programs ask `importlib.metadata` whether a runtime is there, and for its version."""

from __future__ import annotations

from collections.abc import Iterator
from importlib.metadata import Distribution, DistributionFinder
from pathlib import Path
from typing import Any


class _Installed(Distribution):
    def __init__(self, package: str, version: str) -> None:
        self._texts = {
            "METADATA": f"Name: {package.replace('_', '-')}\nVersion: {version}\n",
            "top_level.txt": package,
        }

    def read_text(self, filename: str) -> str | None:
        return self._texts.get(filename)

    def locate_file(self, path: Any) -> Path:
        return Path(__file__).parent / str(path)


class _Finder(DistributionFinder):
    def __init__(self) -> None:
        self.versions: dict[str, str] = {}  # of the packages that have been replaced

    def find_spec(self, *args: Any, **keywords: Any) -> None:
        """The modules are in `sys.modules` already."""

    def find_distributions(self, context: Any = None) -> Iterator[Distribution]:
        wanted = (getattr(context, "name", None) or "").lower().replace("-", "_")
        return (_Installed(*item) for item in self.versions.items() if wanted in ("", item[0]))


finder = _Finder()
