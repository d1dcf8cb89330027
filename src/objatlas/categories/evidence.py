"""The evidence that a node of a tree holds two categories and not one.

No measure depends on the vectors' scale, or on the kind of picture. Each compares the node with
itself or with the rest of the collection.
"""

from dataclasses import dataclass
from math import log, sqrt
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from objatlas.categories.tree import Tree
from objatlas.core.kernels import kernel
from objatlas.core.types import Floats, Ints
from objatlas.numeric.blocks import MANY_ROWS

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


class Group(NamedTuple):
    """Some rows of an array of unit vectors."""

    rows: Ints
    mean: Floats
    spread: float  # the unbiased total variance

    @classmethod
    def of(cls, points: Floats, rows: Ints) -> Self:
        rows = np.ascontiguousarray(rows)
        mean = _mean_of(points, rows)
        spread = float(1 - mean @ mean) * len(rows) / max(len(rows) - 1, 1)
        return cls(rows, mean, max(spread, 1e-7))


def gather_evidence(
    tree: Tree, points: Floats, graph: csr_array, category_sizes: Ints | None = None
) -> Evidence:
    """Measure every split. "Excess size" needs an earlier grouping's sizes, and is 0 without."""
    smaller = tree.children[:, 0]
    nodes = np.flatnonzero((smaller >= 0) & (tree.sizes[smaller] >= SMALLEST_SIDE))
    graph, total_spread = in_tree_order(graph, tree), Group.of(points, tree.order).spread
    most = _MOST_MEASURED if len(points) > MANY_ROWS else len(points)

    def sample(run: slice) -> Group:
        """Even steps along the tree's order take from every branch its share."""
        rows = tree.order[run]
        return Group.of(points, rows[:: -(-len(rows) // most)])

    measures = np.zeros((len(nodes), len(MEASURES)))
    for row, node in enumerate(nodes.tolist()):
        whole, small = tree.run(node), tree.run(smaller[node])
        large = slice(small.stop, whole.stop)
        inside = min(share_of_edges(graph, side, side) for side in (small, large))
        sides = sample(small), sample(large)
        contrast = log_contrast(*sides)
        measures[row, :-1] = (
            log(_separation(points, *sides)),
            log(share_of_edges(graph, small, large) + 0.01),
            min(inside, _COHESIVE),
            max(log(sample(whole).spread / total_spread), _NARROW),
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


def log_contrast(a: Group, b: Group) -> float:
    """The squared distance between two groups' means, less its noise, over their own spread."""
    axis = a.mean - b.mean
    between = float(axis @ axis) - a.spread / len(a.rows) - b.spread / len(b.rows)
    return log(min(max(2 * between / (a.spread + b.spread), 0.02), 8000))


def share_of_edges(graph: csr_array, source: slice, target: slice) -> float:
    """Of the edge weight at the source's rows, the share that ends in the target's."""
    edges = slice(graph.indptr[source.start], graph.indptr[source.stop])
    return _share_within(graph.indices[edges], graph.data[edges], target.start, target.stop)


def _separation(points: Floats, a: Group, b: Group) -> float:
    """The gap between two groups along the line through their means, in pooled deviations."""
    gap = scatter = 0.0
    for own, other in ((a, b), (b, a)):
        total, squares = _held_out_margins(points, own.rows, own.mean, other.mean)
        gap += total / len(own.rows)
        scatter += squares - total**2 / len(own.rows)
    return max(gap, 0.01) / sqrt(scatter / (len(a.rows) + len(b.rows)) + 1e-5)


@kernel
def _mean_of(points: Floats, rows: Ints) -> Floats:
    mean = np.zeros(points.shape[1])
    for row in rows:
        for j in range(len(mean)):
            mean[j] += points[row, j] / len(rows)
    return mean


@kernel
def _share_within(ends: Ints, weights: Floats, start: int, stop: int) -> float:
    within = total = 0.0
    for i in range(len(ends)):
        within += weights[i] * ((ends[i] >= start) & (ends[i] < stop))
        total += weights[i]
    return within / total


@kernel
def _held_out_margins(
    points: Floats, rows: Ints, mean: Floats, other_mean: Floats
) -> tuple[float, float]:
    """How far each row lies on its own side of the border that the other rows would draw: the sum,
    and the sum of squares.

    In many dimensions any cut of a few rows looks clean along an axis that those rows chose.
    """
    others, total, squares = len(rows) - 1, 0.0, 0.0
    for row in rows:
        radius = along = length = 0.0
        for j in range(len(mean)):
            offset, axis = points[row, j] - mean[j], mean[j] - other_mean[j]
            radius += offset * offset
            along += offset * axis
            length += axis * axis
        to_other = radius + 2 * along + length
        to_own = radius * (len(rows) / others) ** 2
        between = length - 2 * along / others + radius / others**2
        margin = (to_other - to_own) / (2 * sqrt(max(between, 1e-12)))
        total, squares = total + margin, squares + margin * margin
    return total, squares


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
