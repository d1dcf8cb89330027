"""Reading a CSV of classes."""

import csv
import io
import unicodedata
from pathlib import Path
from typing import NamedTuple

from objatlas.core.bulk import in_bulk
from objatlas.core.errors import ObjatlasError
from objatlas.pipeline.path_index import PathIndex

_DELIMITERS = ",;\t|"
_PATH_NAMES = {"path", "file", "filename", "filepath", "image", "imagepath", "row", "index", "id"}
_CLASS_NAMES = {"label", "labels", "class", "classname", "category", "truth", "target"}
_ROWS_TO_JUDGE = 500
# How spreadsheets, R and pandas write a missing value.
_NO_CLASS = {"", "NA", "N/A", "#N/A", "NaN", "nan", "NULL"}


class Claim(NamedTuple):
    """One statement that an item has a class."""

    place: str  # where it stands, for messages
    path: str
    label: str


class _Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


@in_bulk()
def read_claims(path: Path, index: PathIndex, column: str | None) -> list[Claim]:
    """The column of paths is the one that names the most items, so its heading is free."""
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ObjatlasError(
            f"{path} is not UTF-8 text (byte {error.start}): save it as CSV UTF-8"
        ) from None
    rows = _split(path, text)
    width = max((len(row.cells) for row in rows), default=0)
    if width < 2:
        raise ObjatlasError(f"{path} needs two columns: each path or row number, and its class")
    naming = [set(filter(index.matches, {row.cell(c) for row in rows})) for c in range(width)]
    if not any(naming):
        example = next(row for row in reversed(rows) if len(row.cells) == width)
        raise ObjatlasError(
            f"no row of {path} matches an image of the project (line {example.line} has "
            f"{example.cells}): paths must end as they do below the source folder"
        )
    header = _header(rows, naming)
    names = [_plain(header.cell(c)) for c in range(width)] if header else [""] * width
    paths = max(
        range(width),
        key=lambda c: (
            names[c] not in _CLASS_NAMES,
            bool(naming[c]) and names[c] in _PATH_NAMES - {"id", "index"},
            len(naming[c]),
        ),
    )
    body = [row for row in rows if (not header or row.line > header.line) and row.cell(paths)]
    body = [row for row in body if not header or row.cells != header.cells]
    if header and (wide := next((row for row in body if len(row.cells) > len(header.cells)), None)):
        raise ObjatlasError(
            f"line {wide.line} of {path} has more values than its header: put quotes round "
            "values that contain the separator"
        )
    labels = _class_column(path, names, body, paths, column)
    for row in body:
        unknown_path = "" if row.cell(paths) in naming[paths] else row.cell(paths)
        if len((unknown_path + row.cell(labels)).splitlines()) > 1:
            raise ObjatlasError(f"line {row.line} of {path} opens a quote that runs on: close it")
    return [Claim(f"line {row.line}", row.cell(paths), row.cell(labels)) for row in body]


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def _split(path: Path, text: str) -> list[_Row]:
    lines = text.splitlines()[:_ROWS_TO_JUDGE]
    # Names may hold commas, but seldom do all of them hold one of the rarer separators.
    delimiter = max(reversed(_DELIMITERS), key=lambda d: sum(d in line for line in lines))
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    rows, line = [], 1
    try:
        for record in reader:
            cells = [cell.strip() for cell in record]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                rows.append(_Row(line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise ObjatlasError(f"line {line} of {path} is not valid CSV: {error}") from None
    return rows


def _header(rows: list[_Row], naming: list[set[str]]) -> _Row | None:
    """The heading above the first item. Titles may stand above it, and unknown items below."""
    column = max(range(len(naming)), key=lambda c: len(naming[c]))
    first = next(i for i, row in enumerate(rows) if row.cell(column) in naming[column])
    above = [row for row in rows[:first] if len(row.cells) > 1]
    named = [row for row in above if (_PATH_NAMES | _CLASS_NAMES) & set(map(_plain, row.cells))]
    return next(iter(named[-1:] + above), None)


def _class_column(
    path: Path, names: list[str], body: list[_Row], paths: int, wanted: str | None
) -> int:
    others = [c for c in range(len(names)) if c != paths and any(row.cell(c) for row in body)]
    if wanted is not None:
        choices = [c for c in others if _plain(wanted) in (names[c], str(c + 1))]
    else:
        # A table library's own row numbers have no heading.
        headed = [c for c in others if names[c]]
        choices = [c for c in others if names[c] in _CLASS_NAMES] or headed or others
    if len(choices) != 1:
        listed = ", ".join(names[c] or f"column {c + 1}" for c in others) or "none with values"
        raise ObjatlasError(
            f"cannot tell which column of {path} holds the class ({listed}): head it 'label', "
            "or give its name or number as --column"
        )
    return choices[0]


def classes_by_path(
    claims: list[Claim], index: PathIndex, origin: str
) -> tuple[dict[str, str], list[Claim]]:
    """Each path's class, and the claims that name no item."""
    classes: dict[str, str] = {}
    strays = []
    for claim in claims:
        paths, label = index.matches(claim.path), unicodedata.normalize("NFC", claim.label)
        if not paths:
            strays.append(claim)
        elif len(paths) > 1:
            raise ObjatlasError(
                f"{claim.place} of {origin} names {claim.path!r}, which could be {paths[0]!r} or "
                f"{paths[1]!r}: give its whole path below the source folder"
            )
        elif label not in _NO_CLASS and classes.setdefault(paths[0], label) != label:
            raise ObjatlasError(
                f"{claim.place} of {origin} gives {paths[0]!r} the class {label!r}, but it "
                f"already has {classes[paths[0]]!r}: keep one of the two"
            )
    return classes, strays
