"""The nearest-neighbour graph."""

import numpy as np
from scipy.sparse import csr_array

from objatlas.core.types import Floats, Ints
from objatlas.numeric.blocks import over_blocks
from objatlas.numeric.groups import unit_rows


def neighbour_graph(indices: Ints) -> csr_array:
    """A symmetric graph from (n, k) neighbours: weight 1 for mutual ones, else a half."""
    n, k = indices.shape
    halves = np.full(n * k, 0.5, np.float32)
    directed = csr_array((halves, indices.ravel(), np.arange(n + 1) * k), shape=(n, n))
    return directed + directed.T


def diffuse(x: Floats, graph: csr_array, steps: int, stay: float = 0.15) -> Floats:
    """Move each unit row towards its neighbours' mean, which removes what they do not share."""

    def moved(own: Floats, edges: csr_array) -> Floats:
        degrees = edges.sum(1).clip(1e-6)[:, None]
        return unit_rows(stay * own + (1 - stay) * (edges @ x) / degrees)

    for _ in range(steps):
        x = over_blocks(moved, x, graph)
    return x
