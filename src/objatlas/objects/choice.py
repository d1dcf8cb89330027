"""Choosing a picture's objects among its proposals, with the help of the other pictures."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from objatlas.core.types import Floats, Ints
from objatlas.objects.proposals import Proposals, suppress

MOST_EXAMPLES = 4096
_PEERS = 3
_CLASH = 0.5  # of the smaller region
_LEAST_PROMINENCE, _FULL_PROMINENCE = 0.04, 0.08
_EVEN_MERIT, _MERIT_SCALE = -1.6, 1.25
_LEAST_MERIT, _LEAST_FIRST_MERIT = -2.25, -4.0
_TWIN, _LEAST_TWIN_MERIT = 0.7, -5.0


@dataclass(frozen=True)
class Examples:
    """What objects and backgrounds look like in one collection. No label goes into it."""

    objects: Floats  # each picture's best proposal
    grounds: Floats
    weights: Floats  # a linear probe that gives figures 1 and grounds 0, with its bias last

    @classmethod
    def fit(cls, figures_and_grounds: Floats, proposals: Iterable[Proposals]) -> Self:
        """From (n, 2, d) and the same pictures' proposals."""
        figures, grounds = figures_and_grounds.swapaxes(0, 1)
        objects = [
            some.looks[some.merits_alone().argmax()] if len(some.looks) else np.zeros_like(figure)
            for some, figure in zip(proposals, figures, strict=True)
        ]
        rows = np.concatenate([figures, grounds], dtype=np.float64)
        mean, width = rows.mean(0), rows.shape[1]
        rows -= mean
        scatter = rows.T @ rows / len(rows) + np.eye(width) / width
        slope = np.linalg.solve(scatter, (figures - grounds).mean(0) / 4)
        weights = np.append(slope, 0.5 - mean @ slope).astype(np.float32)
        return cls(np.array(objects, np.float32), np.ascontiguousarray(grounds), weights)

    def merits(self, proposals: Proposals, own: int | None = None) -> Floats:
        """`own` is the picture's place among the examples: it may not vouch for itself."""
        looks = proposals.looks.astype(np.float32)
        figure = looks @ self.weights[:-1] + self.weights[-1]
        to_objects, to_grounds = (_gap(looks, some, own) for some in (self.objects, self.grounds))
        kinship = to_grounds / (to_objects + to_grounds)
        return proposals.wholeness + 1.5 * np.log(figure.clip(0.02, 1) * kinship.clip(0.02))


def _gap(looks: Floats, examples: Floats, own: int | None) -> Floats:
    """The mean distance to the nearest examples, which are of the same category if any is."""
    gaps = (1 - looks @ examples.T).clip(1e-3, 1)
    if own is not None:
        gaps[:, own] = 1
    peers = min(_PEERS, len(examples))
    return np.partition(gaps, peers - 1, axis=1)[:, :peers].mean(1)


def choose(proposals: Proposals, merits: Floats) -> tuple[Ints, Floats]:
    """The numbers of the proposals that are objects, and their scores from 0 to 1, best first."""
    members = (proposals.shares > 127).astype(np.float32)
    areas = members.sum(1)
    clashes = members @ members.T >= _CLASH * np.minimum(areas[:, None], areas)
    doubt = np.log((proposals.prominence / _FULL_PROMINENCE).clip(0.01, 1))
    merits = np.where(proposals.prominence >= _LEAST_PROMINENCE, merits + 2 * doubt, -np.inf)
    chosen = suppress(merits, clashes)
    # A picture's best region is an object far more often than a further one of equal merit.
    least = np.where(np.arange(len(chosen)), _LEAST_MERIT, _LEAST_FIRST_MERIT)
    looks = proposals.looks[chosen].astype(np.float32)
    twins = (looks @ looks[merits[chosen] >= least].T > _TWIN).any(1)
    # Things of one kind share their attention, which makes each seem less whole than it is.
    chosen = chosen[merits[chosen] >= np.where(twins, _LEAST_TWIN_MERIT, least)]
    return chosen, expit((merits[chosen] - _EVEN_MERIT) / _MERIT_SCALE)
