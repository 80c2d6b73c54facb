"""Classify a handwritten digit with the model that comes with pynn."""

from __future__ import annotations

import argparse
import shlex

from pynn import demo
from pynn._cli import main
from pynn._cli._common import emit
from pynn._data.pictures import Geometry, fitted_pixels

_SHADES = " .:+#"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The demo takes none."""


def run(arguments: argparse.Namespace) -> int:
    geometry = Geometry.of((1, 14, 28, 1))  # a terminal's characters are twice as tall as wide
    assert geometry is not None
    for row in fitted_pixels(demo.PICTURE, geometry)[0][..., 0]:
        emit("".join(_SHADES[int(pixel) * len(_SHADES) // 256] for pixel in row).rstrip())
    words = ["run", str(demo.MODEL), str(demo.PICTURE), "--top", "3"]
    emit(f"$ pynn {shlex.join(words)}")
    return main(words)
