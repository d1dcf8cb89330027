"""Finding copies of one picture."""

from collections.abc import Callable

import numpy as np

from objatlas.core.types import Floats, Ints
from objatlas.numeric.approximate import near
from objatlas.numeric.nearest import Device

_CANDIDATES = 4
_OVERLAP = 6  # Copies lie closer than other neighbours, so fewer cells need to list them.
_CANDIDATE_DISTANCE = 0.4  # squared, between unit vectors: a cosine of 0.8


def find_originals(
    vectors: Floats, same: Callable[[int, int], bool], device: Device = "cpu"
) -> Ints:
    """For each row, the earliest row that it copies, or itself.

    Close vectors only nominate pairs, and `same` decides: the model finds different pages of a
    book as alike as two scans of one. Copies do not chain, so a slow pan stays many pictures.
    """

    def rows(some: Ints) -> Floats:
        return vectors if len(some) == len(vectors) else vectors[some]  # spares a copy of all

    originals = np.arange(len(vectors))
    remaining = asking = originals.copy()
    while len(asking):
        k = min(_CANDIDATES + 1, len(remaining))
        found, distances = near(rows(asking), rows(remaining), k, device, _OVERLAP)
        close = distances < _CANDIDATE_DISTANCE
        pairs = np.column_stack([asking[close.nonzero()[0]], remaining[found[close]]])
        grown: set[int] = set()
        for first, later in np.unique(np.sort(pairs), axis=0).tolist():
            free = first != later and originals[first] == first and originals[later] == later
            if free and same(first, later):
                originals[later] = first
                grown.add(first)
        remaining = remaining[originals[remaining] == remaining]
        # A picture with more copies than candidates looks again, now that those are out of the way.
        asking = np.array(sorted(grown), np.int64)
    while (originals != originals[originals]).any():
        originals = originals[originals]
    return originals
