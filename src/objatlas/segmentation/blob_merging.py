"""Joining the pieces of a label image, weakest border first."""

import heapq
import math

import numpy as np

from objatlas.core.types import Floats, Ints
from objatlas.numeric.groups import group_means

_LARGE = 0.05  # of the picture. A smaller region needs a stronger border to stay.
_SHARP = 30  # A pixel on such an edge counts half.
_FAINT = 1e-3  # Where there is no border at all, size still decides.


def merged(pieces: Ints, edges: Floats, features: Floats, weakest: float, fewest: int = 1) -> Ints:
    """Joins neighbours until no border is under `weakest`, or only `fewest` regions are left.

    `pieces` are numbered from 0 without gaps. A border's strength is the geometric mean of
    `edges` along it and the distance between the mean (h, w, d) `features` on its two sides. A
    cut through a sky lacks the first, and a cut through foliage the second.
    """
    areas = (np.bincount(pieces.ravel()) / pieces.size).tolist()
    # Pixels on an edge mix two colours, so they count for less.
    trust = 1 / (1 + (edges.reshape(-1, 1) / _SHARP) ** 2)
    sums = group_means(features.reshape(pieces.size, -1) * trust, pieces.ravel())
    means = (sums / group_means(trust, pieces.ravel())).tolist()
    borders = _borders(pieces, edges, len(areas))

    def strength(a: int, b: int) -> float:
        length, total = borders[a][b]
        evidence = total / length * math.dist(means[a], means[b]) + _FAINT
        return math.sqrt(evidence * min(areas[a] / _LARGE, areas[b] / _LARGE, 1))

    def all_borders() -> list[tuple[float, int, int]]:
        pairs = ((a, b) for a, own in enumerate(borders) for b in own if a < b)
        return sorted((strength(a, b), a, b) for a, b in pairs)

    queue = all_borders()
    joins: list[tuple[int, int]] = []
    while queue and len(areas) - len(joins) > fewest:
        was, a, b = heapq.heappop(queue)
        if b not in borders[a]:
            continue
        # Regions grow, so an entry may be too weak by now. Checking it here keeps a join's cost
        # to the neighbours of the lesser region.
        if (now := strength(a, b)) > was:
            heapq.heappush(queue, (now, a, b))
            continue
        if now >= weakest:
            # A few entries may be too strong instead, because means have moved.
            if (queue := all_borders())[0][0] < weakest:
                continue
            break
        if len(borders[a]) < len(borders[b]):
            a, b = b, a
        joins.append((a, b))
        areas[a] += areas[b]
        pull = areas[b] / areas[a]
        means[a] = [x + pull * (y - x) for x, y in zip(means[a], means[b], strict=True)]
        for other, (length, total) in borders[b].items():
            del borders[other][b]
            if other != a:
                before = borders[a].get(other, (0, 0))
                borders[a][other] = borders[other][a] = before[0] + length, before[1] + total
                heapq.heappush(queue, (strength(a, other), a, other))
        borders[b] = {}
    owners = np.arange(len(areas))
    for a, b in reversed(joins):
        owners[b] = owners[a]
    return owners[pieces]


def _borders(pieces: Ints, edges: Floats, count: int) -> list[dict[int, tuple[float, float]]]:
    """For each piece, by neighbour: the length of their border, and the sum of `edges` along it."""
    keys, values = [], []
    for labels, strengths in ((pieces, edges), (pieces.T, edges.T)):
        apart = labels[1:] != labels[:-1]
        a, b = labels[1:][apart], labels[:-1][apart]
        keys.append(np.minimum(a, b).astype(np.int64) * count + np.maximum(a, b))
        values.append(np.maximum(strengths[1:][apart], strengths[:-1][apart]))
    pairs, places, lengths = np.unique(np.hstack(keys), return_inverse=True, return_counts=True)
    totals = np.bincount(places, np.hstack(values))
    borders: list[dict[int, tuple[float, float]]] = [{} for _ in range(count)]
    for pair, length, total in zip(pairs.tolist(), lengths.tolist(), totals.tolist(), strict=True):
        a, b = divmod(pair, count)
        borders[a][b] = borders[b][a] = length, total
    return borders
