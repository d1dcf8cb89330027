"""The Gaussian Markov random field of a colour texture, estimated from sums that add up.

A pixel's sample is z = (1, its neighbours' colours, its own colour), and a region's statistics are
the sum of z zᵀ over its pixels. Everything that merging needs follows from them.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from objatlas.core.errors import UsageError
from objatlas.core.types import Floats, Ints

# The squared distance to the furthest neighbour, for each order of field.
_REACH_OF_ORDER = {1: 1, 2: 2, 3: 4, 4: 5, 5: 8}
FIELD_NOISE, COLOUR_NOISE = 0.7, 2.0  # Finer differences, of colours from 0 to 100, hardly count.
COLOUR_TERMS = np.array([0, -3, -2, -1])  # z without the neighbours: a plain Gaussian of colours


def neighbour_offsets(order: int) -> Ints:
    """(k, 2) rows of dy, dx: 4, 8, 12, 20 or 24 pixels. A channel has 3k + 2 neighbours."""
    if type(order) is bool or not isinstance(order, int | np.integer) or not 1 <= order <= 5:
        raise UsageError(f"neighbourhood must be the field's order, from 1 to 5, not {order!r}")
    square = np.mgrid[-2:3, -2:3].reshape(2, -1).T
    distances = (square**2).sum(axis=1)
    return square[(distances > 0) & (distances <= _REACH_OF_ORDER[int(order)])]


def pixel_samples(colours: Floats, offsets: Ints) -> Floats:
    """(h, w, d) float32 z, from (h, w, 3) colours, which are mirrored beyond the edges."""
    height, width = colours.shape[:2]
    padded = np.pad(colours, ((2, 2), (2, 2), (0, 0)), "reflect")
    samples = np.empty((height, width, 3 * len(offsets) + 4), np.float32)
    samples[..., 0] = 1
    for n, (y, x) in enumerate([*(offsets + 2), (2, 2)]):
        samples[..., 3 * n + 1 : 3 * n + 4] = padded[y : y + height, x : x + width]
    return samples


def region_statistics(samples: Floats, labels: Ints) -> Floats:
    """(regions, d, d) sums of z zᵀ, for labels that count from 0."""
    sizes = np.bincount(labels.ravel())
    order = np.argsort(labels.ravel().astype(np.min_scalar_type(len(sizes))), kind="stable")
    rows = samples.reshape(labels.size, -1).take(order, axis=0)
    sums = np.empty((len(sizes), rows.shape[1], rows.shape[1]))
    for region, (end, size) in enumerate(zip(np.cumsum(sizes), sizes, strict=True)):
        own = rows[end - size : end].astype(np.float64)
        np.dot(own.T, own, out=sums[region])
    return sums


def with_noise(sums: Floats, deviation: float) -> Floats:
    """The statistics to expect had white noise been added to the image. They still add up.

    Without it, flat and grey regions would have singular sums and an infinite likelihood.
    """
    noisy, diagonal = sums.copy(), np.arange(1, sums.shape[-1])
    noisy[..., diagonal, diagonal] += sums[..., :1, 0] * deviation**2
    return noisy


def colour_statistics(sums: Floats) -> Floats:
    """(..., 4, 4): those of the field with no neighbours."""
    return np.ascontiguousarray(sums[..., COLOUR_TERMS[:, None], COLOUR_TERMS])


@dataclass(frozen=True)
class Field:
    """Given its neighbours, a pixel's colour is Gaussian.

    `predictor`, (3, d), maps z to the error in predicting it; `covariance` is that error's.
    """

    predictor: Floats
    covariance: Floats

    @classmethod
    def fitted(cls, sums: Floats) -> Self:
        """The field of greatest pseudo-likelihood, from one region's (d, d) statistics."""
        weights = np.linalg.solve(sums[:-3, :-3], sums[:-3, -3:])
        predictor = np.hstack([-weights.T, np.eye(3)])
        return cls(predictor, predictor @ sums[:, -3:] / sums[0, 0])

    @property
    def coefficients(self) -> Floats:
        """The same field in the paper's form, (3, 3k + 2): each channel's weights on the
        neighbours' three channels, then on the other two of its own pixel."""
        rows = np.linalg.solve(self.covariance, self.predictor[:, 1:])
        return np.stack([np.delete(-row / row[own - 3], own - 3) for own, row in enumerate(rows)])

    def surprise(self, samples: Floats) -> Floats:
        """Minus the log density of each of (..., d) samples, less a constant."""
        root = np.linalg.cholesky(self.covariance)
        errors = samples @ np.linalg.solve(root, self.predictor).T.astype(np.float32)
        return np.square(errors) @ np.full(3, 0.5, np.float32) + float(
            np.log(root.diagonal()).sum()
        )
