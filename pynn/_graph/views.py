"""Layers and their slots: live views of a network, which they keep alive."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeAlias, TypeVar

from pynn import _core
from pynn._base.errors import Error, InputError
from pynn._base.tensor import Shape, Tensor, TensorInfo
from pynn._base.text import encode_name
from pynn._graph.lookup import Named

if TYPE_CHECKING:
    import numpy as np

    from pynn import Network
    from pynn._base.quantization import Quantization
    from pynn.layers import Descriptor

ShapeInference: TypeAlias = Literal["infer_and_validate", "validate_only"]


def validates_only(method: ShapeInference) -> bool:
    """Which of the two methods of shape inference a name means."""
    if method not in ("infer_and_validate", "validate_only"):
        raise InputError(
            f"shape inference is 'infer_and_validate' or 'validate_only', not {method!r}"
        )
    return method == "validate_only"


@cache
def input_names(layer_type: str) -> list[str]:
    """The names of a type's inputs. The last one repeats in a type that takes any number."""
    return _core.describe_type(layer_type)[1]


class Shared:
    """What all the views of one network and its subgraphs have in common."""

    def __init__(
        self, view: Callable[[_core.Network, Shared], Any], file: _core.Buffer | None = None
    ) -> None:
        self.view = view  # makes the view of a subgraph
        self.file = file  # the bytes that the network was read from, until it is edited
        self.revision = 0
        self.name_counts: dict[str, int] = {}

    def edited(self) -> None:
        """Forget what an edit outdates."""
        self.file = None
        self.revision += 1


_Handle = TypeVar("_Handle")


class View(Generic[_Handle]):
    """A view of something in the C library. Two views of the same thing are equal."""

    __slots__ = ("__weakref__", "_handle", "_shared")

    def __init__(self, handle: _Handle, shared: Shared) -> None:
        self._handle = handle
        self._shared = shared

    def __eq__(self, other: object) -> bool:
        return self._handle == other._handle if isinstance(other, View) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._handle)

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError(f"cannot pickle a {type(self).__name__}; pickle its network")


class Layer(View[_core.Layer]):
    """A layer of a network."""

    __module__ = "pynn"
    __slots__ = ()

    @property
    def name(self) -> str:
        """The layer's name, which in a file may be empty or shared."""
        return self._handle.name()

    @property
    def type(self) -> str:
        """The name of the descriptor's class, such as "Convolution2d"."""
        return self._handle.type()

    @property
    def descriptor(self) -> Descriptor:
        """The layer's parameters."""
        from pynn.layers import Descriptor

        return Descriptor._from_core(self._handle)

    @property
    def network(self) -> Network | None:
        """The network or subgraph that holds the layer; None once it has been removed."""
        handle = self._handle.network()
        return None if handle is None else self._shared.view(handle, self._shared)

    @property
    def inputs(self) -> Named[InputSlot]:
        """Every input slot, connected or not, by position or by name."""
        count = self._handle.input_count()
        return Named(InputSlot((self._handle, i), self._shared) for i in range(count))

    @property
    def outputs(self) -> tuple[OutputSlot, ...]:
        """The output slots."""
        return tuple(OutputSlot(slot, self._shared) for slot in self._handle.outputs())

    def validate_shapes(self, method: ShapeInference | None = None) -> None:
        """Compare the declared output shapes with those that follow from the inputs.

        Parameters
        ----------
        method
            "infer_and_validate" fills in what the declarations leave unknown, and "validate_only"
            refuses that. By default, the network's.

        Raises
        ------
        ValidationError
            On a contradiction, naming the slot, the axis and both shapes.
        """
        network = self._handle.network()
        default = network is not None and network.validates_only()
        self._handle.validate_shapes(default if method is None else validates_only(method))

    def remove(self) -> None:
        """Take the layer out of its network, disconnecting it on both sides."""
        self._shared.edited()
        self._handle.remove()

    def __repr__(self) -> str:
        return f"<Layer {self.name!r}: {self.descriptor!r}>"


class InputSlot(View[tuple[_core.Layer, int]]):
    """One input of a layer, fed by at most one output slot."""

    __module__ = "pynn"
    __slots__ = ()

    @property
    def layer(self) -> Layer:
        """The layer that reads the slot."""
        return Layer(self._handle[0], self._shared)

    @property
    def index(self) -> int:
        """The slot's position among its layer's inputs."""
        return self._handle[1]

    @property
    def name(self) -> str:
        """The slot's role, such as "weights"."""
        names = input_names(self._handle[0].type())
        return names[min(self.index, len(names) - 1)]

    @property
    def source(self) -> OutputSlot | None:
        """The slot that feeds this one, if any."""
        slot = self._handle[0].source(self.index)
        return None if slot is None else OutputSlot(slot, self._shared)

    def disconnect(self) -> None:
        """Leave the slot without a source."""
        self._feed(None)

    def _feed(self, source: _core.Slot | None) -> None:
        self._handle[0].connect(self.index, source)
        self._shared.edited()

    def __repr__(self) -> str:
        return f"<InputSlot {self.name!r} of {self.layer.name!r}>"


class OutputSlot(View[_core.Slot]):
    """One output of a layer: a tensor of the network."""

    __module__ = "pynn"
    __slots__ = ()

    @property
    def layer(self) -> Layer:
        """The layer that writes the slot."""
        return Layer(self._handle.layer(), self._shared)

    @property
    def index(self) -> int:
        """The slot's position among its layer's outputs."""
        return self._handle.index()

    @property
    def name(self) -> str:
        """The tensor's name, by default its layer's. It can be set."""
        return self._handle.name()

    @name.setter
    def name(self, name: str) -> None:
        self._handle.identify(encode_name(name), self._handle.number())
        self._shared.edited()

    @property
    def number(self) -> int | None:
        """The tensor's index in its .tflite file, if it has one."""
        number = self._handle.number()
        return None if number < 0 else number

    @property
    def info(self) -> TensorInfo:
        """What the slot carries. Setting it declares that.

        In an inferring network, reading it fills in whatever can be inferred.
        """
        return TensorInfo._from_core(self._handle.info())

    @info.setter
    def info(self, info: TensorInfo) -> None:
        if not isinstance(info, TensorInfo):
            raise TypeError(f"expected a pynn.TensorInfo, not {info!r}")
        self._handle.declare(info._to_core())
        self._shared.edited()

    @property
    def shape(self) -> Shape:
        """The same as ``info.shape``."""
        return self.info.shape

    @property
    def dtype(self) -> np.dtype[Any] | None:
        """The same as ``info.dtype``."""
        return self.info.dtype

    @property
    def quantization(self) -> Quantization | None:
        """The same as ``info.quantization``."""
        return self.info.quantization

    @property
    def value(self) -> Tensor | None:
        """A copy of a constant's data; None for any other slot."""
        array = self._handle.value()
        return None if array is None else Tensor._described(array, self.info)

    @property
    def connections(self) -> tuple[InputSlot, ...]:
        """The input slots that this one feeds."""
        return tuple(InputSlot(handle, self._shared) for handle in self._handle.connections())

    def connect(self, destination: InputSlot) -> None:
        """Feed an input slot, in place of its present source."""
        if not isinstance(destination, InputSlot):
            raise TypeError(f"expected one of a layer's .inputs, not {destination!r}")
        destination._feed(self._handle)

    def _known_info(self) -> TensorInfo:
        """`info`, or the declaration where inference fails."""
        try:
            return self.info
        except Error:
            return TensorInfo._from_core(self._handle.declared())

    def __repr__(self) -> str:
        return f"<OutputSlot {self.name!r}: {self._known_info()}>"
