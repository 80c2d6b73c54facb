"""The files given to a command, as inputs for a model."""

from __future__ import annotations

import argparse
import os
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

import pynn
from pynn._base.errors import concerning
from pynn._cli._common import note
from pynn._data.pictures import Geometry, open_picture
from pynn._data.preprocess import default_scaling
from pynn._runtime.ports import by_position, names_of, positions

_ARRAYS = (".npy", ".npz")
_PICTURES = (
    *(".avif", ".bmp", ".gif", ".heic", ".jfif", ".jp2", ".jpeg", ".jpg", ".pbm", ".pgm"),
    *(".png", ".pnm", ".ppm", ".tga", ".tif", ".tiff", ".webp"),
)


class Sample(NamedTuple):
    """The inputs of one call, and the upright picture that the first came from, if any."""

    inputs: list[Any]
    picture: Any = None


def _numbers(text: str) -> tuple[float, ...]:
    try:
        return tuple(float(part) for part in text.split(","))
    except ValueError:
        message = f"expected a number, or one for each channel with commas between, found {text!r}"
        raise argparse.ArgumentTypeError(message) from None


def add_picture_arguments(parser: argparse.ArgumentParser) -> None:
    """The options of `pynn.preprocess`, for `SampleReader`."""
    group = parser.add_argument_group(
        "pictures", "A pixel from 0 to 255 becomes (pixel - mean) / deviation."
    )
    group.add_argument("--mean", type=_numbers, metavar="M[,M,M]", help="default: the model's")
    group.add_argument(
        "--deviation", "--std", type=_numbers, metavar="D[,D,D]", help="default: the model's"
    )
    group.add_argument(
        "--channel-order",
        choices=["rgb", "bgr"],
        type=str.lower,
        default="rgb",
        help="default: rgb",
    )


def _walk(folder: str) -> Iterator[str]:
    def report(error: OSError) -> None:
        note(f"skipping {error.filename}: {error.strerror}")

    for parent, folders, names in os.walk(folder, onerror=report):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            if not name.startswith(".") and name.lower().endswith(_ARRAYS + _PICTURES):
                yield os.path.join(parent, name)


def group_files(paths: Sequence[str], model: pynn.Model) -> list[tuple[str, ...]]:
    """The files of each call: one each, or one for every input of a model with several."""
    files: list[str] = []
    for path in paths:
        found = list(_walk(path)) if os.path.isdir(path) else [path]
        if not found:
            raise pynn.InputError(f"{path}: the folder has no pictures, .npy or .npz files")
        files += found
    if files and (len(model.inputs) == 1 or all(f.lower().endswith(".npz") for f in files)):
        return [(file,) for file in files]
    if files and len(files) != len(model.inputs):
        raise pynn.InputError(
            f"the model takes {len(model.inputs)} inputs ({names_of(model.inputs)}), but got "
            f"{len(files)} file(s); give one for each, or an .npz file with them all"
        )
    return [tuple(files)]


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


def _zeros(port: pynn.Port) -> Any:
    if port.shape is None:
        raise pynn.InputError(f"input {port.name!r} has no shape of its own, so it needs a file")
    real = np.zeros([1 if size is None else size for size in port.shape], port.dtype)
    return pynn.Tensor.quantize(real, port.dtype, port.quantization) if port.quantization else real


class SampleReader:
    """Reads files for a model, with the options of `add_picture_arguments`."""

    def __init__(self, model: pynn.Model, arguments: argparse.Namespace) -> None:
        self._model = model
        self._options = {k: getattr(arguments, k) for k in ("mean", "deviation", "channel_order")}
        self._scaling_is_settled = arguments.mean is not None or arguments.deviation is not None

    def _preprocess(self, picture: Any, index: int) -> Any:
        array = pynn.preprocess(picture, self._model, input=index, **self._options)
        geometry = Geometry.of(self._model.inputs[index].shape)
        if geometry and not self._scaling_is_settled:
            self._scaling_is_settled = True
            if default_scaling(self._model, index, geometry.channels) is None:
                note(
                    "the model does not say how to scale pixels, so they run from -1 to 1; "
                    "--mean and --deviation change that"
                )
        return array

    def read(self, files: Sequence[str]) -> Sample:
        """The inputs in one group of files; real zeros for an empty group."""
        ports = self._model.inputs
        if not files:
            return Sample([_zeros(port) for port in ports])
        inputs: list[Any] = []
        first_picture = None
        for index, path in enumerate(files):
            with concerning(path):
                if not path.lower().endswith(_ARRAYS):
                    picture = open_picture(path)
                    first_picture = first_picture or picture
                    inputs.append(self._preprocess(picture, index))
                elif isinstance(arrays := _load_arrays(path), dict):
                    inputs += _in_port_order(arrays, ports if len(files) == 1 else [ports[index]])
                else:
                    inputs.append(arrays)
        return Sample(inputs, first_picture)
