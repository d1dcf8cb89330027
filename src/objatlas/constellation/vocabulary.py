"""Weber's kinds of part: the patches that recur at interest points."""

import numpy as np

from objatlas.core.types import Floats
from objatlas.numeric.groups import squared_distances, unit_rows
from objatlas.numeric.prototypes import kmeans

_KINDS, _LEAST_MEMBERS, _MOST_PATCHES = 100, 11, 20_000


def learn_templates(patches: Floats, seed: int) -> Floats:
    """The means of the patches' k-means clusters, less those that are small."""
    patches = patches[np.random.default_rng(seed).permutation(len(patches))[:_MOST_PATCHES]]
    if not (count := min(_KINDS, len(patches) // _LEAST_MEMBERS)):
        return patches[:0]
    centres = kmeans(patches, count, iterations=20, seed=seed).centres
    members = np.bincount(squared_distances(patches, centres).argmin(1), minlength=count)
    return unit_rows(centres[members >= _LEAST_MEMBERS]).astype(np.float32)
