"""Joining the pieces of a label image, weakest border first."""

import heapq

import numpy as np

from objatlas.core.types import Floats, Ints


def merged(pieces: Ints, edges: Floats, weakest: float, fewest: int = 1) -> Ints:
    """Joins neighbours until all borders are as strong as `weakest`, or `fewest` regions are left."""
    areas = (np.bincount(pieces.ravel()) / pieces.size).tolist()
    borders = _borders(pieces, edges, len(areas))

    def strength(a: int, b: int) -> float:
        length, total = borders[a][b]
        return (total / length + 1e-3) * min(areas[a], areas[b], 0.05) ** 0.5

    queue = [(strength(a, b), a, b) for a, own in enumerate(borders) for b in own if a < b]
    heapq.heapify(queue)
    joins: list[tuple[int, int]] = []
    while queue and len(areas) - len(joins) > fewest:
        was, a, b = heapq.heappop(queue)
        if b not in borders[a]:
            continue
        if (now := strength(a, b)) > was:
            heapq.heappush(queue, (now, a, b))
            continue
        if now >= weakest:
            break
        if len(borders[a]) < len(borders[b]):
            a, b = b, a
        joins.append((a, b))
        areas[a] += areas[b]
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
