"""The float network to quantize: checked, in TFLite's vocabulary, in forms that suit integers."""

from __future__ import annotations

from typing import Any

import numpy as np

from pynn import layers
from pynn._analysis.probe import in_tflite_form
from pynn._base.errors import InputError
from pynn._base.tensor import TensorInfo
from pynn._graph.graph import Graph
from pynn._graph.order import sources_of
from pynn._graph.views import Layer
from pynn._network import Network
from pynn._quantizer.edits import replace_layer
from pynn._quantizer.filters import WEIGHTS, constant_at
from pynn._quantizer.operators import LINEAR, float_sources, is_constant, is_float, operator_of
from pynn._runtime.options import resolve


def _refuse_if_quantized(network: Graph) -> None:
    for layer in (layer for subgraph in network.subgraphs for layer in subgraph.layers):
        computes_integers = layer.type != "Constant" and any(
            slot._known_info().quantization for slot in layer.outputs
        )
        rounds_inputs = layer.type in LINEAR and "dynamic" in vars(layer.descriptor)["arithmetic"]
        if computes_integers or rounds_inputs or layer.type == "DynamicQuantize":
            raise InputError(
                f"the model is already quantized, as its {layer.type} layer {layer.name!r} shows; "
                "give its float original"
            )


def _with_input_shapes(network: Network, shapes: Any) -> Network:
    given = resolve(network._handle, lambda: network, {"input_shapes": shapes})["input_shapes"]
    network.compile(input_shapes=shapes)  # refuses shapes that the model cannot take
    copy = network.copy()
    for slot, shape in zip(copy.inputs, given, strict=True):
        if shape is not None:
            slot.info = TensorInfo(shape, slot.info.dtype_name)
    return copy


def _widen_constants(network: Graph) -> bool:
    """Make float32 of weights that were made smaller before, and say whether there were any."""
    replaced = {}
    for layer in network.layers:
        if layer.type == "Constant" and layer.outputs[0].quantization is not None:
            replaced[layer.outputs[0]] = layer.outputs[0]
        elif layer.type in ("Dequantize", "Cast") and is_float(layer.outputs[0]):
            source = sources_of(layer)[0]
            if is_constant(source) and (source.quantization or source.dtype == np.float16):
                replaced.pop(source, None)
                replaced[layer.outputs[0]] = source
    for slot, source in replaced.items():
        assert source.value is not None
        wide = network.constant(source.value.dequantize(), source.name)
        for end in slot.connections:
            wide.connect(end)
    for slot in replaced:
        slot.layer.remove()
    return bool(replaced)


def _check_weights(layer: Layer) -> None:
    for end in layer.inputs[WEIGHTS:]:
        if (value := constant_at(end)) is not None and not np.isfinite(value).all():
            raise InputError(f"layer {layer.name!r} has NaN or an infinity in its {end.name}")


def _multiply_for_division(network: Graph, layer: Layer) -> None:
    """Few runtimes divide integers."""
    divisor = constant_at(layer.inputs[1])
    if divisor is not None and np.all(np.abs(divisor) > np.finfo(np.float32).tiny):
        product = layers.Multiplication(vars(layer.descriptor)["activation"])
        replace_layer(network, layer, product, layer.inputs[0].source, np.asarray(1 / divisor))


def _mean_for_global_pooling(network: Graph, layer: Layer) -> None:
    """A pooling keeps its input's scale, which is too coarse for averages. A mean has its own."""
    source, fields = float_sources(layer)[0], vars(layer.descriptor)
    image = (source.shape or ())[1:3]
    covers = tuple(np.broadcast_to(fields["size"], 2)) == image
    is_plain = (fields["padding"], fields["activation"], fields["layout"]) == (
        "valid",
        "none",
        "NHWC",
    )
    if covers and is_plain:
        replace_layer(network, layer, layers.Mean((1, 2), keep_dims=True), source)


def prepare(source: Network, for_integers: bool, input_shapes: Any, channels_last: bool) -> Network:
    """A new network that computes what `source` does."""
    _refuse_if_quantized(source)
    shaped = source if input_shapes is None else _with_input_shapes(source, input_shapes)
    network = in_tflite_form(shaped, channels_last)
    if sum(map(_widen_constants, network.subgraphs)):
        network = in_tflite_form(network)
    for layer in (layer for subgraph in network.subgraphs for layer in subgraph.layers):
        if layer.type in LINEAR:
            _check_weights(layer)
    for layer in network.layers if for_integers else ():
        if layer.outputs and is_float(layer.outputs[0]) and not is_constant(layer.outputs[0]):
            if operator_of(layer) == "div":
                _multiply_for_division(network, layer)
            elif operator_of(layer) == "average_pool":
                _mean_for_global_pooling(network, layer)
    return network
