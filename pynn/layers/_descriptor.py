"""The base of the descriptors, and the types of their fields."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Self, TypeAlias, dataclass_transform

Spatial: TypeAlias = int | Sequence[int]
"""One value for each spatial axis, such as (height, width), or one for them all."""

Ints: TypeAlias = Sequence[int]
Pairs: TypeAlias = Sequence[Sequence[int]]

Padding: TypeAlias = Literal["same", "valid"] | int | Sequence[int] | Pairs
"""A rule, one amount for all sides, one for each spatial axis, or (before, after) for each."""

Layout: TypeAlias = Literal["NHWC", "NCHW"]
Clamp: TypeAlias = Literal["none", "relu", "relu6", "relu_n1_to_1"]


def _frozen(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple | range):
        return tuple(_frozen(item) for item in value)
    return value


@dataclass_transform(frozen_default=True)
class Descriptor:
    """The type and parameters of a layer: immutable, comparable and hashable."""

    _fields: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        cls._fields = tuple(dict.fromkeys((*cls._fields, *cls.__annotations__)))

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        values = dict(zip(self._fields, args, strict=False)) | kwargs
        for name in self._fields:
            self.__dict__[name] = _frozen(values[name] if name in values else getattr(self, name))

    def replace(self, **changes: Any) -> Self:
        """A copy with some fields changed."""
        return type(self)(**(self.__dict__ | changes))

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a descriptor is immutable; use .replace({name}=...)")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and other.__dict__ == self.__dict__

    def __hash__(self) -> int:
        return hash((type(self), *self.__dict__.values()))
