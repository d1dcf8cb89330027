"""EM over hypotheses, for one constellation or for a mixture in which each picture holds one."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from objatlas.constellation.appearance import log_sum
from objatlas.constellation.clutter import Evidence
from objatlas.constellation.model import Constellation, Reading
from objatlas.constellation.search import Effort
from objatlas.core.types import Floats
from objatlas.numeric.em import Fit, fit_em

Map = Callable[..., Iterator]  # `map`, or an executor's
LEARNING = Effort(keep=8, margin=4.0, budget=100_000)
GLANCING = Effort(keep=2, margin=2.0, budget=30_000)  # while parts are still being chosen
_TOLERANCE = 0.03  # in nats for each picture


class Mixture(NamedTuple):
    members: tuple[Constellation, ...]
    shares: Floats  # of the pictures

    def weigh(self, readings: list[Reading]) -> Floats:
        """(members, pictures) logs of each member's share times its likelihood ratio."""
        scores = np.array([reading.scores for reading in readings])
        return scores + np.log(self.shares.clip(1e-12))[:, None]


def fit_mixture(
    start: Mixture,
    evidence: Evidence,
    iterations: int,
    effort: Effort = LEARNING,
    tolerance: float = _TOLERANCE,
    each: Map = map,
) -> Fit[Mixture]:
    """The likelihood is the pictures' mean score. It never falls if `effort` keeps everything."""

    def expect(mixture: Mixture) -> tuple[float, tuple[list[Reading], Floats]]:
        readings = list(each(lambda member: member.read(evidence, effort), mixture.members))
        terms = mixture.weigh(readings)
        totals = log_sum(terms, 0)
        return float(totals.mean()), (readings, np.exp(terms - totals))

    def maximise(mixture: Mixture, expected: tuple[list[Reading], Floats]) -> Mixture:
        own = zip(mixture.members, *expected, strict=True)
        members = (member.refitted(evidence, reading, shares) for member, reading, shares in own)
        return Mixture(tuple(members), expected[1].mean(1))

    return fit_em([start], expect, maximise, iterations, tolerance)


def fit_one(
    start: Constellation, evidence: Evidence, iterations: int, effort: Effort = GLANCING
) -> Fit[Constellation]:
    evidence = evidence.of_kinds(start.kinds)
    fit = fit_mixture(Mixture((start,), np.ones(1)), evidence, iterations, effort)
    return Fit(fit.model.members[0], fit.history)
