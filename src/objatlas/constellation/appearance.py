"""How parts and clutter look: mixtures of Gaussians that have variances only."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from objatlas.core.types import Floats
from objatlas.numeric.em import fit_em, weighted_gaussian

LEAST_VARIANCE = 0.4  # Looks have a variance of about 1.


def log_sum(logs: Floats, axis: int) -> Floats:
    """Several times as fast as SciPy's on small arrays."""
    top = logs.max(axis, keepdims=True)
    return np.log(np.exp(logs - top).sum(axis)) + top.squeeze(axis)


@dataclass(frozen=True)
class Modes:
    """One mixture. With no dimensions it has density 1, and so counts for nothing."""

    shares: Floats  # (modes,)
    means: Floats  # (modes, d)
    variances: Floats

    @classmethod
    def around(cls, means: Floats, variance: float) -> Self:
        shares = np.full(len(means), 1 / len(means))
        return cls(shares, means.astype(float), np.full(means.shape, variance))

    @classmethod
    def fit(cls, looks: Floats, modes: int, rng: np.random.Generator) -> "Modes":
        def expect(model: Modes) -> tuple[float, None]:
            return float(model.log_density(looks).mean()), None

        start = cls.around(looks[rng.choice(len(looks), modes, replace=False)], 1.0)
        weights = np.ones(len(looks), np.float32)
        return fit_em([start], expect, lambda m, _: m.refitted(looks, weights), 20, 0.02).model

    def memberships(self, looks: Floats) -> Floats:
        """(modes, n): the probability that each look is of each mode."""
        terms = self._by_mode(looks)
        return np.exp(terms - log_sum(terms, 0))

    def _by_mode(self, looks: Floats) -> Floats:
        """(modes, n) logs of share times density. Last dimensions that `looks` lack are ignored."""
        means, variances = self.means[:, : looks.shape[1]], self.variances[:, : looks.shape[1]]
        precisions = 1 / variances
        constants = np.log(2 * np.pi * variances) + means**2 * precisions
        terms = (means * precisions).astype(looks.dtype) @ looks.T
        terms -= (precisions / 2).astype(looks.dtype) @ (looks * looks).T
        terms += (np.log(self.shares) - constants.sum(1) / 2).astype(looks.dtype)[:, None]
        return terms

    def log_density(self, looks: Floats) -> Floats:
        terms = self._by_mode(looks)
        return terms[0] if len(terms) == 1 else log_sum(terms, 0)

    def refitted(self, looks: Floats, weights: Floats) -> "Modes":
        """EM's step. A mixture that nothing reaches stays as it is."""
        if weights.sum() < 1e-6:
            return self
        weights = self.memberships(looks) * weights
        totals = weights.sum(1, dtype=float).clip(1e-12)
        means, variances = weighted_gaussian(  # one dimension at a time
            totals[:, None],
            (weights @ looks)[..., None],
            (weights @ (looks * looks))[..., None, None],
            LEAST_VARIANCE,
        )
        return Modes(totals / totals.sum(), means[..., 0], variances[..., 0, 0])

    def split(self, modes: int, rng: np.random.Generator) -> "Modes":
        """A single mode as several that differ a little, for EM to pull apart."""
        means = self.means + 0.3 * np.sqrt(self.variances) * rng.normal(
            size=(modes, self.means.size)
        )
        return Modes(np.full(modes, 1 / modes), means, self.variances.repeat(modes, 0))
