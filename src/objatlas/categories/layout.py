"""Laying a grouping out on a two-dimensional self-organising map."""

import math

import numpy as np

from objatlas.core.types import Floats, Ints, Lattice, Prototypes
from objatlas.numeric.groups import group_means
from objatlas.numeric.nearest import Device, nearest
from objatlas.numeric.prototypes import train_som

_MOST_CELLS = 4800
_TRAINING_ROWS_PER_CELL = 16
_FILLING_ROUNDS = 4


def _drawn_together(vectors: Floats, labels: Ints, means: Floats) -> Floats:
    """Halfway to its category's mean, so that a category takes one patch of the map."""
    return (vectors + means[labels]) / 2


def train_map(vectors: Floats, labels: Ints, means: Floats, device: Device = "cpu") -> Prototypes:
    """A 4:3 sheet with a few pictures per cell, and a few cells per category."""
    n = len(vectors)
    cells = min(max(7 * math.sqrt(n), 8 * len(means)), n / 2, _MOST_CELLS)
    rows = max(1, round(math.sqrt(cells * 3 / 4)))
    lattice = Lattice(rows, max(1, round(cells / rows)))
    stride = math.ceil(n / (_TRAINING_ROWS_PER_CELL * lattice.units))
    sample = _drawn_together(vectors[::stride], labels[::stride], means)
    centres = train_som(sample, lattice, epochs=30, final_radius=0.35, device=device).centres
    return Prototypes(_fill_gaps(sample, centres, device), lattice)


def _fill_gaps(x: Floats, centres: Floats, device: Device) -> Floats:
    """A map leaves the units between two clusters empty, which would be holes in the mosaic.

    Each moves right beside the closest busy unit, and so takes the members on its own side.
    """
    for _ in range(_FILLING_ROUNDS):
        winners = nearest(x, centres, 1, device)[0][:, 0]
        counts = np.bincount(winners, minlength=len(centres))
        centres[counts > 0] = group_means(x, winners)[np.unique(winners)]
        empty, busy = counts == 0, centres[counts > 1]
        if not (empty.any() and len(busy)):
            break
        donors = busy[nearest(centres[empty], busy, 1, device)[0][:, 0]]
        centres[empty] = donors + 0.01 * (centres[empty] - donors)
    return centres


def place_on_map(
    vectors: Floats, labels: Ints, means: Floats, centres: Floats, device: Device = "cpu"
) -> Ints:
    return nearest(_drawn_together(vectors, labels, means), centres, 1, device)[0][:, 0]
