"""PyArmNN's back ends, runtime and profiler."""

from __future__ import annotations

import copy
import itertools
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import pynn
from pynn._base.dtypes import Array
from pynn._display.dot import to_dot
from pynn._display.report import Table
from pynn.compat._armnn_options import BackendId, CreationOptions, OptimizerOptions
from pynn.compat._armnn_parsers import NO_BUILDING, INetwork
from pynn.compat._armnn_tensors import ConstTensor, Tensor, TensorInfo, describe
from pynn.compat._translate import raising

_BACKENDS = ("CpuAcc", "CpuRef")
_MICROSECONDS = 1e6


class IDeviceSpec:
    """The back ends that are there."""

    def GetSupportedBackends(self) -> tuple[BackendId, ...]:
        """CpuAcc and CpuRef."""
        return tuple(map(BackendId, _BACKENDS))

    def __repr__(self) -> str:
        return f"IDeviceSpec {{ supportedBackends: [{', '.join(_BACKENDS)}]}}"


class IOptimizedNetwork:
    """A model that `IRuntime.LoadNetwork` takes."""

    def __init__(self, network: INetwork, backend: str, threads: Any = None) -> None:
        self._network, self._backend, self._model = network, backend, network._model
        if threads is not None:
            with raising(RuntimeError):
                self._model = network._compile(threads=threads)

    def SerializeToDot(self) -> str:
        """The graph in Graphviz's language."""
        return to_dot(self._network._model._graph)


def Optimize(
    inNetwork: INetwork,
    backendPreferences: Sequence[BackendId],
    deviceSpec: IDeviceSpec,
    options: OptimizerOptions | None = None,
) -> tuple[IOptimizedNetwork, tuple[str, ...]]:
    """Choose the first CPU back end of those listed. Gives the network and no messages."""
    if not hasattr(inNetwork, "_model"):
        raise RuntimeError(f"expected a network from a parser: {NO_BUILDING}")
    names = [str(backend) for backend in backendPreferences]
    backend = next((name for name in names if name in _BACKENDS), None)
    if backend is None:
        raise RuntimeError(f"none of the back ends {names} is supported; add CpuAcc or CpuRef")
    return IOptimizedNetwork(inNetwork, backend, options and options._threads(backend)), ()


class ProfilerData(NamedTuple):
    """Times with one entry for each call: of the whole, and of each step by name."""

    inference_data: dict[str, Any]
    per_workload_execution_data: dict[str, dict[str, Any]]


class IProfiler:
    """The times of one network's calls. While it is enabled, each call runs twice."""

    def __init__(self, backend: str) -> None:
        self._backend = backend
        self._enabled = False
        self._calls: list[float] = []
        self._steps: dict[str, list[float]] = {}

    def EnableProfiling(self, enableProfiling: bool) -> None:
        """Start or stop recording."""
        self._enabled = bool(enableProfiling)

    def IsProfilingEnabled(self) -> bool:
        """Whether calls are recorded."""
        return self._enabled

    def _record(self, seconds: float, profile: pynn.Profile) -> None:
        self._calls.append(seconds * _MICROSECONDS)
        for i, step in enumerate(profile.steps):
            name = f"{'+'.join(step.types)}_Execute_#{i}"
            self._steps.setdefault(name, []).append(step.seconds * _MICROSECONDS)

    def event_log(self) -> str:
        """A table of each event's count and mean time."""
        events = ({"EnqueueWorkload": self._calls} if self._calls else {}) | self._steps
        rows = [(name, len(t), f"{sum(t) / len(t):.1f}") for name, t in events.items()]
        return Table(("event", ">count", ">mean (us)"), rows).text()


def get_profiling_data(profiler: IProfiler) -> ProfilerData:
    """What the profiler has recorded, in microseconds."""

    def entry(times: list[float]) -> dict[str, Any]:
        return {"time_unit": "us", "execution_time": list(times)}

    backend = {"backend": profiler._backend}
    steps = {name: entry(times) | backend for name, times in profiler._steps.items()}
    return ProfilerData(entry(profiler._calls), steps)


class _Loaded(NamedTuple):
    model: pynn.Model
    network: INetwork
    profiler: IProfiler


def _bound(tensors: Sequence[Any], ids: list[int], ports: Sequence[pynn.Port]) -> list[Array]:
    """The caller's array for each port, in the port's shape."""
    given = {pair[0]: pair[1] for pair in tensors}
    arrays = []
    for binding, port in zip(ids, ports, strict=True):
        array = given[binding].get_memory_area() if binding in given else None
        if array is None:
            raise RuntimeError(f"no tensor is given for binding {binding}, {port!r}")
        known = port.shape is not None and None not in port.shape
        shape = port.shape if known else tuple(given[binding].GetShape())
        try:
            arrays.append(array.reshape(shape))
        except ValueError:
            raise RuntimeError(f"{array.size} value(s) do not fit {port!r}") from None
    return arrays


class IRuntime:
    """Holds loaded networks by id, from 0 up, and runs them."""

    def __init__(self, options: CreationOptions | None = None) -> None:
        self._networks: dict[int, _Loaded] = {}
        self._ids = itertools.count()

    def GetDeviceSpec(self) -> IDeviceSpec:
        """The back ends, for `Optimize`."""
        return IDeviceSpec()

    def LoadNetwork(self, network: IOptimizedNetwork, properties: Any = None) -> tuple[int, str]:
        """Gives the network's id and an empty message. Each load has a state of its own."""
        number, parsed = next(self._ids), network._network
        model = copy.copy(network._model)
        self._networks[number] = _Loaded(model, parsed, IProfiler(network._backend))
        return number, ""

    def _loaded(self, number: int) -> _Loaded:
        if number not in self._networks:
            raise RuntimeError(f"no network has the id {number!r}; see {list(self._networks)}")
        return self._networks[number]

    def UnloadNetwork(self, networkId: int) -> None:
        """Forget a network."""
        self._loaded(networkId)
        del self._networks[networkId]

    def GetInputTensorInfo(self, networkId: int, layerId: int) -> TensorInfo:
        """The description of the input with a binding id."""
        model, network, _ = self._loaded(networkId)
        return _described(model.inputs, network._input_ids, layerId)

    def GetOutputTensorInfo(self, networkId: int, layerId: int) -> TensorInfo:
        """The description of the output with a binding id."""
        model, network, _ = self._loaded(networkId)
        return _described(model.outputs, network._output_ids, layerId)

    def GetProfiler(self, networkId: int) -> IProfiler:
        """The network's profiler, which starts disabled."""
        return self._loaded(networkId).profiler

    def EnqueueWorkload(
        self,
        networkId: int,
        inputTensors: Sequence[tuple[int, ConstTensor]],
        outputTensors: Sequence[tuple[int, Tensor]],
    ) -> None:
        """Run a network, writing into the output tensors."""
        model, network, profiler = self._loaded(networkId)
        inputs = _bound(inputTensors, network._input_ids, model.inputs)
        outputs = _bound(outputTensors, network._output_ids, model.outputs)
        with raising(RuntimeError):
            profile = model.profile(*inputs, runs=1) if profiler.IsProfilingEnabled() else None
            start = time.perf_counter()
            model(*inputs, out=tuple(outputs))
        if profile is not None:
            profiler._record(time.perf_counter() - start, profile)


def _described(ports: Sequence[pynn.Port], ids: list[int], binding: int) -> TensorInfo:
    if binding not in ids:
        raise RuntimeError(f"there is no binding {binding}; there are {ids}")
    return describe(ports[ids.index(binding)])
