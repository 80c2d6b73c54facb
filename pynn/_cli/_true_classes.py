"""The right class of each file, from the name of the folder that it lies in."""

from __future__ import annotations

import argparse
import os
import unicodedata
from collections.abc import Sequence

import pynn
from pynn._base.errors import concerning
from pynn._base.guesses import warn_of_guess
from pynn._base.text import listing
from pynn._data.class_names import class_count, for_classifier
from pynn._data.labels import Labels, read_labels


def add_label_arguments(parser: argparse.ArgumentParser) -> None:
    """The options for `true_classes`."""
    add = parser.add_argument_group("accuracy").add_argument
    add(
        "--labelled",
        "--labeled",
        action="store_true",
        help="measure it: each file's folder has its class's name or number",
    )
    add("--labels", metavar="FILE", help="class names, for --labelled; default: the model's own")


def _plain(name: str) -> str:
    """A name without the differences that making it a folder's name brings."""
    return unicodedata.normalize("NFC", name).casefold().replace("_", " ").strip()


def _class_names(model: pynn.Model, path: str | None) -> Sequence[str]:
    labels = read_labels(path) if path else Labels(model.metadata.labels)
    counts = (class_count([size or 1 for size in port.shape or ()]) for port in model.outputs)
    classes = next(filter(None, counts), 0)
    if not classes or not (path or labels.names):
        return labels.names
    with concerning(path or "the model's labels"):
        matched = for_classifier(labels, classes)
    if matched.assumption:
        warn_of_guess(f"{path or 'attached labels'}: {matched.assumption}")
    return matched.names


def true_classes(
    groups: Sequence[tuple[str, ...]], model: pynn.Model, arguments: argparse.Namespace
) -> list[int] | None:
    """One for each group of files, if the options ask for them."""
    if not (arguments.labelled or arguments.labels):
        return None
    names = _class_names(model, arguments.labels)
    numbers: dict[str, list[int]] = {}
    for number, name in enumerate(names):
        numbers.setdefault(_plain(name), []).append(number)

    def class_of(path: str) -> int:
        folder = os.path.basename(os.path.dirname(os.path.abspath(path)))
        found = numbers.get(_plain(folder)) or ([int(folder)] if folder.isdecimal() else [])
        if len(found) == 1:
            return found[0]
        if found:
            reason = f"classes {listing(found)} are all called {folder!r}; name it by its number"
        else:
            known = f"one of {listing(filter(None, names))}" if names else "a name from --labels"
            reason = f"its folder {folder!r} is neither a class's number nor {known}"
        raise pynn.InputError(f"{path}: {reason}")

    return [class_of(files[0]) for files in groups]
