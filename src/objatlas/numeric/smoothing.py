"""Gaussian smoothing over a map's lattice."""

import math

import numpy as np
import torch

from objatlas.core.types import Ints, Lattice
from objatlas.numeric.lattice import HEXAGON_HEIGHT

_GAUSSIAN_REACH = 4  # deviations
_BLOCK = 128


def smooth(
    lattice: Lattice, values: torch.Tensor, sigma: float, sources: Ints | None = None
) -> torch.Tensor:
    """For each unit, the sum of all (sources, d) values, weighted by a Gaussian of their distance.

    The Gaussian is separable, so this is one pass along the rows and one along the columns.
    A hexagonal lattice is every other site of a rectangular one with half the column spacing.
    """
    row, col = np.divmod(np.arange(lattice.units), lattice.cols)
    width, row_step, col_step = lattice.cols, 1.0, 1.0
    if lattice.hexagonal:
        col, width, row_step, col_step = 2 * col + row % 2, 2 * width, HEXAGON_HEIGHT, 0.5
    chosen = slice(None) if sources is None else sources
    rows, down = np.unique(row[chosen], return_inverse=True)
    cols, across = np.unique(col[chosen], return_inverse=True)
    grid = values.new_zeros(len(rows) * len(cols), values.shape[1])
    grid.index_copy_(0, torch.from_numpy(down * len(cols) + across).to(grid.device), values)
    grid = _spread(grid.view(len(rows), -1), rows, lattice.rows, sigma / row_step, lattice.wrap)
    grid = grid.view(lattice.rows, len(cols), -1).transpose(0, 1).flatten(1)
    grid = _spread(grid, cols, width, sigma / col_step, lattice.wrap)
    wanted = torch.from_numpy(col * lattice.rows + row).to(grid.device)
    return grid.view(width * lattice.rows, -1).index_select(0, wanted)


def _spread(
    values: torch.Tensor, places: Ints, length: int, sigma: float, wrap: bool
) -> torch.Tensor:
    """From values at some places of a line to all of them.

    A banded product, block by block, so that a long ring costs its length times the reach.
    """
    reach = math.ceil(_GAUSSIAN_REACH * sigma)
    blocks = []
    for start in range(0, length, _BLOCK):
        targets = np.arange(start, min(start + _BLOCK, length))
        ahead = (places - start + reach) % length if wrap else places - start + reach
        near = np.flatnonzero((ahead >= 0) & (ahead < len(targets) + 2 * reach))
        gap = np.abs(targets[:, None] - places[near]).astype(np.float32)
        if wrap:
            gap = np.minimum(gap, length - gap)
        weights = np.exp(-0.5 * (gap.clip(max=reach) / sigma) ** 2) * (gap <= reach)
        # Weights too small for a normal float32 would make the product many times slower.
        weights = torch.from_numpy(np.where(weights > 1e-20, weights, 0)).to(values.device)
        blocks.append(weights @ values.index_select(0, torch.from_numpy(near).to(values.device)))
    return torch.cat(blocks)
