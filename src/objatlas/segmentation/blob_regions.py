"""Blobworld's segmentation, after Carson, Belongie, Greenspan and Malik."""

import math
from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import ArrayLike

from objatlas.core.types import Floats, Ints
from objatlas.imaging.colour import to_lab
from objatlas.imaging.scale_space import blurred
from objatlas.segmentation.blob_features import Texture, measure_texture, pixel_features
from objatlas.segmentation.blob_merging import merged
from objatlas.segmentation.blob_mixture import (
    SCOUTING,
    choose_mixture,
    posteriors,
    quadratic_terms,
)
from objatlas.segmentation.blob_votes import lengths, majority, majority_within_edges, snapped
from objatlas.segmentation.images import (
    checked_pixels,
    checked_regions,
    connected,
    enlarged,
    numbered,
    reduced,
)

WORKING_PIXELS = 192 * 128  # The scales of texture are in the pixels of such a picture.
GROUPS = range(2, 6)
_MOST_GROUPS = 12

# The least deviation of each feature within a group. Without it, shading and the exact
# dependence between the texture features of smooth pixels win groups of their own.
_NOISE = np.array([0.022, 0.0075, 0.0075, 0.075, 0.075, 0.075])
_PLACE_NOISE = (0.075, 0.075)
_PAPER_NOISE = 0.002  # only keeps covariances invertible
_SAMPLE, _BRIEF_SCOUTING = 1500, 4

# Light changes L* within an object more than it changes a* and b*.
_EDGE_WEIGHTS = np.array([1, 2, 2], np.float32)
_REGION_WEIGHTS = np.array([1, 3, 3, 100, 100, 100], np.float32)
_ON_EDGE = 0.15  # of polarity times contrast
_WEAKEST_BORDER = 14.0
_VIVID, _FAINTEST = 30, 0.15  # the spread of an ordinary photograph, and the least share of it


def blobworld(
    image: ArrayLike, regions: int | None = None, *, paper: bool = False, seed: int = 0
) -> Ints:
    """(height, width) int32 labels of connected regions, from 0, largest first.

    A mixture of 2 to 5 Gaussians groups the pixels by colour, texture and position, and each
    connected piece of a group is a region. The default then joins pieces that no clear border
    parts. `paper` keeps them all, down to single pixels.

    `regions` is the number of labels in the result, not of Gaussians: pieces are joined, weakest
    border first, until so many are left. There are fewer only if the picture, reduced to
    WORKING_PIXELS, has fewer pixels.
    """
    pixels, regions = checked_pixels(image), checked_regions(regions)
    lab = to_lab(reduced(pixels, WORKING_PIXELS))
    labels = segment_lab(lab, measure_texture(lab[..., 0]), regions, paper, seed)
    return numbered(enlarged(labels, pixels.shape))


def segment_lab(lab: Floats, texture: Texture, regions: int | None, paper: bool, seed: int) -> Ints:
    """`blobworld`, of a reduced picture in L*a*b* whose texture is known."""
    if not regions and (lab == lab[0, 0]).all():  # The mixture would cut it up by position alone.
        return np.zeros(lab.shape[:2], np.int32)
    features, colours = pixel_features(lab, texture), lab * _EDGE_WEIGHTS
    # Unsmoothed, or one side of a border would take the colour of the other.
    looks = np.dstack([lab, features[..., 3:6]]) * _REGION_WEIGHTS
    # What counts as a difference shrinks in a faint picture.
    spread = np.linalg.norm(np.ascontiguousarray(looks.reshape(-1, 6).T).std(axis=1))
    vividness = float(np.clip(spread / _VIVID, _FAINTEST, 1))
    if paper:
        counts = [min(regions, _MOST_GROUPS)] if regions else GROUPS
        pieces = connected(majority(_shares(features / _PAPER_NOISE, counts, seed)))
        if not regions:
            return pieces
    else:
        # Spare groups do no harm, as their pieces are joined again. Too few lose a region.
        counts = [min(regions + 2, _MOST_GROUPS)] if regions else GROUPS
        noise = np.array([*_NOISE * vividness, *_PLACE_NOISE], np.float32)
        shares = _shares(features / noise, counts, seed, _SAMPLE, _BRIEF_SCOUTING)
        on_edge = texture.polarity * texture.contrast > _ON_EDGE
        pieces = connected(snapped(majority_within_edges(shares, colours), colours, on_edge))
    weakest = math.inf if regions else _WEAKEST_BORDER * vividness
    fewest = regions or 1
    return numbered(merged(_at_least(fewest, pieces), _edges(colours), looks, weakest, fewest))


def _shares(
    features: Floats,
    counts: Iterable[int],
    seed: int,
    sample: int | None = None,
    scouting: int = SCOUTING,
) -> Floats:
    """(k, h, w): each pixel's posterior for each Gaussian. Features are in units of their noise."""
    points = features.reshape(-1, features.shape[2])
    points = points - points.mean(axis=0)  # which keeps float32 products accurate
    fitted = points[np.random.default_rng(seed).permutation(len(points))[:sample]]
    mixture = choose_mixture(fitted, counts, 1, seed, scouting)
    shares = posteriors(mixture.log_joint(quadratic_terms(points)))[1]
    return shares.reshape(-1, *features.shape[:2])


def _edges(colours: Floats) -> Floats:
    smooth = blurred(colours, 1)
    dx, dy = (cv2.Sobel(smooth, -1, *order, ksize=1) for order in ((1, 0), (0, 1)))
    return np.hypot(lengths(dx), lengths(dy))


def _at_least(count: int, pieces: Ints) -> Ints:
    """Cut along ever finer grids until there are so many, or single pixels."""
    rows, cols = np.indices(pieces.shape)
    cut, side = pieces, max(pieces.shape)
    while cut.max() + 1 < count and side > 1:
        side = -(-side // 2)
        cut = connected(2 * pieces + (rows // side + cols // side) % 2)
    return cut
