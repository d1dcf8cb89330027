"""A project's members as columns, kept up to date with its edits, one step at a time."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from objatlas.core.bulk import in_bulk
from objatlas.core.errors import ObjatlasError
from objatlas.core.types import Box, Floats, Ints, Mask
from objatlas.pipeline.overlay import Seen
from objatlas.pipeline.result import Result
from objatlas.pipeline.stored import Stored
from objatlas.store.catalogue import Catalogue, open_catalogue
from objatlas.store.folder import writing
from objatlas.store.ledger import CONFIRMED, DELETED, REJECTED, Step, Subject
from objatlas.store.records import CONTENT_BYTES, Content

_PATIENCE = 3.0  # seconds, enough for another program's edit but not for its discover
_COLUMNS = np.dtype(
    [
        *((name, np.int64) for name in ("category", "state", "cluster", "cell", "picture")),
        *((name, np.float64) for name in ("confidence", "score", "oddness", "typicality")),
    ]
)


class Row(NamedTuple):
    """Identical files share a row, under the first of their paths."""

    subject: Subject
    key: Content
    path: str
    box: Box | None

    @property
    def picture(self) -> Content:
        return self.subject[:CONTENT_BYTES]


class Board:
    """Rows are only ever added, so their numbers hold until the project is discovered again.

    `table` has their present category, state and confidence, and `cluster`, the category that
    grouping gave them.
    """

    @in_bulk()
    def __init__(self, folder: Path, model: str | None = None) -> None:
        with open_catalogue(folder) as catalogue:
            self.result, self.revision = Result(folder, catalogue), catalogue.revision()
        self.folder, self.stored, self.ledger = (
            folder,
            Stored(folder, self.result, model),
            self.result.ledger,
        )
        self.rows: list[Row] = []
        self.numbers: dict[Subject, int] = {}
        self.paths: dict[Content, list[str]] = {}
        self._of_picture: dict[Content, list[int]] = {}
        for path in self.result.shortest_first():
            self.paths.setdefault(self.result.contents[path], []).append(path)
        self.table = np.empty(0, _COLUMNS)
        self.pictures = sorted(self.paths)
        self._read(self.pictures)

    @property
    def version(self) -> str:
        return f"{self.revision}.{self.ledger.length}"

    @property
    def live(self) -> Mask:
        return self.table["state"] < REJECTED

    @property
    def confirmed(self) -> Mask:
        return self.live & (self.table["state"] >= CONFIRMED)

    def members(self, category: int) -> Ints:
        return np.flatnonzero(self.live & (self.table["category"] == category))

    def in_picture(self, picture: Content) -> list[int]:
        """Its rows that are not deleted."""
        rows = self._of_picture[picture] if self.result.object_source else [self.numbers[picture]]
        return [row for row in rows if self.table["state"][row] != DELETED]

    @cached_property
    def _first_unused(self) -> int:
        return max((a.category + 1 for a in self.result.assignments.values()), default=0)

    @property
    def first_free(self) -> int:
        return max(self._first_unused, self.ledger.first_free)

    def vectors(self, rows: Ints) -> Floats:
        return self.stored.vectors([self.rows[row].key for row in rows.tolist()])

    def _seen(self, picture: Content) -> Iterator[tuple[str, Seen | None]]:
        if not self.result.object_source:
            yield self.paths[picture][0], None
            return
        for path in self.paths[picture]:
            yield from ((path, seen) for seen in self.result.all_seen(path))

    def _read(self, pictures: Iterable[Content]) -> None:
        """Work their rows out afresh. Those that are no longer there count as deleted."""
        result, values, absent = self.result, {}, []
        for picture in pictures:
            own = self._of_picture.setdefault(picture, []) if result.object_source else []
            absent += own
            place = bisect_left(self.pictures, picture)
            for path, seen in self._seen(picture):
                row = (
                    Row(seen.subject, seen.key, path, seen.box)
                    if seen
                    else Row(picture, picture, path, None)
                )
                number = self.numbers.setdefault(row.subject, len(self.rows))
                if number in values:
                    continue
                if number == len(self.rows):
                    own.append(number)
                self.rows[number : number + 1] = [row]
                if seen and seen.key not in result.assignments:
                    self.stored.drawn[seen.key] = path, seen.box
                placed = result.placed(row.key, row.subject)
                category, state, confidence = result.verdict(row.key, row.subject)
                state = max(state, REJECTED) if self.ledger.is_out(picture) else state
                cell = placed.map_row * result.map_shape[1] + placed.map_col
                score = seen.score if seen else 1.0
                typicality = placed.confidence * score * (row.key in result.assignments)
                whole = category, state, placed.category, cell, place
                values[number] = *whole, confidence, score, placed.oddness, typicality
        if added := len(self.rows) - len(self.table):
            self.table = np.append(self.table, np.empty(added, _COLUMNS))
        self.table["state"][absent] = DELETED
        self.table[list(values)] = np.array(list(values.values()), _COLUMNS)

    def _take(self, step: Step) -> None:
        plain, reshaped = [], set()
        for subject in self.ledger.take(step):
            number, verdict = self.numbers.get(subject), self.ledger.verdicts.get(subject)
            if (
                number is not None
                and verdict
                and (verdict[1] < CONFIRMED or not self.result.object_source)
                and self.table["state"][number] < CONFIRMED
            ):
                plain.append((number, *verdict))
            elif subject[:CONTENT_BYTES] in self.paths:
                reshaped.add(subject[:CONTENT_BYTES])
        if plain:
            numbers, *columns = zip(*plain, strict=True)
            for name, column in zip(("category", "state", "confidence"), columns, strict=True):
                self.table[name][list(numbers)] = column
        self._read(sorted(reshaped))

    def catch_up(self, catalogue: Catalogue) -> bool:
        """Take in others' edits. False if the project has been discovered again since."""
        if catalogue.revision() != self.revision:
            return False
        for step in catalogue.steps(self.ledger.length):
            self._take(step)
        return True

    @contextmanager
    def editing(self) -> Iterator[list[Step]]:
        """Holds the project's lock. Steps put into the list are on the disk when this ends."""
        with writing(self.folder, _PATIENCE) as catalogue:
            if not self.catch_up(catalogue):
                raise ObjatlasError("the project has just been discovered again: repeat the edit")
            steps: list[Step] = []
            yield steps
            with catalogue.transaction():
                for step in steps:
                    catalogue.add_step(step)
                    catalogue.set(drawn=False)
        for step in steps:
            self._take(step)


def current(board: Board | None, folder: Path, model: str | None) -> Board:
    """The board brought up to date, or a new one."""
    if board:
        with open_catalogue(folder) as catalogue:
            if board.catch_up(catalogue):
                return board
    return Board(folder, model)
