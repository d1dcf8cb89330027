"""One row per file found."""

import csv
from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from typing import TextIO

from objatlas.export.destination import replacing_export
from objatlas.pipeline.result import Item
from objatlas.store.records import printable

COLUMNS = [field.name for field in fields(Item)]
MARK = f"{','.join(COLUMNS)}\r\n".encode()
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", " ")


def write_csv(items: Iterable[Item], file: TextIO) -> None:
    writer = csv.writer(file)
    writer.writerow(COLUMNS)
    writer.writerows([_cell(column, getattr(item, column)) for column in COLUMNS] for item in items)


def save_csv(items: Iterable[Item], path: Path) -> None:
    with (
        replacing_export(path, MARK) as target,
        target.open("w", encoding="utf-8", newline="") as file,
    ):
        write_csv(items, file)


def _cell(column: str, value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return value
    # A spreadsheet would run these as formulas. With ./ in front, a path still opens its file.
    guard = "./" if column in ("path", "duplicate_of") else "'"
    return guard * value.startswith(_FORMULA_STARTS) + printable(value)
