"""What was computed, as people's edits have corrected it."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

import numpy as np

from objatlas.core.errors import ObjatlasError
from objatlas.core.options import ObjectSource
from objatlas.pipeline.items import Member, Object
from objatlas.pipeline.overlay import Seen, corrected
from objatlas.store.assignments import Assignments
from objatlas.store.ledger import GUESSED, REJECTED, Ledger, Subject, Verdict
from objatlas.store.records import Assignment, Content, Entry, Findings
from objatlas.store.table import Table


class Corrected:
    def __init__(
        self,
        entries: list[Entry],
        assignments: Mapping[Content, Assignment],
        findings: Mapping[Content, Findings],
        object_source: ObjectSource | None,
        ledger: Ledger | None = None,
    ) -> None:
        self.entries, self.findings = entries, findings
        self.assignments = Assignments.of(assignments)
        self.object_source, self.ledger = object_source, ledger or Ledger()
        self._formers: dict[Subject, Subject] = {}

    @cached_property
    def contents(self) -> dict[str, Content]:
        return {path: content for path, content, _ in self.entries if content}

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

    def _edited(self, subject: Subject) -> Verdict | None:
        verdicts = self.ledger.verdicts
        return verdicts.get(subject) or verdicts.get(self._formers.get(subject, subject))

    def placed(self, keys: Collection[Content], subjects: Collection[Subject]) -> Table:
        """Their assignments, with the `category`, `state` and `sureness` that edits have left.

        `cluster` and `confidence` are what grouping gave. A box that a person drew was never
        grouped, and lies where its category does.
        """
        drawn = {
            key: Assignment(category, 1.0, *self._heartlands.get(category, (0, 0)), key)
            for key, subject in (zip(keys, subjects, strict=True) if self.object_source else ())
            if key not in self.assignments
            for category in [self.ledger.verdicts[subject][0]]
        }
        assignments = self.assignments | drawn
        table = assignments.table[assignments.rows(keys)]
        category, sureness = table["category"].copy(), table["confidence"].copy()
        state = np.full(len(keys), GUESSED)
        for row, verdict in enumerate(map(self._edited, subjects) if self.ledger.verdicts else ()):
            if verdict:
                category[row], state[row], sureness[row] = verdict
        return table.widened(
            cluster=table["category"], category=category, state=state, sureness=sureness
        )

    @cached_property
    def _heartlands(self) -> dict[int, tuple[int, int]]:
        table = self.assignments.table
        surest_last = table[np.argsort(table["confidence"], kind="stable")]
        columns = (surest_last[name].tolist() for name in ("category", "map_row", "map_col"))
        return {category: (row, col) for category, row, col in zip(*columns, strict=True)}

    def copied(self, pictures: Collection[Content]) -> list[Content]:
        """For each, the picture that it nearly copies, or itself."""
        if self.object_source:
            return [self.findings[picture].original for picture in pictures]
        return self.assignments.table["original"][self.assignments.rows(pictures)].tolist()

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

    def verdicts_by_key(self) -> dict[Content, Verdict]:
        """Those in the ledger that are about present members."""
        if not self.ledger.verdicts:
            return {}
        pairs = [(content, content) for content in self.contents.values()]
        if self.object_source:
            pairs = [(s.key, s.subject) for path in self.contents for s in self.sightings(path)]
        return {key: v for key, s in pairs if (v := self._edited(s)) and v[1] < REJECTED}
