"""Finding the rare categories of a large collection.

The split rules expect categories of a usual size, and so leave a few dozen strangers among
thousands wherever they happen to lie. These are sought afterwards, as islands in the graph.
"""

import numpy as np
from scipy.sparse import csr_array

from objatlas.categories.evidence import Group, in_tree_order, log_contrast, share_of_edges
from objatlas.categories.tree import Tree
from objatlas.core.types import Floats, Ints, Mask
from objatlas.numeric.blocks import over_blocks, spread_rows
from objatlas.numeric.groups import group_means, group_members, squared_norms, unit_rows

_FEWEST, _LEAST_SHARE, _MOST_SHARE = 8, 0.0003, 0.01
_INSULAR = 0.7  # the share of its edges that stay inside
# An island that lies the same way from the collection's mean as some category, by this cosine, is
# probably a variety of it. Each case has a least log contrast, and a most rows between, per member.
_KINDRED, _IF_KINDRED, _IF_FOREIGN = 0.65, (1.5, 0.5), (-0.8, 1.5)
_BETWEEN = 0.4, 0.7
_SHORE_STEPS = 3
_MOST_COMPARED = 2000


def with_rare(labels: Ints, tree: Tree, points: Floats, graph: csr_array) -> Ints:
    """The labels, with a new one for each island that is unlike every category."""
    labels, members, means = labels.copy(), group_members(labels), group_means(points, labels)
    usual, middle = len(members), np.average(means, 0, np.bincount(labels))

    def means_without(rows: Ints) -> Floats:
        """A small category may owe much of its mean to the very rows that are to leave it."""
        rest = means.copy()
        for c in np.unique(labels[rows]).tolist():
            leaving = points[rows[labels[rows] == c]]
            rest[c] -= (leaving - means[c]).sum(0) / max(len(members[c]) - len(leaving), 1)
        return rest

    def stands_apart(rows: Ints, mean: Floats, host: int) -> bool:
        rest = means_without(rows)
        kinship = (unit_rows(rest - middle) @ unit_rows(mean[None] - middle)[0]).max()
        least_contrast, most_between = _IF_KINDRED if kinship > _KINDRED else _IF_FOREIGN
        for c in dict.fromkeys((int(squared_norms(rest - mean).argmin()), host)):
            some = members[c][spread_rows(len(members[c]), _MOST_COMPARED)]
            sample = np.setdiff1d(some, rows, assume_unique=True)
            if (
                not len(sample)
                or log_contrast(Group.of(points, rows), Group.of(points, sample)) < least_contrast
                or _count_between(points, members[c], rest[c], mean) > most_between * len(rows)
            ):
                return False
        return True

    islands = [(rows, points[rows].mean(0)) for rows in _islands(tree, graph)]
    # Two kinds together lie nearer to the rest than either alone, so each is tried before them.
    islands.sort(key=lambda island: -squared_norms(means - island[1]).min())
    for rows, mean in islands:
        host = int(np.bincount(labels[rows]).argmax())
        is_free = labels[rows].max() < usual and 2 * len(rows) <= len(members[host])
        if not (is_free and stands_apart(rows, mean, host)):
            continue
        rows = _with_shore(rows, graph, labels < usual)
        left = {c: np.setdiff1d(members[c], rows) for c in np.unique(labels[rows]).tolist()}
        if min(map(len, left.values())) >= _FEWEST:
            means = np.vstack([means_without(rows), points[rows].mean(0)])
            for category, staying in left.items():
                members[category] = staying
            labels[rows] = len(members)
            members.append(rows)
    return labels


def _islands(tree: Tree, graph: csr_array) -> list[Ints]:
    """The rows of each small node that keeps its neighbours to itself."""
    count, graph = len(tree.order), in_tree_order(graph, tree)
    small = (tree.sizes >= max(_FEWEST, _LEAST_SHARE * count)) & (tree.sizes <= _MOST_SHARE * count)
    runs = map(tree.run, np.flatnonzero(small).tolist())
    return [tree.order[run] for run in runs if share_of_edges(graph, run, run) >= _INSULAR]


def _count_between(points: Floats, rows: Ints, start: Floats, end: Floats) -> int:
    """How many of the rows lie about halfway along the line from `start` to `end`."""
    axis = (end - start) / max(np.square(end - start).sum(), 1e-12)
    along = over_blocks(lambda some: points[some] @ axis, rows) - start @ axis
    return int(((along > _BETWEEN[0]) & (along < _BETWEEN[1])).sum())


def _with_shore(rows: Ints, graph: csr_array, free: Mask) -> Ints:
    """With the `free` rows that have most of their edges there, which the tree left elsewhere."""
    for _ in range(_SHORE_STEPS):
        edges = graph[rows]
        ends, places = np.unique(edges.indices, return_inverse=True)
        drawn = 2 * np.bincount(places, edges.data) > graph[ends].sum(1)
        rows = np.union1d(rows, ends[drawn & free[ends]])
    return rows
