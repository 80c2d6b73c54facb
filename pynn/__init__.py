"""A fast, exact CPU inference engine for .tflite, .onnx and .armnn models.

>>> model = pynn.load("mobilenet_v2.tflite")  # doctest: +SKIP
>>> scores = model(pynn.preprocess("parrot.jpg", model))  # doctest: +SKIP
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from pynn import _extension
from pynn._base.errors import (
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
    "Placement",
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
    "quantize",
    "read",
    "testing",
    "validate",
]

# Each module is imported when one of its names is first used.
_SUBMODULES = ("bench", "layers", "testing", "validate")
_MODULES = {
    "pynn._analysis.compare": ("compare",),
    "pynn._analysis.comparison": ("Comparison",),
    "pynn._runtime.custom": ("CustomOp",),
    "pynn._graph.views": ("InputSlot", "Layer", "OutputSlot"),
    "pynn._data.metadata": ("Metadata",),
    "pynn._runtime.model": ("Model", "Stream", "backends", "load"),
    "pynn._network": ("Network", "read"),
    "pynn._data.placement": ("Placement",),
    "pynn._runtime.ports": ("Port",),
    "pynn._data.preprocess": ("preprocess",),
    "pynn._runtime.profile": ("Profile",),
    "pynn._base.quantization": ("Quantization",),
    "pynn._quantizer.quantize": ("quantize",),
    "pynn._base.tensor": ("Tensor", "TensorInfo"),
}

if _TYPE_CHECKING:
    from pynn import bench, layers, testing, validate
    from pynn._analysis.compare import compare
    from pynn._analysis.comparison import Comparison
    from pynn._base.quantization import Quantization
    from pynn._base.tensor import Tensor, TensorInfo
    from pynn._data.metadata import Metadata
    from pynn._data.placement import Placement
    from pynn._data.preprocess import preprocess
    from pynn._graph.views import InputSlot, Layer, OutputSlot
    from pynn._network import Network, read
    from pynn._quantizer.quantize import quantize
    from pynn._runtime.custom import CustomOp
    from pynn._runtime.model import Model, Stream, backends, load
    from pynn._runtime.ports import Port
    from pynn._runtime.profile import Profile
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
