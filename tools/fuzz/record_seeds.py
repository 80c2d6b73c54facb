"""Run tests, and keep the small models that they read or compile as seeds for the fuzzers.

Usage: record_seeds.py FOLDER [pytest's arguments]. Each format gets a folder in FOLDER.
"""

import contextlib
import hashlib
import sys
from pathlib import Path
from typing import Any

import pytest

import pynn
from pynn import _core

LARGEST_SEED = 16 << 10


def keep(folder: Path, model: memoryview) -> None:
    """Store a model under the name that libFuzzer would give it."""
    if len(model) <= LARGEST_SEED:
        start = bytes(model[:8])
        is_onnx = start[:1] == b"\x08" and start[1:2] != b"\0"
        kind = "tflite" if start[4:] == b"TFL3" else "onnx" if is_onnx else "armnn"
        (folder / kind / hashlib.sha1(model).hexdigest()).write_bytes(model)


def main(folder: Path, arguments: list[str]) -> int:
    """Run pytest with both ways into the core tapped."""
    read_network, compile_network = _core.read_network, _core.compile

    def read_and_keep(file: Any, *origin: Any) -> Any:
        keep(folder, memoryview(file))
        return read_network(file, *origin)

    def compile_and_keep(cls: Any, network: Any, **options: Any) -> Any:
        with contextlib.suppress(pynn.Error):  # the format cannot express every network
            keep(folder, memoryview(network.write_armnn(None)))
        return compile_network(cls, network, **options)

    for kind in ("tflite", "onnx", "armnn"):
        (folder / kind).mkdir(parents=True, exist_ok=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_core, "read_network", read_and_keep)
        patch.setattr(_core, "compile", compile_and_keep)
        return pytest.main(arguments)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
