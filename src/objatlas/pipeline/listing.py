"""Files and their objects, as users see them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Literal

from objatlas.core.bulk import in_bulk
from objatlas.core.errors import ObjatlasError
from objatlas.core.options import ObjectSource
from objatlas.core.types import Box
from objatlas.pipeline.overlay import Seen, corrected
from objatlas.store.ledger import CONFIRMED, GUESSED, REJECTED, Ledger, Subject, Verdict
from objatlas.store.records import Assignment, Content, Entry, Findings

UNSURE_BELOW = 0.7
UNSURE_SCORE_BELOW = 0.5
OUTLIER_ABOVE = 3.0
NO_OBJECT, NOT_COVERED, REJECTION = "no object", "not covered by the box file", "rejected"


@dataclass(frozen=True, slots=True)
class Item:
    """One file, or one row of vectors. A skipped file has only a path and a reason.

    Where objects are grouped, a picture has the category of its best one, or none and the reason
    "no object". One that a person has rejected has none either, and the reason "rejected".
    """

    path: str
    status: Literal["ok", "skipped"]
    reason: str = ""
    category: int | None = None
    name: str | None = None
    confidence: float | None = None
    unsure: bool | None = None
    map_row: int | None = None
    map_col: int | None = None
    duplicate_of: str | None = None
    label_source: Literal["machine", "human"] | None = None
    outlier: bool | None = None

    @property
    def id(self) -> str:
        return self.path


@dataclass(frozen=True, slots=True)
class Object:
    """One object, with its box in pixels of the full-size, upright picture."""

    path: str
    x1: float
    y1: float
    x2: float
    y2: float
    score: float  # that this is an object
    category: int
    name: str
    confidence: float  # in the category
    label_source: Literal["machine", "human"]
    unsure: bool  # of either
    number: int  # among its picture's objects, from 0 for the best
    map_row: int
    map_col: int
    duplicate_of: str | None
    outlier: bool

    @property
    def id(self) -> str:
        return f"{self.path}#{self.number}"

    @property
    def box(self) -> Box:
        return self.x1, self.y1, self.x2, self.y2


Member = Item | Object  # whichever is grouped
_PLACEMENT = [field.name for field in fields(Item)[3:]]  # An object has these too.


class Listing:
    """What was computed, as the edits in `ledger` have corrected it.

    `home` is the project in which originals are to be named, if these files are not its own.
    """

    def __init__(
        self,
        entries: list[Entry],
        assignments: Mapping[Content, Assignment],
        findings: Mapping[Content, Findings],
        object_source: ObjectSource | None,
        ledger: Ledger | None = None,
        home: "Listing | None" = None,
    ) -> None:
        self.entries, self.assignments, self.findings = entries, assignments, findings
        self.object_source, self.ledger, self._home = object_source, ledger or Ledger(), home
        self._formers: dict[Subject, Subject] = {}
        self.contents = {entry.path: entry.content for entry in entries if entry.content}

    def require_objects(self) -> None:
        if not self.object_source:
            raise ObjatlasError(
                "this project groups whole pictures or vectors, and has no objects: make one with "
                "objatlas discover --objects"
            )

    def all_seen(self, path: str) -> list[Seen]:
        """A file's objects, with those that a person has rejected or deleted."""
        content = self.contents[path]
        own = [s for s in self.findings[content].sightings if s.path in (None, path)]
        seen = corrected(content, own, self.ledger)
        self._formers |= {one.subject: one.former for one in seen if one.former}
        return seen

    def sightings(self, path: str) -> Sequence[Seen]:
        return self._sightings[path] if self.object_source else ()

    @cached_property
    def _sightings(self) -> dict[str, list[Seen]]:
        return {
            path: [
                seen
                for seen in self.all_seen(path)
                if not any(map(self.ledger.is_out, (content, seen.subject)))
            ]
            for path, content in self.contents.items()
        }

    def forget(self) -> None:
        """Drop what was worked out from the ledger, which has moved on."""
        for name in ("_sightings", "originals", "items", "objects", "members", "keys"):
            self.__dict__.pop(name, None)

    def is_unsure(self, state: Any, confidence: Any, score: Any) -> Any:
        """For numbers, or for arrays of them."""
        faint = (score < UNSURE_SCORE_BELOW) & (self.object_source in ("found", "parts"))
        return (state < CONFIRMED) & (faint | (confidence < UNSURE_BELOW))

    def why_empty(self, path: str) -> str:
        """A picture that nobody has looked at is not known to be empty."""
        if self.ledger.is_out(self.contents[path]):
            return REJECTION
        looked = self.findings[self.contents[path]].examined
        return NO_OBJECT if looked or self.all_seen(path) else NOT_COVERED

    def verdict(self, key: Content, subject: Subject) -> Verdict:
        if self.ledger.verdicts and (edited := self._edited(subject)):
            return edited
        assignment = self.assignments[key]
        return assignment.category, GUESSED, assignment.confidence

    def _edited(self, subject: Subject) -> Verdict | None:
        verdicts = self.ledger.verdicts
        return verdicts.get(subject) or verdicts.get(self._formers.get(subject, subject))

    def placed(self, key: Content, subject: Subject) -> Assignment:
        """A box that a person drew was never grouped, and lies where its category does."""
        if assignment := self.assignments.get(key):
            return assignment
        category = self.ledger.verdicts[subject][0]
        return Assignment(category, 1.0, *self._heartlands.get(category, (0, 0)), key)

    @cached_property
    def _heartlands(self) -> dict[int, tuple[int, int]]:
        surest_last = sorted(self.assignments.values(), key=lambda a: a.confidence)
        return {a.category: (a.map_row, a.map_col) for a in surest_last}

    @cached_property
    def originals(self) -> dict[Content, str]:
        """Ids by content. Of identical files, the one with the shortest path is the original."""
        if self._home:
            return self._home.originals
        originals = {}
        for path in reversed(self.shortest_first()):
            originals[self.contents[path]] = path
            if self.object_source:
                originals |= {s.key: f"{path}#{n}" for n, s in enumerate(self.sightings(path))}
        return originals

    def shortest_first(self) -> list[str]:
        return sorted(sorted(self.contents), key=len)

    def _placement(self, key: Content, subject: Subject, id: str, score: float = 1) -> tuple:
        """The values of `_PLACEMENT`."""
        assignment = self.placed(key, subject)
        category, state, confidence = self.verdict(key, subject)
        confidence = round(confidence, 4)
        return (
            category,
            self.ledger.name(category),
            confidence,
            self.is_unsure(state, confidence, score),
            assignment.map_row,
            assignment.map_col,
            self._other_than(id, assignment.original),
            "human" if state >= CONFIRMED else "machine",
            assignment.oddness > OUTLIER_ABOVE,
        )

    def _other_than(self, id: str, original: Content) -> str | None:
        found = self.originals.get(original)
        return None if found == id else found

    def _item(self, entry: Entry) -> Item:
        path, content, reason = entry
        if content is None:
            return Item(path, "skipped", reason)
        if not self.object_source and not self.ledger.is_out(content):
            return Item(path, "ok", "", *self._placement(content, content, path))
        held = self.findings[content] if self.object_source else self.assignments[content]
        bare = Item(path, "ok", unsure=False, duplicate_of=self._other_than(path, held.original))
        if self.ledger.is_out(content):
            return replace(bare, reason=REJECTION, label_source="human")
        if not (seen := self.sightings(path)):
            if (reason := self.why_empty(path)) == NOT_COVERED:
                return replace(bare, reason=reason, unsure=True)
            return replace(
                bare, reason=reason, label_source="human" if self.all_seen(path) else "machine"
            )
        best = Item(
            path, "ok", "", *self._placement(seen[0].key, seen[0].subject, path, seen[0].score)
        )
        return replace(best, duplicate_of=bare.duplicate_of)

    @cached_property
    @in_bulk()
    def items(self) -> list[Item]:
        return [self._item(entry) for entry in self.entries]

    @cached_property
    def objects(self) -> list[Object]:
        def described(path: str, number: int, seen: Seen) -> Object:
            values = self._placement(seen.key, seen.subject, f"{path}#{number}", seen.score)
            named = dict(zip(_PLACEMENT, values, strict=True))
            return Object(path, *seen.box, seen.score, number=number, **named)

        return [
            described(path, *numbered)
            for path in self.contents
            for numbered in enumerate(self.sightings(path))
        ]

    @cached_property
    def members(self) -> Sequence[Member]:
        """What is in the categories: the objects, or else the readable items, less the rejected."""
        return (
            self.objects
            if self.object_source
            else [i for i in self.items if i.category is not None]
        )

    @cached_property
    def keys(self) -> list[Content]:
        """What each object, or else each readable item, is stored under."""
        if not self.object_source:
            return list(self.contents.values())
        return [seen.key for path in self.contents for seen in self.sightings(path)]

    def key(self, member: Member) -> Content:
        if isinstance(member, Object):
            return self.sightings(member.path)[member.number].key
        return self.contents[member.path]

    def subject(self, member: Member) -> Subject:
        if isinstance(member, Object):
            return self.sightings(member.path)[member.number].subject
        return self.contents[member.path]

    def assignment(self, member: Member) -> Assignment:
        return self.placed(self.key(member), self.subject(member))

    def verdicts_by_key(self) -> dict[Content, Verdict]:
        """Those in the ledger that are about present members."""
        if not self.ledger.verdicts:
            return {}
        pairs = [(content, content) for content in self.contents.values()]
        if self.object_source:
            pairs = [(s.key, s.subject) for path in self.contents for s in self.sightings(path)]
        return {key: v for key, s in pairs if (v := self._edited(s)) and v[1] < REJECTED}
