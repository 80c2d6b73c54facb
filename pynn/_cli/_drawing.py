"""Detected objects and masks drawn on their picture."""

from __future__ import annotations

import os
from typing import Any

import numpy as np

import pynn
from pynn._base.dtypes import Array
from pynn._base.extras import require
from pynn._base.files import replacing
from pynn._base.text import printable
from pynn._cli._results import Result, name_of
from pynn._data.pictures import as_rgb

# Dark enough for white text.
_COLOURS = np.array(
    [
        *((198, 40, 40), (21, 101, 192), (46, 125, 50), (106, 27, 154)),
        *((230, 81, 0), (0, 105, 92), (173, 20, 87), (78, 52, 46)),
    ],
    np.uint8,
)


def _font(size: int) -> Any:
    fonts = require("PIL.ImageFont", "drawing")
    try:
        return fonts.load_default(size)
    except TypeError:  # before Pillow 10.1 it has one size
        return fonts.load_default()


def picture_format(path: str) -> str:
    """The format that a file's name asks for, if Pillow writes it."""
    pillow = require("PIL.Image", "drawing")
    file_format: str = pillow.registered_extensions().get(os.path.splitext(path)[1].lower())
    if file_format not in pillow.SAVE:
        raise pynn.InputError(f"{path}: cannot write such a picture; end its name in .png or .jpg")
    return file_format


def _tinted(picture: Any, classes: Array) -> Any:
    """A picture whose pixels are half in their class's colour. Those of class -1 stay."""
    pixels = np.array(picture)
    marked = classes >= 0
    pixels[marked] = pixels[marked] // 2 + _COLOURS[classes[marked] % len(_COLOURS)] // 2
    return require("PIL.Image", "drawing").fromarray(pixels)


def draw(picture: Any, result: Result, path: str) -> None:
    """Save a copy of `picture` with the result's masks, and a labelled box around each object."""
    canvas = as_rgb(picture)
    if result.mask is not None:
        canvas = _tinted(canvas, result.mask)
    pen = require("PIL.ImageDraw", "drawing").Draw(canvas)
    line = max(2, min(canvas.size) // 200)
    font = _font(6 * line)

    def colour(entry: dict[str, Any]) -> tuple[int, ...]:
        return tuple(_COLOURS[entry["index"] % len(_COLOURS)].tolist())

    def caption(entry: dict[str, Any], number: str, left: int, top: int) -> int:
        """Write the entry's name on its colour, and give the bottom edge."""
        text, corner = f"{printable(name_of(entry))[:60]} {number}", (left + line, top + line)
        *_, right, bottom = pen.textbbox(corner, text, font)
        pen.rectangle((left, top, right + line, bottom + line), fill=colour(entry))
        pen.text(corner, text, "white", font)
        return int(bottom) + line

    for detection in reversed(result.detections or ()):
        box = detection["box"]
        left, right = sorted((box["left"], box["right"]))
        top, bottom = sorted((box["top"], box["bottom"]))
        pen.rectangle((left, top, right, bottom), outline=colour(detection), width=line)
        caption(detection, f"{detection['score']:.2f}", left, top)
    top = 0
    for segment in [s for s in result.segments or () if s["index"] > 0][: len(_COLOURS)]:
        top = caption(segment, f"{segment['share']:.0%}", 0, top)
    with replacing(path) as file:
        canvas.save(file, picture_format(path))
