"""Near neighbours among many rows, by exact searches within overlapping cells."""

import math
from collections.abc import Callable

import numpy as np

from objatlas.core.types import Floats, Ints
from objatlas.numeric.blocks import MANY_ROWS, in_threads, over_blocks, spread_rows
from objatlas.numeric.groups import group_members
from objatlas.numeric.nearest import Device, nearest, winners, without_self
from objatlas.numeric.prototypes import kmeans

_CELL_ROWS, _CELLS_PER_ROOT = 250, 2
_TRAINING_ROWS_PER_CELL, _TRAINING_ROUNDS = 40, 5
_OVERLAP = 12
_FEW_QUESTIONS = 4096


def near(
    x: Floats, targets: Floats, k: int, device: Device = "cpu", overlap: int = _OVERLAP
) -> tuple[Ints, Floats]:
    """Like `nearest`, and the same unless the targets are many and the rows more than a few."""
    if len(targets) <= MANY_ROWS:
        return nearest(x, targets, k, device)
    if len(x) <= _FEW_QUESTIONS:
        return _part_by_part(x, targets, k, device)
    return within_cells(x, targets, k, device, overlap)


def near_neighbours(
    x: Floats, k: int, device: Device = "cpu", most_exact: int | None = None
) -> tuple[Ints, Floats]:
    """Like `near`, among the other rows of x itself. k is capped at their number."""
    search = within_cells if most_exact and len(x) > most_exact else near
    return without_self(*search(x, x, min(k + 1, len(x)), device))


def within_cells(
    x: Floats, targets: Floats, k: int, device: Device = "cpu", overlap: int = _OVERLAP
) -> tuple[Ints, Floats]:
    """Each target is listed in its `overlap` nearest k-means cells; each row searches its own.

    The distances are true ones, but closer targets may have been missed.
    """
    centres = _cell_centres(targets, device)
    overlap = min(overlap, len(centres))
    listings = over_blocks(lambda some: nearest(some, centres, overlap, device)[0], targets)
    listed = group_members(listings.ravel())
    if x is targets:
        homes = listings[:, 0]
    else:
        usable = np.unique(listings[:, 0])
        homes = usable[over_blocks(lambda some: winners(some, centres[usable], device), x)]
    indices, distances = np.empty((len(x), k), np.int64), np.empty((len(x), k), np.float32)

    def search(cell: tuple[Ints, Ints]) -> None:
        asking, (candidates, ranks) = cell[0], np.divmod(cell[1], overlap)
        # oneDNN keeps a megabyte for every shape of product, so only a few lengths are used.
        count = max(_round_length(len(ranks), math.floor), (ranks == 0).sum())
        candidates = candidates[np.argsort(ranks, kind="stable")[:count]]
        asking = np.resize(asking, _round_length(len(asking), math.ceil))
        if len(candidates) < k:  # The cell is far from all else, so few rows list it.
            centre = centres[homes[asking[:1]]]
            candidates = np.union1d(candidates, _part_by_part(centre, targets, k, device)[0])
        found, distances[asking] = nearest(x[asking], targets[candidates], k, device)
        indices[asking] = candidates[found]

    in_threads(search, [c for c in zip(group_members(homes), listed, strict=False) if len(c[0])])
    return indices, distances


def _round_length(length: int, way: Callable[[float], int]) -> int:
    """To one of four lengths in each doubling."""
    step = 1 << max(length.bit_length() - 3, 0)
    return step * way(length / step)


def _cell_centres(x: Floats, device: Device) -> Floats:
    count = math.ceil(min(len(x) / _CELL_ROWS, _CELLS_PER_ROOT * math.sqrt(len(x))))
    sample = x[spread_rows(len(x), _TRAINING_ROWS_PER_CELL * count)]
    start = sample[spread_rows(len(sample), count)]
    return kmeans(sample, count, iterations=_TRAINING_ROUNDS, start=start, device=device).centres


def _part_by_part(x: Floats, targets: Floats, k: int, device: Device) -> tuple[Ints, Floats]:
    """Exact. `nearest` would make two copies of all the targets."""
    indices, distances = [], []
    for start in range(0, len(targets), MANY_ROWS):
        part = targets[start : start + MANY_ROWS]
        found, gaps = nearest(x, part, min(k, len(part)), device)
        indices.append(found + start)
        distances.append(gaps)
    best = np.argsort(table := np.hstack(distances), axis=1, kind="stable")[:, :k]
    return np.take_along_axis(np.hstack(indices), best, 1), np.take_along_axis(table, best, 1)
