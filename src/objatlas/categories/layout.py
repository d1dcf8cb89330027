"""Laying a grouping out on a two-dimensional self-organising map."""

import math

import numpy as np

from objatlas.core.types import Floats, Ints, Lattice, Mask, Prototypes
from objatlas.numeric.blocks import over_blocks
from objatlas.numeric.groups import group_means
from objatlas.numeric.nearest import Device, winners
from objatlas.numeric.som import train_som

_MOST_CELLS = 4800
_TRAINING_ROWS_PER_CELL, _MOST_TRAINING_ROWS = 16, 40_000
_FILLING_ROUNDS = 4


def _drawn_together(vectors: Floats, labels: Ints, means: Floats) -> Floats:
    """Halfway to its category's mean, so that a category takes one patch of the map."""
    halfway = means[labels]
    halfway += vectors
    halfway /= 2
    return halfway


def _lattice_for(items: int, categories: int) -> Lattice:
    """A 4:3 sheet with a few pictures per cell, and a few cells per category."""
    cells = min(max(7 * math.sqrt(items), 8 * categories), items / 2, _MOST_CELLS)
    rows = max(1, round(math.sqrt(cells * 3 / 4)))
    return Lattice(rows, max(1, round(cells / rows)))


def _train(x: Floats, labels: Ints, means: Floats, lattice: Lattice, device: Device) -> Floats:
    step = math.ceil(len(x) / min(_TRAINING_ROWS_PER_CELL * lattice.units, _MOST_TRAINING_ROWS))
    sample = _drawn_together(x[::step], labels[::step], means)
    centres = train_som(sample, lattice, epochs=30, final_radius=0.35, device=device).centres
    return _fill_gaps(sample, centres, device)


def train_map(vectors: Floats, labels: Ints, means: Floats, device: Device = "cpu") -> Prototypes:
    lattice = _lattice_for(len(vectors), len(means))
    return Prototypes(_train(vectors, labels, means, lattice, device), lattice)


def grow_map(
    old: Prototypes,
    vectors: Floats,
    labels: Ints,
    means: Floats,
    is_new: Mask,
    device: Device = "cpu",
) -> Prototypes:
    """Add rows below for new categories, or for all new vectors once the map is far too small.

    Old units keep their row and column.
    """
    assert old.lattice
    wanted = _lattice_for(len(vectors), len(means))
    outgrown = wanted.units >= 2 * old.lattice.units
    homeless = is_new if outgrown else ~np.isin(labels, labels[~is_new])
    if not homeless.any():
        return old
    cols = max(old.lattice.cols, wanted.cols)
    strip = Lattice(math.ceil(homeless.mean() * wanted.units / cols), cols)
    added = _train(vectors[homeless], labels[homeless], means, strip, device)
    # A copy of a unit never wins, so old rows are widened with empty cells.
    grid = old.centres.reshape(old.lattice.rows, old.lattice.cols, -1)
    widened = np.pad(grid, ((0, 0), (0, cols - old.lattice.cols), (0, 0)), "edge")
    centres = np.concatenate([widened.reshape(-1, added.shape[1]), added])
    return Prototypes(centres, Lattice(old.lattice.rows + strip.rows, cols))


def map_of_cells(
    old: Prototypes, cells: Ints, vectors: Floats, labels: Ints, means: Floats, placed: Mask
) -> Prototypes:
    """The old lattice in a new space, from the (row, col) `cells` of the `placed` vectors."""
    assert old.lattice
    # An empty cell lies too far away to win.
    centres = np.full((old.lattice.units, vectors.shape[1]), 3 * np.abs(vectors).max() + 1)
    if placed.any():
        units, members = np.unique(cells @ (old.lattice.cols, 1), return_inverse=True)
        centres[units] = group_means(_drawn_together(vectors, labels, means)[placed], members)
    return Prototypes(centres.astype(np.float32), old.lattice)


def _fill_gaps(x: Floats, centres: Floats, device: Device) -> Floats:
    """A map leaves the units between two clusters empty, which would be holes in the mosaic.

    Each moves right beside the closest busy unit, and so takes the members on its own side.
    """
    for _ in range(_FILLING_ROUNDS):
        units = winners(x, centres, device)
        counts = np.bincount(units, minlength=len(centres))
        centres[counts > 0] = group_means(x, units)[np.unique(units)]
        empty, busy = counts == 0, centres[counts > 1]
        if not (empty.any() and len(busy)):
            break
        donors = busy[winners(centres[empty], busy, device)]
        centres[empty] = donors + 0.01 * (centres[empty] - donors)
    return centres


def place_on_map(
    vectors: Floats, labels: Ints, means: Floats, layout: Prototypes, device: Device = "cpu"
) -> list[tuple[int, int]]:
    """Each vector's row and column."""
    assert layout.lattice

    def units(some: Floats, own: Ints) -> Ints:
        return winners(_drawn_together(some, own, means), layout.centres, device)

    cells = [divmod(unit, layout.lattice.cols) for unit in range(len(layout.centres))]
    return [cells[unit] for unit in over_blocks(units, vectors, labels).tolist()]
