"""Letting the points whose category a person has settled guide the guesses for the others."""

import numpy as np

from objatlas.categories.classifier import Classifier
from objatlas.core.types import Floats, Ints, Mask
from objatlas.numeric.groups import group_means, group_members, unit_rows
from objatlas.numeric.nearest import winners

FREE = -1
_CLAIM = 0.25
_ESTABLISHED = 8  # members, from which a category's share of a cluster has a centre of its own
_ROUNDS = 8
_INERTIA = 0.05  # in cosine. A person has probably seen a held point, and left it where it is.


def follow(points: Floats, clusters: Ints, anchors: Ints) -> Ints:
    """Give each cluster to the categories anchored in it. `anchors` has a category or FREE.

    A category claims a cluster that holds a fair share of its anchors, or that they fill a fair
    share of. A lone stray claims nothing. Unclaimed clusters keep their own numbers.
    """
    anchored = anchors != FREE
    labels = np.where(anchored, anchors, clusters)
    if not anchored.any():
        return labels
    totals = np.bincount(anchors[anchored])
    for members in group_members(np.unique(clusters, return_inverse=True)[1]):
        fixed, free = members[anchored[members]], members[~anchored[members]]
        ids, counts = np.unique(anchors[fixed], return_counts=True)
        claimants = ids[counts >= _CLAIM * np.minimum(totals[ids], len(members))]
        if len(claimants) and len(free):
            teachers = fixed[np.isin(anchors[fixed], claimants)]
            dense = np.searchsorted(claimants, anchors[teachers])
            labels[free] = claimants[Classifier.fit(points[teachers], dense).predict(points[free])]
    return labels


def refine(
    points: Floats, labels: Ints, clusters: Ints, settled: Mask, held: Mask | None = None
) -> Ints:
    """Guess again the points that are not `settled`. The `held` ones need a clear reason to move.

    A category has a centre for each cluster that it has a good part of, so a merged one keeps its
    shape. Settled strays from one cluster get one too, which draws in only what is like them.
    """
    first, width = labels, int(clusters.max()) + 1
    pairs, sizes = np.unique(labels * width + clusters, return_counts=True)
    established = pairs[sizes >= _ESTABLISHED]
    homes = {pair // width: pair for pair in pairs[np.argsort(sizes, kind="stable")].tolist()}

    def parts(labels: Ints) -> Ints:
        pairs = labels * width + clusters
        return np.where(np.isin(pairs, established), pairs, [homes[c] for c in labels.tolist()])

    pairs, start = labels * width + clusters, parts(labels)
    strays = np.flatnonzero(settled & (start != pairs))
    _, places, company = np.unique(pairs[strays], return_inverse=True, return_counts=True)
    strays = strays[company[places] > 1]
    teachers = np.concatenate([np.arange(len(points)), np.flatnonzero(settled), strays])
    # Whitening damps the very direction in which a young category differs from the cluster that
    # it came from. So it first takes in what is plainly closer to it.
    ids, dense = np.unique(start, return_inverse=True)
    closest = ids[winners(points, unit_rows(group_means(points, dense)))]
    labels = np.where(settled | np.isin(closest, established), labels, closest // width)
    for _ in range(_ROUNDS if not settled.all() else 0):
        taught = np.concatenate([parts(labels), start[settled], pairs[strays]])
        ids, dense = np.unique(taught, return_inverse=True)
        classifier = Classifier.fit_lazily(lambda rows: points[teachers[rows]], dense)
        best, stay = classifier.predict(points), settled
        if held is not None:
            own = np.searchsorted(ids, start).clip(max=len(ids) - 1)
            stay = settled | held & (ids[own] == start)
            torn = np.flatnonzero(stay & ~settled & (best != own))
            there, here = (classifier.closeness(points[torn], to[torn]) for to in (best, own))
            stay[torn] = there - here < _INERTIA
        labels, before = np.where(stay, first, ids[best] // width), labels
        if (labels == before).all():
            break
    return labels


def confidences(points: Floats, labels: Ints) -> Floats:
    dense = np.unique(labels, return_inverse=True)[1]
    return Classifier.fit(points, dense).confidence(points, dense)
