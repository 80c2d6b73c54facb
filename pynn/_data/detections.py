"""The objects in a detector's outputs: those of an SSD, and YOLO's common forms."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pynn._base.dtypes import Array
from pynn._base.errors import InputError

# What a row of each form holds. Its coordinates are pixels of the input, or fractions of its sides.
YOLO_FORMS = {
    "yolov5": "centre, size, objectness and class scores",
    "yolov8": "centre, size and class scores",
    "yolox": "offset in a grid cell, logarithm of the size, objectness and class scores",
    "yolov10": "corners, score and class",
}
_STRIDES = ((8, 16, 32), (8, 16, 32, 64))
_YOLOV5_ANCHORS = 3  # for each grid cell
_LARGEST_FRACTION = 4  # a box may reach beyond the input; pixels go much higher
_SCORE_SLACK = 0.05  # for quantized scores
_MOST_CANDIDATES = 10_000
_MOST_OBJECTS = 300


class Detections(NamedTuple):
    """Objects, best first.

    Attributes
    ----------
    boxes
        (left, top, right, bottom) as fractions of the input's sides.
    class_count
        How many classes the model knows, if its outputs tell.
    masks
        For each object, logits over the whole input, if the model segments too.
    """

    boxes: Array
    scores: Array
    classes: Array
    class_count: int | None
    masks: Array | None = None


def ssd_detections(outputs: Sequence[Array], class_count: int, threshold: float) -> Detections:
    """From the boxes, classes, scores and count of DetectionPostProcess."""
    boxes, classes, scores, count = (array.reshape(-1) for array in outputs)
    order = np.argsort(-scores[: int(count[0])], kind="stable")
    kept = order[scores[order] >= threshold]
    corners = boxes.reshape(-1, 4)[kept][:, [1, 0, 3, 2]]
    return Detections(corners, scores[kept], classes[kept].astype(int), class_count)


def _cell_counts(width: int, height: int) -> list[int]:
    return [sum(math.ceil(width / s) * math.ceil(height / s) for s in each) for each in _STRIDES]


def _grid(width: int, height: int, rows: int) -> tuple[Array, Array]:
    """The (x, y) of each of YOLOX's cells, and its stride."""
    counts = _cell_counts(width, height)
    if rows not in counts:
        raise InputError(f"yolox has {counts[0]} rows for this input, but the output has {rows}")
    cells, strides = [], []
    for stride in _STRIDES[counts.index(rows)]:
        y, x = np.indices((math.ceil(height / stride), math.ceil(width / stride))).reshape(2, -1)
        cells.append(np.column_stack([x, y]))
        strides.append(np.full((len(x), 1), stride))
    return np.concatenate(cells), np.concatenate(strides)


def possible_yolo_forms(shape: Sequence[int], width: int, height: int) -> list[str]:
    """The forms that an output of this shape can have, for an input of this size."""
    if len(shape) != 3 or shape[0] != 1 or min(shape[1:]) < 5:
        return []
    cells = _cell_counts(width, height)
    if shape[2] in cells:
        return ["yolov8"]
    if shape[1] in cells:
        return ["yolox", "yolov5", "yolov8"]
    if shape[1] in [_YOLOV5_ANCHORS * count for count in cells]:
        return ["yolov5"]
    return ["yolov10", "yolov5", "yolov8"] if shape[2] == 6 else ["yolov5", "yolov8"]


def suppress(boxes: Array, classes: Array, overlap: float) -> Array:
    """Of boxes in order of score, those whose IoU with each better one of their class is small."""
    areas = np.prod(boxes[:, 2:] - boxes[:, :2], axis=1)
    left = np.arange(len(boxes))
    kept: list[int] = []
    while len(left) and len(kept) < _MOST_OBJECTS:
        best, left = left[0], left[1:]
        kept.append(best)
        starts = np.maximum(boxes[best, :2], boxes[left, :2])
        ends = np.minimum(boxes[best, 2:], boxes[left, 2:])
        shared = np.prod(np.maximum(ends - starts, 0), axis=1)
        covered = shared > overlap * (areas[best] + areas[left] - shared)
        left = left[~(covered & (classes[left] == classes[best]))]
    return np.array(kept, int)


def _rows_and_prototypes(outputs: Sequence[Array], form: str) -> tuple[Array, Array | None]:
    """A row for each candidate, and the (count, height, width) masks that its last values mix."""
    tables = [array[0] for array in outputs if array.ndim == 3 and len(array) == 1]
    others = [array[0] for array in outputs if array.ndim == 4 and len(array) == 1]
    if len(tables) != 1:
        shapes = ", ".join(str(array.shape) for array in outputs)
        raise InputError(f"{form} has one output of shape (1, rows, values), unlike {shapes}")
    # There are more grid cells than values in a row. Only yolov10 has a short list.
    transposed = form != "yolov10" and tables[0].shape[0] < tables[0].shape[1]
    rows = np.nan_to_num(tables[0].T if transposed else tables[0])
    if len(others) != 1:
        return rows, None
    return rows, np.moveaxis(others[0], -1 if others[0].shape[-1] < len(others[0]) else 0, 0)


def _corners(rows: Array, form: str, width: int, height: int) -> Array:
    """Each row's box in fractions of the input."""
    boxes = rows[:, :4].astype(np.float64)
    if form == "yolox":
        cells, strides = _grid(width, height, len(rows))
        sizes = np.exp(np.minimum(boxes[:, 2:], math.log(max(width, height))))
        boxes = np.hstack([boxes[:, :2] + cells, sizes]) * strides
    if boxes.max(initial=0) > _LARGEST_FRACTION:
        boxes /= (width, height, width, height)
    if form == "yolov10":
        return boxes
    return np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2])


def yolo_detections(
    outputs: Sequence[Array], form: str, size: tuple[int, int], threshold: float, overlap: float
) -> Detections:
    """From the outputs of one of `YOLO_FORMS`, for an input of some (width, height)."""
    rows, prototypes = _rows_and_prototypes(outputs, form)
    end = rows.shape[1] - (0 if prototypes is None else len(prototypes))
    values = rows[:, 4 : 5 if form == "yolov10" else max(end, 4)]
    fits = end == 6 if form == "yolov10" else end >= (5 if form == "yolov8" else 6)
    if not fits or np.abs(values - 0.5).max(initial=0) > 0.5 + _SCORE_SLACK:
        raise InputError(
            f"a row of {form} holds {YOLO_FORMS[form]}, with scores from 0 to 1; these rows of "
            f"{end} values do not"
        )
    if form == "yolov10":
        scores, classes, class_count = values[:, 0], rows[:, 5].astype(int), None
    else:
        by_class = values if form == "yolov8" else values[:, :1] * values[:, 1:]
        scores, classes, class_count = by_class.max(1), by_class.argmax(1), by_class.shape[1]

    boxes = _corners(rows, form, *size)
    order = np.argsort(-scores, kind="stable")[:_MOST_CANDIDATES]
    kept = order[scores[order] >= threshold]
    if form != "yolov10":  # which is trained to need no suppression
        kept = kept[suppress(boxes[kept], classes[kept], overlap)]
    masks = None if prototypes is None else np.tensordot(rows[kept, end:], prototypes, 1)
    return Detections(boxes[kept], scores[kept], classes[kept], class_count, masks)
