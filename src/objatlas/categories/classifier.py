"""Assigning points to known categories, with a confidence."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from objatlas.core.types import Floats, Ints
from objatlas.numeric.blocks import MANY_ROWS, over_blocks, spread_rows
from objatlas.numeric.groups import group_means, unit_rows
from objatlas.numeric.nearest import nearest, neighbours, winners

# From benchmarks/fit_rules.py: for the three clues, then the bias.
CONFIDENCE_WEIGHTS = (1.35, -1.76, 1.84, 0.48)
_SHRINKAGE = 0.6
_LEAST_LOOSENESS = 1e-3
_SETTLING_ROUNDS = 6
_ENOUGH_FOR_A_MEAN = 1000


@dataclass(frozen=True)
class Classifier:
    """The nearest category mean, after damping the directions in which categories vary inside."""

    whitening: Floats
    centres: Floats
    tightness: Floats  # each category's mean cosine between its members and its centre

    @classmethod
    def fit(cls, points: Floats, labels: Ints) -> Self:
        """Labels run from 0 without gaps. Very many points are represented by a sample."""
        return cls.fit_lazily(points.__getitem__, labels)

    @classmethod
    def fit_lazily(cls, points_at: Callable[[Ints], Floats], labels: Ints) -> Self:
        """It asks only for the rows of that sample."""
        fair = spread_rows(len(labels), MANY_ROWS)
        shown = np.union1d(fair, _some_of_each(labels)) if len(fair) < len(labels) else fair
        points, labels, fair = points_at(shown), labels[shown], np.searchsorted(shown, fair)
        residuals = points[fair] - group_means(points, labels)[labels[fair]]
        within = (residuals.T @ residuals / len(fair)).astype(np.float64)
        isotropic = (np.trace(within) / len(within) + 1e-9) * np.eye(len(within))
        covariance = (1 - _SHRINKAGE) * within + _SHRINKAGE * isotropic
        whitening = np.linalg.cholesky(np.linalg.inv(covariance)).astype(np.float32)
        means = group_means(unit_rows(points @ whitening), labels)
        return cls(whitening, unit_rows(means), np.linalg.norm(means, axis=1).clip(1e-6))

    def predict(self, points: Floats) -> Ints:
        if len(points) <= MANY_ROWS:
            return winners(unit_rows(points @ self.whitening), self.centres)
        # The nearest unit centre has the largest product, into which the whitening folds.
        axes = self.whitening @ self.centres.T
        return over_blocks(lambda some: (some @ axes).argmax(1), points)

    def closeness(self, points: Floats, labels: Ints) -> Floats:
        """Each point's cosine with the centre of its label."""
        return np.einsum("ij,ij->i", unit_rows(points @ self.whitening), self.centres[labels])

    def clues(self, points: Floats, labels: Ints) -> Floats:
        """(n, 3): how clearly a point prefers its category to the best other, how remote it is
        from the centre, both relative to a usual member, and how isolated the category is."""
        gaps = np.full(1, np.inf)
        if len(self.centres) > 1:
            gaps = neighbours(self.centres, 1)[1][:, 0]
        return over_blocks(self._clues, points, labels, gaps[labels])

    def _clues(self, points: Floats, labels: Ints, gaps: Floats) -> Floats:
        points, own = unit_rows(points @ self.whitening), self.centres[labels]
        looseness = (1 - self.tightness[labels]).clip(0) + _LEAST_LOOSENESS
        remoteness = (1 - np.einsum("ij,ij->i", points, own)) / looseness
        margin, isolation = np.ones(len(points)), gaps / 2 / looseness
        if len(self.centres) > 1:
            best, second = nearest(points, self.centres, 2)[0].T
            away = own - self.centres[np.where(best == labels, second, best)]
            usual = self.tightness[labels] * np.einsum("ij,ij->i", own, away)
            margin = np.einsum("ij,ij->i", points, away) / usual.clip(1e-6)
        logs = np.log([remoteness.clip(0.2, 10), isolation.clip(0.1, 7)])
        return np.column_stack([margin.clip(-1, 1), *logs])

    def confidence(self, points: Floats, labels: Ints) -> Floats:
        """The estimated chance that a point is of the same kind as most of its category."""
        return expit(self.clues(points, labels) @ CONFIDENCE_WEIGHTS[:-1] + CONFIDENCE_WEIGHTS[-1])


def _some_of_each(labels: Ints) -> Ints:
    """Every row of a small category, and enough of a large one."""
    lots = np.random.default_rng(1).random(len(labels))
    return np.flatnonzero(lots * np.bincount(labels)[labels] < _ENOUGH_FOR_A_MEAN)


def settle(points: Floats, labels: Ints) -> Ints:
    """Refit and reassign until the labels hold. No category is left empty."""
    for _ in range(_SETTLING_ROUNDS):
        moved = Classifier.fit(points, labels).predict(points)
        while (emptied := ~np.isin(labels, moved)).any():
            moved[emptied] = labels[emptied]
        if (moved == labels).all():
            break
        labels = moved
    return labels
