"""Files and their objects, as users see them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

from objatlas.core.errors import ObjatlasError
from objatlas.core.options import ObjectSource
from objatlas.core.types import Box
from objatlas.store.records import Assignment, Content, Entry, Findings, Sighting

UNSURE_BELOW = 0.7
UNSURE_SCORE_BELOW = 0.5
OUTLIER_ABOVE = 3.0
NO_OBJECT = "no object"


@dataclass(frozen=True, slots=True)
class Item:
    """One file, or one row of vectors. A skipped file has only a path and a reason.

    Where objects are grouped, a picture has the category of its best one, or none and the reason
    "no object".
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


def category_name(category: int) -> str:
    return f"category-{category:03}"


class Listing:
    """`home` is the project in which originals are to be named, if these files are not its own."""

    def __init__(
        self,
        entries: list[Entry],
        assignments: Mapping[Content, Assignment],
        findings: Mapping[Content, Findings],
        object_source: ObjectSource | None,
        home: "Listing | None" = None,
    ) -> None:
        self.entries, self.assignments, self.findings = entries, assignments, findings
        self.object_source, self._home = object_source, home
        self.contents = {entry.path: entry.content for entry in entries if entry.content}

    def require_objects(self) -> None:
        if not self.object_source:
            raise ObjatlasError(
                "this project groups whole pictures or vectors, and has no objects: make one with "
                "objatlas discover --objects"
            )

    def sightings(self, path: str) -> Sequence[Sighting]:
        return self._sightings[path] if self.object_source else ()

    @cached_property
    def _sightings(self) -> dict[str, list[Sighting]]:
        return {
            path: [s for s in self.findings[content].sightings if s.path in (None, path)]
            for path, content in self.contents.items()
        }

    @cached_property
    def _originals(self) -> dict[Content, str]:
        """Ids by content. Of identical files, the one with the shortest path is the original."""
        if self._home:
            return self._home._originals
        originals = {}
        for path in sorted(self.contents, key=lambda path: (len(path), path), reverse=True):
            originals[self.contents[path]] = path
            originals |= {s.object: f"{path}#{n}" for n, s in enumerate(self.sightings(path))}
        return originals

    def _placement(self, key: Content, id: str, score: float = 1.0) -> dict[str, Any]:
        assignment = self.assignments[key]
        confidence, original = round(assignment.confidence, 4), assignment.original
        doubtful = self.object_source == "found" and score < UNSURE_SCORE_BELOW
        return {
            "category": assignment.category,
            "name": category_name(assignment.category),
            "confidence": confidence,
            "unsure": confidence < UNSURE_BELOW or doubtful,
            "map_row": assignment.map_row,
            "map_col": assignment.map_col,
            "duplicate_of": self._other_than(id, original),
            "label_source": "machine",
            "outlier": assignment.oddness > OUTLIER_ABOVE,
        }

    def _other_than(self, id: str, original: Content) -> str | None:
        found = self._originals.get(original)
        return None if found == id else found

    def _item(self, entry: Entry) -> Item:
        path, content, reason = entry
        if content is None:
            return Item(path, "skipped", reason)
        if not self.object_source:
            return Item(path, "ok", **self._placement(content, path))
        copied = self._other_than(path, self.findings[content].original)
        if not (seen := self.sightings(path)):
            return Item(
                path, "ok", NO_OBJECT, unsure=False, label_source="machine", duplicate_of=copied
            )
        best = Item(path, "ok", **self._placement(seen[0].object, path, seen[0].score))
        return replace(best, duplicate_of=copied)

    @cached_property
    def items(self) -> list[Item]:
        return [self._item(entry) for entry in self.entries]

    @cached_property
    def objects(self) -> list[Object]:
        return [
            Object(path, *box, score, number=n, **self._placement(id, f"{path}#{n}", score))
            for path in self.contents
            for n, (id, box, score, _) in enumerate(self.sightings(path))
        ]

    @cached_property
    def members(self) -> Sequence[Member]:
        """What is grouped: the objects, or else the readable items."""
        return self.objects if self.object_source else [i for i in self.items if i.status == "ok"]

    @cached_property
    def keys(self) -> list[Content]:
        """What each of the members is stored under."""
        if not self.object_source:
            return list(self.contents.values())
        return [sighting.object for path in self.contents for sighting in self.sightings(path)]

    def key(self, member: Member) -> Content:
        if isinstance(member, Object):
            return self.sightings(member.path)[member.number].object
        return self.contents[member.path]

    def assignment(self, member: Member) -> Assignment:
        return self.assignments[self.key(member)]
