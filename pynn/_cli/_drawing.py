"""Detected objects drawn on their picture."""

from __future__ import annotations

import os
from typing import Any

import pynn
from pynn._base.extras import require
from pynn._base.files import replacing
from pynn._base.text import printable
from pynn._cli._results import name_of
from pynn._data.pictures import as_rgb

# Dark enough for white text.
_COLOURS = ("#c62828", "#1565c0", "#2e7d32", "#6a1b9a", "#e65100", "#00695c", "#ad1457", "#4e342e")


def _font(size: int) -> Any:
    fonts = require("PIL.ImageFont", "drawing")
    try:
        return fonts.load_default(size)
    except TypeError:  # before Pillow 10.1 it has one size
        return fonts.load_default()


def draw_detections(picture: Any, detections: list[dict[str, Any]], path: str) -> None:
    """Save a copy of `picture` with a labelled box around each object."""
    suffix = os.path.splitext(path)[1].lower()
    pillow = require("PIL.Image", "drawing")
    file_format = pillow.registered_extensions().get(suffix)
    if file_format not in pillow.SAVE:
        raise pynn.InputError(f"{path}: cannot write such a picture; end its name in .png or .jpg")
    canvas = as_rgb(picture)
    pen = require("PIL.ImageDraw", "drawing").Draw(canvas)
    line = max(2, min(canvas.size) // 200)
    font = _font(6 * line)
    for detection in reversed(detections):
        box = detection["box"]
        left, right = sorted((box["left"], box["right"]))
        top, bottom = sorted((box["top"], box["bottom"]))
        colour = _COLOURS[detection["index"] % len(_COLOURS)]
        pen.rectangle((left, top, right, bottom), outline=colour, width=line)
        text = f"{printable(name_of(detection))[:60]} {detection['score']:.2f}"
        corner = left + line, top + line
        *_, text_right, text_bottom = pen.textbbox(corner, text, font)
        pen.rectangle((left, top, text_right + line, text_bottom + line), fill=colour)
        pen.text(corner, text, "white", font)
    with replacing(path) as file:
        canvas.save(file, file_format)
