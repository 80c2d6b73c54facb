"""Label files, and matching their lines to a model's classes."""

from __future__ import annotations

import csv
import io
import json
import re
from typing import Any, NamedTuple

from pynn._base.errors import InputError, LimitError

_MOST_LABELS = 1_000_000
_NUMBERED = re.compile(r"\{?\"?([0-9]{1,9})\"?(\s*[:,;=|)]|\.(?![0-9])|\s)\s*(.*)")
_NAME_COLUMNS = ("displayname", "classname", "labelname", "name", "label", "class")
_NUMBER_COLUMNS = ("index", "classid", "labelid", "id", "number")
_BACKGROUND = re.compile(r"|\?+|_*(background|dummy|unlabell?ed|bg|n/a)_*", re.IGNORECASE)


class Labels(NamedTuple):
    """A name for each index, empty where there is none, and whether the file gave the indices."""

    names: tuple[str, ...]
    numbered: bool = False


def _by_number(entries: list[tuple[int, str]]) -> Labels:
    names: dict[int, str] = {}
    for number, name in entries:
        if names.setdefault(number, name) != name:
            raise InputError(f"class {number} is both {names[number]!r} and {name!r}")
    if min(names, default=0) < 0:
        raise InputError(f"a label has the negative number {min(names)}")
    if max(names, default=0) >= _MOST_LABELS:
        raise LimitError(f"a label has number {max(names)}; the limit is {_MOST_LABELS}")
    return Labels(tuple(names.get(i, "") for i in range(max(names, default=-1) + 1)), True)


def _from_json(document: Any) -> Labels:
    """A list of names, or a map from numbers to names or to lists that end in one."""

    def name(item: Any) -> str:
        return str(item[-1] if isinstance(item, list) and item else item)

    if isinstance(document, list):
        return Labels(tuple(map(name, document)))
    document = document.get("id2label", document)
    if not isinstance(document, dict) or not all(re.fullmatch("[0-9]{1,9}", k) for k in document):
        raise InputError("JSON labels must be a list of names, or map class numbers to names")
    return _by_number([(int(number), name(item)) for number, item in document.items()])


def _unquoted(name: str) -> str:
    bare = name.rstrip(",}")
    return bare[1:-1] if len(bare) > 1 and bare[0] == bare[-1] and bare[0] in "'\"" else name


def _from_numbered(lines: list[str]) -> Labels | None:
    """Lines such as "3 cat" or "3: cat", perhaps below a header. None if they are not that."""
    matches = [_NUMBERED.fullmatch(line) for line in lines]
    has_header = len(lines) > 2 and not any(character.isdigit() for character in lines[0])
    found = [match for match in matches[has_header:] if match]
    if not found or len(found) < len(lines) - has_header:
        return None
    numbers = [int(match[1]) for match in found]
    # Names may start with a number too: "1 euro", "5 euro", "10 euro".
    counts = min(numbers) == 0 or (min(numbers) == 1 and max(numbers) < 2 * len(numbers))
    if found[0][2] == " " and not (counts and len(set(numbers)) == len(numbers)):
        return None
    return _by_number([(int(match[1]), _unquoted(match[3])) for match in found])


def _from_table(text: str) -> Labels | None:
    """A table whose header has a column of names, and perhaps one of numbers. Otherwise None."""
    first_line = re.split("[\r\n]", text, maxsplit=1)[0]
    separator = max(",;\t|", key=first_line.count)
    header = [re.sub("[^a-z]", "", cell) for cell in first_line.lower().split(separator)]
    names, numbers = (
        next((header.index(title) for title in titles if title in header), None)
        for titles in (_NAME_COLUMNS, _NUMBER_COLUMNS)
    )
    if names is None or len(header) < 2:
        return None
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        rows = (row for row in reader if any(cell.strip() for cell in row))
        next(rows)
        if numbers is None:
            return Labels(tuple(row[names].strip() for row in rows))
        entries = [(int(row[numbers]), row[names].strip()) for row in rows]
    except (csv.Error, IndexError, ValueError):
        message = f"line {reader.line_num} lacks the name or whole number that the header promises"
        raise InputError(message) from None
    return _by_number(entries)


def parse_labels(text: str) -> Labels:
    """One name a line, numbered lines, a table with a header, or JSON."""
    if "\0" in text:
        raise InputError("it is not UTF-8 text; save it as that, with one label a line")
    if text.count("\n") > _MOST_LABELS or text.count("\r") > _MOST_LABELS:
        raise LimitError(f"a label file may have at most {_MOST_LABELS} lines")
    if text.lstrip().startswith(("[", "{")) and text.count(",") < 4 * _MOST_LABELS:
        try:
            document = json.loads(text)
        except (ValueError, RecursionError):
            pass  # a first label in brackets, or a Python dict with an entry on each line
        else:
            return _from_json(document)
    if (table := _from_table(text.strip())) is not None:
        return table
    lines = [line.strip() for line in io.StringIO(text.rstrip(), newline=None)]
    return _from_numbered([line for line in lines if line]) or Labels(tuple(lines))


def _has_background(names: tuple[str, ...]) -> bool:
    return bool(names) and _BACKGROUND.fullmatch(names[0]) is not None


def for_classifier(labels: Labels, classes: int) -> tuple[str, ...]:
    """One name for each class, where either the labels or the model may lack a background class."""
    names = labels.names
    filled = tuple(name for name in names if name)
    for candidate in (names,) if labels.numbered else (names, filled):
        if len(candidate) == classes and (labels.numbered or len(filled) != classes - 1):
            return candidate
        if len(candidate) == classes + 1 and _has_background(candidate) and len(filled) != classes:
            return candidate[1:]
    if len(names) == classes:
        return names
    if len(filled) == classes and (len(names) == classes + 1 or not labels.numbered):
        return filled
    if len(filled) == classes - 1 and not _has_background(filled):
        return ("background", *filled)
    if labels.numbered and filled and len(names) < classes:
        return names + ("",) * (classes - len(names))
    raise InputError(
        f"there are {len(filled)} labels for the model's {classes} classes; give one for each, "
        "in order, with no title or header"
    )


def for_detector(labels: Labels) -> tuple[str, ...]:
    """Names by the class numbers of DetectionPostProcess, which leave the background out."""
    return labels.names[1:] if _has_background(labels.names) else labels.names
