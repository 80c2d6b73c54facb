"""ONNX Runtime's interface for running models, on pynn.

>>> from pynn.compat import onnxruntime
"""

from pynn.compat._install import VERSIONS as _VERSIONS
from pynn.compat.onnxruntime import capi
from pynn.compat.onnxruntime._options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
)
from pynn.compat.onnxruntime._session import PROVIDER as _PROVIDER
from pynn.compat.onnxruntime._session import InferenceSession, ModelMetadata, NodeArg
from pynn.compat.onnxruntime._values import IOBinding, OrtValue

__all__ = [
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "ModelMetadata",
    "NodeArg",
    "OrtValue",
    "RunOptions",
    "SessionOptions",
    "capi",
    "disable_telemetry_events",
    "enable_telemetry_events",
    "get_all_providers",
    "get_available_providers",
    "get_device",
    "get_version_string",
    "preload_dlls",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
]

__version__ = _VERSIONS["onnxruntime"]


def get_version_string() -> str:
    """The version of the interface that this module follows."""
    return __version__


def get_device() -> str:
    """Always "CPU"."""
    return "CPU"


def get_available_providers() -> list[str]:
    """Only the CPU's."""
    return [_PROVIDER]


get_all_providers = get_available_providers


def _no_effect(*args: object, **keywords: object) -> None:
    """Accepted and ignored: pynn has no telemetry, no log and no libraries to load."""


disable_telemetry_events = enable_telemetry_events = preload_dlls = _no_effect
set_default_logger_severity = set_default_logger_verbosity = _no_effect
