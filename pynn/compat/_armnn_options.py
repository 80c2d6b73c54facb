"""PyArmNN's options. Only "NumberOfThreads" has an effect: pynn always infers and checks shapes,
and never lowers a model's precision."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

ShapeInferenceMethod_ValidateOnly = 0
ShapeInferenceMethod_InferAndValidate = 1

MemorySource_Undefined = 0
MemorySource_Malloc = 1


@dataclass(frozen=True)
class BackendId:
    """A back end's name. "CpuAcc" and "CpuRef" both run pynn's fastest kernels."""

    _name: str

    def Get(self) -> str:
        """The name."""
        return self._name

    def IsCpuRef(self) -> bool:
        """Whether the name is "CpuRef"."""
        return self._name == "CpuRef"

    def __str__(self) -> str:
        return self._name


@dataclass(frozen=True)
class BackendOption:
    """A name with a value, such as ``BackendOption("NumberOfThreads", 2)``."""

    _name: str
    _value: bool | int | float | str

    def GetName(self) -> str:
        """The name."""
        return self._name


class BackendOptions:
    """One back end's options, made from its id or as a copy."""

    def __init__(self, source: BackendId | BackendOptions) -> None:
        self._backend: BackendId = source._backend if isinstance(source, BackendOptions) else source
        self._options: list[BackendOption] = (
            list(source) if isinstance(source, BackendOptions) else []
        )

    def GetBackendId(self) -> BackendId:
        """Whose options these are."""
        return self._backend

    def AddOption(self, option: BackendOption) -> None:
        """Append one."""
        self._options.append(option)

    def GetOptionCount(self) -> int:
        """How many there are."""
        return len(self._options)

    def GetOption(self, idx: int) -> BackendOption:
        """One, by its position."""
        return self._options[idx]

    __len__, __getitem__ = GetOptionCount, GetOption

    def __iter__(self) -> Iterator[BackendOption]:
        return iter(self._options)


class CreationOptions:
    """Accepted and ignored."""

    m_DynamicBackendsPath = ""
    m_EnableGpuProfiling = False


class TfLiteParserOptions:
    """Accepted and ignored: shapes are always inferred, and nothing stands in for an operator."""

    m_InferAndValidate = False
    m_StandInLayerForUnsupported = False
    m_AllowExpandedDims = False


class INetworkProperties:
    """Accepted and ignored: a caller's tensors are never copied, and any thread may call."""

    m_AsyncEnabled = m_ImportEnabled = m_ExportEnabled = m_ProfilingEnabled = False

    def __init__(self, *flags: Any, **named_flags: Any) -> None:
        del flags, named_flags


class OptimizerOptions:
    """Arm NN's releases order the arguments differently, so only a list of options is taken."""

    m_Debug = m_ImportEnabled = m_ExportEnabled = False
    m_ReduceFp32ToBf16 = m_ReduceFp32ToFp16 = False
    m_shapeInferenceMethod = ShapeInferenceMethod_ValidateOnly

    def __init__(self, *flags: Any) -> None:
        self.m_ModelOptions: Sequence[BackendOptions] = next(
            (tuple(flag) for flag in flags if isinstance(flag, list | tuple)), ()
        )

    def _threads(self, backend: str) -> Any:
        """None for the default, which Arm NN writes as 0."""
        lists = (each for each in self.m_ModelOptions if str(each.GetBackendId()) == backend)
        values = {option._name: option._value for each in lists for option in each}
        return values.get("NumberOfThreads") or None
