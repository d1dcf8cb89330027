"""A project's members as columns, kept up to date with its edits, one step at a time."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from objatlas.core.bulk import in_bulk
from objatlas.core.errors import ObjatlasError
from objatlas.core.types import Box, Floats, Ints, Mask
from objatlas.pipeline.result import Result
from objatlas.pipeline.stored import Stored
from objatlas.store.catalogue import Catalogue, open_catalogue
from objatlas.store.folder import writing
from objatlas.store.ledger import CONFIRMED, DELETED, REJECTED, Step, Subject
from objatlas.store.records import CONTENT_BYTES, Content
from objatlas.store.table import Table, column_of

_PATIENCE = 3.0  # seconds, enough for another program's edit but not for its discover
_TAKEN = "category", "state", "cluster", "oddness", "levels"


class Row(NamedTuple):
    """Identical files share a row, under the first of their paths."""

    subject: Subject
    key: Content
    path: str
    box: Box | None
    score: float

    @property
    def picture(self) -> Content:
        return self.subject[:CONTENT_BYTES]


class Board:
    """Rows are only ever added, so their numbers hold until the project is discovered again.

    `table` has the fields of each `Row`, its present category, state and confidence, and
    `cluster`, the category that grouping gave it.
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
        self.embedded: tuple[list[Content], Floats] | None = None  # the last guesses' points
        self.numbers: dict[Subject, int] = {}
        self.paths: dict[Content, str] = {}  # the shortest
        self.twins: dict[Content, list[str]] = {}  # any others
        self._of_picture: defaultdict[Content, set[int]] = defaultdict(set)
        contents = self.result.contents
        for path in self.result.shortest_first():
            if self.paths.setdefault(contents[path], path) is not path:
                self.twins.setdefault(contents[path], []).append(path)
        # Assignments are stored in this order, which makes sorting quick.
        known = self.result.findings if self.result.object_source else self.result.assignments
        self.pictures = sorted(filter(self.paths.__contains__, known))
        self.table = self._read(self.pictures)[1]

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
        return [row for row in sorted(rows) if self.table["state"][row] != DELETED]

    @cached_property
    def _first_unused(self) -> int:
        return int(self.result.assignments.table["category"].max(initial=-1)) + 1

    @property
    def first_free(self) -> int:
        return max(self._first_unused, self.ledger.first_free)

    def row(self, number: int) -> Row:
        return Row(*(self.table[name].item(number) for name in Row._fields))

    def keys(self, rows: Ints) -> list[Content]:
        return self.table["key"][rows].tolist()

    def vectors(self, rows: Ints) -> Floats:
        return self.stored.vectors(self.keys(rows))

    def _rows(self, pictures: list[Content]) -> Table:
        if not self.result.object_source:
            paths, count = column_of(map(self.paths.get, pictures)), len(pictures)
            keys, boxes = column_of(pictures), np.full(count, None)
            return Table(subject=keys, key=keys, path=paths, box=boxes, score=np.ones(count))
        rows: dict[Subject, Row] = {}
        for picture in pictures:
            for path in self.paths[picture], *self.twins.get(picture, ()):
                for key, box, score, subject, _ in self.result.all_seen(path):
                    rows.setdefault(subject, Row(subject, key, path, box, score))
        return Table.of_rows(Row._fields, rows.values())

    def _read(self, pictures: list[Content]) -> tuple[Ints, Table]:
        """Work their rows out afresh. Returns the rows' numbers and values."""
        result, rows, known = self.result, self._rows(pictures), self.numbers
        numbers = np.array([known.setdefault(one, len(known)) for one in rows["subject"]], int)
        placed, score = result.placed(rows["key"], rows["subject"]), rows["score"].astype(float)
        table = rows.widened(
            **{name: placed[name] for name in _TAKEN},
            confidence=placed["sureness"],
            score=score,
            typicality=placed["confidence"] * score,
            cell=placed["map_row"] * result.map_shape[1] + placed["map_col"],
            picture=numbers.copy(),
        )
        for place, subject in enumerate(rows["subject"] if result.object_source else ()):
            picture = subject[:CONTENT_BYTES]
            self._of_picture[picture].add(int(numbers[place]))
            table["picture"][place] = bisect_left(self.pictures, picture)
            if self.ledger.is_out(picture):
                table["state"][place] = max(table["state"][place], REJECTED)
            if (key := rows["key"][place]) not in result.assignments:
                self.stored.drawn[key] = rows["path"][place], rows["box"][place]
                table["typicality"][place] = 0
        return numbers, table

    @in_bulk()
    def _take(self, step: Step) -> None:
        plain, reshaped, states = [], set(), self.table["state"]
        for subject in self.ledger.take(step):
            number, verdict = self.numbers.get(subject), self.ledger.verdicts.get(subject)
            if (
                number is not None
                and verdict
                and (verdict[1] < CONFIRMED or not self.result.object_source)
                and states[number] < CONFIRMED
            ):
                plain.append((number, *verdict))
            elif subject[:CONTENT_BYTES] in self.paths:
                reshaped.add(subject[:CONTENT_BYTES])
        if plain:
            rows, *columns = map(np.array, zip(*plain, strict=True))
            for name, column in zip(("category", "state", "confidence"), columns, strict=True):
                self.table[name][rows] = column
        # Objects that are no longer there count as deleted.
        states[[row for picture in reshaped for row in self._of_picture.get(picture, ())]] = DELETED
        rows, table = self._read(sorted(reshaped))
        if (added := rows >= len(self.table)).any():
            self.table = self.table.followed_by(table[added])
        self.table[rows] = table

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
