"""Finding the items that are like no other."""

import numpy as np
from scipy.special import expit

from objatlas.core.types import Floats, Ints
from objatlas.numeric.approximate import near
from objatlas.numeric.blocks import MANY_ROWS, over_blocks
from objatlas.numeric.groups import squared_norms
from objatlas.numeric.nearest import Device

_NEIGHBOURS = 5
_SAMPLE = 2000


def belonging(oddness: Floats) -> Floats:
    """A factor for confidence: near 1 for usual items, 0.69 at an oddness of 3, then towards 0.

    A stranger can be close to a category along every axis on which the collection varies.
    """
    return expit(2 * (3.4 - oddness))


def sampled_gaps(vectors: Floats, device: Device, most: int = _SAMPLE) -> Floats:
    """How far some of the rows lie from their neighbours."""
    if len(vectors) <= _NEIGHBOURS:
        return np.zeros(len(vectors))
    members = vectors[:: -(-len(vectors) // most)]
    return near(members, vectors, _NEIGHBOURS + 1, device)[1][:, 1:].mean(1)


def oddness(
    vectors: Floats,
    strangers: Floats | None = None,
    device: Device = "cpu",
    candidates: Ints | None = None,
    gaps: Floats | None = None,
) -> Floats:
    """How much further than usual a row lies from its neighbours, in robust deviations.

    It is for the rows of `vectors` themselves, or for `strangers` placed among them. Among very
    many rows, each one's `candidates`, its neighbours in some other space, save another search.
    So do their `gaps`, if `sampled_gaps` has given them already.
    """
    if len(vectors) <= _NEIGHBOURS:
        return np.zeros(len(vectors if strangers is None else strangers))

    def gaps_among(own: Floats, others: Ints) -> Floats:
        distances = [squared_norms(vectors[column] - own) for column in others.T]
        return np.sort(distances, 0)[:_NEIGHBOURS].mean(0)

    if candidates is not None and len(vectors) > MANY_ROWS:
        gaps = over_blocks(gaps_among, vectors, candidates)
    elif gaps is None:
        gaps = sampled_gaps(vectors, device, len(vectors) if strangers is None else _SAMPLE)
    usual = np.median(gaps)
    # In a very even collection, a slightly larger gap must not look extreme.
    deviation = max(1.4826 * np.median(np.abs(gaps - usual)), 0.15 * usual, 1e-30)
    if strangers is not None:
        gaps = near(strangers, vectors, _NEIGHBOURS, device)[1].mean(1)
    return (gaps - usual) / deviation
