"""Pictures, sounds and NumPy files, as inputs for a model."""

from __future__ import annotations

import zipfile
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

import pynn
from pynn._base.errors import concerning
from pynn._base.guesses import warn_of_guess
from pynn._base.tensor import Shape
from pynn._data.detections import YOLO_FORMS
from pynn._data.pictures import Geometry, open_picture
from pynn._data.placement import Fit, Placement
from pynn._data.preprocess import default_scaling
from pynn._data.sounds import read_windows
from pynn._runtime.ports import by_position, filled_shape, names_of, positions

ARRAYS = (".npy", ".npz")
SOUNDS = (".aif", ".aiff", ".au", ".flac", ".m4a", ".mp3", ".oga", ".ogg", ".opus", ".wav")
PICTURES = (
    *(".avif", ".bmp", ".gif", ".heic", ".jfif", ".jp2", ".jpeg", ".jpg", ".pbm", ".pgm"),
    *(".png", ".pnm", ".ppm", ".tga", ".tif", ".tiff", ".webp"),
)


class Sample(NamedTuple):
    """What a group of files holds.

    Attributes
    ----------
    calls
        The inputs of each call. There is one, but for a sound that is longer than the input.
    picture, placement
        The first upright picture among the files, and where it lies in its input.
    """

    calls: list[list[Any]]
    picture: Any = None
    placement: Placement | None = None
    is_sound: bool = False


class Preparation(NamedTuple):
    """The keywords of `pynn.preprocess`, the sample rate, and the shapes of inputs by name."""

    mean: Sequence[float] | None = None
    deviation: Sequence[float] | None = None
    channel_order: str = "rgb"
    fit: Fit | None = None
    background: Sequence[float] | None = None
    sample_rate: int | None = None
    input_shapes: Sequence[tuple[str, Sequence[int]]] | None = None


def _load_arrays(path: str) -> Any:
    """An array, or a dict of them."""
    with open(path, "rb") as file:
        if not file.read(6).startswith((b"\x93NUMPY", b"PK")):
            raise pynn.InputError("it is not a NumPy file; write one with numpy.save")
        file.seek(0)
        try:
            loaded = np.load(file, allow_pickle=False)
            return loaded if isinstance(loaded, np.ndarray) else dict(loaded)
        except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise pynn.InputError(f"its arrays cannot be read: {error}") from None


def _in_port_order(arrays: dict[str, Any], ports: Sequence[pynn.Port]) -> list[Any]:
    """An archive's arrays by the inputs' names, or in its own order if it uses none of them."""
    known = positions(ports)
    named = {name: array for name, array in arrays.items() if name in known}
    if named:
        return list(by_position(named, ports, "input").values())
    if len(arrays) != len(ports):
        raise pynn.InputError(
            f"it holds {len(arrays)} array(s), and none is named after an input: {names_of(ports)}"
        )
    return list(arrays.values())


def _zeros(port: pynn.Port, shape: Shape) -> Any:
    if shape is None:
        raise pynn.InputError(f"input {port.name!r} has no shape of its own, so it needs a file")
    real = np.zeros(filled_shape(port, shape), port.dtype)
    return pynn.Tensor.quantize(real, port.dtype, port.quantization) if port.quantization else real


class SampleReader:
    """Reads files for a model.

    `form` is that of its outputs, which for YOLO says how it was trained to see pictures.
    """

    def __init__(
        self, model: pynn.Model, preparation: Preparation, form: str | None = None
    ) -> None:
        self._model = model
        self._preparation = preparation
        self._form = form
        stated = dict(preparation.input_shapes or ())
        given = by_position(stated, model.inputs, "input", complete=False)
        self._shapes = [
            tuple(given[i]) if i in given else p.shape for i, p in enumerate(model.inputs)
        ]

    def _preprocess(self, picture: Any, index: int) -> tuple[Any, Placement]:
        names = ("mean", "deviation", "channel_order", "background")
        options = {name: getattr(self._preparation, name) for name in names}
        options["fit"] = self._preparation.fit or (
            "letterbox" if self._form in YOLO_FORMS else "stretch"
        )
        if geometry := Geometry.of(self._shapes[index]):
            options["size"] = geometry.height, geometry.width
            unscaled = options["mean"] is None and options["deviation"] is None
            if (
                unscaled
                and self._form in YOLO_FORMS
                and not default_scaling(self._model, index, geometry.channels)
            ):
                options["deviation"] = 1 if self._form == "yolox" else 255
                warn_of_guess(
                    f"pixels run from 0 to {255 // options['deviation']}, as is usual for "
                    f"{self._form}; mean= and deviation= change that"
                )
        return pynn.preprocess(picture, self._model, input=index, return_placement=True, **options)

    def _windows(self, path: str, index: int) -> list[Any]:
        port = self._model.inputs[index]
        info = pynn.TensorInfo(self._shapes[index], port.dtype, port.quantization)
        rate = self._preparation.sample_rate or self._model.metadata.sample_rate
        return read_windows(path, port._replace(info=info), rate)

    def read(self, files: Sequence[str]) -> Sample:
        """The inputs in one group of files; real zeros for an empty group."""
        ports = self._model.inputs
        if not files:
            return Sample([list(map(_zeros, ports, self._shapes))])
        columns: list[list[Any]] = []  # for each input, its one value or its windows
        pictures = []
        for index, path in enumerate(files):
            with concerning(path):
                if path.lower().endswith(SOUNDS):
                    columns.append(self._windows(path, index))
                elif not path.lower().endswith(ARRAYS):
                    picture = open_picture(path)
                    array, placement = self._preprocess(picture, index)
                    pictures.append((picture, placement))
                    columns.append([array])
                elif isinstance(arrays := _load_arrays(path), dict):
                    wanted = ports if len(files) == 1 else [ports[index]]
                    columns += [[array] for array in _in_port_order(arrays, wanted)]
                else:
                    columns.append([arrays])
        count = max(map(len, columns), default=1)
        if any(len(column) not in (1, count) for column in columns):
            raise pynn.InputError(f"{', '.join(files)}: the sounds differ in length")
        calls = [[column[i % len(column)] for column in columns] for i in range(count)]
        first_picture, first_placement = pictures[0] if pictures else (None, None)
        is_sound = any(path.lower().endswith(SOUNDS) for path in files)
        return Sample(calls, first_picture, first_placement, is_sound)
