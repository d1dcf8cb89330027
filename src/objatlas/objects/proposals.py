"""What is kept of one picture's survey: its few best regions, and its figure and ground."""

from dataclasses import dataclass

import numpy as np

from objatlas.core.types import Floats, Ints, Mask, Pixels, Survey
from objatlas.numeric.groups import unit_rows
from objatlas.objects.backdrop import coverage, find_backdrop, things_on
from objatlas.objects.candidates import candidate_regions, memberships
from objatlas.objects.objectness import freedom, gather_clues, salience

MOST_PROPOSALS = 24
INSIDE = 0.73  # the membership at which an object's true outline runs
_SAME_REGION = 0.8  # intersection over union
_HOPELESS = -7.0
_FIGURE_ABOVE, _GROUND_BELOW = 0.5, 0.41  # in salience
_BLANK_WEIGHT = 2
# A thing alone on a plain backdrop counts as a usual object, and the patches it touches as its own.
_ISOLATED_WHOLENESS, _ISOLATED_OUTLINE, _THINNEST = 0.0, 0.2, 0.5


@dataclass(frozen=True)
class Proposals:
    """Every array has a row for each region."""

    shares: Pixels  # each patch's membership, from 0 to 255; padded to a length that all have
    grids: Ints  # rows and columns of patches
    looks: Floats  # the mean patch, as a unit vector
    wholeness: Floats
    salience: Floats
    prominence: Floats  # near 0 for scenery and for plain texture

    def membership(self, number: int) -> Floats:
        """(rows, cols), from 0 to 1."""
        rows, cols = self.grids[number]
        return self.shares[number, : rows * cols].reshape(rows, cols) / np.float32(255)

    def merits_alone(self) -> Floats:
        """How good the regions seem without a collection to compare them with."""
        return self.wholeness + 2 * np.log(self.salience.clip(0.02))


def propose(survey: Survey, pixels: Pixels, length: int) -> tuple[Floats, Proposals]:
    """The (2, d) mean figure and ground, and the proposals with `shares` of the given length."""
    standing_out = salience(survey)
    weights = np.array([standing_out > _FIGURE_ABOVE, standing_out < _GROUND_BELOW]) + 1e-6
    figure_and_ground = unit_rows(weights.astype(np.float32) @ survey.patches)

    regions = candidate_regions(survey.affinity, survey.grid)
    clues = gather_clues(regions, survey)
    wholeness = clues.wholeness()
    if (backdrop := find_backdrop(pixels)) is not None:
        filled = coverage(backdrop, survey.grid) < 1
        wholeness += _BLANK_WEIGHT * np.log(
            (regions @ filled.astype(float) / regions.sum(1)).clip(0.02)
        )
    # Salience counts for less than it will, since the collection may overrule it.
    best = _best_distinct(
        regions, wholeness + 2 * np.log(0.1 + 0.8 * _means(regions, standing_out))
    )
    regions, wholeness, outline = regions[best], wholeness[best], clues.outline[best]
    shares = memberships(regions, survey.affinity, survey.grid)
    if backdrop is not None:
        things = things_on(backdrop, survey.grid)
        regions = np.concatenate([regions, things > 0])
        shares = np.concatenate([shares * filled, (things > 0) * (_THINNEST + things).clip(0, 1)])
        wholeness = np.append(wholeness, np.full(len(things), _ISOLATED_WHOLENESS))
        outline = np.append(outline, np.full(len(things), _ISOLATED_OUTLINE))

    free = freedom(shares > INSIDE, survey.grid)
    return figure_and_ground, Proposals(
        np.pad(np.rint(255 * shares).astype(np.uint8), ((0, 0), (0, length - shares.shape[1]))),
        np.tile(np.array(survey.grid, np.int16), (len(shares), 1)),
        unit_rows(regions @ survey.patches).astype(np.float16),
        (wholeness + 0.5 * np.log(free.clip(0.02))).astype(np.float32),
        _means(regions, standing_out).astype(np.float32),
        (outline * free**2 * (shares > INSIDE).any(1)).astype(np.float32),
    )


def _means(regions: Mask, values: Floats) -> Floats:
    return regions @ values / regions.sum(1)


def _best_distinct(regions: Mask, merits: Floats) -> Ints:
    members = regions.astype(np.float32)
    shared, areas = members @ members.T, members.sum(1)
    same = shared >= _SAME_REGION * (areas[:, None] + areas - shared)
    return suppress(np.where(merits > _HOPELESS, merits, -np.inf), same)[:MOST_PROPOSALS]


def suppress(merits: Floats, clashes: Mask) -> Ints:
    """The rows of finite merit that clash with no better one that is kept, best first."""
    free, kept = np.isfinite(merits), []
    for row in np.argsort(-merits, kind="stable"):
        if free[row]:
            kept.append(row)
            free &= ~clashes[row]
    return np.array(kept, np.int64)
