"""Files and their objects with all that users see of them: as columns, and as records."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from objatlas.pipeline.corrected import Corrected
from objatlas.pipeline.items import Item, Member, Object, field_names, records
from objatlas.store.ledger import CONFIRMED, REJECTED
from objatlas.store.records import Content, Entry
from objatlas.store.table import Table, column_of

UNSURE_BELOW = 0.7
UNSURE_SCORE_BELOW = 0.5
OUTLIER_ABOVE = 3.0
NO_OBJECT, NOT_COVERED, REJECTION = "no object", "not covered by the box file", "rejected"
_EDITABLE = "_sightings", "originals", "table", "item_table", "items", "objects", "members", "keys"


class Listing(Corrected):
    home: "Listing | None" = None  # the project that names the originals, if not these files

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

    @cached_property
    def originals(self) -> dict[Content, str]:
        """Ids by content. Of identical files, the one with the shortest path is the original."""
        if self.home:
            return self.home.originals
        paths = self.shortest_first()[::-1]
        originals = dict(zip(map(self.contents.__getitem__, paths), paths, strict=True))
        for path in paths if self.object_source else ():
            originals |= {s.key: f"{path}#{n}" for n, s in enumerate(self.sightings(path))}
        return originals

    def shortest_first(self) -> list[str]:
        return sorted(sorted(self.contents), key=len)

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
        return Table.of_rows(names, rows)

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
