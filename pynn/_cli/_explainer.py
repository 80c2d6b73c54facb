"""What a model's outputs mean to a person: top classes, objects, segments, or statistics."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from typing import Any

import numpy as np

import pynn
from pynn._base.dtypes import Array
from pynn._base.errors import concerning
from pynn._base.guesses import warn_of_guess
from pynn._cli._common import note, positive
from pynn._cli._results import Result, statistics
from pynn._data.class_names import ClassNames, class_count, for_classifier, for_detector
from pynn._data.detections import (
    YOLO_FORMS,
    Detections,
    possible_yolo_forms,
    ssd_detections,
    yolo_detections,
)
from pynn._data.labels import Labels, read_labels
from pynn._data.masks import class_axes, class_map, on_picture
from pynn._data.pictures import Geometry
from pynn._data.samples import Sample

_DEFAULT_TOP = 5
_SIDES = ("left", "top", "right", "bottom")


def add_result_arguments(parser: argparse.ArgumentParser) -> None:
    """The options of `Explainer`."""
    parser.add_argument("--labels", metavar="FILE", help="class names; default: the model's own")
    parser.add_argument("--top", type=positive, metavar="N", help="classes to show; default: 5")
    add = parser.add_argument_group("objects and masks").add_argument
    add("--draw", metavar="PATH", help="save the picture with them; for several, a folder")
    add(
        "--decode",
        choices=[*YOLO_FORMS, "mask"],
        type=str.lower,
        help="the form of the outputs; default: with --draw, the one that their shapes allow",
    )
    add("--threshold", type=float, default=0.5, metavar="SCORE", help="the lowest; default: 0.5")
    add(
        "--overlap",
        type=float,
        default=0.45,
        metavar="IOU",
        help="above it, the weaker of two YOLO boxes of a class is dropped; default: 0.45",
    )


def _own_labels(model: pynn.Model) -> Labels:
    try:
        return Labels(model.metadata.labels)
    except pynn.Error as error:
        note(f"going on without labels: {error}")
        return Labels(())


def _real(array: Array, port: pynn.Port) -> Array:
    if port.quantization is None and port.info.dtype_name != "bfloat16":
        return np.abs(array) if array.dtype.kind == "c" else array
    return pynn.Tensor._described(array, port.info).dequantize()


def _are_probabilities(scores: Array) -> bool:
    with np.errstate(all="ignore"):
        return bool(np.all(scores >= 0) and np.allclose(scores.sum(axis=1), 1, atol=0.1))


def _ssd_outputs(model: pynn.Model) -> tuple[list[int], int] | None:
    """Where an SSD's boxes, classes, scores and count are among its outputs, and its classes."""
    if model._options["outputs"]:
        return None
    slots = {
        slot.index: (position, slot.layer)
        for position, slot in enumerate(model._graph.outputs)
        if slot.layer.type == "DetectionPostProcess"
    }
    if len(slots) != 4:
        return None
    return [slots[index][0] for index in range(4)], vars(slots[0][1].descriptor)["num_classes"]


def _drawable_form(model: pynn.Model) -> str:
    """The one form that the shapes of a model's outputs allow."""
    geometry = Geometry.of(model.inputs[0].shape) if model.inputs else None
    shapes: list[Any] = [(1, *port.shape[1:]) if port.shape else () for port in model.outputs]
    choices = ", ".join([*YOLO_FORMS, "mask"])
    if not (geometry and geometry.width and geometry.height) or any(None in s for s in shapes):
        raise pynn.InputError(f"--draw cannot tell this model's form; pass --decode with {choices}")
    size = geometry.width, geometry.height
    forms = [form for shape in shapes for form in possible_yolo_forms(shape, *size)]
    axes = class_axes(shapes[0], *size) if len(shapes) == 1 else []
    if axes and (not forms or shapes[0][1:] == size[::-1]):
        forms = ["mask"]
    if not forms:
        raise pynn.InputError(
            "--draw needs a detector or a segmentation model, but the outputs have the shapes "
            + ", ".join(map(str, shapes))
        )
    if forms == ["mask"] and axes[0] is not None and shapes[0][axes[0]] == 3:
        raise pynn.InputError("the output may be a picture; if it is a mask, pass --decode mask")
    if len(forms) > 1:
        meanings = "; ".join(f"{form} for {YOLO_FORMS[form]}" for form in dict.fromkeys(forms))
        raise pynn.InputError(
            f"the outputs' shapes fit several forms; pass --decode with {meanings}"
        )
    return forms[0]


class Explainer:
    """Makes a `Result` of each call's outputs, with the options of `add_result_arguments`.

    Attributes
    ----------
    form
        One of `YOLO_FORMS`, "ssd" or "mask". None for any other model.
    """

    def __init__(self, model: pynn.Model, arguments: argparse.Namespace) -> None:
        self._model = model
        self._arguments = arguments
        self._labels = read_labels(arguments.labels) if arguments.labels else _own_labels(model)
        self._ssd = _ssd_outputs(model)
        self._names: dict[int | None, ClassNames] = {}
        self.form: str | None = arguments.decode or ("ssd" if self._ssd else None)
        if arguments.draw and self.form is None:
            self.form = _drawable_form(model)
        if arguments.labels and self.form is None and len(model.outputs) == 1:
            shape = model.outputs[0].shape or ()
            if None not in shape[1:] and (classes := class_count([size or 1 for size in shape])):
                self._class_names(classes)  # refuses the wrong file before any work

    def _match_labels(self, classes: int | None) -> ClassNames:
        path = self._arguments.labels
        if classes is None or not (path or self._labels.names):
            return ClassNames(self._labels.names)
        try:
            with concerning(path or "the model's labels"):
                names = (for_detector if self._ssd else for_classifier)(self._labels, classes)
        except pynn.InputError as error:
            if path:
                raise
            warn_of_guess(f"going on without {error}")
            return ClassNames(())
        if names.assumption:
            warn_of_guess(f"{path or 'attached labels'}: {names.assumption}")
        return names

    def _class_names(self, classes: int | None) -> ClassNames:
        if classes not in self._names:
            self._names[classes] = self._match_labels(classes)
        return self._names[classes]

    def _classify(self, outputs: list[Array], sample: Sample) -> list[dict[str, Any]] | None:
        top = self._arguments.top  # giving it says that the output holds scores
        counts = [
            class_count(array.shape) if array.dtype.kind == "f" or top else 0 for array in outputs
        ]
        labelled = len(self._labels.names)
        fitting = [i for i, count in enumerate(counts) if count and abs(count - labelled) <= 1]
        if not fitting and not (any(counts) and (len(outputs) == 1 or top)):
            return None
        chosen = fitting[0] if fitting else next(i for i, count in enumerate(counts) if count)
        scores = outputs[chosen].reshape(-1, counts[chosen]).astype(np.float64)
        if not (labelled or top or sample.picture or _are_probabilities(scores)):
            return None
        if sample.is_sound:
            scores = scores.mean(axis=0, keepdims=True)
        names = self._class_names(counts[chosen])
        return [
            ({"sample": number} if len(scores) > 1 else {})
            | {"index": i, "label": names.of(i), "score": row[i]}
            for number, row in enumerate(scores)
            for i in np.argsort(-row, kind="stable")[: top or _DEFAULT_TOP]
        ]

    def _input_size(self, sample: Sample) -> tuple[int, int]:
        """The width and height of what the model saw."""
        if sample.placement is not None:
            return sample.placement.input_width, sample.placement.input_height
        geometry = Geometry.of(sample.calls[0][0].shape) if sample.calls[0] else None
        if geometry is None or geometry.width is None or geometry.height is None:
            raise pynn.InputError(f"--decode {self.form} needs a model that takes a picture first")
        return geometry.width, geometry.height

    def _detect(self, outputs: list[Array], sample: Sample) -> Detections:
        options = self._arguments
        if self._ssd and self.form == "ssd":
            positions, classes = self._ssd
            return ssd_detections([outputs[i] for i in positions], classes, options.threshold)
        size = self._input_size(sample)
        return yolo_detections(outputs, str(self.form), size, options.threshold, options.overlap)

    def _add_detections(self, result: Result, found: Detections, sample: Sample) -> None:
        names = self._class_names(found.class_count)
        boxes, placement = np.nan_to_num(found.boxes[: self._arguments.top]), sample.placement
        if placement is None:
            boxes = boxes.astype(np.float64).clip(0, 1).round(4)
        else:
            limits = (placement.picture_width, placement.picture_height) * 2
            boxes = np.rint(placement.to_picture(boxes, normalized=True).clip(0, limits)).astype(
                int
            )
        result.detections = [
            {
                "index": i,
                "label": names.of(i),
                "score": score,
                "box": dict(zip(_SIDES, box, strict=True)),
            }
            for box, i, score in zip(
                boxes.tolist(), found.classes.tolist(), found.scores, strict=False
            )
        ]
        if found.masks is not None and placement is not None and self._arguments.draw:
            result.mask = np.full((placement.picture_height, placement.picture_width), -1)
            for i, (left, top, right, bottom) in reversed(list(enumerate(boxes))):
                box = np.s_[top:bottom, left:right]
                result.mask[box][on_picture(found.masks[i] > 0, placement)[box]] = found.classes[i]

    def _add_segments(self, result: Result, output: Array, sample: Sample) -> None:
        options = self._arguments
        size = self._input_size(sample)
        classes, count = class_map(output, size, options.threshold, stated=bool(options.decode))
        if sample.placement is not None:
            classes = on_picture(classes, sample.placement, outside=-1)
            result.mask = np.where(classes > 0, classes, -1)  # class 0 is the background
        names = self._class_names(count)
        indices, counts = np.unique(classes[classes >= 0], return_counts=True)
        result.segments = [
            {"index": indices[i], "label": names.of(indices[i]), "share": counts[i] / counts.sum()}
            for i in np.argsort(-counts, kind="stable")[: options.top]
        ]

    def explain(self, files: Sequence[str], sample: Sample, outputs: Sequence[Array]) -> Result:
        """The result of the call that gave `outputs`."""
        ports = self._model.outputs
        real = [_real(array, port) for array, port in zip(outputs, ports, strict=True)]
        result = Result(files, [statistics(*pair) for pair in zip(ports, real, strict=True)])
        if self.form is None:
            result.top = self._classify(real, sample)
        elif self.form == "mask":
            self._add_segments(result, real[0], sample)
        else:
            self._add_detections(result, self._detect(real, sample), sample)
        return result
