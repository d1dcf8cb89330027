"""The Gaussian Markov random field of a colour texture, estimated from sums that add up.

A pixel's sample is z = (1, its neighbours' colours, its own colour), and a region's statistics are
the sum of z zᵀ over its pixels. Everything that merging needs follows from them.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from objatlas.core.errors import UsageError
from objatlas.core.kernels import kernel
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
    steps = 3 * (np.vstack([offsets, (0, 0)]) + 2) @ (width + 4, 1)
    places = (steps[:, None] + np.arange(3)).ravel().astype(np.uint64)
    _gather(np.ascontiguousarray(padded, np.float32).ravel(), places, samples)
    return samples


@kernel
def _gather(padded: Floats, places: Ints, samples: Floats) -> None:
    height, width, _ = samples.shape
    for y in range(height):
        for x in range(width):
            corner, samples[y, x, 0] = np.uint64(3 * (y * (width + 4) + x)), 1
            for term in range(len(places)):
                samples[y, x, term + 1] = padded[corner + places[term]]


def region_statistics(samples: Floats, labels: Ints) -> Floats:
    """(regions, d, d) sums of z zᵀ, for labels that count from 0."""
    sizes, rows = np.bincount(labels.ravel()), samples.reshape(labels.size, -1)
    order = np.argsort(labels.ravel().astype(np.min_scalar_type(len(sizes))), kind="stable")
    sums = np.zeros((len(sizes), rows.shape[1], rows.shape[1]))
    _sum_products(rows, order, sizes, np.empty((sizes.max(), rows.shape[1])), sums)
    return sums


@kernel
def _sum_products(rows: Floats, order: Ints, sizes: Ints, room: Floats, sums: Floats) -> None:
    """As a loop in Python, its many small products would keep other threads from the GIL."""
    start = 0
    for region in range(len(sizes)):
        own = room[: sizes[region]]
        for n in range(len(own)):
            row = np.uint64(order[start + n])
            for term in range(rows.shape[1]):
                own[n, term] = rows[row, term]
        start += len(own)
        if len(own):
            np.dot(own.T, own, sums[region])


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
