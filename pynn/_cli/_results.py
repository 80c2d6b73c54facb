"""What a model's outputs mean to a person: top classes, detected objects, or statistics."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

import pynn
from pynn._base.dtypes import Array
from pynn._base.errors import concerning
from pynn._base.text import printable
from pynn._cli._common import note
from pynn._cli._input_files import Sample
from pynn._data.labels import Labels, for_classifier, for_detector, parse_labels
from pynn._display.report import Report, Table, json_ready

_DEFAULT_TOP = 5
_LISTED_VALUES = 8
_WIDEST_NAME = 40  # longer ones do not widen the column
_LARGEST_LABEL_FILE = 64 << 20


def read_labels(path: str) -> Labels:
    """The labels in a UTF-8 file."""
    with open(path, "rb") as file, concerning(path):
        data = file.read(_LARGEST_LABEL_FILE + 1)
        if len(data) > _LARGEST_LABEL_FILE:
            raise pynn.LimitError("it is too large to be a label file")
        try:
            return parse_labels(data.decode("utf-8-sig"))
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise pynn.InputError(f"line {line} is not UTF-8; save the file as UTF-8") from None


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


def _statistics(port: pynn.Port, real: Array) -> dict[str, Any]:
    with np.errstate(all="ignore"):
        low, high, mean = (
            (real.min(), real.max(), real.mean(dtype=float)) if real.size else [None] * 3
        )
    return {
        "name": port.name,
        "shape": real.shape,
        "dtype": port.info.dtype_name,
        "min": low,
        "max": high,
        "mean": mean,
        "values": real.reshape(-1)[:_LISTED_VALUES].tolist(),
    }


def _class_count(shape: Sequence[int]) -> int:
    """The length of a vector of scores, or of each in a batch; 0 for any other shape."""
    sizes = shape[1:] if len(shape) > 1 else shape
    return max(sizes) if sizes and math.prod(sizes) == max(sizes) > 1 else 0


def _are_probabilities(scores: Array) -> bool:
    with np.errstate(all="ignore"):
        return bool(np.all(scores >= 0) and np.allclose(scores.sum(axis=1), 1, atol=0.1))


def _detector_outputs(model: pynn.Model) -> list[int] | None:
    """The positions of the boxes, classes, scores and count among an SSD's outputs."""
    found = {
        slot.index: position
        for position, slot in enumerate(model._graph.outputs)
        if slot.layer.type == "DetectionPostProcess"
    }
    return [found[index] for index in range(4)] if len(found) == 4 else None


class Result(Report):
    """One call's outputs: their statistics, and `top` classes or `detections` if they are such."""

    def __init__(self, files: Sequence[str], outputs: list[dict[str, Any]]) -> None:
        self.files = files
        self.outputs = outputs
        self.top: list[dict[str, Any]] | None = None
        self.detections: list[dict[str, Any]] | None = None

    def to_dict(self) -> dict[str, Any]:
        source = self.files[0] if len(self.files) == 1 else self.files
        found = {"top": self.top, "detections": self.detections, "outputs": self.outputs}
        result: dict[str, Any] = json_ready(
            {"input": source} | {key: value for key, value in found.items() if value is not None}
        )
        return result

    def _class_lines(self, top: list[dict[str, Any]]) -> list[str]:
        names = [printable(name_of(entry)) for entry in top]
        width = max((len(name) for name in names if len(name) <= _WIDEST_NAME), default=0)
        return [
            (f"sample {entry['sample']}: " if "sample" in entry else "")
            + f"{name:<{width}}  {entry['score']:.4f}"
            + (f"  (class {entry['index']})" if entry["label"] else "")
            for name, entry in zip(names, top, strict=True)
        ]

    def _blocks(self) -> Sequence[str | Table]:
        if self.top is not None:
            return self._class_lines(self.top)
        if self.detections is not None:
            rows = [
                (
                    name_of(found),
                    f"{found['score']:.3f}",
                    *(f"{v:g}" for v in found["box"].values()),
                )
                for found in self.detections
            ]
            headers = ("object", ">score", ">left", ">top", ">right", ">bottom")
            return [Table(headers, rows) if rows else "nothing scores above the threshold"]
        rows = [
            (
                output["name"],
                f"{output['dtype']} {output['shape']}",
                *("" if output[k] is None else f"{output[k]:.5g}" for k in ("min", "max", "mean")),
                " ".join(f"{value:.4g}" for value in output["values"][:4]),
            )
            for output in self.outputs
        ]
        return [Table(("output", "tensor", ">min", ">max", ">mean", "first values"), rows)]


def name_of(entry: dict[str, Any]) -> str:
    """What to call a top class or a detection."""
    return entry["label"] or f"class {entry['index']}"


class Explainer:
    """Makes a `Result` of each call's outputs.

    Parameters
    ----------
    model
        Its own labels are used unless there is a `label_path`.
    top
        How many classes or objects to keep. Giving it says that the output holds scores.
    threshold
        The lowest score of an object to keep.
    """

    def __init__(
        self, model: pynn.Model, label_path: str | None, top: int | None, threshold: float
    ) -> None:
        self._model = model
        self._label_path = label_path
        self._labels = read_labels(label_path) if label_path else _own_labels(model)
        self._top = top
        self._threshold = threshold
        self.detector_outputs = _detector_outputs(model)
        self._names: dict[int, tuple[str, ...]] = {}
        if label_path and not self.detector_outputs and len(model.outputs) == 1:
            shape = model.outputs[0].shape or ()
            if None not in shape[1:] and (classes := _class_count([size or 1 for size in shape])):
                self._class_names(classes)  # refuses the wrong file before any work

    def _class_names(self, classes: int) -> tuple[str, ...]:
        if classes not in self._names:
            try:
                with concerning(self._label_path or ""):
                    self._names[classes] = for_classifier(self._labels, classes)
            except pynn.InputError:
                if self._label_path:
                    raise
                self._names[classes] = ()
        return self._names[classes]

    def _classify(self, outputs: list[Array], sample: Sample) -> list[dict[str, Any]] | None:
        counts = [
            _class_count(array.shape) if array.dtype.kind == "f" or self._top else 0
            for array in outputs
        ]
        labelled = len(self._labels.names)
        fitting = [i for i, count in enumerate(counts) if count and abs(count - labelled) <= 1]
        if not fitting and not (any(counts) and (len(outputs) == 1 or self._top)):
            return None
        chosen = fitting[0] if fitting else next(i for i, count in enumerate(counts) if count)
        scores = outputs[chosen].reshape(-1, counts[chosen]).astype(np.float64)
        if not (labelled or self._top or sample.picture or _are_probabilities(scores)):
            return None
        names = self._class_names(counts[chosen])
        return [
            ({"sample": number} if len(scores) > 1 else {})
            | {"index": i, "label": (names[i] or None) if names else None, "score": row[i]}
            for number, row in enumerate(scores)
            for i in np.argsort(-row, kind="stable")[: self._top or _DEFAULT_TOP]
        ]

    def _detect(self, outputs: list[Array], sample: Sample) -> list[dict[str, Any]]:
        boxes, classes, scores, count = (array.reshape(-1) for array in outputs)
        names = for_detector(self._labels)
        width, height = sample.picture.size if sample.picture else (1, 1)
        detections = []
        for i in np.argsort(-scores[: int(count[0])], kind="stable")[: self._top]:
            if not scores[i] >= self._threshold:
                break
            top, left, bottom, right = np.clip(
                np.nan_to_num(boxes[4 * i : 4 * i + 4]), 0, 1
            ).tolist()
            box = {"left": left * width, "top": top * height}
            box |= {"right": right * width, "bottom": bottom * height}
            index = int(classes[i])
            detections.append(
                {
                    "index": index,
                    "label": (names[index] or None) if 0 <= index < len(names) else None,
                    "score": scores[i],
                    "box": {k: round(v, None if sample.picture else 4) for k, v in box.items()},
                }
            )
        return detections

    def explain(self, files: Sequence[str], sample: Sample, outputs: Sequence[Array]) -> Result:
        """The result of the call that gave `outputs`."""
        ports = self._model.outputs
        real = [_real(array, port) for array, port in zip(outputs, ports, strict=True)]
        result = Result(files, [_statistics(*pair) for pair in zip(ports, real, strict=True)])
        if self.detector_outputs:
            result.detections = self._detect([real[i] for i in self.detector_outputs], sample)
        else:
            result.top = self._classify(real, sample)
        return result
