"""How well a quantized model's outputs stand in for those of its float original."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pynn._base.dtypes import Array
from pynn._base.errors import InputError
from pynn._base.tensor import Tensor, as_array
from pynn._data.class_names import class_count
from pynn._runtime.model import Model, Stream

UNBOUNDED = 1e38  # float32's extremes stand in for the infinities


class Both(NamedTuple):
    """A figure of the float model, and the same of the quantized one."""

    original: float
    quantized: float


class OutputQuality(NamedTuple):
    """One output of the quantized model.

    Attributes
    ----------
    snr
        The ratio of the float output's power to that of the error, in dB.
    agreement
        The share of samples whose top class is the float model's. None unless the output is a row
        of scores, or a class number, for each sample.
    """

    name: str
    snr: float
    agreement: float | None


def decibels(signal: float, noise: float) -> float:
    """A ratio of powers, which is infinite without noise."""
    with np.errstate(all="ignore"):
        return math.inf if noise == 0 else float(10 * np.log10(np.float64(signal) / noise))


def real_outputs(model: Model | Stream, call: Sequence[Array]) -> list[Array]:
    """Run a model on real values, whatever the types of its ports. Plain integers stay."""
    inputs = (
        Tensor.quantize(array, port.dtype, port.quantization) if port.quantization else array
        for array, port in zip(call, model.inputs, strict=True)
    )
    results = model.run(
        {port.name: array for port, array in zip(model.inputs, inputs, strict=True)}
    )
    return [
        Tensor._described(array, port.info).dequantize()
        if port.quantization or port.info.dtype_name == "bfloat16"
        else array
        for array, port in zip(results.values(), model.outputs, strict=True)
    ]


def _top_classes(output: Array) -> Array | None:
    if output.dtype.kind in "iu":
        return output.reshape(-1) if output.size == math.prod(output.shape[:1]) else None
    classes = class_count(output.shape) if output.dtype.kind == "f" else 0
    return output.reshape(-1, classes).argmax(axis=1) if classes else None


def class_numbers(labels: Any) -> Array:
    """The `labels` argument as a row of integers."""
    numbers = as_array(labels)
    if numbers.dtype.kind not in "iu" or numbers.size != math.prod(numbers.shape[:1]):
        found = f"{numbers.dtype} values of shape {numbers.shape}"
        raise InputError(f"labels must be one class number for each sample, not {found}")
    if numbers.min(initial=0) < 0:
        raise InputError(f"labels must be class numbers from 0, not {numbers.min()}")
    return numbers.reshape(-1)


class Scoreboard:
    """Adds up, call by call, how two models' outputs of these names differ."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._powers = np.zeros((len(names), 2))  # of the signal and of the error
        # For each output and row: the sample, and the top class of either model.
        self._choices: list[list[tuple[int, int, int]]] = [[] for _ in names]
        self._classes = [0] * len(names)

    def add(self, sample: int, expected: Sequence[Array], found: Sequence[Array]) -> None:
        """Take in the real outputs of one call."""
        for i, (exact, ours) in enumerate(zip(expected, found, strict=True)):
            if exact.size != ours.size:  # as a detector's list of objects may
                self._powers[i] = math.nan
                continue
            with np.errstate(all="ignore"):
                signal = exact.reshape(-1).astype(np.result_type(exact, np.float64))
                counted = ~(np.abs(signal) >= UNBOUNDED)
                parts = signal, ours.reshape(-1) - signal
                self._powers[i] += [np.square(np.abs(part)).sum(where=counted) for part in parts]
            tops = _top_classes(exact), _top_classes(ours.reshape(exact.shape))
            if tops[0] is not None and tops[1] is not None:
                self._classes[i] = class_count(exact.shape) if exact.dtype.kind == "f" else 0
                self._choices[i] += ((sample, a, b) for a, b in zip(tops[0], tops[1], strict=True))

    @property
    def outputs(self) -> list[OutputQuality]:
        """In order."""
        return [
            OutputQuality(
                name,
                decibels(*powers),
                float(np.mean([a == b for _, a, b in choices])) if choices else None,
            )
            for name, powers, choices in zip(self._names, self._powers, self._choices, strict=True)
        ]

    def accuracy(self, labels: Array) -> Both:
        """By the first output that has classes. There is a label for each row, or each sample."""
        place = next((i for i, choices in enumerate(self._choices) if choices), None)
        if place is None:
            raise InputError("labels need an output with a row of scores a sample; give a metric")
        samples, original, quantized = np.transpose(self._choices[place])
        if len(labels) not in (len(samples), samples[-1] + 1):
            raise InputError(f"there are {len(labels)} labels for {len(samples)} samples")
        if 0 < self._classes[place] <= labels.max():
            classes = self._classes[place]
            raise InputError(f"a label is {labels.max()}, but the classes are 0 to {classes - 1}")
        truth = labels if len(labels) == len(samples) else labels[samples]
        return Both(float(np.mean(original == truth)), float(np.mean(quantized == truth)))
