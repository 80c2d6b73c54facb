"""Smaller weights for layers that compute in floats."""

from __future__ import annotations

import math

import numpy as np

from pynn import layers
from pynn._base.dtypes import Array
from pynn._base.quantization import Quantization
from pynn._base.tensor import Tensor, TensorInfo
from pynn._graph.graph import Graph
from pynn._graph.views import InputSlot, Layer, OutputSlot
from pynn._quantizer.edits import append, reconnect, set_constant
from pynn._quantizer.filters import BIAS, Filters
from pynn._quantizer.operators import is_constant, is_float, is_linear
from pynn._quantizer.weights import round_blocks, round_rows

_FEWEST_WEIGHTS = 1024  # fewer save too little to be worth their error
_OPERANDS = {"BatchMatMul": 1, "Gather": 0}  # hold weights under another name
_TAKE_INTEGERS = ("Convolution2d", "DepthwiseConvolution2d", "FullyConnected")


def weight_inputs(layer: Layer) -> list[InputSlot]:
    """The inputs whose constants are worth making smaller."""

    def is_worth(slot: OutputSlot | None) -> bool:
        if slot is None or not (is_constant(slot) and is_float(slot)):
            return False
        sizes = [size or 0 for size in slot.shape or ()]
        return len(sizes) > 1 and math.prod(sizes) >= _FEWEST_WEIGHTS

    return [
        end
        for end in layer.inputs
        if ("weights" in end.name or _OPERANDS.get(layer.type) == end.index)
        and is_worth(end.source)
    ]


def _per_channel(values: Array, axis: int) -> Tensor:
    moved = np.moveaxis(values, axis, 0)
    stored, scales = round_rows(moved.reshape(len(moved), -1))
    return Tensor(np.moveaxis(stored.reshape(moved.shape), 0, axis), Quantization(scales, 0, axis))


class WeightCompressor:
    """Replaces the weights of float layers in `network`. Shared weights stay shared."""

    def __init__(self, network: Graph, block_size: int) -> None:
        self._network = network
        self._block_size = block_size
        self._made: dict[tuple[OutputSlot, str, int, bool], OutputSlot] = {}

    def _compressed(self, values: Array, dtype: str, axis: int) -> Tensor:
        if dtype == "float16":
            fits = np.abs(values).max() <= np.finfo(np.float16).max
            return Tensor(values.astype(np.float16) if fits else values)
        if dtype == "int4":
            return round_blocks(values, self._block_size)
        return _per_channel(values, axis)

    def _source(self, old: OutputSlot, dtype: str, axis: int, direct: bool) -> OutputSlot:
        """A smaller constant for `old`: as it is if `direct`, and else turned back into floats."""
        if (old, dtype, axis, direct) not in self._made:
            assert old.value is not None
            value = self._compressed(old.value.numpy(), dtype, axis)
            new = self._network.constant(value, old.name)
            if not direct and value.dtype != np.float32:
                info = TensorInfo(value.shape)
                new = append(self._network, layers.Dequantize(), new, f"{old.name}:float32", info)
            self._made[old, dtype, axis, direct] = new
        return self._made[old, dtype, axis, direct]

    def compress(self, layer: Layer, twin: Layer, dtype: str, input_means: Array | None) -> None:
        """Give `twin`, the copy of `layer` that is to be edited, weights of `dtype`."""
        for end in weight_inputs(layer):
            assert end.source is not None
            shape = end.source.shape or ()
            filters = Filters(layer) if is_linear(layer) else None
            axis = filters.axis if filters else len(shape) - 1 if layer.type == "BatchMatMul" else 0
            looks_up_rows = layer.type == "Gather" and vars(layer.descriptor)["axis"] == 0
            has_rows = axis == 0 and (layer.type == "FullyConnected" or looks_up_rows)
            in_blocks = has_rows and len(shape) == 2 and (shape[1] or 0) % self._block_size == 0
            chosen = "int8" if dtype == "int4" and not in_blocks else dtype
            direct = chosen != "float16" and (layer.type in _TAKE_INTEGERS or looks_up_rows)
            source = self._source(end.source, chosen, axis, direct)
            reconnect(twin.inputs[end.index], source)
            if looks_up_rows:
                twin.outputs[0].info = layer.outputs[0].info
            if filters and input_means is not None and source.value is not None:
                rounded = np.moveaxis(source.value.dequantize(), axis, 0)
                bias = filters.corrected_bias(rounded, input_means)
                set_constant(self._network, twin.inputs[BIAS], bias)
