"""What candidates are like where there is no object."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from objatlas.constellation.appearance import Modes
from objatlas.constellation.candidates import AREA, Candidates
from objatlas.core.types import Floats, Ints, Mask

_BASE_COUNT = 10  # so that a nearly blank picture's few candidates do not all seem rare
_MOST_LOOKS, _LOOKS_PER_MODE = 20_000, 100
SIZE_BINS = 18
_SIZE_EDGES = np.linspace(-2.5, 1.5, SIZE_BINS - 1)  # of log radii; the outer bins are open


class Evidence(NamedTuple):
    """Candidates, and for each the log of how unusual it would be as clutter."""

    candidates: Candidates
    by_look: Floats  # for its kind and look, among all of a picture's candidates
    by_size: Floats

    def rarities(self, seen: tuple[bool, ...]) -> Floats:
        """For its position and its size, as far as a shape sees them."""
        return seen[0] * np.log(AREA) + seen[2] * self.by_size

    def where(self, kept: Mask) -> "Evidence":
        return Evidence(self.candidates.where(kept), self.by_look[kept], self.by_size[kept])

    def of_kinds(self, kinds: Ints) -> "Evidence":
        wanted = (self.candidates.kinds == kinds[:, None]).any(0)
        return self if wanted.all() else self.where(wanted)

    def pictures(self, chosen: Ints) -> "Evidence":
        """`chosen` must rise."""
        kept = self.where(np.isin(self.candidates.owners, chosen))
        return kept._replace(candidates=kept.candidates.pictures(chosen))


@dataclass(frozen=True)
class Clutter:
    """Each kind of candidate comes in a Poisson number, anywhere in the picture."""

    rates: Floats  # by kind, in a picture
    looks: Modes
    sizes: Floats  # the density of log radii, by bin
    adaptive: bool  # whether the rates rise and fall with each picture's number of candidates

    @classmethod
    def fit(
        cls,
        candidates: Candidates,
        kinds: int,
        modes: int,
        adaptive: bool,
        rng: np.random.Generator,
    ) -> Self:
        rates = (np.bincount(candidates.kinds, minlength=kinds) + 1) / len(candidates)
        looks = candidates.looks[rng.permutation(len(candidates.looks))[:_MOST_LOOKS]]
        modes = int(np.clip(len(looks) // _LOOKS_PER_MODE, 1, modes)) if looks.size else 1
        counts = np.bincount(_size_bins(candidates), minlength=SIZE_BINS)
        shares = (counts / counts.sum()).clip(0.02)  # An odd size alone must not prove an object.
        return cls(rates, Modes.fit(looks, modes, rng), shares / np.diff(_SIZE_EDGES)[0], adaptive)

    def weigh(self, candidates: Candidates) -> Evidence:
        """Taking one candidate out of a Poisson number divides the likelihood by its rate."""
        by_look = -self.looks.log_density(candidates.looks) - np.log(self.rates)[candidates.kinds]
        if self.adaptive:
            counts = _BASE_COUNT + np.diff(candidates.offsets)
            by_look += np.log(self.rates.sum() / counts)[candidates.owners]
        return Evidence(candidates, by_look, -np.log(self.sizes)[_size_bins(candidates)])


def _size_bins(candidates: Candidates) -> Ints:
    return np.searchsorted(_SIZE_EDGES, candidates.places[:, 2])
