"""Label files. docs/reference/command-line.md says how their forms are told apart."""

from __future__ import annotations

import ast
import csv
import io
import json
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from pynn._base.errors import InputError, LimitError, concerning
from pynn._base.text import listing

_MOST_LABELS = 1_000_000
_MOST_COLUMNS = 100
_LARGEST_LABEL_FILE = 64 << 20
_SEPARATORS = "\t;|,"  # a tie goes to the first, since names often hold commas
_WHOLE = re.compile(r"(-?[0-9]{1,9})(\.0+)?")
_NUMBERED = re.compile(r"\{?[\"']?([0-9]{1,9})[\"']?(\s*[:,;=|)]|\s+-\s|\.(?![0-9])|\s)\s*(.*)")
_JSON_START = re.compile(
    r"""^ {0,9}[\[{][\s\[{]{0,99}("[^"\n]+"|'[^'\n]+'|[0-9]+:)""", re.MULTILINE
)
_DICT_ENTRY = re.compile(
    r"""\s*["']?([0-9]{1,9})["']?: ?('(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")\s*[,}]"""
)
_NAME_TITLES = ("displayname", "classname", "labelname", "name", "label", "class", "category")


class Labels(NamedTuple):
    """A name for each index, empty where there is none, and whether the file gave the indices."""

    names: tuple[str, ...]
    numbered: bool = False


class _Row(NamedTuple):
    place: str  # such as "line 3"
    cells: Sequence[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    def number(self, column: int) -> int | None:
        return _whole(self.cell(column))


def _whole(value: object) -> int | None:
    match = _WHOLE.fullmatch(value if isinstance(value, str) else json.dumps(value))
    return int(match[1]) if match else None


def _by_number(entries: Sequence[tuple[Any, str]]) -> Labels:
    names: dict[int, str] = {}
    for number, name in entries:
        if names.setdefault(number, name) != name:
            raise InputError(f"class {number} is both {names[number]!r} and {name!r}")
    if min(names, default=0) < 0:
        raise InputError(f"a label has the negative number {min(names)}")
    if max(names, default=0) >= _MOST_LABELS:
        raise LimitError(f"a label has number {max(names)}; the limit is {_MOST_LABELS}")
    return Labels(tuple(names.get(i, "") for i in range(max(names, default=-1) + 1)), True)


def _count_classes(numbers: Sequence[int]) -> bool:
    """Whether numbers look like those of classes: all different, and starting at 0 or 1."""
    return min(numbers) in (0, 1) and len(set(numbers)) == len(numbers)


def _name_column(header: _Row | None, columns: Sequence[int]) -> int | None:
    """The one of `columns` whose title says best that it holds names."""
    titles = {re.sub("[^a-z]", "", header.cell(c).lower()): c for c in columns} if header else {}
    return next((titles[title] for title in _NAME_TITLES if title in titles), None)


def _index_column(rows: Sequence[_Row], numeric: Sequence[int]) -> int | None:
    """The column of class numbers: one that counts classes, or else the table's first."""
    values = {c: [n for row in rows if (n := row.number(c)) is not None] for c in numeric}
    counting = [c for c in numeric if _count_classes(values[c])]
    gapless = [c for c in counting if max(values[c]) - min(values[c]) < len(rows)]
    candidates = gapless or counting
    if len({tuple(n - min(values[c]) for n in values[c]) for c in candidates}) > 1:
        raise InputError(
            f"columns {listing(c + 1 for c in candidates)} could each hold the class numbers, "
            "and they disagree; remove all but one"
        )
    return min(candidates, key=lambda c: min(values[c]), default=0 if 0 in numeric else None)


def _from_rows(rows: list[_Row]) -> Labels | None:
    """A table with a column of class numbers or a title for its names. Otherwise None."""
    width = max(len(row.cells) for row in rows)
    if width > _MOST_COLUMNS:
        return None
    columns = [c for c in range(width) if any(row.cell(c) for row in rows)]
    numbers = {c: sum(row.number(c) is not None for row in rows) for c in columns}
    numeric = [c for c in columns if 2 * numbers[c] >= max(1, len(rows) - 1)]

    def is_title(row: _Row, below: _Row) -> bool:
        alone = sum(map(bool, row.cells)) == 1 and bool(row.cells[0])
        return alone and len(columns) > 1 and all(below.number(c) is None for c in numeric)

    start = next((i for i in range(len(rows) - 1) if not is_title(rows[i], rows[i + 1])), 0)
    first = rows[start]
    has_header = not numeric or any(first.number(c) is None for c in numeric)
    header, body = (first, rows[start + 1 :]) if has_header else (None, rows[start:])
    index = _index_column(body, [c for c in numeric if any(r.number(c) is not None for r in body)])
    texts = [c for c in columns if c not in numeric] or [c for c in columns if c != index]
    name = _name_column(header, texts)
    if index is None:
        return None if name is None else Labels(tuple(row.cell(name) for row in body))
    if name is None and len(texts) != 1:
        if header is None and index == 0:
            return None  # numbered lines, whose names hold the separator
        raise InputError('it is not clear which column holds the names; give it the title "name"')
    for row in body:
        if row.number(index) is None:
            raise InputError(f"{row.place} lacks a class number: it has {row.cell(index)!r}")
    column = texts[0] if name is None else name
    return _by_number([(row.number(index), row.cell(column)) for row in body])


def _from_table(lines: Sequence[str]) -> Labels | None:
    separator = max(_SEPARATORS, key=lambda mark: sum(mark in line for line in lines))
    if 2 * sum(separator in line for line in lines) <= sum(not line.isspace() for line in lines):
        return None
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        rows = [_Row(f"line {reader.line_num}", [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise InputError(f"line {reader.line_num}: {error}") from None
    # Excel reads and keeps a first line such as "sep=;".
    rows = [row for row in rows if any(row.cells) and row.cells[0] != "sep="]
    return _from_rows(rows) if rows else None


def _json_name(item: Any) -> str:
    """Text, a number, or a list that ends in one."""
    name = item[-1] if isinstance(item, list) and item else item
    if isinstance(name, dict | list):
        raise InputError(f"expected the name of a class, found {json.dumps(name)[:60]}")
    return "" if name is None else str(name).strip()


def _from_objects(objects: list[dict[str, Any]]) -> Labels:
    """A table whose header is the objects' keys."""
    keys = [key for key, value in objects[0].items() if not isinstance(value, dict | list)]
    rows = [
        _Row(f"object {i}", [_json_name(item.get(key)) for key in keys])
        for i, item in enumerate(objects, 1)
    ]
    labels = _from_rows([_Row("", keys), *rows])
    if labels is None:
        raise InputError(f'the objects have the keys {listing(keys)}; call that of the name "name"')
    return labels


def _from_json(document: Any) -> Labels:
    if isinstance(document, dict):
        inner = (document.get(key) for key in ("id2label", "categories", "names", "labels"))
        document = next((found for found in inner if isinstance(found, dict | list)), document)
    if isinstance(document, list):
        if document and all(isinstance(item, dict) for item in document):
            return _from_objects(document)
        if document and all(isinstance(item, list) and len(item) == 2 for item in document):
            rows = [_Row(f"pair {i}", [*map(_json_name, p)]) for i, p in enumerate(document, 1)]
            if labels := _from_rows(rows):
                return labels
        return Labels(tuple(map(_json_name, document)))
    if all(isinstance(number, int) for number in document.values()):
        return _by_number([(number, name) for name, number in document.items()])
    if None in map(_whole, document):
        raise InputError("JSON labels must be a list, or map class numbers to names or the reverse")
    return _by_number([(_whole(number), _json_name(item)) for number, item in document.items()])


def _unquoted(name: str) -> str:
    bare = name.rstrip(",}")
    return bare[1:-1] if len(bare) > 1 and bare[0] == bare[-1] and bare[0] in "'\"" else name


def _from_numbered(lines: Sequence[str]) -> Labels | None:
    """Lines such as "3 cat" or "3: cat", perhaps below a title. None if they are not that."""
    filled = [line.strip() for line in lines if line.strip() not in ("", "{", "}")]
    matches = [_NUMBERED.fullmatch(line) for line in filled]
    has_title = len(filled) > 2 and not any(character.isdigit() for character in filled[0])
    found = [match for match in matches[has_title:] if match]
    if not found or len(found) < len(filled) - has_title:
        return None
    numbers, names = [int(match[1]) for match in found], [_unquoted(match[3]) for match in found]
    if found[0][2].isspace():
        # In "1 star", "2 stars", "3 stars" it is the number that tells the names apart.
        repeated = sum(count for count in Counter(names).values() if count > 1)
        if not _count_classes(numbers) or 2 * repeated > len(names):
            return None
    return _by_number(list(zip(numbers, names, strict=True)))


def _lines(text: str) -> list[str]:
    if "\0" in text:
        raise InputError("it is not UTF-8 text; save it as that, with one label a line")
    if max(text.count("\n"), text.count("\r")) > _MOST_LABELS:
        raise LimitError(f"a label file may have at most {_MOST_LABELS} lines")
    return list(io.StringIO(text.rstrip(), newline=None))


def one_a_line(text: str) -> Labels:
    """Each line as a name, whatever it looks like."""
    return Labels(tuple(line.strip() for line in _lines(text)))


def python_dict_labels(text: str) -> Labels:
    """Names by number as Python prints them: {0: 'cat', 1: 'dog'}. Other text has no labels."""
    entries, end = [], 1
    while text.startswith("{") and (match := _DICT_ENTRY.match(text, end)):
        entries.append(match.groups())
        end = match.end()
    if end != len(text.rstrip()):
        return Labels(())
    try:
        return _by_number([(int(number), ast.literal_eval(name)) for number, name in entries])
    except (SyntaxError, ValueError) as error:
        raise InputError(f"a name cannot be read: {error}") from None


def parse_labels(text: str) -> Labels:
    """JSON, a table, numbered lines, or else one name a line."""
    lines = _lines(text)
    # JSON that is damaged, or has a comment or a fence before it, must not pass for names.
    resembles_json = _JSON_START.search(text) is not None
    if text.count(",") < 4 * _MOST_LABELS and (resembles_json or text.lstrip()[:1] in ("[", "{")):
        try:
            return _from_json(json.loads(text))
        except (json.JSONDecodeError, RecursionError) as error:
            # It may still be a first label in brackets, or a Python dict with an entry a line.
            if resembles_json and not _from_numbered(lines):
                raise InputError(f"it is not valid JSON: {error}") from None
    return _from_table(lines) or _from_numbered(lines) or one_a_line(text)


def read_labels(path: str) -> Labels:
    """The labels in a file."""
    with open(path, "rb") as file, concerning(path):
        data = file.read(_LARGEST_LABEL_FILE + 1)
        if len(data) > _LARGEST_LABEL_FILE:
            raise LimitError("it is too large to be a label file")
        try:
            return parse_labels(data.decode("utf-8-sig"))
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise InputError(f"line {line} is not UTF-8; save the file as UTF-8") from None
