"""The inputs and outputs of a compiled model."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from pynn._base.dtypes import numpy_dtype
from pynn._base.errors import InputError
from pynn._base.quantization import Quantization
from pynn._base.tensor import Shape, TensorInfo
from pynn._base.text import listing, unique_names

if TYPE_CHECKING:
    import numpy as np

    from pynn._core import _Info

_Value = TypeVar("_Value")


class Port(NamedTuple):
    """One input or output of a model.

    Attributes
    ----------
    name
        The signature's name for it where there is one. No two inputs or outputs share a name.
    info
        Its shape, type and quantization, which are attributes of the port too.
    tensor_name, number
        The tensor's own name, and its index in the file if it has one.
    """

    name: str
    info: TensorInfo
    tensor_name: str
    number: int | None

    @property
    def shape(self) -> Shape:
        """The sizes, with None for a dynamic one; or None if the rank is unknown."""
        return self.info.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of its arrays."""
        return numpy_dtype(self.info.dtype_name)

    @property
    def quantization(self) -> Quantization | None:
        """How its integers stand for real numbers, if they do."""
        return self.info.quantization

    def __repr__(self) -> str:
        quantization = f", {self.quantization}" if self.quantization else ""
        return f"<Port {self.name!r}: {self.info}{quantization}>"


def make_ports(rows: Sequence[tuple[str, str, int, _Info]], role: str) -> tuple[Port, ...]:
    """Ports from the C library's names, tensor names, numbers and descriptions."""
    names = unique_names((row[0] for row in rows), role)
    return tuple(
        Port(name, TensorInfo._from_core(info), tensor_name, None if number < 0 else number)
        for name, (_, tensor_name, number, info) in zip(names, rows, strict=True)
    )


def positions(ports: Sequence[Port]) -> dict[str | int, int]:
    """Each port's position by its name, or else its tensor's name or number."""
    found: dict[str | int, int] = {port.name: i for i, port in enumerate(ports)}
    for i, port in enumerate(ports):
        found.setdefault(port.tensor_name, i)
        if port.number is not None:
            found.setdefault(port.number, i)
    return found


def by_position(
    values: Mapping[Any, _Value], ports: Sequence[Port], role: str, *, complete: bool = True
) -> dict[int, _Value]:
    """`values` keyed and ordered by the positions of their ports."""
    if list(values) == [port.name for port in ports]:
        return dict(enumerate(values.values()))
    index = positions(ports)
    placed: dict[int, _Value] = {}
    for key, value in values.items():
        if key not in index:
            raise InputError(f"there is no {role} {key!r}; the model has {names_of(ports)}")
        if index[key] in placed:
            raise InputError(f"{role} {ports[index[key]].name!r} is given twice")
        placed[index[key]] = value
    if complete and len(placed) < len(ports):
        missing = names_of(port for i, port in enumerate(ports) if i not in placed)
        raise InputError(f"missing {role} {missing}")
    return dict(sorted(placed.items()))


def names_of(ports: Iterable[Port]) -> str:
    """The ports' names, for a message."""
    return listing(port.name for port in ports)


def filled_shape(port: Port, shape: Sequence[int | None], size: int = 1) -> list[int]:
    """`shape` with `size` where it is open. But a batch is 1, and a decoder's past is empty."""
    later = 0 if port.name.startswith("past") else size
    return [(later if axis else 1) if n is None else n for axis, n in enumerate(shape)]
