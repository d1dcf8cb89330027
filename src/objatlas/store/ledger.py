"""People's edits: an append-only log, apart from anything computed, and what it adds up to."""

import json
import struct
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Literal, NamedTuple, Self, TypeVar

from objatlas.core.types import Box
from objatlas.store.records import CONTENT_BYTES, Content

# What an edit is about: a picture's content, and for an object its box too. No model affects it.
Subject = bytes
_BOX, _VERDICT = struct.Struct("<4d"), struct.Struct("<qBd")

# A guess made after other edits lasts until the next fresh grouping. A held member is a guess
# too, but belongs to a category that a person has shaped, and so stays. The rest are decisions.
GUESSED, HELD, CONFIRMED, IMPORTED, REJECTED, DELETED = range(6)
Verdict = tuple[int, int, float]  # category, state, confidence

Key = TypeVar("Key")
Value = TypeVar("Value")


def subject_of(picture: Content, box: Box) -> Subject:
    return picture + _BOX.pack(*(side + 0.0 for side in box))  # -0.0 becomes 0.0


def box_of(subject: Subject) -> Box:
    x1, y1, x2, y2 = (int(v) if v.is_integer() else v for v in _BOX.unpack(subject[CONTENT_BYTES:]))
    return x1, y1, x2, y2


class Step(NamedTuple):
    """A row of the log. Undoing and redoing add rows too."""

    kind: Literal["do", "undo", "redo"]
    details: str = "{}"
    subjects: bytes = b""
    verdicts: bytes = b""


@dataclass(frozen=True)
class Edit:
    """None removes what was there."""

    title: str
    verdicts: Mapping[Subject, Verdict | None] = field(default_factory=dict)
    names: Mapping[int, str | None] = field(default_factory=dict)
    audits: Mapping[int, tuple[int, int] | None] = field(default_factory=dict)  # right, judged
    # What a file of labels said of each picture, by the hex of its content. Undoing leaves these.
    labels: Mapping[str, str] = field(default_factory=dict)

    def packed(self) -> Step:
        """Pictures' subjects come before objects', which are longer."""
        subjects = sorted(self.verdicts, key=len)
        details = {name: getattr(self, name) for name in ("title", "names", "audits", "labels")}
        details["pictures"] = bisect_right(subjects, CONTENT_BYTES, key=len)
        verdicts = [_VERDICT.pack(*verdict) for s in subjects if (verdict := self.verdicts[s])]
        return Step("do", json.dumps(details), b"".join(subjects), b"".join(verdicts))

    @classmethod
    def unpacked(cls, step: Step, expired: bool) -> Self:
        details, packed, width = json.loads(step.details), step.subjects, CONTENT_BYTES + _BOX.size
        turn = CONTENT_BYTES * details["pictures"]
        subjects = [packed[i : i + CONTENT_BYTES] for i in range(0, turn, CONTENT_BYTES)]
        subjects += [packed[i : i + width] for i in range(turn, len(packed), width)]
        pairs = zip(subjects, _VERDICT.iter_unpack(step.verdicts), strict=True)
        return cls(
            details["title"],
            {subject: None if expired and v[1] == GUESSED else v for subject, v in pairs},
            {int(id): name for id, name in details["names"].items()},
            {int(id): audit and (audit[0], audit[1]) for id, audit in details["audits"].items()},
            details["labels"],
        )


class Ledger:
    """`grouped_at` is how many steps there were at the last fresh grouping."""

    def __init__(self, steps: Iterable[Step] = (), grouped_at: int = 0) -> None:
        self.verdicts: dict[Subject, Verdict] = {}
        self.names: dict[int, str] = {}
        self.audits: dict[int, tuple[int, int]] = {}
        self.boxes: defaultdict[Content, set[Subject]] = defaultdict(set)  # ever mentioned
        self.labels: dict[str, str] = {}
        self.length = 0
        self.first_free = 0  # above every category that a step has mentioned, undone or not
        self._grouped_at = grouped_at
        self._undoable: list[Edit] = []  # each is the inverse of what was done
        self._redoable: list[Edit] = []
        for step in steps:
            self.take(step)

    @property
    def next_undo(self) -> str | None:
        return self._undoable[-1].title if self._undoable else None

    @property
    def next_redo(self) -> str | None:
        return self._redoable[-1].title if self._redoable else None

    def take(self, step: Step) -> Iterable[Subject]:
        """Returns the subjects that it touched."""
        self.length += 1
        if step.kind == "undo":
            edit, inverses = self._undoable.pop(), self._redoable
        elif step.kind == "redo":
            edit, inverses = self._redoable.pop(), self._undoable
        else:
            edit, inverses = Edit.unpacked(step, self.length <= self._grouped_at), self._undoable
            self._redoable.clear()
            self.labels |= edit.labels
            ids = [*edit.names, *(verdict[0] for verdict in edit.verdicts.values() if verdict)]
            self.first_free = max(self.first_free, max(ids, default=-1) + 1)
            for subject in edit.verdicts:
                if len(subject) > CONTENT_BYTES:
                    self.boxes[subject[:CONTENT_BYTES]].add(subject)
        inverses.append(
            Edit(
                edit.title,
                _exchange(self.verdicts, edit.verdicts),
                _exchange(self.names, edit.names),
                _exchange(self.audits, edit.audits),
            )
        )
        return edit.verdicts

    def is_out(self, subject: Subject) -> bool:
        return subject in self.verdicts and self.verdicts[subject][1] >= REJECTED

    def name(self, category: int) -> str:
        return self.names.get(category) or automatic_name(category)


@cache
def automatic_name(category: int) -> str:
    return f"category-{category:03}"


def _exchange(held: dict[Key, Value], new: Mapping[Key, Value | None]) -> dict[Key, Value | None]:
    old: dict[Key, Value | None] = {key: held.pop(key, None) for key in new}
    held.update({key: value for key, value in new.items() if value is not None})
    return old
