"""Learning a constellation greedily: add the best further part, run EM, and go on."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from scipy.special import expit

from objatlas.constellation.clutter import Evidence
from objatlas.constellation.mixture import GLANCING, LEARNING, fit_one
from objatlas.constellation.model import Constellation
from objatlas.constellation.proposals import Proposal, aligned, are_apart, propose
from objatlas.constellation.shape import Shape
from objatlas.core.constellating import Design
from objatlas.numeric.em import Fit

Judge = Callable[[Fit[Constellation]], float]

_SHORT_RUN, _LONG_RUN, _REPLACED = 3, 12, 2
_SPREAD = np.array([0.45, 0.45, 0.3])  # of a new part's x, y and log size
_ROUGHLY = np.array([1.5, 1.5, 0.5])
_APART, _ROOM = 1.6, 0.5  # in radii: between parts; and more for a new part, which will move


def by_likelihood(fit: Fit[Constellation]) -> float:
    return fit.log_likelihood


@dataclass(frozen=True)
class Grower:
    """For each further part, `judge` chooses among so many `trials`."""

    evidence: Evidence
    design: Design
    rng: np.random.Generator
    trials: int = 1
    judge: Judge = by_likelihood

    def grow(self, centred: bool) -> Fit[Constellation]:
        """`centred` seeks the first part in roughly one place. There must be a candidate.

        Pictures with too few distinct regions give fewer parts than the design has.
        """
        fit = self._completed(fit_one(self._first_part(centred), self.evidence, 1))
        # The first parts were chosen before the pictures could be aligned, so each gets a rival.
        for _ in range(min(_REPLACED, len(fit.model) - 1)):
            rest = np.arange(1, len(fit.model))
            kept = fit_one(fit.model.of_parts(np.append(rest, 0)), self.evidence, _SHORT_RUN)
            other = self._completed(fit_one(fit.model.of_parts(rest), self.evidence, 1))
            fit = max(kept, other, key=lambda fit: (len(fit.model), self.judge(fit)))
        return self._finished(fit.model)

    def _first_part(self, centred: bool) -> Constellation:
        design, places = self.design, self.evidence.candidates.places
        sized = design.model == "fergus"
        spread = np.where((centred, centred, centred and sized), _ROUGHLY, np.inf)
        best = list(
            islice(propose(self.evidence, places, spread, np.ones(len(places)), self.rng), 3)
        )
        kind, look, place = best[self.rng.integers(len(best))]
        shape = Shape(place[None], np.diag(_SPREAD**2), place[None], design.shape, sized)
        apart = 0.0 if design.paper else _APART
        return Constellation(np.array([kind]), (look,), shape, np.array([0.3, 0.7]), False, apart)

    def _completed(self, fit: Fit[Constellation]) -> Fit[Constellation]:
        while len(fit.model) < self.design.parts:
            proposals = islice(self._proposals(fit.model), self.trials)
            grown = [fit.model.with_part(*proposal, _SPREAD) for proposal in proposals]
            if not grown:
                break
            fit = max(
                (fit_one(model, self.evidence, _SHORT_RUN) for model in grown), key=self.judge
            )
        return fit

    def _proposals(self, model: Constellation) -> Iterator[Proposal]:
        evidence, taken, room = self.evidence, model.shape.mean, model.apart + _ROOM
        reading = model.read(evidence, GLANCING)
        places = aligned(model, evidence, reading)
        beliefs = (reading.best >= 0).any(1) * expit(reading.scores) + 1e-9
        weights = beliefs[evidence.candidates.owners] * are_apart(places, taken, room)
        spread = np.where(model.shape.seen, _SPREAD, np.inf)
        if model.shape.invariance == "none":  # Only looks and kinds tell these parts apart.
            weights = beliefs[evidence.candidates.owners] * (model.merits(evidence).max(0) < 0)
            return propose(evidence, places, spread, weights, self.rng)
        proposals = propose(evidence, places, spread, weights, self.rng)
        return (new for new in proposals if are_apart(new.place[None], taken, room))

    def _finished(self, model: Constellation) -> Fit[Constellation]:
        """The surest part becomes the landmark, and the terms with many parameters join in."""
        model = model.of_parts(np.argsort(-model.presence, kind="stable"))
        looks = model.looks
        if self.design.modes > 1:
            looks = tuple(look.split(self.design.modes, self.rng) for look in looks)
        model = replace(model, looks=looks, joint=self.design.occlusion == "joint")
        return fit_one(model, self.evidence, _LONG_RUN, LEARNING)
