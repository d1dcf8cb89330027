"""A Gaussian model of labelled textures, with one covariance, and the labels that it prefers."""

import numpy as np

from objatlas.core.types import Floats, Ints
from objatlas.segmentation.texture_features import blurred

_RIDGE = 5e-3  # No feature is trusted to vary less, or a flat picture's noise would be texture.
_CAUTION = 2  # Evidence is divided by this, since neighbouring cells repeat each other.
_LEAST_PRIOR = 1e-9


class Cells:
    """(rows, cols, d) features, and their averages over `window` cells."""

    def __init__(self, features: Floats, window: float) -> None:
        self.points = features.reshape(-1, features.shape[2])
        smooth = blurred(features, window).reshape(self.points.shape)
        self.both = np.hstack([self.points, smooth])
        smooth = smooth.astype(float)
        self.scatter = np.dot(smooth.T, smooth)


class TextureModel:
    """Distances are measured against how features vary within regions, so whatever tells this
    picture's textures apart counts most. Labels have no gaps.
    """

    def __init__(self, cells: Cells, labels: Ints) -> None:
        self.labels = labels
        self.sizes = np.bincount(labels.ravel())
        depth = len(cells.scatter)
        self._members = np.eye(len(self.sizes), dtype=np.float32).take(labels.ravel(), 0)
        sums = np.dot(self._members.T, cells.both)  # `@` keeps the GIL when its result is small.
        means, smooth = np.hsplit(sums / self.sizes[:, None], 2)
        within = cells.scatter - (self.sizes * smooth.T) @ smooth
        covariance = within / labels.size + _RIDGE * np.eye(depth)
        self.variance = float(covariance.trace()) / depth  # Of one feature, within regions.
        self._weights = np.linalg.solve(covariance, means.T).astype(np.float32)
        self._products = (means @ self._weights).astype(np.float32)
        # (rows, cols, textures): each cell's linear discriminants, without their constants.
        self.scores = (cells.points @ self._weights).reshape(*labels.shape, -1)

    def distances(self) -> Floats:
        """The squared Mahalanobis distance between each pair of means."""
        own = self._products.diagonal()
        return (own[:, None] + own - 2 * self._products).clip(0)

    def shares(self, reach: float, window: float) -> Floats:
        """(rows, cols, textures): each texture's probability, averaged over `window` cells. Its
        prior is how much of the surroundings it holds now, so borders move by about `reach`."""
        odds = (self.scores - self._products.diagonal() / 2) / _CAUTION
        odds += np.log(blurred(self._members.reshape(odds.shape), reach) + _LEAST_PRIOR)
        odds = np.ascontiguousarray(odds.transpose(2, 0, 1))  # A short last axis is slow to sum.
        odds = np.exp(np.maximum(odds - odds.max(0), -30))
        return blurred(np.ascontiguousarray((odds / odds.sum(0)).transpose(1, 2, 0)), window)
