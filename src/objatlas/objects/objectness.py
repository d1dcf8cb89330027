"""How much a region of patches behaves like one whole object, judged in its own picture."""

from typing import NamedTuple

import numpy as np

from objatlas.core.types import Floats, Ints, Mask, Survey

_FLOOR = 0.02  # No single clue may veto a region outright.
_PART_SHARES = (0.2, 0.8)
# What a region with no sizeable part counts as.
_UNDIVIDED_EXCHANGE, _UNDIVIDED_SEAM = 0.8, 0.05
_GAP_SEAM = 0.5  # between parts that do not touch
_DIFFUSION_TEMPERATURE = 0.1


class Clues(NamedTuple):
    """Each holds a number for every region."""

    closure: Floats  # the share of its patches' attention that stays inside
    surplus: Floats  # closure, less the share that any patch would pay to the region
    cohesion: Floats  # attention across its weakest split, over the attention that leaves it
    outline: Floats  # how unlike the patches on the two sides of its border are
    seam: Floats  # the same, along the sharpest split inside

    def wholeness(self) -> Floats:
        """The logarithm of a product. A part lacks closure, and a group lacks cohesion."""
        closure, surplus, cohesion, outline, seam = (np.log(clue.clip(_FLOOR)) for clue in self)
        return 3 * closure + surplus + 3 * cohesion + 1.5 * outline - 1.25 * seam


def gather_clues(regions: Mask, survey: Survey) -> Clues:
    """The splits that are tried are those into another region and the rest."""
    members = regions.astype(np.float32)
    areas = members.sum(1)
    shared = members @ members.T
    low, high = (share * areas[:, None] for share in _PART_SHARES)
    is_part = (shared == areas) & (low <= areas) & (areas <= high)  # [region, part]

    paid = members @ survey.attention @ members.T
    kept = paid.diagonal()
    to_rest, from_rest = paid.T - kept, paid - kept
    rest_in_region = kept[:, None] - paid.T
    exchange = to_rest / paid.T.clip(1e-6) + from_rest / rest_in_region.clip(1e-6)
    closure = kept / areas

    first, second = _neighbours(survey.grid)
    contrast = 1 - survey.affinity[first, second]
    crossing = (regions[:, first] != regions[:, second]).astype(np.float32)
    inner = (regions[:, first] & regions[:, second]).astype(np.float32)
    lengths = inner @ crossing.T
    seams = np.where(lengths > 0, (inner * contrast) @ crossing.T / lengths.clip(1), _GAP_SEAM)
    return Clues(
        closure,
        closure - members @ survey.attention.mean(0),
        exchange.min(1, where=is_part, initial=_UNDIVIDED_EXCHANGE) / (1.1 - closure),
        crossing @ contrast / crossing.sum(1).clip(1),
        seams.max(1, where=is_part, initial=_UNDIVIDED_SEAM),
    )


def salience(survey: Survey) -> Floats:
    """The class token's attention, spread to patches that look alike. A half is average."""
    steps = np.exp((survey.patches @ survey.patches.T - 1) / _DIFFUSION_TEMPERATURE)
    steps /= steps.sum(1, keepdims=True)
    spread = steps @ (steps @ survey.focus) / survey.focus.mean()
    return spread / (spread + 1)


def freedom(regions: Mask, grid: tuple[int, int]) -> Floats:
    """The share of the picture's frame that each region leaves alone. Scenery runs out of it."""
    maps = regions.reshape(-1, *grid)
    sides = maps[:, 0], maps[:, -1], maps[:, :, 0], maps[:, :, -1]
    return 1 - np.mean([side.mean(1) for side in sides], 0)


def _neighbours(grid: tuple[int, int]) -> tuple[Ints, Ints]:
    """The two patches of every pair that shares an edge."""
    number = np.arange(grid[0] * grid[1]).reshape(grid)
    return np.append(number[:, :-1], number[:-1]), np.append(number[:, 1:], number[1:])
