"""Binary trees of candidate categories, and the ways to grow them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from objatlas.categories.halving import halves
from objatlas.core.types import Floats, Ints, Mask
from objatlas.numeric.approximate import within_cells
from objatlas.numeric.blocks import MANY_ROWS, in_threads, over_blocks, spread_rows
from objatlas.numeric.groups import group_means, group_members
from objatlas.numeric.nearest import Device, winners
from objatlas.numeric.ward import ward_merges

_LEAF_OVERLAP, _MOST_EXACT_LEAVES = 4, 6000

_Parts = Ints | tuple["_Parts", "_Parts"]  # rows, or their two halves


@dataclass(frozen=True)
class Tree:
    """Leaves come first, every node after its children, and the root last.

    Each node's members are one run of `order`, so the tree takes memory in proportion to the rows.
    """

    children: Ints  # (nodes, 2), the smaller child first; -1 for a leaf
    sizes: Ints
    starts: Ints
    order: Ints

    @classmethod
    def over(cls, leaves: Ints, merges: Ints) -> Self:
        """From each row's leaf, and merges of which the i-th makes node (number of leaves + i)."""
        sizes = np.bincount(leaves).tolist()
        count = len(sizes)
        children = [(-1, -1)] * count
        for a, b in merges.tolist():
            children.append((a, b) if sizes[a] <= sizes[b] else (b, a))
            sizes.append(sizes[a] + sizes[b])
        starts = [0] * len(sizes)
        for node in reversed(range(count, len(sizes))):
            a, b = children[node]
            starts[a], starts[b] = starts[node], starts[node] + sizes[a]
        order = np.argsort(np.array(starts)[leaves], kind="stable")
        return cls(np.array(children), np.array(sizes), np.array(starts), order)

    @property
    def root(self) -> int:
        return len(self.sizes) - 1

    def run(self, node: int) -> slice:
        return slice(self.starts[node], self.starts[node] + self.sizes[node])

    def labels(self, nodes: list[int]) -> Ints:
        """Each row's place in a list of nodes that covers all rows once."""
        labels = np.empty(len(self.order), np.int64)
        for label, node in enumerate(nodes):
            labels[self.order[self.run(node)]] = label
        return labels


def agglomerate(smoothed: Floats, device: Device) -> Tree:
    """Ward's tree. Of very many rows a sample founds the leaves, and each row joins the nearest.

    Every row still counts in the tree's weights and evidence, so a small category needs only one
    of its members to be in the sample.
    """
    if len(smoothed) <= MANY_ROWS:
        return Tree.over(np.arange(len(smoothed)), ward_merges(smoothed, device=device))
    founders = smoothed[spread_rows(len(smoothed), MANY_ROWS)]
    closest = within_cells(smoothed, founders, 1, device, _LEAF_OVERLAP)[0][:, 0]
    _, leaves, sizes = np.unique(closest, return_inverse=True, return_counts=True)
    centres = group_means(smoothed, leaves)
    merges = ward_merges(centres, sizes.astype(float), device=device, most_exact=_MOST_EXACT_LEAVES)
    return Tree.over(leaves, merges)


def grow_around(
    labels: Ints, points: Floats, smoothed: Floats, depth: int, device: Device
) -> tuple[Tree, list[int]]:
    """A tree that has the given groups as nodes, and those nodes.

    Ward's method joins the groups above; below, each is halved up to `depth` times. Where two
    categories touch, halving finds the border better than the greedy merges of `agglomerate`.
    """
    leaves = np.empty(len(labels), np.int64)
    merges: list[tuple[int, int]] = []
    leaf_count = 0

    def halved(members: Ints, depth: int = depth) -> _Parts:
        if depth == 0 or len(members) == 1:
            return members
        side = _halves_of(members, points, smoothed)
        return halved(members[side], depth - 1), halved(members[~side], depth - 1)

    def record(parts: _Parts) -> int:
        """Returns a leaf's number, or the complement of a merge's."""
        nonlocal leaf_count
        if not isinstance(parts, tuple):
            leaves[parts] = leaf_count
            leaf_count += 1
            return leaf_count - 1
        merges.append((record(parts[0]), record(parts[1])))
        return ~(len(merges) - 1)

    def node_numbers(codes: Ints) -> Ints:
        return np.where(codes < 0, leaf_count + ~codes, codes)

    each = in_threads if len(labels) > MANY_ROWS else map
    groups = node_numbers(np.array([record(p) for p in each(halved, group_members(labels))]))
    below = node_numbers(np.array(merges, np.int64).reshape(-1, 2))
    weights = np.bincount(labels).astype(float)
    above = ward_merges(group_means(smoothed, labels), weights, device=device)
    renumbered = np.concatenate([groups, leaf_count + len(below) + np.arange(len(above))])
    return Tree.over(leaves, np.concatenate([below, renumbered[above]])), groups.tolist()


def _halves_of(members: Ints, points: Floats, smoothed: Floats) -> Mask:
    """Of very many members, a sample draws the border."""
    sample = members[spread_rows(len(members), MANY_ROWS)]
    side = halves(some := points[sample], smoothed[sample])
    if len(sample) == len(members):
        return side
    means = group_means(some, side.astype(np.int64))
    everyone = over_blocks(lambda rows: winners(points[rows], means), members) == 1
    everyone[np.searchsorted(members, sample)] = side  # So neither side is empty.
    return everyone
