"""Sound files as the waveforms that a model takes. Reading one needs soundfile."""

from __future__ import annotations

import numpy as np

from pynn._base.dtypes import FLOATS, Array
from pynn._base.errors import InputError
from pynn._base.extras import require
from pynn._base.guesses import warn_of_guess
from pynn._base.tensor import Tensor, TensorInfo
from pynn._runtime.ports import Port

_PCM_SCALE = 32768  # of plain int16 samples


def _time_axis(info: TensorInfo) -> int | None:
    """The axis of the samples, if the input can be a waveform: all other sizes are 1 or free."""
    if not info.shape or not (info.dtype_name in (*FLOATS, "int16") or info.quantization):
        return None
    fixed = [axis for axis, size in enumerate(info.shape) if size not in (1, None)]
    free = [axis for axis, size in enumerate(info.shape) if size is None]
    if len(info.shape) > 3 or len(fixed) > 1 or (fixed and free not in ([], [0])):
        return None
    return next(reversed(fixed or free), None)


def takes_sound(port: Port) -> bool:
    """Whether an input has the shape and type of one channel of samples."""
    return _time_axis(port.info) is not None


def _read(path: str) -> tuple[Array, int]:
    """The mean of a file's channels, from -1 to 1, and its sample rate."""
    soundfile = require("soundfile", "reading a sound")
    with open(path, "rb") as file:
        try:
            channels, rate = soundfile.read(file, dtype="float32", always_2d=True)
        except soundfile.LibsndfileError as error:
            raise InputError(f"the sound cannot be read: {error.error_string}") from None
    if len(channels) == 0:
        raise InputError("the sound is empty")
    return channels.mean(axis=1), rate


def read_windows(path: str, port: Port, sample_rate: int | None) -> list[Array | Tensor]:
    """A sound in pieces of the input's length, the last of them filled up with silence."""
    axis = _time_axis(port.info)
    if axis is None or port.shape is None:
        raise InputError(
            f"input {port.name!r} is {port.info}, which is not a waveform; if the model takes "
            "features such as a spectrogram, compute them and save them as .npy"
        )
    samples, rate = _read(path)
    if sample_rate is None:
        warn_of_guess(
            f"the model does not state its sample rate, so it gets the sound's {rate} Hz; "
            "sample_rate= has that checked"
        )
    elif rate != sample_rate:
        raise InputError(
            f"the model takes {sample_rate} Hz, but the sound has {rate} Hz; convert it, as with "
            f"`ffmpeg -i IN -ar {sample_rate} OUT.wav`"
        )
    length = port.shape[axis] or len(samples)
    shape = [length if i == axis else 1 for i in range(len(port.shape))]
    windows = np.pad(samples, (0, -len(samples) % length)).reshape(-1, *shape)
    # A scale of 1 leaves no room between -1 and 1, so it stands for plain samples.
    if port.quantization is not None and np.all(np.less(port.quantization.scale, 1)):
        return [Tensor.quantize(window, port.dtype, port.quantization) for window in windows]
    if port.dtype == np.int16:
        windows = np.rint(windows * _PCM_SCALE).clip(-_PCM_SCALE, _PCM_SCALE - 1).astype(np.int16)
    return list(windows)
