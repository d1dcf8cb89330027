"""Regions of patches that might be objects: the connected pieces of a tree's nodes."""

import numpy as np
from scipy import ndimage
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from objatlas.core.types import Floats, Mask

_FEWEST_PATCHES = 3
_LEAST_PIECE = 0.25  # of a node's largest
# Patches touch at edges and corners, and never across the first axis, which lists regions.
_TOUCHING = np.pad(np.ones((1, 3, 3), bool), ((1, 1), (0, 0), (0, 0)))


def candidate_regions(affinity: Floats, grid: tuple[int, int]) -> Mask:
    """(regions, patches), from how alike each two patches are. None is the whole picture.

    A node in several pieces is offered whole too, for an object behind something else.
    """
    count = len(affinity)
    nodes = np.eye(2 * count - 1, count, dtype=bool)
    merges = linkage(squareform((1 - affinity).clip(0), checks=False), "average")
    for node, (first, second) in enumerate(merges[:, :2].astype(int), count):
        nodes[node] = nodes[first] | nodes[second]
    nodes = nodes[nodes.sum(1) >= _FEWEST_PATCHES]
    labels = ndimage.label(nodes.reshape(-1, *grid), _TOUCHING)[0].reshape(nodes.shape)
    sizes = np.bincount(labels.ravel())[labels] * nodes
    labels[sizes < np.maximum(_FEWEST_PATCHES, _LEAST_PIECE * sizes.max(1, keepdims=True))] = 0
    names, firsts = np.unique(labels, return_index=True)
    pieces = labels[firsts[names > 0] // count] == names[names > 0, None]
    regions = np.concatenate([pieces, labels > 0])
    regions = regions[regions.any(1) & ~regions.all(1)]
    return np.array(list({row.tobytes(): row for row in regions}.values())).reshape(-1, count) > 0


def memberships(regions: Mask, affinity: Floats, grid: tuple[int, int]) -> Floats:
    """How far each patch belongs to each region, from 0 to 1.

    A patch with a little of the object in it already looks like the object, so a region is too
    large by about half a patch. Such patches fall between the region and its surroundings.
    """
    near = ndimage.binary_dilation(regions.reshape(-1, *grid), _TOUCHING)
    rings = ndimage.binary_dilation(near, _TOUCHING).reshape(regions.shape) & ~regions
    shares = np.empty(regions.shape, np.float32)
    for share, region, ring in zip(shares, regions, rings, strict=True):
        leaning = affinity[region].mean(0) - affinity[ring].mean(0)
        outside, inside = np.median(leaning[ring]), np.median(leaning[region])
        share[:] = ((leaning - outside) / max(inside - outside, 1e-6)).clip(0, 1)
    return shares * near.reshape(regions.shape)
