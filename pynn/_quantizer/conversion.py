"""Building the quantized network."""

from __future__ import annotations

from collections.abc import Mapping

from pynn import layers
from pynn._base.dtypes import Array
from pynn._base.tensor import Tensor, TensorInfo
from pynn._graph.views import Layer, OutputSlot
from pynn._network import Network
from pynn._quantizer.edits import append, reconnect, set_constant
from pynn._quantizer.filters import BIAS, WEIGHTS, Filters
from pynn._quantizer.formats import Format, Formats
from pynn._quantizer.operators import is_float, is_linear
from pynn._quantizer.precision import Precision
from pynn._quantizer.ranges import Ranges
from pynn._quantizer.weights import integer_operands
from pynn._quantizer.weights_only import WeightCompressor


def _info(slot: OutputSlot, stored: Format) -> TensorInfo:
    return TensorInfo(slot._known_info().shape, *stored)


class _Converter:
    """Edits a copy of a float network. Every layer and slot that it is given is the original's."""

    def __init__(self, network: Network, formats: Formats, ranges: Ranges, block_size: int) -> None:
        self.result = network.copy()
        self._formats = formats
        self._moments = ranges.moments
        self._twins: dict[Layer, Layer] = {}
        self._compressors: dict[object, WeightCompressor] = {}
        for original, copy in zip(network.subgraphs, self.result.subgraphs, strict=True):
            self._twins.update(zip(original.layers, copy.layers, strict=True))
            self._compressors[original] = WeightCompressor(copy, block_size)
        self._forms: dict[tuple[OutputSlot, Format], OutputSlot] = {}
        for slot, stored in formats.written.items():
            self._twin(slot).info = _info(slot, stored)

    def _twin(self, slot: OutputSlot) -> OutputSlot:
        return self._twins[slot.layer].outputs[slot.index]

    def _in_format(self, slot: OutputSlot, wanted: Format) -> OutputSlot:
        """The tensor itself, or the one conversion of it that all readers of that format share."""
        written = self._formats.written.get(slot, Format())
        if wanted == written:
            return self._twin(slot)
        if (slot, wanted) not in self._forms:
            name = f"{slot.name}:{wanted.dtype}"
            if (value := slot.value) is not None:
                made = self.result.constant(Tensor.quantize(value, *wanted), slot.name)
            else:
                # TFLite rescales between uint8 and int8, but not between uint8 and int16.
                skips = {written.dtype, wanted.dtype} == {"uint8", "int16"}
                through = self._formats.converted(slot, "int8") if skips else written
                source = self._in_format(slot, through)
                kind = layers.Quantize() if wanted.quantization else layers.Dequantize()
                made = append(self.result, kind, source, name, _info(slot, wanted))
            self._forms[slot, wanted] = made
        return self._forms[slot, wanted]

    def _input_means(self, layer: Layer) -> Array | None:
        source = layer.inputs[0].source
        return self._moments[source].mean if source in self._moments else None

    def convert_layer(self, layer: Layer, precision: Precision) -> None:
        """Feed a layer what it needs in its precision."""
        twin, ends = self._twins[layer], list(layer.inputs)
        if precision.is_integer and is_linear(layer):
            ends = ends[:WEIGHTS]
            assert ends[0].source is not None
            weights, bias = integer_operands(
                Filters(layer),
                precision.activations,
                self._formats.read_by(layer, ends[0].source).scale,
                self._formats.written[layer.outputs[0]].scale,
                self._input_means(layer),
            )
            set_constant(self.result, twin.inputs[WEIGHTS], weights)
            set_constant(self.result, twin.inputs[BIAS], bias)
        for end in ends:
            if (source := end.source) is not None and is_float(source):
                wanted = self._formats.read_by(layer, source)
                reconnect(twin.inputs[end.index], self._in_format(source, wanted))
        if not precision.is_integer and precision.weights != "float32":
            compressor = self._compressors[layer.network]
            compressor.compress(layer, twin, precision.weights, self._input_means(layer))

    def convert_output(self, layer: Layer, dtype: str) -> None:
        """Give an Output layer of floats its port's type."""
        if (source := layer.inputs[0].source) is not None and is_float(source):
            converted = self._in_format(source, self._formats.converted(source, dtype))
            reconnect(self._twins[layer].inputs[0], converted)
            inner = self._twin(source)
            if converted != inner and inner.name == layer.name and source.layer.type != "Input":
                # In a file, the port's name is that of its tensor.
                inner.name = f"{layer.name}:{self._formats.written.get(source, Format()).dtype}"
                converted.name = layer.name


def convert(
    network: Network,
    precisions: Mapping[Layer, Precision],
    ranges: Ranges,
    ports: tuple[str, str],
    block_size: int,
) -> Network:
    """A copy of `network` whose layers have these precisions, and whose ports these types."""
    inputs = {slot: ports[0] for slot in network.inputs if is_float(slot)}
    converter = _Converter(network, Formats(precisions, ranges, inputs), ranges, block_size)
    for layer, precision in precisions.items():
        converter.convert_layer(layer, precision)
    for layer in network.layers:
        if layer.type == "Output":
            converter.convert_output(layer, ports[1])
    return converter.result
