"""A mixture of Gaussians with full covariances, whose size description length chooses.

A Gaussian's log density is linear in the products of (1, x) with itself, and the sums of those
products are all that fitting one needs. So each half of a step of EM is one matrix product.
A picture takes a hundred such steps, so the rest of each is compiled, to free the GIL.
`np.dot` frees it too, where `@` would keep it for a small result.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from objatlas.core.kernels import kernel
from objatlas.core.types import Floats, Ints
from objatlas.numeric.em import Fit, fit_em, weighted_gaussian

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
        forms = np.empty((len(self.shares), len(terms)), terms.dtype)
        _fill_forms(self.shares, self.means, self.covariances.copy(), forms)
        return np.dot(forms, terms)


@kernel
def _fill_forms(shares: Floats, means: Floats, matrices: Floats, forms: Floats) -> None:
    """Each component's weights on the terms. The covariances become precisions, by Gauss-Jordan."""
    d = means.shape[1]
    for k in range(len(shares)):
        matrix, constant, term = matrices[k], np.log(shares[k]), d + 1
        for p in range(d):
            pivot, matrix[p, p] = matrix[p, p], 1
            constant -= np.log(2 * np.pi * pivot) / 2
            for j in range(d):
                matrix[p, j] /= pivot
            for i in range(d):
                if i != p:
                    factor, matrix[i, p] = matrix[i, p], 0
                    for j in range(d):
                        matrix[i, j] -= factor * matrix[p, j]
        for i in range(d):
            pull = 0.0
            for j in range(d):
                pull += matrix[i, j] * means[k, j]
                if j >= i:
                    forms[k, term], term = -matrix[i, j] / (1 + (i == j)), term + 1
            forms[k, i + 1] = pull
            constant -= pull * means[k, i] / 2
        forms[k, 0] = constant


def quadratic_terms(points: Floats) -> Floats:
    """From (n, d) points to (terms, n): 1, each feature, and each product of two."""
    size = points.shape[1] + 1
    terms = np.empty((size * (size + 1) // 2, len(points)), points.dtype)
    terms[0], terms[1:size] = 1, points.T
    for i, start in enumerate(_pairs(size)[2].diagonal()[1:], 1):
        np.multiply(terms[i], terms[i:size], out=terms[start : start + size - i])
    return terms


@kernel
def posteriors(log_joint: Floats) -> tuple[float, Floats]:
    """The log-likelihood of the observed points, and each component's share in each."""
    shares, log_likelihood = np.empty_like(log_joint), 0.0
    for n in range(shares.shape[1]):
        top, total = log_joint[0, n], np.float32(0)
        for k in range(len(shares)):
            top = max(top, log_joint[k, n])
        for k in range(len(shares)):
            # Subnormal numbers would slow the products that follow many times over.
            shares[k, n] = np.exp(max(log_joint[k, n] - top, np.float32(-50)))
            total += shares[k, n]
        for k in range(len(shares)):
            shares[k, n] /= total
        log_likelihood += top + np.log(total)
    return log_likelihood, shares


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
        sums = np.dot(memberships, terms.T).astype(float)[:, places]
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
    columns = np.ascontiguousarray(points.T, float)
    noise, members = _RESTART_NOISE * columns.std(axis=1), np.empty((count, len(points)))
    for _ in range(RESTARTS):
        means = np.zeros((count, len(columns)))
        _share_out(columns, means, rng.integers(len(points)), rng.random(count), members)
        # With fewer distinct points than components, some means repeat.
        sizes = members.sum(axis=1, keepdims=True)
        means = (np.dot(members, columns.T) / sizes.clip(1))[: sizes.nonzero()[0][-1] + 1]
        means = rng.normal(np.resize(means, (count, len(columns))), noise)
        _share_out(columns, means, 0, np.empty(0), members)
        yield members.astype(points.dtype)


@kernel
def _share_out(columns: Floats, means: Floats, seed: int, draws: Floats, members: Floats) -> None:
    """Marks each of the (d, n) points in its nearest mean's row of `members`.

    Given `draws`, the means are first `seed` and then points that lie far apart, as in k-means++.
    """
    count = columns.shape[1]
    gaps, distances, owners = np.empty(count), np.empty(count), np.empty(count, np.int64)
    for k in range(len(means)):
        for i in range(len(columns)):
            centre = columns[i, seed] if len(draws) else means[k, i]
            for n in range(count):
                distances[n] = (distances[n] if i else 0) + (columns[i, n] - centre) ** 2
        reach = 0.0
        for n in range(count):
            if k == 0 or distances[n] < gaps[n]:
                gaps[n], owners[n] = distances[n], k
            reach += gaps[n]
        seed, reach = 0, reach * draws[k] if len(draws) else 0.0
        while reach > gaps[seed] and seed < count - 1:
            seed, reach = seed + 1, reach - gaps[seed]
    for k in range(len(means)):
        for n in range(count):
            members[k, n] = owners[n] == k


@cache
def _pairs(size: int) -> tuple[Ints, Ints, Ints]:
    """The rows and columns of a symmetric matrix's upper triangle, and each entry's place in it."""
    rows, cols = np.triu_indices(size)
    places = np.empty((size, size), int)
    places[rows, cols] = places[cols, rows] = np.arange(len(rows))
    return rows, cols, places
