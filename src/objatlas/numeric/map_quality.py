"""How well a self-organising map fits its data, and where it is stretched."""

import numpy as np

from objatlas.core.types import Floats, Lattice
from objatlas.numeric.lattice import edges, touching
from objatlas.numeric.nearest import Device, nearest


def quantisation_error(x: Floats, centres: Floats, device: Device = "cpu") -> float:
    """The mean distance from a row to its nearest centre."""
    return float(np.sqrt(nearest(x, centres, 1, device)[1]).mean())


def topographic_error(
    x: Floats, centres: Floats, lattice: Lattice, device: Device = "cpu"
) -> float:
    """The share of rows whose two nearest units do not touch."""
    winners, _ = nearest(x, centres, min(2, lattice.units), device)
    return float(1 - touching(lattice, winners[:, 0], winners[:, -1]).mean())


def u_matrix(centres: Floats, lattice: Lattice) -> Floats:
    """(rows, cols): each centre's mean distance to those whose cells share an edge with its own."""
    a, b = edges(lattice).T
    totals = np.bincount(a, np.linalg.norm(centres[a] - centres[b], axis=1), lattice.units)
    return (totals / np.bincount(a, minlength=lattice.units).clip(1)).reshape(lattice.rows, -1)
