"""Finding the categories, and their number. docs/categories.md explains the method."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from objatlas.categories.classifier import settle
from objatlas.categories.cuts import SplitRule, best_cut, resize_cut
from objatlas.categories.evidence import gather_evidence
from objatlas.categories.rare import with_rare
from objatlas.categories.tree import Tree, agglomerate, grow_around
from objatlas.core.types import Floats, Ints
from objatlas.numeric.approximate import near_neighbours
from objatlas.numeric.blocks import MANY_ROWS
from objatlas.numeric.graph import diffuse, neighbour_graph
from objatlas.numeric.groups import numbered_by_size
from objatlas.numeric.nearest import Device

# From benchmarks/fit_rules.py, in the order of evidence.MEASURES.
FIRST_RULE = SplitRule((1.57, -1.93, 5.68, 5.97, -0.45, 4.5, 4.62, 0.0), -8.36)
REVISING_RULE = SplitRule((2.44, -1.12, -2.51, 3.71, -0.36, 2.8, 4.48, 4.71), -5.26)
REVISIONS = 2

# A single kind of thing has a few plausible splits too, but rarely one with these log-odds.
# Among histograms of words, whose categories stand out less, even the best true split is doubtful.
_CONVINCING, _CONVINCING_IF_FAINT = 2.75, 1.0
_NEIGHBOURS = 10
_DIFFUSION_STEPS = 2
_HALVINGS = 3
_LEVELS = (-2, -1, 1, 2)
_SMALLEST_FINE_MEAN = 4


@dataclass(frozen=True)
class Collection:
    """Points of a `Space`, with what every step of the search needs of them."""

    points: Floats
    neighbours: Ints
    graph: csr_array
    smoothed: Floats
    device: Device
    faint: bool  # whether the points come from histograms of words

    @classmethod
    def of(cls, points: Floats, device: Device = "cpu", faint: bool = False) -> Self:
        found = near_neighbours(points, _NEIGHBOURS, device)[0]
        graph = neighbour_graph(found)
        return cls(points, found, graph, diffuse(points, graph, _DIFFUSION_STEPS), device, faint)

    def first_tree(self) -> Tree:
        return agglomerate(self.smoothed, self.device)

    def tree_around(self, labels: Ints) -> tuple[Tree, list[int]]:
        return grow_around(labels, self.points, self.smoothed, _HALVINGS, self.device)

    def cut(self, tree: Tree, log_odds: Floats) -> Ints:
        return settle(self.points, tree.labels(best_cut(tree, log_odds)))

    def reconsider(self, labels: Ints) -> tuple[Tree, list[int], Floats]:
        """A tree around the categories, their nodes in it, and the log-odds of every split."""
        tree, nodes = self.tree_around(labels)
        evidence = gather_evidence(tree, self.points, self.graph, np.bincount(labels))
        return tree, nodes, REVISING_RULE.log_odds(tree, evidence)


def find_categories(collection: Collection, count: int | None = None) -> Ints:
    """Labels from 0, largest category first; exactly `count` categories if that is given."""
    n = len(collection.points)
    if count is not None and count not in range(1, n + 1):
        raise ValueError(f"cannot make {count} categories of {n} distinct items")
    tree = first_tree = collection.first_tree()
    log_odds = FIRST_RULE.log_odds(tree, gather_evidence(tree, collection.points, collection.graph))
    convincing = _CONVINCING_IF_FAINT if collection.faint else _CONVINCING
    if count is None and log_odds.max() < convincing:
        labels: Ints = np.zeros(n, np.int64)
    else:
        labels = collection.cut(tree, log_odds)
        for _ in range(REVISIONS):
            tree, _, log_odds = collection.reconsider(labels)
            labels = collection.cut(tree, log_odds)
    if count is None and n > MANY_ROWS:
        labels = with_rare(labels, first_tree, collection.points, collection.graph)
    while count is not None and count != (found := labels.max() + 1):
        # At most doubling keeps to splits that were judged with their neighbours settled.
        tree, nodes, log_odds = collection.reconsider(labels)
        nodes = resize_cut(tree, log_odds, nodes, min(count, 2 * found))
        labels = settle(collection.points, tree.labels(nodes))
    return numbered_by_size(labels)


def other_levels(collection: Collection, labels: Ints) -> dict[int, Ints]:
    """Nested labellings: level l has about 2**l times the categories. Trivial ones are left out."""
    tree, nodes, log_odds = collection.reconsider(labels)
    levels, counts = {}, {1, len(nodes)}
    for level in sorted(_LEVELS, key=abs):
        wanted = round(len(nodes) * 2.0**level)
        if wanted < 2 or (level > 0 and wanted * _SMALLEST_FINE_MEAN > len(labels)):
            continue
        cut = resize_cut(tree, log_odds, nodes, wanted)
        if len(cut) not in counts:
            counts.add(len(cut))
            levels[level] = numbered_by_size(tree.labels(cut))
    return dict(sorted(levels.items()))
