"""The space in which categories are compared: relative to the collection, on a sphere."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from objatlas.core.types import Floats, Rows
from objatlas.numeric.blocks import over_blocks, spread_rows
from objatlas.numeric.groups import squared_norms, unit_rows
from objatlas.numeric.pca import Components, principal_components, signal_dimensions

DIMENSIONS = 128
_MOST_FITTED = 100_000  # rows
_HEIGHT = 0.7  # of the typical distance from the mean


def lift_height(centred: Floats) -> float:
    return _HEIGHT * float(np.sqrt(squared_norms(centred).mean())) or 1.0


def lift(centred: Floats, height: float) -> Floats:
    """Unit vectors with one more coordinate.

    Plain normalising would put all points along one ray from the mean on top of each other, which
    ruins low-dimensional data. Seen from `height` above the data, they stay apart.
    """
    above = np.full(len(centred), height, centred.dtype)
    return unit_rows(np.column_stack([centred, above])).astype(np.float32, copy=False)


@dataclass(frozen=True)
class Space:
    """Centring drops what the whole collection shares, so a narrow field is treated like a wide."""

    components: Components
    height: float

    @classmethod
    def fit(cls, vectors: Rows) -> Self:
        if vectors.shape[0] > _MOST_FITTED:
            vectors = vectors[spread_rows(vectors.shape[0], _MOST_FITTED)]
        count = (
            DIMENSIONS if isinstance(vectors, np.ndarray) else signal_dimensions(vectors.shape[0])
        )
        components = principal_components(vectors, count)
        return cls(components, lift_height(components.project(vectors)))

    def embed(self, vectors: Rows) -> Floats:
        return over_blocks(lambda some: lift(self.components.project(some), self.height), vectors)
