"""The class of each pixel in a segmentation model's output, and masks laid over their picture."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pynn._base.dtypes import Array
from pynn._base.errors import InputError
from pynn._data.placement import Placement

_SMALLEST_SIDE = 4
_ASPECT_SLACK = 0.1
_PROBABILITY_SLACK = 0.01  # for quantized outputs


class ClassMap(NamedTuple):
    """The class of each pixel of the input, and how many classes there are if the output tells."""

    classes: Array
    class_count: int | None


def class_axes(shape: Sequence[int], width: int, height: int) -> list[int | None]:
    """Where the classes can be in an output that covers the input; None if it has no such axis."""
    if len(shape) not in (3, 4) or shape[0] != 1:
        return []
    layouts = {None: shape[1:]} if len(shape) == 3 else {3: shape[1:3], 1: shape[2:]}
    exact = [axis for axis, sides in layouts.items() if tuple(sides) == (height, width)]
    return exact or [
        axis
        for axis, (rows, columns) in layouts.items()
        if min(rows, columns) >= _SMALLEST_SIDE
        and abs(rows * width / (columns * height) - 1) < _ASPECT_SLACK
    ]


def class_map(output: Array, size: tuple[int, int], threshold: float, stated: bool) -> ClassMap:
    """From class numbers, a score for each class, or the one score of a foreground.

    Unless it is `stated` that the output is a mask, one score must be a probability, since it
    might as well be a depth.
    """
    axes = class_axes(output.shape, *size)
    if len(axes) != 1:
        raise InputError(
            f"a mask has the proportions of the input, {size[1]} by {size[0]}, along one pair of "
            f"axes, unlike the shape {output.shape}"
        )
    scores = (output[..., np.newaxis] if axes[0] is None else np.moveaxis(output, axes[0], 3))[0]
    if scores.shape[2] > 1:
        return ClassMap(scores.argmax(axis=2), scores.shape[2])
    values = scores[..., 0]
    is_probability = np.all(np.abs(values - 0.5) <= 0.5 + _PROBABILITY_SLACK)
    if values.dtype.kind != "f" or (not is_probability and np.all(values == np.rint(values))):
        return ClassMap(values.astype(int), None)
    if not is_probability:
        if not stated:
            raise InputError(
                "the output is neither class numbers nor probabilities; if it holds the logits of "
                "a mask, pass --decode mask"
            )
        values = (1 + np.tanh(values / 2)) / 2
    return ClassMap((values >= threshold).astype(int), 2)


def on_picture(values: Array, placement: Placement, outside: float = 0) -> Array:
    """A map over the input as one over the picture, from each pixel's nearest value."""

    def nearest(pixels: int, start: float, extent: float, side: int, cells: int) -> Array:
        centres = start + (np.arange(pixels) + 0.5) * extent / pixels
        # What was cropped away reads the border that is added below.
        return np.asarray(np.floor(centres * cells / side).clip(-1, cells) + 1, int)

    p = placement
    rows = nearest(p.picture_height, p.top, p.height, p.input_height, values.shape[0])
    columns = nearest(p.picture_width, p.left, p.width, p.input_width, values.shape[1])
    bordered: Array = np.pad(values, 1, constant_values=outside)
    return bordered.take(rows, axis=0).take(columns, axis=1)
