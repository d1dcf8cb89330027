"""What was computed, as people's edits have corrected it: in columns, and as users see it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from objatlas.core.errors import ObjatlasError
from objatlas.core.options import ObjectSource
from objatlas.pipeline.items import Item, Member, Object, field_names, records
from objatlas.pipeline.overlay import Seen, corrected
from objatlas.store.assignments import Assignments
from objatlas.store.ledger import CONFIRMED, GUESSED, REJECTED, Ledger, Subject, Verdict
from objatlas.store.records import Assignment, Content, Entry, Findings
from objatlas.store.table import Table, column_of

UNSURE_BELOW = 0.7
UNSURE_SCORE_BELOW = 0.5
OUTLIER_ABOVE = 3.0
NO_OBJECT, NOT_COVERED, REJECTION = "no object", "not covered by the box file", "rejected"
_EDITABLE = "_sightings", "originals", "table", "item_table", "items", "objects", "members", "keys"


class Listing:
    """`home` is the project in which originals are to be named, if these files are not its own."""

    def __init__(
        self,
        entries: list[Entry],
        assignments: Mapping[Content, Assignment],
        findings: Mapping[Content, Findings],
        object_source: ObjectSource | None,
        ledger: Ledger | None = None,
        home: "Listing | None" = None,
    ) -> None:
        self.entries, self.findings = entries, findings
        self.assignments = Assignments.of(assignments)
        self.object_source, self.ledger, self._home = object_source, ledger or Ledger(), home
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

    def forget(self) -> None:
        """Drop what was worked out from the ledger, which has moved on."""
        for name in _EDITABLE:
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

    @cached_property
    def originals(self) -> dict[Content, str]:
        """Ids by content. Of identical files, the one with the shortest path is the original."""
        if self._home:
            return self._home.originals
        paths = self.shortest_first()[::-1]
        originals = dict(zip(map(self.contents.__getitem__, paths), paths, strict=True))
        for path in paths if self.object_source else ():
            originals |= {s.key: f"{path}#{n}" for n, s in enumerate(self.sightings(path))}
        return originals

    def shortest_first(self) -> list[str]:
        return sorted(sorted(self.contents), key=len)

    def copied(self, pictures: Collection[Content]) -> list[Content]:
        """For each, the picture that it nearly copies, or itself."""
        if self.object_source:
            return [self.findings[picture].original for picture in pictures]
        return self.assignments.table["original"][self.assignments.rows(pictures)].tolist()

    def _named(self, originals: Collection[Content], ids: np.ndarray) -> np.ndarray:
        """The id of each one's original, unless that is its own."""
        named = column_of(map(self.originals.get, originals))
        named[named == ids] = None
        return named

    def _grouped(self) -> Table:
        """The objects, or else the readable files."""
        if not self.object_source:
            paths, keys = column_of(self.contents), column_of(self.keys)
            usual = {"status": column_of(["ok"]), "reason": column_of([""]), "score": np.ones(1)}
            alike = {name: np.broadcast_to(value, len(keys)) for name, value in usual.items()}
            return Table(id=paths, path=paths, picture=keys, key=keys, subject=keys, **alike)
        rows = [
            (f"{path}#{number}", path, picture, number, s.key, s.subject, s.score, *s.box)
            for path, picture in self.contents.items()
            for number, s in enumerate(self.sightings(path))
        ]
        names = "id", "path", "picture", "number", "key", "subject", "score", "x1", "y1", "x2", "y2"
        return Table(**{name: column_of(row[i] for row in rows) for i, name in enumerate(names)})

    @cached_property
    def table(self) -> Table:
        """A row for each of `members`: its fields, id, picture, key and subject, and `placed`."""
        grouped = self._grouped()
        table = self.placed(grouped["key"], grouped["subject"]).widened(**grouped.columns)
        if (out := table["state"] >= REJECTED).any():
            table = table[~out]
        confidence, state = table["sureness"].round(4), table["state"]
        return table.widened(
            name=column_of(map(cache(self.ledger.name), table["category"].tolist())),
            confidence=confidence,
            unsure=self.is_unsure(state, confidence, table["score"]),
            duplicate_of=self._named(table["original"], table["id"]),
            label_source=column_of(["machine", "human"])[(state >= CONFIRMED).astype(int)],
            outlier=table["oddness"] > OUTLIER_ABOVE,
        )

    @cached_property
    def item_table(self) -> Table:
        """The fields of `items`. A picture has those of its best object."""
        best = self.table
        if self.object_source:
            best = best[best["number"] == 0]
            best = best.widened(
                status=np.full(len(best), "ok"),
                reason=np.full(len(best), ""),
                duplicate_of=self._named(self.copied(best["picture"]), best["path"]),
            )
        if len(best) == len(self.entries):
            return best
        paths = set(best["path"])
        filled = np.array([entry.path in paths for entry in self.entries], bool)
        bare = [self._bare_item(self.entries[row]) for row in np.flatnonzero(~filled).tolist()]
        table = Table(**{name: np.empty(len(filled), object) for name in field_names(Item)})
        table[filled] = best
        for name, column in table.columns.items():
            column[~filled] = column_of(getattr(item, name) for item in bare)
        return table

    def _bare_item(self, entry: Entry) -> Item:
        """Of a file that has no category."""
        path, content, reason = entry
        if content is None:
            return Item(path, "skipped", reason)
        [original] = self._named(self.copied([content]), column_of([path]))
        bare = Item(path, "ok", self.why_empty(path), unsure=False, duplicate_of=original)
        if bare.reason == NOT_COVERED:
            return replace(bare, unsure=True)
        decided = bare.reason == REJECTION or self.all_seen(path)
        return replace(bare, label_source="human" if decided else "machine")

    @cached_property
    def items(self) -> list[Item]:
        return records(Item, self.item_table)

    @cached_property
    def objects(self) -> list[Object]:
        return records(Object, self.table) if self.object_source else []

    def members_in(self, table: Table) -> Sequence[Member]:
        """Those of some rows of `table`."""
        return records(Object, table) if self.object_source else records(Item, table)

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

    def verdicts_by_key(self) -> dict[Content, Verdict]:
        """Those in the ledger that are about present members."""
        if not self.ledger.verdicts:
            return {}
        pairs = [(content, content) for content in self.contents.values()]
        if self.object_source:
            pairs = [(s.key, s.subject) for path in self.contents for s in self.sightings(path)]
        return {key: v for key, s in pairs if (v := self._edited(s)) and v[1] < REJECTED}
