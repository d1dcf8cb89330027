"""Adding points to a finished grouping without changing any old label."""

import numpy as np

from objatlas.categories.auto import Collection, find_categories
from objatlas.categories.classifier import Classifier
from objatlas.core.types import Ints
from objatlas.numeric.groups import group_members

NEW = -1
_MOST_OLD_SHARE = 1 / 3


def extend_labels(collection: Collection, labels: Ints, first_free: int | None) -> Ints:
    """Give every point labelled NEW an old label, or a new one from `first_free` up.

    The whole collection is grouped afresh, as a witness. A group that is mostly new points, and
    is not where most of some old category went, becomes a category. With `first_free` None,
    none does.
    """
    is_new = labels == NEW
    known = labels.copy()
    if first_free is not None:
        witness = find_categories(collection)
        homes = {np.bincount(witness[labels == old]).argmax() for old in np.unique(labels[~is_new])}
        for group, members in enumerate(group_members(witness)):
            if group not in homes and 1 - is_new[members].mean() < _MOST_OLD_SHARE:
                known[members[is_new[members]]] = first_free
                first_free += 1
    undecided = known == NEW
    if undecided.any():
        ids, dense = np.unique(known[~undecided], return_inverse=True)
        classifier = Classifier.fit(collection.points[~undecided], dense)
        known[undecided] = ids[classifier.predict(collection.points[undecided])]
    return known
