"""The evidence that a node of a tree holds two categories and not one.

No measure depends on the vectors' scale, or on the kind of picture. Each compares the node with
itself or with the rest of the collection.
"""

from dataclasses import dataclass
from math import log

import numpy as np
from scipy.sparse import csr_array

from objatlas.categories.tree import Tree
from objatlas.core.types import Floats, Ints
from objatlas.numeric.blocks import MANY_ROWS
from objatlas.numeric.groups import squared_norms

SMALLEST_SIDE = 4
_MOST_MEASURED = 1000  # rows of a node, in a large collection
MEASURES = (
    "separation",
    "crossing",
    "cohesion",
    "spread",
    "contrast",
    "faint",
    "stark",
    "excess size",
)

# Where a measure levels off or bends. The last three are logarithms.
_COHESIVE, _NARROW, _FAINT, _STARK = 0.7, -1.0, -1.5, 1.0


@dataclass(frozen=True)
class Evidence:
    nodes: Ints  # those whose smaller child is large enough to judge
    measures: Floats  # (nodes, MEASURES)


def gather_evidence(
    tree: Tree, points: Floats, graph: csr_array, category_sizes: Ints | None = None
) -> Evidence:
    """Measure every split. "Excess size" needs an earlier grouping's sizes, and is 0 without."""
    smaller = tree.children[:, 0]
    nodes = np.flatnonzero((smaller >= 0) & (tree.sizes[smaller] >= SMALLEST_SIDE))
    graph, total_spread = in_tree_order(graph, tree), _spread(points)
    most = _MOST_MEASURED if len(points) > MANY_ROWS else len(points)

    def sample(run: slice) -> Floats:
        """Even steps along the tree's order take from every branch its share."""
        rows = tree.order[run]
        return points.take(rows[:: -(-len(rows) // most)], 0)

    measures = np.zeros((len(nodes), len(MEASURES)))
    for row, node in enumerate(nodes.tolist()):
        whole, small = tree.run(node), tree.run(smaller[node])
        large = slice(small.stop, whole.stop)
        inside = min(share_of_edges(graph, side, side) for side in (small, large))
        sides = sample(small), sample(large)
        contrast = log_contrast(*sides)
        measures[row, :-1] = (
            log(_separation(*sides)),
            log(share_of_edges(graph, small, large) + 0.01),
            min(inside, _COHESIVE),
            max(log(_spread(sample(whole)) / total_spread), _NARROW),
            contrast,
            min(contrast - _FAINT, 0),
            max(contrast - _STARK, 0),
        )
    if category_sizes is not None:
        measures[:, -1] = _excess_size(tree.sizes[nodes], category_sizes)
    return Evidence(nodes, measures)


def in_tree_order(graph: csr_array, tree: Tree) -> csr_array:
    rows, places = graph[tree.order], np.empty(len(tree.order), graph.indices.dtype)
    places[tree.order] = np.arange(len(tree.order))
    return csr_array((rows.data, places[rows.indices], rows.indptr), graph.shape)


def log_contrast(a: Floats, b: Floats) -> float:
    """The squared distance between two groups' means, less its noise, over their own spread."""
    spread_a, spread_b = _spread(a), _spread(b)
    between = np.square(a.mean(0) - b.mean(0)).sum() - spread_a / len(a) - spread_b / len(b)
    return log(min(max(2 * between / (spread_a + spread_b), 0.02), 8000))


def _spread(unit: Floats) -> float:
    """The unbiased total variance of unit vectors."""
    mean = unit.mean(0, dtype=np.float64)
    return max(float(1 - mean @ mean) * len(unit) / max(len(unit) - 1, 1), 1e-7)


def share_of_edges(graph: csr_array, source: slice, target: slice) -> float:
    """Of the edge weight at the source's rows, the share that ends in the target's."""
    edges = slice(graph.indptr[source.start], graph.indptr[source.stop])
    ends, weights = graph.indices[edges], graph.data[edges]
    return float(weights[(ends >= target.start) & (ends < target.stop)].sum() / weights.sum())


def _separation(a: Floats, b: Floats) -> float:
    """The gap between two groups along the line through their means, in pooled deviations."""
    margins = _held_out_margins(a, b.mean(0)), _held_out_margins(b, a.mean(0))
    gap = margins[0].mean() + margins[1].mean()
    variance = sum(side.var() * len(side) for side in margins) / (len(a) + len(b))
    return float(max(gap, 0.01) / np.sqrt(variance + 1e-5))


def _held_out_margins(own: Floats, other_mean: Floats) -> Floats:
    """How far each row lies on its own side of the border that the other rows would draw.

    In many dimensions any cut of a few rows looks clean along an axis that those rows chose.
    """
    n, mean = len(own), own.mean(0)
    offsets, axis = own - mean, mean - other_mean
    radii, along, length = squared_norms(offsets), offsets @ axis, axis @ axis
    to_other = radii + 2 * along + length
    to_own = radii * (n / (n - 1)) ** 2
    between = length - 2 * along / (n - 1) + radii / (n - 1) ** 2
    return (to_other - to_own) / (2 * np.sqrt(between.clip(1e-12)))


def _excess_size(sizes: Ints, category_sizes: Ints) -> Floats:
    """From -1 to 1: how much larger than this collection's usual category each size is.

    It counts for more where the categories are many and alike in size, and little in a long tail.
    """
    logs, weights = np.log(category_sizes), np.sqrt(category_sizes)
    usual = np.average(logs, weights=weights)
    variance = np.average((logs - usual) ** 2, weights=weights)
    # One imagined category of quite another size keeps a few even ones from looking certain.
    variance = (variance * len(logs) + 0.8) / (len(logs) + 1) + 0.02
    return np.tanh((np.log(sizes) - usual) / (2 * np.sqrt(variance)))
