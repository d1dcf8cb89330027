"""Tables: one row per file found, or one per object."""

import csv
from dataclasses import fields
from pathlib import Path
from typing import TextIO

from objatlas.core.errors import UsageError
from objatlas.export.destination import replacing_export
from objatlas.pipeline.listing import Item, Listing, Object
from objatlas.store.records import printable

COLUMNS = {
    "csv": [field.name for field in fields(Item)],
    "objects-csv": [field.name for field in fields(Object)],
}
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
    columns, rows = COLUMNS[format], listing.items if format == "csv" else listing.objects
    writer = csv.writer(to)
    writer.writerow(columns)
    writer.writerows([_cell(column, getattr(row, column)) for column in columns] for row in rows)


def _cell(column: str, value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return value
    # A spreadsheet would run these as formulas. With ./ in front, a path still opens its file.
    guard = "./" if column in ("path", "duplicate_of") else "'"
    return guard * value.startswith(_FORMULA_STARTS) + printable(value)
