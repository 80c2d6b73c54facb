"""PyArmNN's interface for running models, on pynn. Graphs are built with `pynn.Network` instead.

>>> import pynn.compat.pyarmnn as ann
"""

from pynn.compat._armnn_options import (
    BackendId,
    BackendOption,
    BackendOptions,
    CreationOptions,
    INetworkProperties,
    MemorySource_Malloc,
    MemorySource_Undefined,
    OptimizerOptions,
    ShapeInferenceMethod_InferAndValidate,
    ShapeInferenceMethod_ValidateOnly,
    TfLiteParserOptions,
)
from pynn.compat._armnn_parsers import NO_BUILDING as _NO_BUILDING
from pynn.compat._armnn_parsers import IDeserializer, INetwork, IOnnxParser, ITfLiteParser
from pynn.compat._armnn_runtime import (
    IDeviceSpec,
    IOptimizedNetwork,
    IProfiler,
    IRuntime,
    Optimize,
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
from pynn.compat._install import VERSIONS as _VERSIONS

__all__ = [
    "ARMNN_VERSION",
    "BackendId",
    "BackendOption",
    "BackendOptions",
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
    "INetworkProperties",
    "IOnnxParser",
    "IOptimizedNetwork",
    "IProfiler",
    "IRuntime",
    "ITfLiteParser",
    "MemorySource_Malloc",
    "MemorySource_Undefined",
    "Optimize",
    "OptimizerOptions",
    "ProfilerData",
    "ShapeInferenceMethod_InferAndValidate",
    "ShapeInferenceMethod_ValidateOnly",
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

ARMNN_VERSION = __version__ = _VERSIONS["pyarmnn"]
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
