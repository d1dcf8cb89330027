"""Adding points to a finished grouping without changing any old label."""

import numpy as np

from objatlas.categories.auto import Collection, find_categories
from objatlas.categories.classifier import Classifier
from objatlas.core.types import Ints, Mask
from objatlas.numeric.groups import group_members

NEW = -1
_MOST_FOUNDERS = 1 / 3


def founders(labels: Ints, joined_later: Mask) -> Mask:
    """The points that define their categories.

    One that joined later may only have been put there for want of a better place. It counts only
    once those that were there first have gone.
    """
    first = (labels != NEW) & ~joined_later
    return first | (labels != NEW) & ~np.isin(labels, labels[first])


def extend_labels(
    collection: Collection, labels: Ints, joined_later: Mask, first_free: int | None
) -> Ints:
    """Give every point labelled NEW an old label, or a new one from `first_free` up.

    The whole collection is grouped afresh, as a witness. The new points of a group become a
    category if the group has few founders, and is not where most of some category's went. With
    `first_free` None, none do.
    """
    labels, is_new, defining = labels.copy(), labels == NEW, founders(labels, joined_later)
    if first_free is not None:
        witness = find_categories(collection)
        homes = {
            np.bincount(witness[defining & (labels == old)]).argmax()
            for old in np.unique(labels[defining])
        }
        for group, members in enumerate(group_members(witness)):
            arrivals = members[is_new[members]]
            if len(arrivals) and group not in homes and defining[members].mean() < _MOST_FOUNDERS:
                labels[arrivals], defining[arrivals] = first_free, True
                first_free += 1
    if (undecided := labels == NEW).any():
        ids, dense = np.unique(labels[defining], return_inverse=True)
        classifier = Classifier.fit(collection.points[defining], dense)
        labels[undecided] = ids[classifier.predict(collection.points[undecided])]
    return labels
