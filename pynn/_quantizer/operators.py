"""Which layers TFLite has integer kernels for, and what those require of their scales."""

from __future__ import annotations

from pynn._base.quantization import Quantization
from pynn._graph.order import sources_of
from pynn._graph.views import Layer, OutputSlot

LINEAR = frozenset(
    ("Convolution2d", "DepthwiseConvolution2d", "TransposeConvolution2d", "FullyConnected")
)
SHAPE_READERS = frozenset(("Shape", "Rank"))

# The inputs and outputs of these must all have one scale and zero point.
_MOVES_8_BIT = frozenset(
    (
        *("BatchToSpaceNd", "DepthToSpace", "ReverseV2", "SpaceToBatchNd", "SpaceToDepth"),
        *("Tile", "TopK"),
    )
)
_MOVES = _MOVES_8_BIT | {
    *("BroadcastTo", "Concat", "ExpandDims", "Gather", "GatherNd", "Pad", "Reshape", "Resize"),
    *("Select", "Slice", "Split", "Squeeze", "Stack", "StridedSlice", "Transpose", "Unsqueeze"),
    *("Unstack", "average_pool", "max_pool", "maximum", "minimum", "reduce_max", "reduce_min"),
}
_INT16 = (
    LINEAR
    | (_MOVES - _MOVES_8_BIT)
    | {"BatchMatMul", "Softmax", "abs", "add", "exp", "leaky_relu", "log"}
    | {"mul", "reduce_mean", "reduce_sum", "relu", "relu6", "rsqrt", "sigmoid", "sub", "tanh"}
)
_INT8 = (
    _INT16
    | _MOVES
    | {"ArgMinMax", "L2Normalization", "LogSoftmax", "Prelu", "bounded_relu", "elu"}
    | {"gelu", "gelu_tanh", "hard_swish", "squared_difference"}
)

_FIXED_OUTPUTS = {
    ("sigmoid", "int8"): Quantization(1 / 256, -128),
    ("Softmax", "int8"): Quantization(1 / 256, -128),
    ("tanh", "int8"): Quantization(1 / 128),
    ("L2Normalization", "int8"): Quantization(1 / 128),
    ("LogSoftmax", "int8"): Quantization(16 / 256, 127),
    ("sigmoid", "int16"): Quantization(1 / 32768),
    ("Softmax", "int16"): Quantization(1 / 32768),
    ("tanh", "int16"): Quantization(1 / 32768),
}
_ALIASES = {
    "Addition": "add",
    "Subtraction": "sub",
    "Multiplication": "mul",
    "Division": "div",
    "Maximum": "maximum",
    "Minimum": "minimum",
    "Mean": "reduce_mean",
    "Floor": "floor",
}


def operator_of(layer: Layer) -> str:
    """What a layer computes: its function where its type has several, or else its type."""
    match layer.type:
        case "Activation" | "ElementwiseUnary" | "ElementwiseBinary":
            return str(vars(layer.descriptor)["function"])
        case "Reduce":
            return f"reduce_{vars(layer.descriptor)['function']}"
        case "Pooling2d":
            return f"{vars(layer.descriptor)['kind']}_pool"
        case other:
            return _ALIASES.get(other, other)


def is_constant(slot: OutputSlot) -> bool:
    """Whether a tensor's value is in the model."""
    return slot.layer.type == "Constant"


def is_float(slot: OutputSlot) -> bool:
    """Whether a tensor has the one type that is quantized."""
    return slot._known_info().dtype_name == "float32"


def float_sources(layer: Layer) -> list[OutputSlot]:
    """What a layer reads, apart from indices, sizes and conditions."""
    return list(filter(is_float, sources_of(layer)))


def readers_of(slot: OutputSlot) -> list[Layer]:
    """The layers that read a tensor's values, each once."""
    readers = dict.fromkeys(end.layer for end in slot.connections)
    return [reader for reader in readers if reader.type not in SHAPE_READERS]


def is_linear(layer: Layer) -> bool:
    """Whether a layer multiplies data by constant weights, and adds a constant bias if any."""
    return layer.type in LINEAR and all(map(is_constant, float_sources(layer)[1:]))


def has_kernel(layer: Layer, dtype: str) -> bool:
    """Whether a layer can compute in "int8" or "int16"."""
    if layer.type in LINEAR and not is_linear(layer):
        return False
    return operator_of(layer) in (_INT8 if dtype == "int8" else _INT16)


def keeps_scale(layer: Layer) -> bool:
    """Whether a layer's integer kernel cannot rescale."""
    return operator_of(layer) in _MOVES


def merges_values(layer: Layer) -> bool:
    """Whether a layer that keeps its scale gives values from more than one source."""
    if layer.type == "Pad":
        extra = [slot.value for slot in float_sources(layer)[1:]]
        values = [vars(layer.descriptor)["value"], *(v.numpy().max() if v else 1 for v in extra)]
        # Any quantization holds 0, and its lowest value serves as minus infinity.
        return any(value != 0 and value > -1e38 for value in values)
    return keeps_scale(layer) and len(float_sources(layer)) > 1


def fixed_output(layer: Layer, dtype: str) -> Quantization | None:
    """The quantization that the specification prescribes for a layer's output, if it does."""
    return _FIXED_OUTPUTS.get((operator_of(layer), dtype))
