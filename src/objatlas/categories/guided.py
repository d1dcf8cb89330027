"""Letting the points whose category a person has settled guide the guesses for the others."""

import numpy as np

from objatlas.categories.classifier import Classifier
from objatlas.core.types import Floats, Ints, Mask
from objatlas.numeric.groups import group_members

FREE = -1
_CLAIM = 0.25
_ESTABLISHED = 8  # members, from which a category's share of a cluster has a centre of its own
_ROUNDS = 3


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


def refine(points: Floats, labels: Ints, clusters: Ints, settled: Mask) -> Ints:
    """Guess again the points that are not `settled`.

    A category has a centre for each cluster that it has a good part of, so a merged one keeps its
    shape. Settled strays get one too, which draws in only what is very like them.
    """
    labels, width = labels.copy(), int(clusters.max()) + 1
    pairs, sizes = np.unique(labels * width + clusters, return_counts=True)
    established = pairs[sizes >= _ESTABLISHED]
    homes = {pair // width: pair for pair in pairs[np.argsort(sizes, kind="stable")].tolist()}
    for _ in range(_ROUNDS if not settled.all() else 0):
        pairs = labels * width + clusters
        usual = np.where(np.isin(pairs, established), pairs, [homes[c] for c in labels.tolist()])
        strays = np.flatnonzero(settled & (usual != pairs))
        ids, dense = np.unique(np.append(usual, pairs[strays]), return_inverse=True)
        classifier = Classifier.fit(np.concatenate([points, points[strays]]), dense)
        labels[~settled] = ids[classifier.predict(points[~settled])] // width
    return labels


def confidences(points: Floats, labels: Ints) -> Floats:
    dense = np.unique(labels, return_inverse=True)[1]
    return Classifier.fit(points, dense).confidence(points, dense)
