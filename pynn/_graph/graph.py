"""Building, inspecting and editing networks."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeAlias, TypeVar

from pynn import _core
from pynn._base.dtypes import dense
from pynn._base.errors import InputError, ValidationError
from pynn._base.quantization import Quantization
from pynn._base.tensor import ShapeLike, Tensor, TensorInfo
from pynn._base.text import encode_name, listing
from pynn._graph.lookup import Named
from pynn._graph.operands import as_constant, in_order, prepare
from pynn._graph.tensors import Tensors
from pynn._graph.views import Layer, OutputSlot, ShapeInference, Shared, View

if TYPE_CHECKING:
    from pynn.layers import Descriptor

TensorKey: TypeAlias = str | int | OutputSlot
_Lookup = TypeVar("_Lookup")


class Variable(NamedTuple):
    """A tensor that keeps its value between calls."""

    name: str
    info: TensorInfo
    initial: Tensor | None


class Graph(View[_core.Network]):
    """The part of `Network` that knows nothing of models, so that a model can look at its own."""

    _lookups: dict[str, tuple[int, Any]]

    @classmethod
    def _view(cls, handle: _core.Network, shared: Shared) -> Self:
        self = cls.__new__(cls)
        View.__init__(self, handle, shared)
        self._lookups = {}
        return self

    @classmethod
    def _whole(cls, handle: _core.Network, file: _core.Buffer | None = None) -> Self:
        """The first view of a main network, which may still equal `file`."""
        return cls._view(handle, Shared(cls._view, file))

    # ---- Building ----

    def _name(self, name: str | None, layer_type: str) -> str:
        if name is not None:
            return name
        count = self._shared.name_counts.get(layer_type, 0)
        self._shared.name_counts[layer_type] = count + 1
        return f"{layer_type}_{count}"

    def input(
        self,
        name: str,
        shape: ShapeLike | TensorInfo,
        dtype: Any = "float32",
        quantization: Quantization | None = None,
    ) -> OutputSlot:
        """Add an input, described by a shape, type and quantization or by a `TensorInfo`."""
        info = shape if isinstance(shape, TensorInfo) else TensorInfo(shape, dtype, quantization)
        self._shared.edited()
        slot = self._handle.add_source(encode_name(name), info._to_core(), None)
        return OutputSlot(slot, self._shared)

    def output(self, name: str, source: OutputSlot) -> None:
        """Make a slot the network's next output."""
        if not isinstance(source, OutputSlot):
            raise TypeError(f"an output's source must be one output slot, not {source!r}")
        self._shared.edited()
        self._handle.add_output(encode_name(name), source._handle)

    def constant(self, value: Any, name: str | None = None) -> OutputSlot:
        """Add a copy of an array or `Tensor`. Plain float64 becomes float32."""
        tensor = value if isinstance(value, Tensor) else as_constant(value)
        self._shared.edited()
        slot = self._handle.add_source(
            encode_name(self._name(name, "Constant")), tensor.info._to_core(), dense(tensor.numpy())
        )
        return OutputSlot(slot, self._shared)

    def add_layer(
        self, descriptor: Descriptor, name: str | None = None, *, input_count: int = 0
    ) -> Layer:
        """Add a layer with unconnected inputs.

        Parameters
        ----------
        descriptor
            One from `pynn.layers`.
        name
            By default, the type's name and a number.
        input_count
            For a type that takes any number of inputs, such as Concat.
        """
        layer_type = _type_of(descriptor)
        if layer_type in ("Input", "Output", "Constant"):
            raise InputError(f"add a {layer_type} layer with Network.{layer_type.lower()}()")
        name = self._name(name, layer_type)
        self._shared.edited()
        handle = self._handle.add_layer(
            layer_type, descriptor._encoded, input_count, encode_name(name)
        )
        layer = Layer(handle, self._shared)
        for slot in layer.outputs[1:]:
            slot.name = f"{name}:{slot.index}"
        return layer

    def add(
        self,
        descriptor: Descriptor,
        *sources: Any,
        name: str | None = None,
        dtype: Any = None,
        quantization: Quantization | None = None,
        shape: ShapeLike = None,
        inputs: Mapping[str, Any] | None = None,
    ) -> Any:
        """Add a layer and connect its inputs. If that fails, the network stays as it was.

        Parameters
        ----------
        descriptor
            One from `pynn.layers`.
        *sources
            What feeds each input: an output slot, None for nothing, or an array, which becomes a
            constant. The float bias of a quantized layer is quantized to suit it.
        name
            Of the layer and its first output.
        dtype, quantization, shape
            Of the first output, where they are not to be inferred.
        inputs
            Further sources, by the names of their inputs.

        Returns
        -------
        OutputSlot or tuple of OutputSlot
            The layer's output, or a tuple unless it has exactly one.
        """
        layer_type = _type_of(descriptor)
        ordered = in_order(layer_type, sources, inputs or {})
        operands = prepare(layer_type, ordered)
        layer = self.add_layer(descriptor, name, input_count=len(operands))
        added = [layer]
        try:
            for destination, source in zip(layer.inputs, operands, strict=False):
                if isinstance(source, Tensor):
                    source = self.constant(source, f"{layer.name}/{destination.name}")
                    added.append(source.layer)
                if source is not None:
                    source.connect(destination)
            if dtype is not None or quantization is not None or shape is not None:
                _declare(layer, shape, dtype, quantization)
        except BaseException:
            for part in added:
                part.remove()
            raise
        outputs = layer.outputs
        return outputs[0] if len(outputs) == 1 else outputs

    def add_subgraph(self) -> Self:
        """Add an empty subgraph. Descriptors refer to it by its position in `subgraphs`."""
        self._shared.edited()
        return self._view(self._handle.add_subgraph(), self._shared)

    def add_variable(self, name: str, initial: Any) -> int:
        """Add a variable, and return the number that ReadVariable and AssignVariable take.

        Parameters
        ----------
        name
            Its key in a stream's `state`.
        initial
            Its first value; or a `TensorInfo`, to start as real zeros.
        """
        self._shared.edited()
        if isinstance(initial, TensorInfo):
            self._handle.add_variable(encode_name(name), initial._to_core(), None)
        else:
            value = initial if isinstance(initial, Tensor) else as_constant(initial)
            self._handle.add_variable(
                encode_name(name), value.info._to_core(), dense(value.numpy())
            )
        return self._handle.variable_count() - 1

    def add_signature(self, name: str, subgraph: Graph) -> None:
        """Name one of `subgraphs` as an entry point, for the `signature` option."""
        if subgraph not in self.subgraphs:
            raise ValidationError(f"signature {name!r} needs one of this network's subgraphs")
        self._shared.edited()
        self._handle.add_signature(encode_name(name), self.subgraphs.index(subgraph))

    # ---- Inspecting ----

    def _lookup(self, name: str, build: Callable[[], _Lookup]) -> _Lookup:
        """`build()`, remembered until the next edit."""
        if name not in self._lookups or self._lookups[name][0] != self._shared.revision:
            self._lookups[name] = self._shared.revision, build()
        found: _Lookup = self._lookups[name][1]
        return found

    @property
    def shape_inference(self) -> ShapeInference:
        """The method that the network was created with."""
        return "validate_only" if self._handle.validates_only() else "infer_and_validate"

    @property
    def layers(self) -> Named[Layer]:
        """All layers in the order of their adding, by position or by name."""
        return self._lookup(
            "layers", lambda: Named(Layer(layer, self._shared) for layer in self._handle.layers())
        )

    @property
    def tensors(self) -> Tensors:
        """The output slots of all layers, by name or by their number in the file."""
        return self._lookup("tensors", lambda: Tensors(self.layers))

    @property
    def inputs(self) -> tuple[OutputSlot, ...]:
        """The slots of the Input layers, in order."""
        return tuple(layer.outputs[0] for layer in self.layers if layer.type == "Input")

    @property
    def outputs(self) -> tuple[OutputSlot, ...]:
        """The slots that feed the Output layers, in order."""
        sources = (layer.inputs[0].source for layer in self.layers if layer.type == "Output")
        return tuple(source for source in sources if source is not None)

    @property
    def subgraphs(self) -> tuple[Self, ...]:
        """The main network, then the bodies of its control flow and its further signatures."""
        return tuple(self._view(handle, self._shared) for handle in self._handle.subgraphs())

    @property
    def signatures(self) -> dict[str, Self]:
        """The subgraph of each named entry point."""
        subgraphs = self.subgraphs
        return {name: subgraphs[number] for name, number in self._handle.signatures()}

    @property
    def variables(self) -> tuple[Variable, ...]:
        """The variables by number, each with its `name`, `info` and `initial` value."""
        variables = []
        for name, described, value in self._handle.variables():
            info = TensorInfo._from_core(described)
            initial = None if value is None else Tensor._described(value, info)
            variables.append(Variable(name, info, initial))
        return tuple(variables)

    def _find(self, keys: TensorKey | Iterable[TensorKey]) -> list[OutputSlot]:
        """The slots for one or several names, numbers or slots."""
        several = isinstance(keys, Iterable) and not isinstance(keys, str)
        wanted: list[Any] = list(keys) if several else [keys]  # type: ignore[arg-type]
        try:
            slots = [key if isinstance(key, OutputSlot) else self.tensors[key] for key in wanted]
        except KeyError as error:
            raise InputError(error.args[0]) from None
        for slot in slots:
            if slot._handle.layer().network() != self._handle:
                raise ValidationError(f"the tensor {slot.name!r} is not in this network")
        return slots

    def validate_shapes(self) -> None:
        """Call `Layer.validate_shapes` on every layer, each after those that feed it."""
        self._handle.validate_shapes()

    def extract(
        self,
        inputs: TensorKey | Iterable[TensorKey] = (),
        outputs: TensorKey | Iterable[TensorKey] | None = None,
    ) -> Self:
        """A new network of the layers that compute `outputs` from `inputs`.

        Parameters
        ----------
        inputs
            Slots, tensor names or numbers. Any network inputs that are still needed follow them.
        outputs
            The same. By default, the network's own.
        """
        ends = self.outputs if outputs is None else self._find(outputs)
        part = self._handle.extract(
            tuple(slot._handle for slot in self._find(inputs)), tuple(end._handle for end in ends)
        )
        return self._whole(part)

    # ---- Copying ----

    def _require_main(self, action: str) -> None:
        if self._handle != self._handle.subgraphs()[0]:
            raise InputError(f"cannot {action} a subgraph alone; extract() makes it a network")

    def copy(self) -> Self:
        """An independent network that shares only the data of the constants."""
        self._require_main("copy")
        twin = self._whole(self._handle.copy(), self._shared.file)
        twin._shared.name_counts.update(self._shared.name_counts)
        return twin

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Self:
        return self.copy()

    def __repr__(self) -> str:
        inputs, outputs = (
            listing(layer.name for layer in self.layers if layer.type == end)
            for end in ("Input", "Output")
        )
        return f"<pynn.Network of {len(self.layers)} layers; inputs {inputs}; outputs {outputs}>"


def _type_of(descriptor: Descriptor) -> str:
    from pynn.layers import Descriptor

    if not isinstance(descriptor, Descriptor):
        raise TypeError(f"expected a descriptor such as layers.Addition(), not {descriptor!r}")
    return descriptor._type


def _declare(layer: Layer, shape: ShapeLike, dtype: Any, quantization: Quantization | None) -> None:
    if not layer.outputs:
        raise InputError(f"{layer.type} has no output to describe")
    slot = layer.outputs[0]
    if dtype is None and quantization is not None:
        source = layer.inputs[0].source if layer.inputs else None
        dtype = slot.info.dtype_name or (source and source.info.dtype_name)
    slot.info = TensorInfo(shape, dtype, quantization)
