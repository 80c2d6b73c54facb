"""Which files some paths stand for, and which of them make one call."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Sequence

import pynn
from pynn._base.guesses import warn_of_guess
from pynn._data.samples import ARRAYS, PICTURES, SOUNDS
from pynn._data.sounds import takes_sound
from pynn._runtime.ports import names_of


def _walk(root: str, suffixes: tuple[str, ...], skipped: Counter[str]) -> Iterator[str]:
    """The files with these suffixes. Links are followed, but no folder is entered twice."""

    def report(error: OSError) -> None:
        warn_of_guess(f"skipping {error.filename}: {error.strerror}")
        skipped["unreadable folder(s)"] += 1

    visited = set()
    for parent, folders, names in os.walk(root, onerror=report, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:
            skipped["repeated folder(s)"] += 1
            folders.clear()
            continue
        visited.add(real)
        skipped["hidden"] += sum(name.startswith(".") for name in folders + names)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(name for name in names if not name.startswith(".")):
            if name.lower().endswith(suffixes):
                yield os.path.join(parent, name)
            else:
                skipped["file(s) of other kinds"] += 1


def group_files(paths: Sequence[str], model: pynn.Model) -> tuple[list[tuple[str, ...]], str]:
    """The files of each call, and in words what the folders held besides.

    A call takes one file, or one for every input of a model with several.
    """
    hears = any(map(takes_sound, model.inputs))
    suffixes = ARRAYS + PICTURES + (SOUNDS if hears else ())
    files: list[str] = []
    skipped: Counter[str] = Counter()
    for path in paths:
        found = list(_walk(path, suffixes, skipped)) if os.path.isdir(path) else [path]
        if not found:
            kinds = "pictures, sounds" if hears else "pictures"
            raise pynn.InputError(f"{path}: the folder has no {kinds}, .npy or .npz files")
        files += found
    left_out = " and ".join(f"{count} {kind}" for kind, count in skipped.items() if count)
    if files and (len(model.inputs) == 1 or all(f.lower().endswith(".npz") for f in files)):
        return [(file,) for file in files], left_out
    if files and len(files) != len(model.inputs):
        raise pynn.InputError(
            f"the model takes {len(model.inputs)} inputs ({names_of(model.inputs)}), but got "
            f"{len(files)} file(s); give one for each, or an .npz file with them all"
        )
    return [tuple(files)], left_out
