"""The regions of pictures that may be parts of an object."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from objatlas.constellation.appearance import moments
from objatlas.core.types import Floats, Ints, Mask

# Lengths are in units that give every picture this area, so no model depends on pixel counts.
AREA = 100.0
EVERYWHERE = np.iinfo(np.uint64).max


@dataclass(frozen=True)
class Candidates:
    """Those of one or more pictures: picture i has rows `offsets[i]` to `offsets[i + 1]`."""

    offsets: Ints
    places: Floats  # (n, 3): x, y and the log of the radius
    looks: Floats  # (n, d)
    kinds: Ints  # A part takes only candidates of its own kind.
    # (n, 2) bit sets of segments: those that it lies in, and those open to its fellow parts
    segments: NDArray[np.uint64]

    @classmethod
    def of(cls, places: Floats, looks: Floats, kinds: Ints | None = None) -> Self:
        """Of one picture, with no segments."""
        return cls(
            np.array([0, len(places)]),
            np.asarray(places, np.float64),
            np.asarray(looks, np.float32),
            np.zeros(len(places), np.int64) if kinds is None else kinds,
            np.full((len(places), 2), EVERYWHERE),
        )

    @classmethod
    def joined(cls, parts: Sequence["Candidates"]) -> Self:
        counts = np.concatenate([np.diff(part.offsets) for part in parts])
        columns = (np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)[1:])
        return cls(np.cumsum([0, *counts]), *columns)

    def __len__(self) -> int:
        """The number of pictures."""
        return len(self.offsets) - 1

    @cached_property
    def owners(self) -> Ints:
        return np.repeat(np.arange(len(self)), np.diff(self.offsets))

    @cached_property
    def moments(self) -> Floats:
        """Of the looks, with a column for each candidate."""
        return np.ascontiguousarray(moments(self.looks).T)

    def pictures(self, chosen: Ints) -> "Candidates":
        counts = np.diff(self.offsets)[chosen]
        offsets = np.cumsum([0, *counts])
        rows = np.arange(offsets[-1]) + np.repeat(self.offsets[chosen] - offsets[:-1], counts)
        return self._rows(offsets, rows)

    def where(self, kept: Mask) -> "Candidates":
        return self._rows(np.concatenate([[0], kept.cumsum()])[self.offsets], kept)

    def _rows(self, offsets: Ints, rows: Ints | Mask) -> "Candidates":
        return Candidates(offsets, *(getattr(self, f.name)[rows] for f in fields(self)[1:]))

    def scrambled(self, rng: np.random.Generator) -> "Candidates":
        """Stand-ins for pictures without the object: every look moves to another's place."""
        order = rng.permutation(len(self.places))
        return replace(self, looks=self.looks[order], kinds=self.kinds[order])
