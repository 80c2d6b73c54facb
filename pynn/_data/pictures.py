"""Pictures of every kind as 8-bit pixels. Only files and resizing need Pillow."""

from __future__ import annotations

import io
import os
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from pynn._base.dtypes import Array
from pynn._base.errors import InputError
from pynn._base.extras import is_pillow_image, require
from pynn._base.guesses import warn_of_guess
from pynn._base.tensor import Shape, as_array
from pynn._data.placement import Fit, Placement, place

_MODES = {1: "L", 3: "RGB", 4: "RGBA"}
_ENCODED = (bytes, bytearray)
_ORIENTATION = 0x0112  # the EXIF tag
_LETTERBOX_GREY = (114, 114, 114)  # what YOLO is trained with

Colour: TypeAlias = tuple[int, ...]  # red, green and blue


class Geometry(NamedTuple):
    """How an input holds a picture. A size is None where any will do."""

    height: int | None
    width: int | None
    channels: int
    channel_axis: int | None  # -1, -3, or None for grey pixels without such an axis

    @classmethod
    def of(cls, shape: Shape) -> Geometry | None:
        """None for a shape that is no picture's."""
        if shape is None or len(shape) not in (3, 4) or 0 in shape:
            return None
        first, middle, last = shape[-3:]
        if len(shape) == 3 and first in (1, None) and last not in _MODES:
            return cls(middle, last, 1, None)
        if last is not None and last in _MODES:
            return cls(first, middle, last, -1)
        if first is not None and first in _MODES:
            return cls(middle, last, first, -3)
        return None


def _eight_bit(values: Array) -> Array:
    """16-bit pixels at 8 bits: 65535 / 255 is 257."""
    return ((np.clip(values.astype(np.int64), 0, 65535) + 128) // 257).astype(np.uint8)


def _flattened(image: Any, background: Colour | None) -> Any:
    """An RGBA image laid on a background: by default black or white, whichever shows it best."""
    alpha = image.getchannel("A")
    least, most = alpha.getextrema()
    if least == 255 or most == 0:  # screen captures leave the fourth channel at 0
        return image
    if background is None:
        is_light = np.average(np.asarray(image.convert("L")), weights=np.asarray(alpha)) > 127
        name, background = ("black", (0, 0, 0)) if is_light else ("white", (255, 255, 255))
        warn_of_guess(f"a picture with transparency is laid on {name}; background= changes that")
    canvas = require("PIL.Image", "a picture").new("RGB", image.size, background)
    canvas.paste(image, mask=alpha)
    return canvas


def _with_channels(image: Any, channels: int, background: Colour | None = None) -> Any:
    """A Pillow image in 8-bit grey, RGB or RGBA. It is the same object if it is that already."""
    if image.mode == "F":
        raise InputError("the picture has float pixels of unknown range; save it with 8 or 16 bits")
    if image.mode.startswith("I"):
        image = require("PIL.Image", "a picture").fromarray(_eight_bit(np.asarray(image)))
    elif image.mode in ("P", "PA", "LA", "RGBA") or "transparency" in image.info:
        image = image.convert("RGBA")
        if channels != 4:
            image = _flattened(image, background)
    return image if image.mode == _MODES[channels] else image.convert(_MODES[channels])


def _upright(image: Any) -> Any:
    image.load()
    if image.getexif().get(_ORIENTATION, 1) == 1:
        return image
    return require("PIL.ImageOps", "reading a picture").exif_transpose(image)


def open_picture(source: Any) -> Any:
    """A path, encoded bytes, binary file or Pillow image as an upright Pillow image."""
    pillow = require("PIL.Image", "reading a picture")
    if is_pillow_image(source):
        return _upright(source)
    if isinstance(source, str | os.PathLike):
        with open(source, "rb") as file:
            return open_picture(file)
    try:
        with pillow.open(io.BytesIO(source) if isinstance(source, _ENCODED) else source) as image:
            return _upright(image)
    except pillow.UnidentifiedImageError:
        raise InputError("the file is not a picture in any format that Pillow reads") from None
    except MemoryError:
        raise
    except Exception as error:  # Pillow's decoders raise many types
        raise InputError(f"the picture cannot be read: {error}") from None


def _array_pixels(source: Any) -> Array:
    array = as_array(source)
    if array.ndim == 4 and len(array) == 1:
        array = array[0]
    if array.ndim == 2:
        array = array[..., np.newaxis]
    if array.ndim != 3 or array.shape[2] not in _MODES or array.size == 0:
        first = array.ndim == 3 and array.shape[0] in _MODES
        remedy = "; move them with numpy.moveaxis(array, 0, -1)" if first else ""
        raise InputError(
            "a picture's shape is (height, width) or (height, width, channels) with 1, 3 or 4 "
            f"channels last, not {array.shape}{remedy}"
        )
    if array.dtype == np.uint8:
        return array
    if array.dtype.name == "uint16":
        return _eight_bit(array)
    if array.dtype.kind not in "iu" or array.min() < 0 or array.max() > 255:
        raise InputError(
            f"a picture's pixels are integers from 0 to 255, or uint16; the range of these "
            f"{array.dtype.name} values is ambiguous, so convert them to uint8"
        )
    return array.astype(np.uint8)


def _resized(image: Any, at: Placement, background: Colour | None) -> Any:
    pillow = require("PIL.Image", "resizing a picture")
    size, bilinear = (at.input_width, at.input_height), pillow.Resampling.BILINEAR
    if at.width > at.input_width or at.height > at.input_height:
        # Only the part that is kept is computed.
        box = at.to_picture((0, 0, *size)).clip(0, image.size * 2)
        return image.resize(size, bilinear, tuple(box))
    image = image.resize((int(at.width), int(at.height)), bilinear)
    if image.size == size:
        return image
    canvas = pillow.new("RGB", size, background or _LETTERBOX_GREY).convert(image.mode)
    canvas.paste(image, (int(at.left), int(at.top)))
    return canvas


def fitted_pixels(
    source: Any, geometry: Geometry, fit: Fit = "stretch", background: Colour | None = None
) -> tuple[Array, Placement]:
    """Any picture as uint8 (height, width, channels) of the geometry's size, and where it lies."""
    if is_pillow_image(source) or isinstance(source, (str, os.PathLike, io.IOBase, *_ENCODED)):
        image = open_picture(source)
    else:
        pixels = _array_pixels(source)
        if all(size in (None, found) for size, found in zip(geometry, pixels.shape, strict=False)):
            return pixels, place((pixels.shape[1], pixels.shape[0]), None, None, fit)
        pillow = require("PIL.Image", "resizing a picture")
        image = pillow.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    placement = place(image.size, geometry.width, geometry.height, fit)
    image = _resized(_with_channels(image, geometry.channels, background), placement, background)
    return np.atleast_3d(np.asarray(image)), placement


def as_rgb(image: Any) -> Any:
    """A copy of a Pillow image in 8-bit colour."""
    return _with_channels(image, 3).copy()


def pixels_for(image: Any, shape: Shape) -> Array:
    """A Pillow image's pixels with the channels of an input, at the image's own size."""
    geometry = Geometry.of(shape)
    if geometry is None:
        return np.asarray(image)
    pixels = np.asarray(_with_channels(image, geometry.channels))
    return pixels if geometry.channel_axis is None else np.atleast_3d(pixels)
