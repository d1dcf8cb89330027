"""Geometry of a map's lattice. Adjacent units are one apart."""

import math

import numpy as np

from objatlas.core.types import Floats, Ints, Lattice, Mask

HEXAGON_HEIGHT = math.sqrt(3) / 2


def positions(lattice: Lattice) -> Floats:
    """(units, 2) coordinates, down and across."""
    row, col = np.divmod(np.arange(lattice.units), lattice.cols)
    if lattice.hexagonal:
        return np.column_stack([row * HEXAGON_HEIGHT, col + row % 2 / 2])
    return np.column_stack([row, col]).astype(float)


def distance(lattice: Lattice, a: Ints, b: Ints) -> Floats:
    """How far units a and b lie apart, pair by pair, going round the edges where they wrap."""
    where = positions(lattice)
    gap = np.abs(where[a] - where[b])
    if lattice.wrap:
        height = lattice.rows * (HEXAGON_HEIGHT if lattice.hexagonal else 1)
        gap = np.minimum(gap, (height, lattice.cols) - gap)
    return np.linalg.norm(gap, axis=-1)


def touching(lattice: Lattice, a: Ints, b: Ints) -> Mask:
    """Whether cells share an edge or a corner: 8 on a rectangular lattice, 6 on a hexagonal."""
    return distance(lattice, a, b) < 1.5


def edges(lattice: Lattice) -> Ints:
    """(m, 2) pairs of cells that share an edge, each pair in both directions. For whole rows."""
    unit = np.arange(lattice.units)[:, None]
    down, across = np.mgrid[-1:2, -1:2].reshape(2, 1, 9)
    row, col = np.divmod(unit, lattice.cols)
    other = (row + down) % lattice.rows * lattice.cols + (col + across) % lattice.cols
    a, b = np.divmod(np.unique(unit * lattice.units + other), lattice.units)
    return np.column_stack([a, b])[np.isclose(distance(lattice, a, b), 1)]


def spaced_units(lattice: Lattice, spacing: int) -> Ints:
    """The units in evenly spread rows and columns, at most `spacing` apart, edges included."""

    def spread(length: int) -> Ints:
        span = length if lattice.wrap else length - 1
        steps = np.linspace(0, span, math.ceil(span / spacing) + 1).round().astype(int)
        return steps[:-1] if lattice.wrap else steps

    units = (spread(lattice.rows)[:, None] * lattice.cols + spread(lattice.cols)).ravel()
    return units[units < lattice.units]


def u_matrix(centres: Floats, lattice: Lattice) -> Floats:
    """(rows, cols): each centre's mean distance to those whose cells share an edge with its own."""
    a, b = edges(lattice).T
    totals = np.bincount(a, np.linalg.norm(centres[a] - centres[b], axis=1), lattice.units)
    return (totals / np.bincount(a, minlength=lattice.units).clip(1)).reshape(lattice.rows, -1)
