"""Other engines, to compare results and speed with."""

from __future__ import annotations

from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec
from typing import NamedTuple


class Peer(NamedTuple):
    """An engine's name for people, the package to import, and the distribution that has it."""

    title: str
    package: str
    distribution: str

    def require(self) -> str:
        """The title and version, without importing the engine; or how to install it."""
        if find_spec(self.package) is None:
            remedy = f"install it with `pip install {self.distribution}`"
            raise ImportError(f"{self.title} is missing; {remedy}", name=self.package)
        try:
            return f"{self.title} {version(self.distribution)}"
        except PackageNotFoundError:
            return self.title


PEERS = {
    "litert": Peer("LiteRT", "ai_edge_litert", "ai-edge-litert"),
    "openvino": Peer("OpenVINO", "openvino", "openvino"),
    "onnxruntime": Peer("ONNX Runtime", "onnxruntime", "onnxruntime"),
}
