"""A Gaussian model of labelled textures, with one covariance, and the labels that it prefers."""

import numpy as np

from objatlas.core.types import Floats, Ints
from objatlas.segmentation.texture_features import blurred

_RIDGE = 5e-3  # No feature is trusted to vary less, or a flat picture's noise would be texture.
_CAUTION = 2  # Evidence is divided by this, since neighbouring cells repeat each other.
_LEAST_PRIOR = 1e-9


class TextureModel:
    """Distances are measured against how features vary within regions, so whatever tells this
    picture's textures apart counts most.

    `features` and their local averages `smooth` are (rows, cols, d). Labels have no gaps.
    """

    def __init__(self, features: Floats, smooth: Floats, labels: Ints) -> None:
        self.labels = labels
        self.sizes = np.bincount(labels.ravel())
        depth = features.shape[2]
        self._members = np.eye(len(self.sizes), dtype=np.float32).take(labels.ravel(), 0)
        points, smooth = features.reshape(-1, depth), smooth.reshape(-1, depth)
        residuals = smooth - self._means(smooth).take(labels.ravel(), 0)
        covariance = residuals.T @ residuals / labels.size + _RIDGE * np.eye(depth)
        self.variance = float(covariance.trace()) / depth  # Of one feature, within regions.
        means = self._means(points)
        self._weights = np.linalg.solve(covariance, means.T).astype(np.float32)
        self._products = means @ self._weights
        # (rows, cols, textures): each cell's linear discriminants, without their constants.
        self.scores = (points @ self._weights).reshape(*labels.shape, -1)

    def distances(self) -> Floats:
        """The squared Mahalanobis distance between each pair of means."""
        own = self._products.diagonal()
        return (own[:, None] + own - 2 * self._products).clip(0)

    def shares(self, reach: float, window: float) -> Floats:
        """(rows, cols, textures): each texture's probability, averaged over `window` cells. Its
        prior is how much of the surroundings it holds now, so borders move by about `reach`."""
        odds = (self.scores - self._products.diagonal() / 2) / _CAUTION
        odds += np.log(blurred(self._members.reshape(odds.shape), reach) + _LEAST_PRIOR)
        odds = np.exp(np.maximum(odds - odds.max(2, keepdims=True), -30))
        return blurred(odds / odds.sum(2, keepdims=True), window)

    def _means(self, values: Floats) -> Floats:
        return self._members.T @ values / self.sizes[:, None].astype(np.float32)
