"""The type and quantization in which each tensor is written, and in which each layer reads it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from pynn._base.quantization import Quantization
from pynn._graph.views import Layer, OutputSlot
from pynn._quantizer.operators import (
    fixed_output,
    float_sources,
    is_constant,
    is_float,
    keeps_scale,
    merges_values,
    readers_of,
)
from pynn._quantizer.precision import Precision
from pynn._quantizer.ranges import Ranges

_TOLERATED_COARSENING = 1.5  # of a tensor's steps, to save a layer that rescales it


class Format(NamedTuple):
    """How a tensor's real values are stored."""

    dtype: str = "float32"
    quantization: Quantization | None = None

    @property
    def scale(self) -> float:
        """Of an integer format."""
        assert self.quantization is not None
        return float(self.quantization.scale)


class Formats:
    """Formats that meet the constraints of the layers' integer kernels with few conversions."""

    def __init__(
        self,
        precisions: Mapping[Layer, Precision],
        ranges: Ranges,
        inputs: Mapping[OutputSlot, str],
    ) -> None:
        self._ranges = ranges
        self._integers = {
            layer: precision.activations
            for layer, precision in precisions.items()
            if precision.is_integer
        }
        self._requested: dict[OutputSlot, Format] = {}
        self.written: dict[OutputSlot, Format] = {}
        self.written |= {slot: self.converted(slot, dtype) for slot, dtype in inputs.items()}
        for layer in reversed(self._integers):
            self._pass_request_back(layer)
        for layer, dtype in self._integers.items():
            for slot in filter(is_float, layer.outputs):
                self.written[slot] = self._output_format(layer, slot, dtype)

    def _own(self, slot: OutputSlot, dtype: str) -> Format:
        """The best format for a tensor by itself."""
        if slot.layer.type == "Constant" and (value := slot.value) is not None:
            low, high = value.numpy().min(initial=0), value.numpy().max(initial=0)
            # TFLite's matrix products want a constant operand without a zero point.
            is_weights = any(reader.type == "BatchMatMul" for reader in readers_of(slot))
            symmetric = is_weights or dtype == "int16"
            return Format(dtype, Quantization.from_range(low, high, dtype, symmetric=symmetric))
        return Format(dtype, self._ranges.quantization(slot, dtype))

    def _preferred(self, slot: OutputSlot, dtype: str) -> Format:
        requested = self._requested.get(slot)
        return requested if requested and requested.dtype == dtype else self._own(slot, dtype)

    def _pass_request_back(self, layer: Layer) -> None:
        """Ask the producers of what will be merged to write it in the common format."""
        dtype = self._integers[layer]
        if not keeps_scale(layer) or len(layer.outputs) > 1:
            return
        if merges_values(layer) or layer.outputs[0] in self._requested:
            common = self._preferred(layer.outputs[0], dtype)
            for slot in (slot for slot in float_sources(layer) if not is_constant(slot)):
                if readers_of(slot) == [layer] or (
                    1 <= common.scale / self._own(slot, dtype).scale <= _TOLERATED_COARSENING
                ):
                    self._requested.setdefault(slot, common)

    def _output_format(self, layer: Layer, slot: OutputSlot, dtype: str) -> Format:
        if fixed := fixed_output(layer, dtype):
            return Format(dtype, fixed)
        if keeps_scale(layer) and not merges_values(layer):
            return self.converted(float_sources(layer)[0], dtype)
        return self._preferred(slot, dtype)

    def converted(self, slot: OutputSlot, dtype: str) -> Format:
        """A tensor's format for a reader that needs `dtype`, but takes any quantization."""
        if dtype == "float32":
            return Format()
        if dtype == "uint8":
            signed = self.converted(slot, "int8").quantization
            assert signed is not None
            return Format(dtype, Quantization(signed.scale, signed.zero_point + 128))
        written = self.written.get(slot, Format())
        if written.dtype == "uint8" and dtype == "int8":
            return self._own(slot, dtype)
        return written if written.dtype == dtype else self._preferred(slot, dtype)

    def read_by(self, layer: Layer, slot: OutputSlot) -> Format:
        """The format in which a layer needs one of its sources."""
        if layer in self._integers and keeps_scale(layer):
            return self.written[layer.outputs[0]]
        return self.converted(slot, self._integers.get(layer, "float32"))
