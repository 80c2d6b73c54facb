"""The exceptions."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from pynn._base.text import printable_message


class Error(Exception):
    """The base of pynn's own exceptions."""

    __module__ = "pynn"


class FormatError(Error):
    """A file is damaged, or is not a model that pynn reads."""

    __module__ = "pynn"


class UnsupportedError(Error):
    """A valid model needs something that pynn lacks.

    Attributes
    ----------
    operators
        The names of all the missing operators.
    """

    __module__ = "pynn"

    def __init__(self, message: str = "", operators: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.operators = tuple(operators)


class ValidationError(Error):
    """A layer or network contradicts itself: Arm NN's LayerValidationException."""

    __module__ = "pynn"


class InputError(Error, ValueError):
    """An input or argument does not fit."""

    __module__ = "pynn"


class LimitError(Error):
    """A model is beyond one of the stated limits."""

    __module__ = "pynn"


# By the values of pynn_status.
_BY_STATUS: dict[int, type[Exception]] = {
    1: FormatError,
    2: UnsupportedError,
    3: ValidationError,
    4: InputError,
    5: LimitError,
    6: MemoryError,
}


def from_status(status: int, message: bytes, operators: bytes) -> Exception:
    """The exception for a failure of the C library, which the binding raises."""

    def shown(text: bytes) -> str:
        return printable_message(text.decode(errors="surrogateescape"))

    kind = _BY_STATUS.get(status, Error)
    if kind is UnsupportedError:
        return UnsupportedError(shown(message), map(shown, operators.split(b"\n")[:-1]))
    return kind(shown(message))


@contextmanager
def concerning(path: str) -> Iterator[None]:
    """Name a file in any of pynn's errors from the block."""
    try:
        yield
    except Error as error:
        error.args = (f"{path}: {error}",)
        raise
