"""PyArmNN's interface for running models, on pynn. Graphs are built with `pynn.Network` instead.

>>> import pynn.compat.pyarmnn as ann
"""

from pynn.compat._armnn_parsers import NO_BUILDING as _NO_BUILDING
from pynn.compat._armnn_parsers import IDeserializer, INetwork, ITfLiteParser, TfLiteParserOptions
from pynn.compat._armnn_runtime import (
    BackendId,
    CreationOptions,
    IDeviceSpec,
    IOptimizedNetwork,
    IProfiler,
    IRuntime,
    Optimize,
    OptimizerOptions,
    ProfilerData,
    get_profiling_data,
)
from pynn.compat._armnn_tensors import (
    ConstTensor,
    DataType_Boolean,
    DataType_Float16,
    DataType_Float32,
    DataType_QAsymmS8,
    DataType_QAsymmU8,
    DataType_QSymmS8,
    DataType_QSymmS16,
    DataType_Signed32,
    DataType_Signed64,
    Tensor,
    TensorInfo,
    TensorShape,
    dequantize,
    from_output_tensor,
    make_input_tensors,
    make_output_tensors,
    quantize,
    workload_tensors_to_ndarray,
)

__all__ = [
    "ARMNN_VERSION",
    "BackendId",
    "ConstTensor",
    "CreationOptions",
    "DataType_Boolean",
    "DataType_Float16",
    "DataType_Float32",
    "DataType_QAsymmS8",
    "DataType_QAsymmU8",
    "DataType_QSymmS8",
    "DataType_QSymmS16",
    "DataType_Signed32",
    "DataType_Signed64",
    "GetMajorVersion",
    "GetMinorVersion",
    "GetVersion",
    "IDeserializer",
    "IDeviceSpec",
    "INetwork",
    "IOptimizedNetwork",
    "IProfiler",
    "IRuntime",
    "ITfLiteParser",
    "Optimize",
    "OptimizerOptions",
    "ProfilerData",
    "Tensor",
    "TensorInfo",
    "TensorShape",
    "TfLiteParserOptions",
    "dequantize",
    "from_output_tensor",
    "get_profiling_data",
    "make_input_tensors",
    "make_output_tensors",
    "quantize",
    "workload_tensors_to_ndarray",
]

ARMNN_VERSION = __version__ = "22.0.0"
"""The version of the interface that this module follows: that of Arm NN 20.08."""


def GetVersion() -> str:
    """`ARMNN_VERSION`."""
    return ARMNN_VERSION


def GetMajorVersion() -> str:
    """The first number of `ARMNN_VERSION`."""
    return ARMNN_VERSION.split(".")[0]


def GetMinorVersion() -> str:
    """The second number of `ARMNN_VERSION`."""
    return ARMNN_VERSION.split(".")[1]


def __getattr__(name: str) -> object:
    raise AttributeError(f"there is no {name!r}: {_NO_BUILDING}")
