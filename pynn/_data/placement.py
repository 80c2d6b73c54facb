"""Where a picture lies in a model's input, and the way back to the picture."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from pynn._base.dtypes import Array
from pynn._base.errors import InputError

Fit: TypeAlias = Literal["stretch", "letterbox", "crop"]


class Placement(NamedTuple):
    """Where `pynn.preprocess` put a picture in a model's input.

    Attributes
    ----------
    picture_width, picture_height
        The size of the upright picture.
    input_width, input_height
        The size of the input.
    left, top, width, height
        The rectangle of the whole picture, in the input's pixels. If the picture was cropped, it
        reaches beyond the input.
    """

    picture_width: int
    picture_height: int
    input_width: int
    input_height: int
    left: float
    top: float
    width: float
    height: float

    def to_picture(self, points: Any, *, normalized: bool = False) -> Array:
        """Positions in the input as positions in the picture's pixels. They are not clipped.

        Parameters
        ----------
        points
            An array whose last axis has x and y by turns: points, or boxes as (left, top, right,
            bottom).
        normalized
            Whether they are fractions of the input's sides, not its pixels.
        """
        values = np.asarray(points, np.float64)
        if values.ndim == 0 or values.shape[-1] % 2:
            raise InputError(f"the last axis must hold pairs of x and y, unlike {values.shape}")
        pairs = values.reshape(-1, 2)
        if normalized:
            pairs = pairs * (self.input_width, self.input_height)
        scale = self.picture_width / self.width, self.picture_height / self.height
        return ((pairs - (self.left, self.top)) * scale).reshape(values.shape)


Placement.__module__ = "pynn"


def place(picture: tuple[int, int], width: int | None, height: int | None, fit: Fit) -> Placement:
    """Fit a picture of some (width, height) to an input, whose size is None where any will do."""
    own_width, own_height = picture
    if fit == "stretch":
        width, height = width or own_width, height or own_height
        return Placement(*picture, width, height, 0, 0, width, height)
    ratios = [size / own for size, own in zip((width, height), picture, strict=True) if size]
    scale = (min if fit == "letterbox" else max)(ratios, default=1)
    scaled_width, scaled_height = (max(1, round(own * scale)) for own in picture)
    width, height = width or scaled_width, height or scaled_height
    left, top = (width - scaled_width) // 2, (height - scaled_height) // 2
    return Placement(*picture, width, height, left, top, scaled_width, scaled_height)
