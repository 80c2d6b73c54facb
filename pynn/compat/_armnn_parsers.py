"""PyArmNN's parsers. They compile at once, so that parsing is what refuses a missing operator."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NoReturn

import pynn
from pynn._base.files import Source
from pynn._base.text import listing
from pynn.compat._armnn_tensors import Binding, describe
from pynn.compat._shapes import compile_fixed
from pynn.compat._translate import raising

NO_BUILDING = "pynn.compat.pyarmnn only runs model files; build and edit graphs with pynn.Network"

_SUBGRAPH_BITS = 8  # a .tflite binding id is the tensor's number above its subgraph's


class INetwork:
    """A parsed model, for `Optimize`."""

    _compile: Callable[..., pynn.Model]
    _model: pynn.Model
    _input_ids: list[int]
    _output_ids: list[int]

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"INetwork has no {name!r}: {NO_BUILDING}")


def _binding(ports: Sequence[pynn.Port], ids: list[int], name: str, role: str) -> Binding:
    for names in ([port.tensor_name for port in ports], [port.name for port in ports]):
        if name in names:
            position = names.index(name)
            return ids[position], describe(ports[position])
    known = listing(port.tensor_name for port in ports)
    raise RuntimeError(f"there is no {role} {name!r}; the model has {known}")


class _Parser:
    _parsed: INetwork | None = None
    _id_shift = 0

    def _parse(self, source: Source) -> INetwork:
        result = INetwork()
        with raising(RuntimeError):
            network = pynn.read(source)
            shapes = [[1 if n is None else n for n in slot.shape or ()] for slot in network.inputs]
            result._compile = partial(compile_fixed, network, shapes)
            result._model = model = result._compile()
        result._input_ids, result._output_ids = self._ids(model, False), self._ids(model, True)
        self._parsed = result
        return result

    def _ids(self, model: pynn.Model, outputs: bool) -> list[int]:
        """Unlike `Port.number`, the C library's numbers may be negative, as binding ids may."""
        return [number << self._id_shift for _, _, number, _ in model._ports(outputs)]

    def _last(self) -> INetwork:
        if self._parsed is None:
            raise RuntimeError("the parser has not read a model yet")
        return self._parsed

    def _bound_model(self, scope: int) -> pynn.Model:
        return self._last()._model

    def GetNetworkInputBindingInfo(self, scope: int, name: str, /) -> Binding:
        """The binding id and TensorInfo of a named input."""
        return _binding(self._bound_model(scope).inputs, self._last()._input_ids, name, "input")

    def GetNetworkOutputBindingInfo(self, scope: int, name: str, /) -> Binding:
        """The binding id and TensorInfo of a named output."""
        return _binding(self._bound_model(scope).outputs, self._last()._output_ids, name, "output")


class IDeserializer(_Parser):
    """Reads .armnn files. Bindings go by layer name; the number before it is ignored."""

    def CreateNetworkFromBinary(self, graphFile: Source) -> INetwork:
        """Read a path or bytes. Any failure is a RuntimeError."""
        return self._parse(graphFile)


class ITfLiteParser(_Parser):
    """Reads .tflite files. Bindings go by subgraph, which must be 0, and tensor name."""

    _id_shift = _SUBGRAPH_BITS

    def __init__(self, options: Any = None) -> None:
        del options

    def CreateNetworkFromBinaryFile(self, graphFile: Source) -> INetwork:
        """Read a path. Any failure is a RuntimeError."""
        return self._parse(graphFile)

    def GetSubgraphCount(self) -> int:
        """1: the main subgraph is the one that can be bound, and it runs any others."""
        self._last()
        return 1

    def _bound_model(self, scope: int) -> pynn.Model:
        if scope != 0:
            raise RuntimeError(f"there is no subgraph {scope} to bind; the main one is 0")
        return super()._bound_model(scope)

    def GetSubgraphInputTensorNames(self, subgraphId: int) -> tuple[str, ...]:
        """The inputs' names, in order."""
        return tuple(port.tensor_name for port in self._bound_model(subgraphId).inputs)

    def GetSubgraphOutputTensorNames(self, subgraphId: int) -> tuple[str, ...]:
        """The outputs' names, in order."""
        return tuple(port.tensor_name for port in self._bound_model(subgraphId).outputs)


class IOnnxParser(_Parser):
    """Reads .onnx files. Bindings go by name alone, and their ids are the ports' positions."""

    def CreateNetworkFromBinaryFile(self, graphFile: Source) -> INetwork:
        """Read a path. Any failure is a RuntimeError."""
        return self._parse(graphFile)

    def _ids(self, model: pynn.Model, outputs: bool) -> list[int]:
        return list(range(len(model.outputs if outputs else model.inputs)))

    def GetNetworkInputBindingInfo(self, name: str) -> Binding:  # type: ignore[override]
        """The binding id and TensorInfo of a named input."""
        return super().GetNetworkInputBindingInfo(0, name)

    def GetNetworkOutputBindingInfo(self, name: str) -> Binding:  # type: ignore[override]
        """The binding id and TensorInfo of a named output."""
        return super().GetNetworkOutputBindingInfo(0, name)
