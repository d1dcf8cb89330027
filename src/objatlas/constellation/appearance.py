"""How parts and clutter look: mixtures of Gaussians that have variances only."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from objatlas.core.types import Floats
from objatlas.numeric.em import fit_em, weighted_gaussian

LEAST_VARIANCE = 0.4  # Looks have a variance of about 1.


def log_sum(logs: Floats, axis: int) -> Floats:
    """Several times as fast as SciPy's on small arrays."""
    if logs.shape[axis] == 1:
        return logs.squeeze(axis)
    top = logs.max(axis, keepdims=True)
    return np.log(_shares(logs, top).sum(axis)) + top.squeeze(axis)


def _shares(logs: Floats, totals: Floats) -> Floats:
    """Never subnormal, which would slow this and any product that follows."""
    shares = logs - totals
    return np.exp(shares.clip(-60, out=shares), out=shares)


def moments(looks: Floats) -> Floats:
    """(n, 2d + 1): each look, its squares and 1. A mode's log density is linear in these."""
    return np.hstack([looks, looks * looks, np.ones((len(looks), 1), looks.dtype)])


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
        terms = moments(looks)

        def expect(model: Modes) -> tuple[float, Floats]:
            logs = model._by_mode(terms)
            totals = log_sum(logs, 0)
            return float(totals.mean()), _shares(logs, totals)

        start = cls.around(looks[rng.choice(len(looks), modes, replace=False)], 1.0)
        return fit_em([start], expect, lambda _, shares: cls._of(shares @ terms), 20, 0.02).model

    @classmethod
    def _of(cls, sums: Floats) -> Self:
        """From each mode's weighted sum of `moments`."""
        totals = sums[:, -1:].astype(float).clip(1e-12)
        firsts, seconds = np.split(sums[:, :-1], 2, 1)
        means, variances = weighted_gaussian(  # one dimension at a time
            totals, firsts[..., None], seconds[..., None, None], LEAST_VARIANCE
        )
        return cls(totals[:, 0] / totals.sum(), means[..., 0], variances[..., 0, 0])

    def forms(self, terms: Floats) -> Floats:
        """A row for each mode, whose product with `moments` is the log of share times density.

        Last dimensions that the looks lack are ignored.
        """
        means, variances = (a[:, : terms.shape[1] // 2] for a in (self.means, self.variances))
        constants = (np.log(2 * np.pi * variances) + means**2 / variances).sum(1)
        forms = means / variances, -0.5 / variances, np.log(self.shares) - constants / 2
        return np.column_stack(forms).astype(terms.dtype)

    def _by_mode(self, terms: Floats) -> Floats:
        return self.forms(terms) @ terms.T

    def memberships(self, looks: Floats) -> Floats:
        """(modes, n): the probability that each look is of each mode."""
        logs = self._by_mode(moments(looks))
        return _shares(logs, log_sum(logs, 0))

    def log_density(self, looks: Floats) -> Floats:
        return log_sum(self._by_mode(moments(looks)), 0)

    def refitted(self, looks: Floats, weights: Floats) -> "Modes":
        """EM's step. A mixture that nothing reaches stays as it is."""
        if weights.sum() < 1e-6:
            return self
        return self._of((self.memberships(looks) * weights) @ moments(looks))

    def split(self, modes: int, rng: np.random.Generator) -> "Modes":
        """A single mode as several that differ a little, for EM to pull apart."""
        means = self.means + 0.3 * np.sqrt(self.variances) * rng.normal(
            size=(modes, self.means.size)
        )
        return Modes(np.full(modes, 1 / modes), means, self.variances.repeat(modes, 0))
