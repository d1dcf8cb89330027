"""From many small clusters to a few textures, by what tells this picture's regions apart."""

import cv2
import numpy as np

from objatlas.core.types import Floats, Ints
from objatlas.numeric.groups import group_means, squared_distances, squared_norms
from objatlas.segmentation.images import numbered
from objatlas.segmentation.texture_clusters import cluster, coordinates
from objatlas.segmentation.texture_features import blurred

_PIECES = 24
_WINDOW = 1.5
_RIDGE = 1e-3
_DISTINCT = 60


def texture_shares(features: Floats, count: int | None, seed: int) -> Floats:
    """(rows, cols, textures): how far each cell belongs to each texture."""
    rows, cols = features.shape[:2]
    coarse = cv2.resize(features, (-(-cols // 2), -(-rows // 2)))
    smooth = blurred(coarse, _WINDOW)
    pieces = max(_PIECES, 2 * (count or 0))
    labels = numbered(
        cluster(np.dstack([smooth, coordinates(smooth.shape)]), pieces, seed, 1, 1000)
    )
    labels = numbered(reclassified(coarse, blurred(coarse, 1), labels, 1.5, 1).argmax(2))
    labels = merged(coarse, smooth, labels, count)
    labels = cv2.resize(labels, (cols, rows), interpolation=cv2.INTER_NEAREST)
    smooth = blurred(features, _WINDOW)
    for _ in range(2):
        shares = reclassified(features, smooth, labels, 3, 1.3)
        labels = numbered(shares.argmax(2))
    return shares


def merged(features: Floats, smooth: Floats, labels: Ints, count: int | None) -> Ints:
    means = _whitened(features, smooth, labels)[1]
    while (left := len(means)) > (count or 1):
        sizes = np.bincount(labels.ravel())
        pairs = np.concatenate(
            [
                (labels[1:] * left + labels[:-1]).ravel(),
                (labels[:, 1:] * left + labels[:, :-1]).ravel(),
            ]
        )
        borders = np.bincount(pairs, minlength=left**2).reshape(left, left)
        weights = np.outer(sizes, sizes) / np.add.outer(sizes, sizes)
        costs = weights * squared_distances(means, means) / (borders + borders.T + np.sqrt(weights))
        np.fill_diagonal(costs, np.inf)
        if not count and costs.min() > _DISTINCT * 4:
            break
        kept, gone = sorted(np.unravel_index(costs.argmin(), costs.shape))
        means[kept] = np.average(means[[kept, gone]], 0, sizes[[kept, gone]])
        means = np.delete(means, gone, 0)
        labels = np.where(labels == gone, kept, labels - (labels > gone)).astype(np.int32)
    return labels


def reclassified(
    features: Floats, smooth: Floats, labels: Ints, reach: float, window: float
) -> Floats:
    points, means = _whitened(features, smooth, labels)
    scores = (points @ means.T - squared_norms(means) / 2).reshape(*labels.shape, -1) / 2
    scores += np.log(blurred(np.eye(len(means), dtype=np.float32)[labels], reach) + 1e-9)
    odds = np.exp(np.maximum(scores - scores.max(2, keepdims=True), -30))
    return blurred(odds / odds.sum(2, keepdims=True), window)


def _whitened(features: Floats, smooth: Floats, labels: Ints) -> tuple[Floats, Floats]:
    depth = features.shape[2]
    points, smooth, labels = features.reshape(-1, depth), smooth.reshape(-1, depth), labels.ravel()
    residuals = smooth - group_means(smooth, labels)[labels]
    covariance = residuals.T @ residuals / len(residuals) + _RIDGE * np.eye(depth)
    points = points @ np.linalg.inv(np.linalg.cholesky(covariance)).T.astype(np.float32)
    return points, group_means(points, labels)
