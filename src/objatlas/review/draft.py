"""One edit in the making."""

import unicodedata
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from objatlas.core.errors import ObjatlasError, UsageError
from objatlas.core.types import Floats, Ints
from objatlas.review.board import Board
from objatlas.store.ledger import GUESSED, HELD, Edit, Subject, Verdict, automatic_name
from objatlas.store.records import Content

LONGEST_NAME = 200


def tidy_name(name: str) -> str:
    """White space is evened out, and accents are composed."""
    tidy = " ".join(unicodedata.normalize("NFC", str(name)).split())
    broken = any(unicodedata.category(character) in ("Cc", "Cs") for character in tidy)
    if broken or not 0 < len(tidy) <= LONGEST_NAME:
        raise UsageError(f"a name is 1 to {LONGEST_NAME} printable characters, not {name[:60]!r}")
    return tidy


class Draft:
    def __init__(self, board: Board) -> None:
        self.board, self.table = board, board.table
        self.verdicts: dict[Subject, Verdict] = {}
        self.names: dict[int, str | None] = {}
        self.audits: dict[int, tuple[int, int] | None] = {}
        self.labels: dict[str, str] = {}
        self.category: int | None = None  # the one that results
        self.made: list[Subject] = []  # new boxes
        self._first_free = board.first_free

    def edit(self, title: str) -> Edit:
        return Edit(title, self.verdicts, self.names, self.audits, self.labels)

    def name_of(self, category: int) -> str:
        return self.names.get(category) or self.board.ledger.name(category)

    def new_category(self, count: int = 1) -> int:
        """The first of so many new ids."""
        while any(
            self.called(automatic_name(self._first_free + n)) is not None for n in range(count)
        ):
            self._first_free += 1
        self._first_free += count
        return self._first_free - count

    def called(self, name: str) -> int | None:
        """The category that has this name, in any letter case."""
        wanted, names = name.casefold(), {**self.board.ledger.names, **self.names}
        for category, held in names.items():
            if held and held.casefold() == wanted:
                return category
        number = wanted.rpartition("-")[2]
        automatic = number.isdecimal() and automatic_name(int(number)) == wanted
        if automatic and not names.get(int(number)) and len(self.board.members(int(number))):
            return int(number)
        return None

    def members(self, category: int | str) -> tuple[int, Ints]:
        """The id and the rows of a category that exists, from its id or name."""
        id = self.called(tidy_name(category)) if isinstance(category, str) else category
        if id is None or not len(rows := self.board.members(id)):
            raise ObjatlasError(f"there is no category {category!r} now: choose one that is listed")
        return id, rows

    def target(self, category: int | str) -> int:
        """A category to put members into. An unknown name founds one."""
        if not isinstance(category, str):
            id = category if category in self.board.ledger.names else self.members(category)[0]
        elif (known := self.called(name := tidy_name(category))) is None:
            self.names[id := self.new_category()] = name
        else:
            id = known
        self.category = id
        return id

    def set(
        self,
        rows: Ints,
        categories: ArrayLike,
        states: ArrayLike,
        confidences: Floats | float = 1.0,
    ) -> None:
        columns = (
            np.broadcast_to(c, len(rows)).tolist() for c in (categories, states, confidences)
        )
        subjects = self.table["subject"][rows].tolist()
        self.verdicts.update(zip(subjects, zip(*columns, strict=True), strict=True))

    def place(self, rows: Ints, categories: ArrayLike) -> None:
        """Move rows as a body: they are held there, and no surer than they were."""
        states, confidences = self.table["state"][rows], self.table["confidence"][rows]
        self.set(rows, categories, states.clip(HELD), confidences)

    def absorb(self, category: int, into: int) -> None:
        """Move all of a category: its members, and those that are rejected or out of view."""
        everyone = self.board.ledger.verdicts.items()
        self.verdicts |= {s: (into, v[1], v[2]) for s, v in everyone if v[0] == category}
        self.place(self.board.members(category), into)

    def readmit(self, pictures: Iterable[Content]) -> None:
        """Where objects are grouped, their picture may have been rejected as a whole."""
        ledger = self.board.ledger
        for picture in filter(ledger.is_out, pictures) if self.board.result.object_source else ():
            self.verdicts[picture] = ledger.verdicts[picture][0], GUESSED, 0.0

    def hold(self, category: int) -> None:
        """Keep its present members together through any regrouping. Call it before others."""
        rows = self.board.members(category)
        self.place(rows[self.table["state"][rows] == GUESSED], category)
