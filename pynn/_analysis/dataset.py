"""Users' data as the calls of a model: repeatable, and never all in memory."""

from __future__ import annotations

import os
import pickle
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from pynn._analysis.example_inputs import as_calls, in_order
from pynn._base.dtypes import Array
from pynn._base.errors import InputError, concerning
from pynn._base.guesses import warn_of_guess
from pynn._base.tensor import as_array, matches
from pynn._data.folders import group_files
from pynn._data.samples import Preparation, SampleReader
from pynn._runtime.model import Model
from pynn._runtime.ports import Port

Call: TypeAlias = dict[str, Array]
Progress: TypeAlias = Callable[[Sequence[Any]], Iterable[Any]]


class Files(NamedTuple):
    """The files of each sample, and what reads them."""

    groups: Sequence[tuple[str, ...]]
    reader: SampleReader

    @classmethod
    def find(cls, paths: Sequence[str], model: Model, preparation: Preparation) -> Files:
        """Those that some files and folders stand for."""
        groups, skipped = group_files(paths, model)
        if skipped:
            warn_of_guess(f"skipped {skipped}")
        return cls([files for files in groups if files], SampleReader(model, preparation))


def is_path(value: Any) -> bool:
    """Whether a value names a file or folder."""
    return isinstance(value, str | os.PathLike)


def with_channels_last(value: Any, port: Port) -> Any:
    """An image for a port whose channels were moved last, from one in either layout."""
    array, axes = as_array(value), (port.shape or ())[1:]
    if array.ndim < len(axes) or matches(array.shape[-len(axes) :], axes):
        return value
    return np.moveaxis(array, -len(axes), -1)


def _by_picture(call: Call, model: Model) -> Iterator[Call]:
    """A batch of pictures one at a time, since the tools hold every tensor of a call at once."""
    ports, sizes = model.inputs, {array.shape[:1] for array in call.values()}
    if len(sizes) != 1 or not all(p.shape and len(p.shape) == 4 and not p.shape[0] for p in ports):
        yield call
        return
    for i in range(sizes.pop()[0]):
        yield {name: array[i : i + 1] for name, array in call.items()}


class Dataset:
    """The calls that some data stands for.

    Parameters
    ----------
    data
        A folder or file, `Files`, one dict of inputs, or an iterable of samples: arrays, tuples or
        dicts. What can be gone through only once is kept in a temporary file.
    model
        Whose inputs the calls must fit.
    progress
        Wraps each pass, as ``tqdm`` does.
    adapt
        Is given each sample's values in the inputs' order, before they are checked.
    """

    def __init__(
        self,
        data: Any,
        model: Model,
        progress: Progress | None = None,
        adapt: Callable[[Sequence[Any]], Sequence[Any]] = tuple,
    ) -> None:
        self._model, self._progress, self._adapt = model, progress or iter, adapt
        if is_path(data):
            data = Files.find([os.fspath(data)], model, Preparation())
        self._data: Any = [data] if isinstance(data, Mapping) else data
        self._offsets: list[int] = []
        if isinstance(data, Files):
            self._count = len(data.groups)
        elif isinstance(self._data, Sequence) or len(getattr(data, "shape", ())):
            self._count = len(self._data)
        elif isinstance(data, Iterable) and not hasattr(data, "shape"):
            self._spool(data)
        else:
            raise InputError(f"expected a folder or an iterable of inputs, not {data!r}")

    def _spool(self, samples: Iterable[Any]) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._data = None
        for index, sample in enumerate(samples):
            self._offsets.append(self._file.tell())
            with concerning(self.describe(index)):
                pickle.dump(list(self._calls_of(sample)), self._file)
        self._count = len(self._offsets)

    def _calls_of(self, sample: Any) -> Iterator[Call]:
        values = self._adapt(in_order(sample, self._model.inputs))
        for call in as_calls(self._model, values):
            yield from _by_picture(call, self._model)

    def _read(self, index: int) -> list[Call]:
        if self._offsets:
            self._file.seek(self._offsets[index])
            return list(pickle.load(self._file))
        if isinstance(self._data, Files):
            samples = list(map(tuple, self._data.reader.read(self._data.groups[index]).calls))
        else:
            samples = [self._data[index]]
        with concerning(self.describe(index)):
            return [call for sample in samples for call in self._calls_of(sample)]

    def describe(self, index: int) -> str:
        """A sample, for a message."""
        is_files = isinstance(self._data, Files)
        return ", ".join(self._data.groups[index]) if is_files else f"sample {index}"

    def __len__(self) -> int:
        """The number of samples, each of which makes any number of calls."""
        return self._count

    def __iter__(self) -> Iterator[tuple[int, Call]]:
        """Each call, after the position of its sample."""
        for index in self._progress(range(self._count)):
            for call in self._read(index):
                yield index, call

    def quietly(self) -> Iterator[tuple[int, Call]]:
        """The same without showing progress."""
        return ((index, call) for index in range(self._count) for call in self._read(index))
