"""Geometry of a map's lattice. Adjacent units are one apart."""

import math

import numpy as np
import torch

from objatlas.core.types import Floats, Ints, Lattice, Mask

_HEXAGON_HEIGHT = math.sqrt(3) / 2
_GAUSSIAN_REACH = 4  # deviations
_BLOCK = 256


def positions(lattice: Lattice) -> Floats:
    """(units, 2) coordinates, down and across."""
    row, col = np.divmod(np.arange(lattice.units), lattice.cols)
    if lattice.hexagonal:
        return np.column_stack([row * _HEXAGON_HEIGHT, col + row % 2 / 2])
    return np.column_stack([row, col]).astype(float)


def distance(lattice: Lattice, a: Ints, b: Ints) -> Floats:
    """How far units a and b lie apart, pair by pair, going round the edges where they wrap."""
    where = positions(lattice)
    gap = np.abs(where[a] - where[b])
    if lattice.wrap:
        height = lattice.rows * (_HEXAGON_HEIGHT if lattice.hexagonal else 1)
        gap = np.minimum(gap, (height, lattice.cols) - gap)
    return np.linalg.norm(gap, axis=-1)


def touching(lattice: Lattice, a: Ints, b: Ints) -> Mask:
    """Whether cells share an edge or a corner: 8 on a rectangular lattice, 6 on a hexagonal."""
    return distance(lattice, a, b) < 1.5


def edges(lattice: Lattice) -> Ints:
    """(m, 2) pairs of cells that share an edge, each pair in both directions."""
    unit = np.arange(lattice.units)[:, None]
    down, across = np.mgrid[-1:2, -1:2].reshape(2, 1, 9)
    row, col = np.divmod(unit, lattice.cols)
    other = (row + down) % lattice.rows * lattice.cols + (col + across) % lattice.cols
    a, b = np.divmod(np.unique(unit * lattice.units + other), lattice.units)
    return np.column_stack([a, b])[np.isclose(distance(lattice, a, b), 1)]


def smooth(lattice: Lattice, values: torch.Tensor, sigma: float) -> torch.Tensor:
    """For each unit, the sum of all (units, d) values, weighted by a Gaussian of their distance.

    The Gaussian is separable, so this is one pass along the rows and one along the columns.
    A hexagonal lattice is every other site of a rectangular one with half the column spacing.
    """
    unit = torch.arange(lattice.units, device=values.device)
    row, col, width = unit // lattice.cols, unit % lattice.cols, lattice.cols
    row_step = col_step = 1.0
    if lattice.hexagonal:
        col, width, row_step, col_step = 2 * col + row % 2, 2 * width, _HEXAGON_HEIGHT, 0.5
    grid = values.new_zeros(lattice.rows, width, values.shape[1])
    grid[row, col] = values
    grid = _blur_first_axis(grid, sigma / row_step, lattice.wrap).transpose(0, 1)
    return _blur_first_axis(grid, sigma / col_step, lattice.wrap)[col, row]


def _blur_first_axis(grid: torch.Tensor, sigma: float, wrap: bool) -> torch.Tensor:
    """A banded product, block by block, so that a long ring costs its length times the reach."""
    length, flat = len(grid), grid.flatten(1)
    reach = min(math.ceil(_GAUSSIAN_REACH * sigma), length)
    blocks = []
    for start in range(0, length, _BLOCK):
        stop = min(start + _BLOCK, length)
        window = np.arange(start - reach, stop + reach)
        window = np.unique(window % length if wrap else window.clip(0, length - 1))
        sources = torch.from_numpy(window).to(grid.device)
        gap = (torch.arange(start, stop, device=grid.device)[:, None] - sources).abs()
        if wrap:
            gap = torch.minimum(gap, length - gap)
        weights = torch.exp(-0.5 * (gap.clamp(max=reach) / sigma) ** 2) * (gap <= reach)
        blocks.append(weights @ flat[sources])
    return torch.cat(blocks).view(grid.shape)
