"""The base of the descriptors, and the types of their fields."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, TypeAlias, dataclass_transform

from pynn import _core
from pynn._base.text import listing
from pynn.layers import _settings

Spatial: TypeAlias = int | Sequence[int]
"""One value for each spatial axis, such as (height, width), or one for them all."""

Ints: TypeAlias = Sequence[int]
Pairs: TypeAlias = Sequence[Sequence[int]]

Padding: TypeAlias = Literal["same", "valid"] | int | Sequence[int] | Pairs
"""A rule, one amount for all sides, one for each spatial axis, or (before, after) for each."""

Layout: TypeAlias = Literal["NHWC", "NCHW"]
VolumeLayout: TypeAlias = Literal["NDHWC", "NCDHW"]
Clamp: TypeAlias = Literal["none", "relu", "relu6", "relu_n1_to_1"]
Arithmetic: TypeAlias = Literal["tflite-2.19", "litert-2", "onnx", "onnx-dynamic"]


def _frozen(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple | range):
        return tuple(_frozen(item) for item in value)
    return value


@dataclass_transform(frozen_default=True)
class Descriptor:
    """The type and parameters of a layer: immutable, comparable and hashable.

    Two descriptors are equal when they describe the same layer, so ``stride=2`` equals
    ``stride=(2, 2)``.
    """

    __module__ = "pynn.layers"
    __slots__ = ("__dict__", "_encoded")

    _fields: ClassVar[tuple[str, ...]] = ()
    _type: ClassVar[str] = ""
    _by_type: ClassVar[dict[str, type["Descriptor"]]] = {}

    def __init_subclass__(cls) -> None:
        cls._fields = tuple(dict.fromkeys((*cls._fields, *cls.__annotations__)))
        if cls.__module__.startswith("pynn.layers."):
            cls._type = cls.__name__
            cls._by_type[cls._type] = cls
        cls.__match_args__ = cls._fields  # type: ignore[attr-defined, misc]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        title = type(self).__name__
        if len(args) > len(self._fields):
            raise TypeError(f"{title} has {len(self._fields)} field(s), but got {len(args)}")
        given = dict(zip(self._fields, args, strict=False))
        for name in kwargs:
            if name in given:
                raise TypeError(f"{title} got {name} twice")
            if name not in self._fields:
                raise TypeError(f"{title} has no field {name!r}; it has {listing(self._fields)}")
        given |= kwargs
        for name in self._fields:
            if name not in given and not hasattr(self, name):
                raise TypeError(f"{title} needs a value for {name}")
            self.__dict__[name] = _frozen(given[name] if name in given else getattr(self, name))
        object.__setattr__(self, "_encoded", _settings.encode(self._type, self.__dict__))

    @classmethod
    def _from_core(cls, layer: _core.Layer) -> "Descriptor":
        return cls._by_type[layer.type()](**_settings.decode(layer.type(), layer.settings()))

    def replace(self, **changes: Any) -> Self:
        """A copy with some fields changed."""
        return type(self)(**(self.__dict__ | changes))

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a descriptor is immutable; use .replace({name}=...)")

    def __delattr__(self, name: str) -> None:
        raise AttributeError("a descriptor is immutable")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(self.__dict__.values())

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Descriptor):
            return NotImplemented
        return (self._type, self._encoded) == (other._type, other._encoded)

    def __hash__(self) -> int:
        return hash((self._type, self._encoded))

    def __repr__(self) -> str:
        """The call that makes this descriptor, without defaults other than a leading choice."""
        cls = type(self)
        defaults = {name: getattr(cls, name, value) for name, value in self.__dict__.items()}
        usual = set(_settings.encode(self._type, defaults))
        changed = {setting[0] for setting in self._encoded if setting not in usual}
        kind = next((n for n in self._fields[:1] if isinstance(getattr(self, n), str)), None)
        shown = (
            f"{name}={value!r}"
            for name, value in self.__dict__.items()
            if name in changed or not hasattr(cls, name) or name == kind
        )
        return f"{cls.__name__}({', '.join(shown)})"

    if TYPE_CHECKING:

        @property
        def _encoded(self) -> tuple[_core._Setting, ...]: ...
