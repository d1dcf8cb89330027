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
    gaps = np.square(places[:, None, :2] - others[:, :2]).sum(2)
    return (gaps > radii**2 * np.exp(places[:, None, 2] + others[:, 2])).all(1)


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
    own -= np.log(deviations[counted] * np.sqrt(2 * np.pi)).sum() + np.square(points).sum(1) / 2
    tried = rng.choice(len(rows), min(_TRIED, len(rows)), replace=False, p=weights / weights.sum())
    _, firsts, runs = np.unique(candidates.owners[rows], return_index=True, return_inverse=True)
    means, alike = values[tried], kinds[tried, None] == kinds
    for _ in range(_SHIFTS):  # Each moves to the mean of its likely matches in all pictures.
        centres = (means / deviations).astype(np.float32)
        logs = centres @ points.T + own.astype(np.float32)
        logs -= np.square(centres).sum(1, keepdims=True) / 2
        ratios = np.exp(logs.clip(-30, 30, out=logs), out=logs) * alike
        totals = np.add.reduceat(ratios, firsts, 1)
        ratios *= (weights[firsts] / weights.max() / (1 + totals)).astype(np.float32)[:, runs]
        means = ratios @ values / ratios.sum(1, keepdims=True)
    order = np.argsort(-np.log1p(totals).clip(0, _MOST_GAIN) @ weights[firsts], kind="stable")
    yield from _distinct(kinds[tried][order], means[order].astype(float))


def _distinct(kinds: Ints, means: Floats) -> Iterator[Proposal]:
    for i, (kind, mean) in enumerate(zip(kinds.tolist(), means, strict=True)):
        if are_apart(mean[None, :3], means[:i, :3][kinds[:i] == kind], 1.0):
            yield Proposal(kind, Modes.around(mean[None, 3:], _LOOK_VARIANCE), mean[:3])
