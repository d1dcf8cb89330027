"""Laying a grouping out on a two-dimensional self-organising map."""

import math

from objatlas.core.types import Floats, Ints, Lattice, Prototypes
from objatlas.numeric.nearest import Device, nearest
from objatlas.numeric.prototypes import train_som

_MOST_CELLS = 4800
_TRAINING_ROWS_PER_CELL = 16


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
    return train_som(sample, lattice, epochs=30, final_radius=0.35, device=device)


def place_on_map(
    vectors: Floats, labels: Ints, means: Floats, centres: Floats, device: Device = "cpu"
) -> Ints:
    return nearest(_drawn_together(vectors, labels, means), centres, 1, device)[0][:, 0]
