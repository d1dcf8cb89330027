"""Tables: one row per file found, or one per object."""

import csv
from pathlib import Path
from typing import Any, TextIO

from objatlas.core.errors import UsageError
from objatlas.export.destination import replacing_export
from objatlas.pipeline.items import Item, Object, field_names
from objatlas.pipeline.listing import Listing
from objatlas.store.records import printable

COLUMNS = {"csv": field_names(Item), "objects-csv": field_names(Object)}
_AT_ONCE = 4096  # rows
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", " ")


def mark(format: str, listing: Listing) -> bytes:
    """How a file of the format starts. It is an error if the listing cannot fill one."""
    if format not in COLUMNS:
        raise UsageError(f"unknown format {format!r}: use {' or '.join(COLUMNS)}")
    if format == "objects-csv":
        listing.require_objects()
    return f"{','.join(COLUMNS[format])}\r\n".encode()


def write_csv(listing: Listing, format: str, to: Path | TextIO) -> None:
    start = mark(format, listing)
    if isinstance(to, Path):
        with (
            replacing_export(to, start) as target,
            target.open("w", encoding="utf-8", newline="") as file,
        ):
            return write_csv(listing, format, file)
    columns, rows = COLUMNS[format], listing.item_table if format == "csv" else listing.table
    writer = csv.writer(to)
    writer.writerow(columns)
    for first in range(0, len(rows), _AT_ONCE):
        cells = (_cells(name, rows[name][first : first + _AT_ONCE].tolist()) for name in columns)
        writer.writerows(zip(*cells, strict=True))


def _cells(column: str, values: list[Any]) -> list[object]:
    spelt = {v: _cell(column, v) for v in set(values) if isinstance(v, bool | str)}
    return list(map(spelt.get, values, values)) if spelt else values


def _cell(column: str, value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return value
    # A spreadsheet would run these as formulas. With ./ in front, a path still opens its file.
    guard = "./" if column in ("path", "duplicate_of") else "'"
    return guard * value.startswith(_FORMULA_STARTS) + printable(value)
