"""Ward's agglomerative clustering, without a matrix of all distances."""

import numpy as np

from objatlas.core.types import Floats, Ints
from objatlas.numeric.approximate import near_neighbours
from objatlas.numeric.nearest import Device


def ward_merges(
    x: Floats,
    weights: Floats | None = None,
    candidates: int = 8,
    device: Device = "cpu",
    most_exact: int | None = None,
) -> Ints:
    """The (n - 1, 2) merges of weighted rows; merge i makes node n + i.

    Each round merges every pair of clusters that are each other's cheapest partner. Ward's cost
    never falls on merging, so this gives the tree of merging one pair at a time. Partners are
    sought among the `candidates` nearest centres, in either direction; n - 1 makes it exact.
    While there are more clusters than `most_exact`, a few of those centres may be missed.
    """
    n = len(x)
    centres = np.array(x, np.float32)
    sizes = np.ones(n, np.float32) if weights is None else np.array(weights, np.float32)
    nodes = np.arange(n)
    merges = np.empty((n - 1, 2), np.int64)
    while len(nodes) > 1:
        indices, distances = near_neighbours(centres, candidates, device, most_exact)
        costs = distances / (1 / sizes[:, None] + 1 / sizes[indices])
        a, b = _mutually_cheapest(indices, costs)
        done = n - len(nodes)
        merges[done : done + len(a)] = np.column_stack([nodes[a], nodes[b]])
        nodes[a] = n + done + np.arange(len(a))
        sizes[a] += sizes[b]
        centres[a] += (centres[b] - centres[a]) * (sizes[b] / sizes[a])[:, None]
        centres, sizes, nodes = np.delete(centres, b, 0), np.delete(sizes, b), np.delete(nodes, b)
    return merges


def _mutually_cheapest(partners: Ints, costs: Floats) -> tuple[Ints, Ints]:
    """Of the edges from each row to its (n, k) partners, those cheapest at both of their ends."""
    order = np.argsort(costs.ravel(), kind="stable")  # Ranks, unlike costs, have no ties.
    a, b, ranks = order // partners.shape[1], partners.ravel()[order], np.arange(len(order))
    cheapest = np.full(len(partners), len(order))
    np.minimum.at(cheapest, a, ranks)
    np.minimum.at(cheapest, b, ranks)
    chosen = (cheapest[a] == ranks) & (cheapest[b] == ranks)
    return a[chosen], b[chosen]
