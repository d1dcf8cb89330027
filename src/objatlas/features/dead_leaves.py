"""A made-up picture with the edges, scales and colours of a photograph."""

import numpy as np

from objatlas.core.types import Pixels

_LEAVES = 60


def dead_leaves(side: int, seed: int = 0) -> Pixels:
    """Ever smaller grainy ellipses, each laid over the ones before."""
    rng = np.random.default_rng(seed)
    picture = np.zeros((side, side, 3))
    y, x = np.ogrid[:side, :side]
    for radius in np.geomspace(1.5 * side, 3, _LEAVES):
        row, col = rng.uniform(0, side, 2)
        leaf = ((y - row) * rng.uniform(0.5, 2)) ** 2 + (x - col) ** 2 < radius**2
        colour = rng.uniform(20, 235) + rng.normal(0, 25, 3)
        picture[leaf] = colour + rng.normal(0, rng.uniform(0, 12), (leaf.sum(), 1))
    return picture.clip(0, 255).astype(np.uint8)
