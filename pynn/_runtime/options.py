"""The options of compiling: checked, and put in a form that pickles."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict, TypeVar, get_args

from pynn import _core
from pynn._base.errors import InputError, ValidationError
from pynn._base.tensor import Shape, ShapeLike, as_shape
from pynn._base.text import encode_name, listing
from pynn._runtime.ports import Port, by_position, make_ports, names_of

if TYPE_CHECKING:
    from pynn._graph.graph import Graph, TensorKey

_Graph = TypeVar("_Graph", bound="Graph")

# In the order of pynn_convolution_method.
ConvolutionMethod: TypeAlias = Literal[
    "auto", "gemm", "winograd", "direct", "depthwise_generic", "depthwise_3x3"
]
# In the order of pynn_rounding.
Rounding: TypeAlias = Literal["tflite-2.19", "litert-2"]


class Options(TypedDict, total=False):
    """The keywords of `pynn.load` and `Network.compile`."""

    threads: int | None
    backend: str
    outputs: TensorKey | Iterable[TensorKey] | None
    signature: str | None
    input_shapes: Mapping[Any, ShapeLike] | Sequence[ShapeLike] | ShapeLike
    float_inputs: bool
    float_outputs: bool
    custom_ops: Mapping[str, Any] | None
    memory_limit: int | None
    convolution_method: ConvolutionMethod
    quantize_activations: bool
    rounding: Rounding
    carry: Literal["auto"] | Mapping[Any, Any] | None


def _positive(name: str, value: int | None, largest: int) -> int:
    """`value`, or 0 for the default."""
    if value is None:
        return 0
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an int or None, not {value!r}")
    if value < 1:
        raise InputError(f"{name} must be at least 1, not {value}; None gives the default")
    return min(operator.index(value), largest)


def _choice(name: str, value: Any, choices: Sequence[str]) -> int:
    if value not in choices:
        raise InputError(f"{name} is {value!r}, expected one of {listing(choices)}")
    return choices.index(value)


def _entry_number(network: _core.Network, signature: str | None) -> int:
    signatures = dict(network.signatures())
    if signature is not None and signature not in signatures:
        raise InputError(
            f"there is no signature {signature!r}; the model has {listing(signatures)}"
        )
    return 0 if signature is None else signatures[signature]


def entry_point(network: _Graph, signature: str | None) -> _Graph:
    """The subgraph that the `signature` option selects."""
    if signature is None:
        return network
    return network.subgraphs[_entry_number(network._handle, signature)]


def _output_places(entry: Graph, outputs: Any) -> list[tuple[int, int]]:
    """The position of each wanted tensor's layer, and of the slot in it."""
    if isinstance(outputs, str) and outputs == "all":
        computed = (layer for layer in entry.layers if layer.type not in ("Input", "Constant"))
        slots = [slot for layer in computed for slot in layer.outputs]
    else:
        slots = entry._find(outputs)
        if not slots:
            raise InputError("outputs is empty; leave it out for the model's own outputs")
    positions = {layer: position for position, layer in enumerate(entry.layers)}
    return [(positions[slot.layer], slot.index) for slot in slots]


def _ports(entry: _core.Network, role: str) -> tuple[Port, ...]:
    rows = []
    for layer in entry.layers():
        if layer.type() == role.title():
            slot = layer.outputs()[0] if role == "input" else layer.source(0)
            if slot is None:
                raise ValidationError(f"output {layer.name()!r} is not connected")
            rows.append((layer.name(), slot.name(), slot.number(), slot.info()))
    return make_ports(rows, role)


def _carry(entry: _core.Network, carry: Any) -> tuple[tuple[int, int], ...]:
    from pynn._runtime.carry import carried_pairs

    return carried_pairs(carry, _ports(entry, "input"), _ports(entry, "output"))


def input_shapes_of(entry: _core.Network, shapes: Any, carried: set[int]) -> tuple[Shape, ...]:
    """A shape for each input of the network. A list has none for those that are carried."""
    ports = _ports(entry, "input")
    if isinstance(shapes, Mapping):
        given = by_position(shapes, ports, "input", complete=False)
    else:
        shapes = list(shapes)
        if any(size is not None and not isinstance(size, Iterable) for size in shapes):
            shapes = [shapes]
        listed = [i for i in range(len(ports)) if i not in carried]
        if len(shapes) != len(listed):
            names = names_of(ports[i] for i in listed)
            raise InputError(f"input_shapes has {len(shapes)} shape(s) for the inputs {names}")
        given = dict(zip(listed, shapes, strict=True))
    return tuple(as_shape(given.get(i)) for i in range(len(ports)))


def resolve(network: _core.Network, view: Callable[[], Graph], options: Options) -> dict[str, Any]:
    """Every option's value, with no reference to `network`. Only `outputs` needs its `view`."""
    for name in options:
        if name not in Options.__annotations__:
            raise TypeError(f"there is no option {name!r}; see {listing(Options.__annotations__)}")
    backend = options.get("backend", "auto")
    _choice("backend", backend, ["auto", *_core.backends()])
    method = options.get("convolution_method", "auto")
    signature = options.get("signature")
    outputs, shapes = options.get("outputs"), options.get("input_shapes")
    entry = network.subgraphs()[_entry_number(network, signature)]
    places = [] if outputs is None else _output_places(entry_point(view(), signature), outputs)
    carry = () if options.get("carry") is None else _carry(entry, options["carry"])
    carried = {position for _, position in carry}
    return {
        "threads": _positive("threads", options.get("threads"), 2**31 - 1),
        "backend": encode_name(backend),
        "signature": signature,
        "outputs": places,
        "input_shapes": () if shapes is None else input_shapes_of(entry, shapes, carried),
        "carry": carry,
        "float_inputs": bool(options.get("float_inputs")),
        "float_outputs": bool(options.get("float_outputs")),
        "custom_ops": dict(options.get("custom_ops") or {}),
        "memory_limit": _positive("memory_limit", options.get("memory_limit"), sys.maxsize),
        "method": _choice("convolution_method", method, get_args(ConvolutionMethod)),
        "quantize_activations": bool(options.get("quantize_activations")),
        "rounding": _choice("rounding", options.get("rounding", "tflite-2.19"), get_args(Rounding)),
    }


def _custom_ops(ops: dict[str, Any]) -> tuple[tuple[bytes, Any, Any], ...]:
    from pynn._runtime.custom import Adapter

    adapters = {encode_name(name): Adapter(name, op) for name, op in ops.items()}
    return tuple((name, op.infer, op.run) for name, op in adapters.items())


def for_core(network: _core.Network, resolved: dict[str, Any]) -> dict[str, Any]:
    """The binding's keywords, for the network that `resolve` saw or any copy of it."""
    signature = resolved["signature"]
    entry = network.subgraphs()[_entry_number(network, signature)]
    layers = entry.layers() if resolved["outputs"] else []
    slots = {layer: layers[layer].outputs() for layer in dict(resolved["outputs"])}
    return resolved | {
        "rounding": resolved.get("rounding", 0),  # which older pickles lack
        "carry": resolved.get("carry", ()),
        "signature": None if signature is None else encode_name(signature),
        "outputs": tuple(slots[layer][index] for layer, index in resolved["outputs"]),
        "custom_ops": _custom_ops(resolved["custom_ops"]) if resolved["custom_ops"] else (),
    }
