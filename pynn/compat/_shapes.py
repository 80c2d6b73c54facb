"""Compiling for definite shapes, which other runtimes' tensors always have."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from pynn import Model, Network, TensorInfo
from pynn._base.tensor import matches
from pynn._runtime.options import entry_point


def compile_fixed(network: Network, shapes: Sequence[Sequence[int]], **options: Any) -> Model:
    """A model for these input shapes alone, whose ports therefore show the outputs' shapes."""
    network = network.copy()
    entry = entry_point(network, options.get("signature"))
    for slot, shape in zip(entry.inputs, shapes, strict=True):
        if matches(shape, slot.shape):
            slot.info = TensorInfo(shape, slot.info.dtype_name, slot.quantization)
    return network.compile(input_shapes=shapes, **options)
