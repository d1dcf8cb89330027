"""Finding a further part: something that recurs in the same place, once pictures are aligned.

EM only polishes what it starts from, and among hundreds of candidates a random start is far from
any object.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from objatlas.constellation.appearance import Modes
from objatlas.constellation.clutter import Evidence
from objatlas.constellation.model import Constellation, Reading
from objatlas.core.types import Floats, Ints, Mask
from objatlas.numeric.groups import squared_norms

_LOOK_VARIANCE = 0.55
_TRIED, _SHIFTS = 96, 3
_MOST_GAIN = 6.0  # from one picture, so that what many show beats what a few repeat exactly
_SIZE_TRUST = 4.0  # The parts' sizes tell an object's scale as well as a layout of this spread.


class Proposal(NamedTuple):
    kind: int
    look: Modes
    place: Floats


def aligned(model: Constellation, evidence: Evidence, reading: Reading) -> Floats:
    """The candidates' places in the model's frame, by each picture's best hypothesis."""
    candidates, shape, layouts = evidence.candidates, model.shape, model.places(evidence, reading)
    centres, centre = layouts.mean(1), shape.mean.mean(0)
    zooms = np.ones(len(layouts))
    if shape.tables.scaling:
        seen, meant = (layouts - centres[:, None])[..., :2], (shape.mean - centre)[:, :2]
        zooms = (seen * meant).sum((1, 2)) + _SIZE_TRUST * np.exp(centres[:, 2] - centre[2])
        zooms = (zooms / (np.square(meant).sum() + _SIZE_TRUST)).clip(0.2, 5)
    zooms = zooms[candidates.owners, None]
    positions = (candidates.places - centres[candidates.owners])[:, :2] / zooms + centre[:2]
    return np.hstack([positions, candidates.places[:, 2:] - np.log(zooms)])


def are_apart(places: Floats, others: Floats, radii: float) -> Mask:
    """Whether each place is more than so many mean radii from all the others."""
    x, y, sizes = np.ascontiguousarray(places.T)
    gaps = np.square(x - others[:, :1]) + np.square(y - others[:, 1:2])
    return (gaps > radii**2 * np.exp(others[:, 2:]) * np.exp(sizes)).all(0)


def propose(
    evidence: Evidence, places: Floats, spread: Floats, weights: Floats, rng: np.random.Generator
) -> Iterator[Proposal]:
    """Distinct new parts, most promising first.

    `spread` is a part's deviation in its three coordinates, and infinite for any that is ignored.
    A candidate's weight is the belief in its picture's alignment, or 0 if it may not be used.
    """
    candidates = evidence.candidates
    if not len(rows := np.flatnonzero(weights > 0.05 * weights.max(initial=0))):
        return
    kinds, weights = candidates.kinds[rows], weights[rows]
    deviations = np.append(spread, np.full(candidates.looks.shape[1], _LOOK_VARIANCE**0.5))
    values = np.hstack([places[rows], candidates.looks[rows]]).astype(np.float32)
    points, counted = (values / deviations).astype(np.float32), np.isfinite(deviations)
    own = evidence.by_look[rows] + evidence.rarities(tuple(counted[:3]))[rows]
    own -= np.log(deviations[counted] * np.sqrt(2 * np.pi)).sum() + squared_norms(points) / 2
    tried = rng.choice(len(rows), min(_TRIED, len(rows)), replace=False, p=weights / weights.sum())
    _, firsts, counts = np.unique(candidates.owners[rows], return_index=True, return_counts=True)
    # A column of ones, and one of each candidate's own terms, let the products do the sums too.
    values, points = _beside(values, 1), _beside(_beside(points, own), 1)
    means, mixed = values[tried, :-1], kinds.min() < kinds.max()
    for _ in range(_SHIFTS):  # Each moves to the mean of its likely matches in all pictures.
        centres = means / deviations
        logs = _beside(_beside(centres, 1), -squared_norms(centres) / 2) @ points.T
        ratios = np.exp(logs.clip(-30, 30, out=logs), out=logs)
        if mixed:
            ratios *= kinds[tried, None] == kinds
        totals = np.add.reduceat(ratios, firsts, 1)
        shares = (weights[firsts] / weights.max() / (1 + totals)).astype(np.float32)
        sums = np.multiply(ratios, shares.repeat(counts, 1), out=ratios) @ values
        means = sums[:, :-1] / sums[:, -1:]
    order = np.argsort(-np.log1p(totals).clip(0, _MOST_GAIN) @ weights[firsts], kind="stable")
    yield from _distinct(kinds[tried][order], means[order].astype(float))


def _beside(rows: Floats, column: Floats | float) -> Floats:
    wider = np.empty((len(rows), rows.shape[1] + 1), np.float32)
    wider[:, :-1], wider[:, -1] = rows, column
    return wider


def _distinct(kinds: Ints, means: Floats) -> Iterator[Proposal]:
    for i, (kind, mean) in enumerate(zip(kinds.tolist(), means, strict=True)):
        if are_apart(mean[None, :3], means[:i, :3][kinds[:i] == kind], 1.0):
            yield Proposal(kind, Modes.around(mean[None, 3:], _LOOK_VARIANCE), mean[:3])
