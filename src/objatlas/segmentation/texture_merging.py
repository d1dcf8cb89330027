"""From many small clusters to a few textures with sharp borders. Lengths are in cells."""

import cv2
import numpy as np

from objatlas.core.types import Floats, Ints
from objatlas.segmentation.images import numbered
from objatlas.segmentation.texture_clusters import cluster, coordinates
from objatlas.segmentation.texture_features import blurred
from objatlas.segmentation.texture_model import Cells, TextureModel

MOST_MERGED = 48  # Twice as many pieces must fit in OpenCV's 128 channels.
_PIECES = 24
_SAMPLE = 1000
_MERGES_PER_RELABELLING = 4
_DISTINCT = 27  # The cost of a merge above which two regions are different textures.
_USUAL_CELLS = 64 * 64  # Costs on a larger grid are scaled to this one.
_STRIDE = 3  # Between the cells that are compared across a border.
_PRIOR_PAIRS = 15  # The regions' means count as this many such comparisons.
_RIM = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
_SOLID = 0.3  # The share of a region that must lie inside its rim for it to count in full.


def texture_shares(features: Floats, count: int | None, seed: int) -> Floats:
    """(rows, cols, textures): how far each cell belongs to each texture.

    The textures are found on a grid half as fine, and their borders on the features' own.
    """
    rows, cols = features.shape[:2]
    coarse = cv2.resize(features, (-(-cols // 2), -(-rows // 2)))
    placed = np.dstack([blurred(coarse, 1.5), coordinates(coarse.shape)])
    pieces = cluster(placed, max(_PIECES, 2 * (count or 0)), seed, restarts=1, sample=_SAMPLE)
    labels = merged(coarse, numbered(pieces), count).repeat(2, 0).repeat(2, 1)[:rows, :cols]
    cells = Cells(features, 1.5)
    shares = np.eye(labels.max() + 1, dtype=np.float32)[labels]
    for _ in range(2):
        sharper = TextureModel(cells, labels).shares(reach=3, window=1.3)
        labels = numbered(sharper.argmax(2))
        if labels.max() + 1 < (count or 1):
            break
        shares = sharper
    return shares


def merged(features: Floats, labels: Ints, count: int | None) -> Ints:
    """Joins the cheapest pair until `count` regions are left, or without it until all differ.

    Now and then the cells are labelled afresh, which breaks up pieces that straddle a border.
    """
    cells, fewest, merges = Cells(features, 1), count or 1, 0
    while labels.max() >= fewest:
        model = TextureModel(cells, labels)
        if merges % _MERGES_PER_RELABELLING == 0:
            moved = numbered(model.shares(reach=1.5, window=1).argmax(2))
            if moved.max() >= fewest:
                labels, model = moved, TextureModel(cells, moved)
        costs = _merge_costs(model)
        if not count and costs.min() > _DISTINCT:
            break
        kept, gone = np.unravel_index(costs.argmin(), costs.shape)
        labels = numbered(np.where(labels == gone, kept, labels))
        merges += 1
    return labels


def _merge_costs(model: TextureModel) -> Floats:
    """For each pair, Ward's loss for each cell of border that their merge would remove."""
    scale = min(1, _USUAL_CELLS / model.labels.size)
    sizes = model.sizes * scale
    weights = np.outer(sizes, sizes) / np.add.outer(sizes, sizes)
    # The second term lets regions of one texture merge though they never touch.
    lengths = _by_pair(model, _crossings(model.labels, 1)) * np.sqrt(scale) + 2 * np.sqrt(weights)
    # Uneven light makes the means differ, but leaves no step at the border.
    cells = _crossings(model.labels, _STRIDE)
    pairs, steps = _by_pair(model, cells), _by_pair(model, cells, _steps(model, cells))
    contrasts = ((steps + _PRIOR_PAIRS * model.distances()) / (pairs + _PRIOR_PAIRS)).clip(1e-3)
    solidity = _solidity(model)
    costs = weights * contrasts / lengths * np.minimum.outer(solidity, solidity)
    np.fill_diagonal(costs, np.inf)
    # A photograph's regions vary far more than a fabric does, and are not discounted in full.
    return costs * np.cbrt(model.variance)


def _solidity(model: TextureModel) -> Floats:
    """From near 0 to 1. Filters ring along every edge and along the frame, so a thin region there
    stands out without being a texture."""
    mixed = cv2.morphologyEx(
        model.labels.astype(np.uint8) + 1,
        cv2.MORPH_GRADIENT,
        _RIM,
        borderType=cv2.BORDER_CONSTANT,
        borderValue=0,
    )
    inside = np.bincount(model.labels[mixed == 0], minlength=len(model.sizes))
    return (inside / model.sizes / _SOLID).clip(0.01, 1)


def _crossings(labels: Ints, stride: int) -> Ints:
    """(2, n) flat places of the cells that lie `stride` apart, down or across, in two regions."""
    differs = np.zeros((2, *labels.shape), bool)
    np.not_equal(labels[stride:], labels[:-stride], out=differs[0, :-stride])
    np.not_equal(labels[:, stride:], labels[:, :-stride], out=differs[1, :, :-stride])
    across, near = np.divmod(np.flatnonzero(differs), labels.size)
    return np.array([near, near + np.where(across, stride, stride * labels.shape[1])])


def _by_pair(model: TextureModel, cells: Ints, values: Floats | None = None) -> Floats:
    """For each two regions, the number of those pairs of cells, or the sum of their `values`."""
    count, (here, there) = len(model.sizes), model.labels.take(cells)
    sums = np.bincount(here * count + there, values, count**2).reshape(count, count)
    return np.add(sums, sums.T, dtype=float)


def _steps(model: TextureModel, cells: Ints) -> Floats:
    """For each pair of cells, their difference in the discriminant between their two regions."""
    scores = model.scores.take(len(model.sizes) * cells[:, None] + model.labels.take(cells))
    near, far = scores[:, 0] - scores[:, 1]
    return near - far
