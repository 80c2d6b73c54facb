"""A fast, exact CPU inference engine for .tflite and .armnn models.

>>> model = pynn.load("mobilenet_v2.tflite")  # doctest: +SKIP
>>> scores = model(pynn.preprocess("parrot.jpg", model))  # doctest: +SKIP
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from pynn import _extension
from pynn._custom import CustomOp
from pynn._errors import (
    Error,
    FormatError,
    InputError,
    LimitError,
    UnsupportedError,
    ValidationError,
)
from pynn._graph import InputSlot, Layer, OutputSlot
from pynn._model import Model, Stream, backends, load
from pynn._network import Network, read
from pynn._ports import Port
from pynn._quantization import Quantization
from pynn._tensor import Tensor, TensorInfo

__version__ = _extension.version

__all__ = [
    "CustomOp",
    "Error",
    "FormatError",
    "InputError",
    "InputSlot",
    "Layer",
    "LimitError",
    "Metadata",
    "Model",
    "Network",
    "OutputSlot",
    "Port",
    "Profile",
    "Quantization",
    "Stream",
    "Tensor",
    "TensorInfo",
    "UnsupportedError",
    "ValidationError",
    "backends",
    "layers",
    "load",
    "preprocess",
    "read",
]

# What running a model does not need is imported on first use.
_LAZY = {
    "Metadata": "pynn._metadata",
    "Profile": "pynn._profile",
    "layers": "pynn.layers",
    "preprocess": "pynn._preprocess",
}

if _TYPE_CHECKING:
    from pynn import layers
    from pynn._metadata import Metadata
    from pynn._preprocess import preprocess
    from pynn._profile import Profile
else:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module 'pynn' has no attribute {name!r}")
        module = _import_module(_LAZY[name])
        return module if module.__name__ == f"pynn.{name}" else getattr(module, name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *_LAZY})
