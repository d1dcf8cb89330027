"""One constellation: each part's kind and look, their shape, and how often they are found."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from objatlas.constellation.appearance import Modes, log_sum
from objatlas.constellation.clutter import Evidence
from objatlas.constellation.search import NEVER, Effort, Found, search
from objatlas.constellation.shape import Shape, pattern_bits
from objatlas.core.types import Floats, Ints

_SURPRISES = 0.05  # the share of pictures in which any pattern of present parts is as likely
_LEAST_WEIGHT = 1e-9


class Reading(NamedTuple):
    """A constellation's view of some pictures."""

    found: Found
    scores: Floats  # by picture: the log of how much likelier it is with the object than without

    @property
    def best(self) -> Ints:
        return self.found.hypotheses[:, 0]


@dataclass(frozen=True)
class Constellation:
    kinds: Ints
    looks: tuple[Modes, ...]
    shape: Shape
    occurrence: Floats  # the probability of each pattern of present parts
    joint: bool  # If not, parts go missing independently of one another.
    # The least distance between parts, in radii. Regions that overlap look alike in clutter too.
    apart: float

    def __len__(self) -> int:
        return len(self.kinds)

    @cached_property
    def priors(self) -> Floats:
        return (1 - _SURPRISES) * self.occurrence + _SURPRISES / len(self.occurrence)

    @property
    def presence(self) -> Floats:
        """The probability of finding each part."""
        return self.occurrence @ pattern_bits(len(self))

    def merits(self, evidence: Evidence) -> Floats:
        """(parts, n): how much likelier each candidate looks as a part than as clutter, in logs."""
        candidates = evidence.candidates
        forms = [modes.forms(candidates.moments.T) for modes in self.looks]
        logs = np.split(np.vstack(forms) @ candidates.moments, np.cumsum([*map(len, forms)])[:-1])
        merits = np.array([log_sum(own, 0) for own in logs]) + evidence.by_look
        merits[candidates.kinds != self.kinds[:, None]] = NEVER
        return merits

    def read(self, evidence: Evidence, effort: Effort) -> Reading:
        terms = self.merits(evidence), evidence.rarities(self.shape.seen)
        tables, priors = self.shape.tables, np.log(self.priors)
        found = search(evidence.candidates, *terms, tables, priors, self.apart, effort)
        return Reading(found, log_sum(found.scores, 1))

    def places(self, evidence: Evidence, reading: Reading) -> Floats:
        """(pictures, parts, 3), by the best hypotheses; meaningless where no part is found."""
        places = np.vstack([evidence.candidates.places, np.zeros(3)])
        return self.shape.completed(places, reading.best)

    def refitted(self, evidence: Evidence, reading: Reading, shares: Floats) -> "Constellation":
        """EM's step. `shares` says how far each picture is believed to hold this object."""
        weights = np.exp(reading.found.scores - reading.scores[:, None]) * shares[:, None]
        if not (likely := weights > _LEAST_WEIGHT).any():
            return self
        hypotheses, weights = reading.found.hypotheses[likely], weights[likely]
        candidates, present = evidence.candidates, hypotheses >= 0
        counts = np.bincount(present @ (1 << np.arange(len(self))), weights, len(self.occurrence))
        occurrence: Floats = counts * self.occurrence / self.priors  # less the surprises
        occurrence = (occurrence + 1e-12) / (occurrence + 1e-12).sum()
        if not self.joint:
            occurrence = independent(occurrence @ pattern_bits(len(self)))
        looks = tuple(
            modes.refitted(candidates.looks[rows[rows >= 0]], weights[rows >= 0])
            for modes, rows in zip(self.looks, hypotheses.T, strict=True)
        )
        shape = self.shape
        if (some := present.any(1)).any():
            shape = shape.refitted(candidates.places, hypotheses[some], weights[some])
        return replace(self, looks=looks, shape=shape, occurrence=occurrence)

    def of_parts(self, parts: Ints) -> "Constellation":
        """Some of the parts, in a new order. They start again as independent."""
        return replace(
            self,
            kinds=self.kinds[parts],
            looks=tuple(self.looks[part] for part in parts),
            shape=self.shape.of_parts(parts).regauged(),
            occurrence=independent(self.presence[parts].clip(0.1, 0.9)),
        )

    def with_part(self, kind: int, look: Modes, place: Floats, spread: Floats) -> "Constellation":
        return replace(
            self,
            kinds=np.append(self.kinds, kind),
            looks=(*self.looks, look),
            shape=self.shape.with_part(place, spread),
            occurrence=np.kron([0.4, 0.6], self.occurrence),
        )


def independent(presence: Floats) -> Floats:
    """The probability of each pattern, from that of each part."""
    return np.where(pattern_bits(len(presence)), presence, 1 - presence).prod(1)
