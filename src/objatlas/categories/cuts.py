"""Choosing the nodes of a tree that become categories."""

import heapq
from dataclasses import dataclass

import numpy as np

from objatlas.categories.evidence import Evidence
from objatlas.categories.tree import Tree
from objatlas.core.types import Floats

_TOO_SMALL = -30.0  # log-odds


@dataclass(frozen=True)
class SplitRule:
    """A logistic model of whether a node should be split, with one weight per measure."""

    weights: tuple[float, ...]
    bias: float

    def log_odds(self, tree: Tree, evidence: Evidence) -> Floats:
        """For every node. Splits too small to judge rank last, by their size."""
        odds = _TOO_SMALL - 1 / tree.sizes
        odds[evidence.nodes] = evidence.measures @ self.weights + self.bias
        return odds


def best_cut(tree: Tree, log_odds: Floats) -> list[int]:
    """The cut with the fewest expected misplaced rows.

    A wrong decision at a node, either way, misplaces about its smaller child. So a split gains
    that size times (p - (1 - p)), and a doubtful split is made if it opens good ones below it.
    """
    own_gains = (np.tanh(log_odds / 2) * tree.sizes[tree.children[:, 0]]).tolist()
    children = tree.children.tolist()
    gains = [0.0] * len(children)
    for node, (a, b) in enumerate(children):
        if a >= 0:
            gains[node] = max(0.0, own_gains[node] + gains[a] + gains[b])
    cut, pending = [], [tree.root]
    while pending:
        node = pending.pop()
        if gains[node] > 0:
            pending += children[node]
        else:
            cut.append(node)
    return cut


def resize_cut(tree: Tree, log_odds: Floats, cut: list[int], count: int) -> list[int]:
    """Undo the least likely splits, or make the most likely, until the cut has `count` nodes.

    It stops short when only leaves are left.
    """
    children = tree.children.tolist()
    parents = {child: node for node, pair in enumerate(children) for child in pair if child >= 0}
    chosen = set(cut)
    merging = count < len(chosen)
    queue: list[tuple[float, int]] = []

    def offer(node: int) -> None:
        if merging and node in parents:
            heapq.heappush(queue, (log_odds[parents[node]], parents[node]))
        elif not merging and children[node][0] >= 0:
            heapq.heappush(queue, (-log_odds[node], node))

    for node in cut:
        offer(node)
    while queue and len(chosen) != count:
        _, node = heapq.heappop(queue)
        before, after = (children[node], [node]) if merging else ([node], children[node])
        if chosen.issuperset(before):
            chosen.difference_update(before)
            chosen.update(after)
            for added in after:
                offer(added)
    return sorted(chosen)
