"""A finished project: its settings, rows and categories."""

import json
import os
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from objatlas.core.types import Lattice, Prototypes
from objatlas.pipeline.listing import Listing, Member
from objatlas.store.catalogue import Catalogue, unfinished
from objatlas.store.ledger import Ledger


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
        members: defaultdict[int, list[Member]] = defaultdict(list)
        for member in self.members:
            members[member.category or 0].append(member)
        for some in members.values():
            some.sort(key=lambda m: -self.verdict(self.key(m), self.subject(m))[2])
        return [Category(id, self.ledger.name(id), members[id]) for id in sorted(members)]

    def latecomers(self) -> int:
        """How many members were put into categories that had been found without them."""
        if not any(assignment.joined_later for assignment in self.assignments.values()):
            return 0
        return sum(self.assignment(member).joined_later for member in self.members)

    def outliers(self) -> list[Member]:
        odd = [member for member in self.members if member.outlier]
        return sorted(odd, key=lambda member: -self.assignment(member).oddness)

    def levels(self) -> dict[int, dict[str, int]]:
        levels: dict[int, dict[str, int]] = {0: {}}
        parsed = cache(json.loads)
        for member in self.members:
            levels[0][member.id] = member.category or 0
            for level, label in parsed(self.assignment(member).levels).items():
                levels.setdefault(int(level), {})[member.id] = label
        return dict(sorted(levels.items()))
