"""A finished project: its settings, rows and categories."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice
from pathlib import Path
from typing import Any

import numpy as np

from objatlas.core.types import Ints, Lattice, Prototypes
from objatlas.pipeline.items import Member
from objatlas.pipeline.listing import Listing
from objatlas.store.catalogue import Catalogue, unfinished
from objatlas.store.ledger import Ledger
from objatlas.store.table import Table


@dataclass(frozen=True)
class Category:
    id: int
    name: str
    members: list[Member]  # most confident first

    @property
    def size(self) -> int:
        return len(self.members)

    def __repr__(self) -> str:
        return f"Category(id={self.id}, name={self.name!r}, size={self.size})"


def map_settings(layout: Prototypes) -> dict[str, object]:
    assert layout.lattice
    rows, cols = layout.lattice.rows, layout.lattice.cols
    return {"map_rows": rows, "map_cols": cols, "map": layout.centres.astype("<f4").tobytes()}


def stored_map(settings: Mapping[str, Any]) -> Prototypes:
    lattice = Lattice(settings["map_rows"], settings["map_cols"])
    return Prototypes(np.frombuffer(settings["map"], "<f4").reshape(lattice.units, -1), lattice)


class Result(Listing):
    """One state of a project, read whole."""

    def __init__(self, folder: Path, catalogue: Catalogue) -> None:
        self.settings = catalogue.settings()
        if "grouping" not in self.settings:
            raise unfinished(folder)
        encoding = json.loads(self.settings["encoding"])
        self.recipe: str = encoding["recipe"]
        self.has_pictures = self.recipe != "vectors"
        self.source = Path(os.fsdecode(self.settings["source"]))
        self.map_shape: tuple[int, int] = self.settings["map_rows"], self.settings["map_cols"]
        objects = encoding.get("objects")
        findings = catalogue.findings() if objects else {}
        ledger = Ledger(catalogue.steps(), self.settings.get("grouped_at", 0))
        super().__init__(catalogue.entries(), catalogue.assignments(), findings, objects, ledger)

    def is_current(self, catalogue: Catalogue) -> bool:
        same_run = catalogue.revision() == self.settings.get("revision")
        return same_run and not catalogue.steps(self.ledger.length)

    @cached_property
    def categories(self) -> list[Category]:
        order = np.lexsort((-self.table["sureness"], self.table["category"]))
        members = map(self.members.__getitem__, order.tolist())
        return [
            Category(id, self.ledger.name(id), list(islice(members, size)))
            for id, size in self.sizes().items()
        ]

    def sizes(self) -> dict[int, int]:
        """Of the categories, by rising id."""
        ids, counts = np.unique(self.table["category"], return_counts=True)
        return dict(zip(ids.tolist(), counts.tolist(), strict=True))

    def outliers(self) -> list[Member]:
        odd = self.table[self.table["outlier"]]
        return list(self.members_in(odd[np.argsort(-odd["oddness"], kind="stable")]))

    def levels(self) -> dict[int, dict[str, int]]:
        ids, levels = self.table["id"], other_levels(self.table) | {0: self.table["category"]}
        return {
            level: dict(zip(ids[labels >= 0], labels[labels >= 0].tolist(), strict=True))
            for level, labels in sorted(levels.items())
        }


def other_levels(table: Table) -> dict[int, Ints]:
    """Each row's group at each level but the categories'. A box that a person drew has -1."""
    texts = dict(zip(dict.fromkeys(table["levels"]), count()))
    numbers = np.fromiter(map(texts.__getitem__, table["levels"]), int)
    labels = [json.loads(text) for text in texts]
    names = sorted({name for some in labels for name in some}, key=int)
    return {int(n): np.array([some.get(n, -1) for some in labels])[numbers] for n in names}
