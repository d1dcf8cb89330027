"""A mixture of Gaussians with full covariances, whose size description length chooses.

A Gaussian's log density is linear in the products of (1, x) with itself, and the sums of those
products are all that fitting one needs. So each half of a step of EM is one matrix product.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from objatlas.core.types import Floats, Ints
from objatlas.numeric.em import Fit, fit_em, weighted_gaussian
from objatlas.numeric.groups import group_means, squared_distances, squared_norms

RESTARTS = 4
_RESTART_NOISE = 0.5  # of each feature's deviation
SCOUTING, _MOST_STEPS = 10, 50
_LEAST_GAIN = 2e-3  # of log-likelihood, for each point


@dataclass(frozen=True)
class Mixture:
    shares: Floats  # (k,)
    means: Floats  # (k, d)
    covariances: Floats  # (k, d, d)

    @property
    def parameters(self) -> int:
        """45 k - 1, for 8 features."""
        k, d = self.means.shape
        return k * (1 + d + d * (d + 1) // 2) - 1

    def log_joint(self, terms: Floats) -> Floats:
        """(k, n): ln p(x, component), from the `quadratic_terms` of the points."""
        k, d = self.means.shape
        form = np.empty((k, d + 1, d + 1))
        form[:, 1:, 1:] = precisions = np.linalg.inv(self.covariances)
        form[:, 0, 1:] = pull = -(precisions @ self.means[..., None])[..., 0]
        form[:, 0, 0] = (
            np.linalg.slogdet(2 * np.pi * self.covariances)[1]
            - (pull * self.means).sum(axis=1)
            - 2 * np.log(self.shares)
        )
        rows, cols, _ = _pairs(d + 1)
        return (form[:, rows, cols] * np.where(rows == cols, -0.5, -1)).astype(terms.dtype) @ terms


def quadratic_terms(points: Floats) -> Floats:
    """From (n, d) points to (terms, n): 1, each feature, and each product of two."""
    lifted = np.ones((points.shape[1] + 1, len(points)), points.dtype)
    lifted[1:] = points.T
    return np.vstack([lifted[i] * lifted[i:] for i in range(len(lifted))])


def posteriors(log_joint: Floats) -> tuple[float, Floats]:
    """The log-likelihood of the observed points, and each component's share in each."""
    top = log_joint.max(axis=0)
    # Subnormal numbers would slow the products that follow many times over.
    joint = np.exp(np.maximum(log_joint - top, -50))
    total = joint.sum(axis=0)
    return float((top + np.log(total)).sum(dtype=float)), joint / total


def fit_mixture(
    points: Floats, count: int, floor: float, seed: int, scouting: int = SCOUTING
) -> Fit[Mixture]:
    """`count` Gaussians for (n, d) points, none with a variance below `floor` in any direction.

    The restarts are compared after `scouting` steps, and only the best goes on.
    """
    terms, places = quadratic_terms(points), _pairs(points.shape[1] + 1)[2]

    def expect(mixture: Mixture) -> tuple[float, Floats]:
        return posteriors(mixture.log_joint(terms))

    def fitted(memberships: Floats) -> Mixture:
        sums = (memberships @ terms.T).astype(float)[:, places]
        weights = sums[:, 0, 0].clip(1e-12)
        gaussians = weighted_gaussian(weights, sums[:, 0, 1:], sums[:, 1:, 1:], floor)
        return Mixture(weights / weights.sum(), *gaussians)

    def climb(starts: Iterable[Mixture], steps: int) -> Fit[Mixture]:
        gain = _LEAST_GAIN * len(points)
        return fit_em(starts, expect, lambda _, memberships: fitted(memberships), steps, gain)

    starts = map(fitted, _first_memberships(points, count, np.random.default_rng([seed, count])))
    best = climb(starts, scouting)
    return best if len(best.history) <= scouting else climb([best.model], _MOST_STEPS - scouting)


def description_length(fit: Fit[Mixture], points: int) -> float:
    """In nats: of the parameters, and of so many observed points given them."""
    return fit.model.parameters / 2 * math.log(points) - fit.log_likelihood


def choose_mixture(
    points: Floats, counts: Iterable[int], floor: float, seed: int, scouting: int = SCOUTING
) -> Mixture:
    """Of the mixtures with these numbers of components, the one with the shortest description."""
    fits = (fit_mixture(points, count, floor, seed, scouting) for count in counts)
    return min(fits, key=lambda fit: description_length(fit, len(points))).model


def _first_memberships(points: Floats, count: int, rng: np.random.Generator) -> Iterator[Floats]:
    """For each restart, (count, n): the points nearest to each first mean, with noise added."""
    noise = _RESTART_NOISE * points.std(axis=0)
    for _ in range(RESTARTS):
        means = rng.normal(_first_means(points, count, rng), noise)
        owners = squared_distances(means, points).argmin(axis=0)
        yield (owners == np.arange(count)[:, None]).astype(points.dtype)


def _first_means(points: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Of the points around seeds that lie far apart, as in k-means++."""
    gaps, owners = np.full(len(points), np.inf), np.zeros(len(points), int)
    seed = rng.integers(len(points))
    for component in range(count):
        distances = squared_norms(points - points[seed])
        owners[distances < gaps] = component
        gaps = np.minimum(gaps, distances)
        reach = gaps.cumsum()
        seed = reach.searchsorted(rng.random() * reach[-1])
    # With fewer distinct points than components, some means repeat.
    return np.resize(group_means(points, owners), (count, points.shape[1]))


@cache
def _pairs(size: int) -> tuple[Ints, Ints, Ints]:
    """The rows and columns of a symmetric matrix's upper triangle, and each entry's place in it."""
    rows, cols = np.triu_indices(size)
    places = np.empty((size, size), int)
    places[rows, cols] = places[cols, rows] = np.arange(len(rows))
    return rows, cols, places
