"""The option `carry`: which outputs go back to which inputs."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from pynn._base.errors import InputError
from pynn._runtime.ports import Port, by_position, names_of, positions

# What sets the two names of a state apart. A cache keeps a mark, so "past_x" never pairs with "x".
_INPUT_MARKS = (r"^past(_key_values?)?", r"[._]in(put)?$")
_OUTPUT_MARKS = (r"^present(_key_values?)?", r"([._](out(put)?|new|next)|N)$")


def _stem(name: str, marks: tuple[str, str]) -> str:
    return re.sub(marks[1], "", re.sub(marks[0], "\0", name))


def _can_feed(output: Port, input: Port) -> bool:
    if output.info.dtype_name not in (None, input.info.dtype_name):
        return False
    if output.shape is None or input.shape is None:
        return True
    return len(output.shape) == len(input.shape) and all(
        a is None or b is None or a == b for a, b in zip(output.shape, input.shape, strict=True)
    )


def _pair_by_name(inputs: Sequence[Port], outputs: Sequence[Port]) -> list[tuple[int, int]]:
    by_stem: dict[str, list[int]] = {}
    for o, port in enumerate(outputs):
        by_stem.setdefault(_stem(port.name, _OUTPUT_MARKS), []).append(o)
    pairs = []
    for i, port in enumerate(inputs):
        found = [
            o
            for o in by_stem.get(_stem(port.name, _INPUT_MARKS), [])
            if _can_feed(outputs[o], port)
        ]
        if len(found) > 1:
            raise InputError(
                f"input {port.name!r} could be fed by {names_of(outputs[o] for o in found)}; "
                "give carry={output: input}"
            )
        pairs += [(o, i) for o in found]
    if not pairs:
        raise InputError(
            f"carry='auto' finds no output named and shaped like an input: the inputs are "
            f"{names_of(inputs)} and the outputs {names_of(outputs)}; give carry={{output: input}}"
        )
    return pairs


def carried_pairs(
    carry: Any, inputs: Sequence[Port], outputs: Sequence[Port]
) -> tuple[tuple[int, int], ...]:
    """The positions of each carried output and of its input, in the order of the inputs."""
    if isinstance(carry, str) and carry == "auto":
        return tuple(_pair_by_name(inputs, outputs))
    if not isinstance(carry, Mapping):
        raise (InputError if isinstance(carry, str) else TypeError)(
            f"carry is {carry!r}, expected 'auto' or a dict from output to input"
        )
    index = positions(inputs)
    pairs = []
    for output, key in by_position(carry, outputs, "output", complete=False).items():
        if key not in index:
            raise InputError(f"there is no input {key!r}; the model has {names_of(inputs)}")
        pairs.append((output, index[key]))
    return tuple(sorted(pairs, key=lambda pair: pair[1]))
