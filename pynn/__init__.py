"""A fast, exact CPU inference engine for .tflite and .armnn models.

>>> model = pynn.load("mobilenet_v2.tflite")  # doctest: +SKIP
>>> scores = model(pynn.preprocess("parrot.jpg", model))  # doctest: +SKIP
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from pynn import _extension
from pynn._errors import (
    Error,
    FormatError,
    InputError,
    LimitError,
    UnsupportedError,
    ValidationError,
)

__version__ = _extension.version

__all__ = [
    "Comparison",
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
    "bench",
    "compare",
    "layers",
    "load",
    "preprocess",
    "read",
    "testing",
    "validate",
]

# Each module is imported when one of its names is first used.
_SUBMODULES = ("bench", "layers", "testing", "validate")
_MODULES = {
    "pynn._compare": ("Comparison", "compare"),
    "pynn._custom": ("CustomOp",),
    "pynn._graph": ("InputSlot", "Layer", "OutputSlot"),
    "pynn._metadata": ("Metadata",),
    "pynn._model": ("Model", "Stream", "backends", "load"),
    "pynn._network": ("Network", "read"),
    "pynn._ports": ("Port",),
    "pynn._preprocess": ("preprocess",),
    "pynn._profile": ("Profile",),
    "pynn._quantization": ("Quantization",),
    "pynn._tensor": ("Tensor", "TensorInfo"),
}

if _TYPE_CHECKING:
    from pynn import bench, layers, testing, validate
    from pynn._compare import Comparison, compare
    from pynn._custom import CustomOp
    from pynn._graph import InputSlot, Layer, OutputSlot
    from pynn._metadata import Metadata
    from pynn._model import Model, Stream, backends, load
    from pynn._network import Network, read
    from pynn._ports import Port
    from pynn._preprocess import preprocess
    from pynn._profile import Profile
    from pynn._quantization import Quantization
    from pynn._tensor import Tensor, TensorInfo
else:

    def __getattr__(name: str) -> object:
        if name in _SUBMODULES:
            return _import_module(f"pynn.{name}")
        for module, names in _MODULES.items():
            if name in names:
                return globals().setdefault(name, getattr(_import_module(module), name))
        raise AttributeError(f"module 'pynn' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
