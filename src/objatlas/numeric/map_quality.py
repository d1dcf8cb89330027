"""How well a self-organising map fits its data."""

import numpy as np

from objatlas.core.types import Floats, Lattice
from objatlas.numeric.lattice import touching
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
