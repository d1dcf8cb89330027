"""The data types that pass between layers."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Ints = NDArray[np.integer]
Mask = NDArray[np.bool_]
Pixels = NDArray[np.uint8]


@dataclass(frozen=True)
class Lattice:
    """Where a map's units sit. Units are numbered row by row.

    `wrap` joins opposite edges: a torus, or with one row a ring. A hexagonal lattice shifts its
    odd rows half a unit to the right.
    """

    rows: int
    cols: int
    wrap: bool = False
    hexagonal: bool = False

    def __post_init__(self) -> None:
        if self.rows < 1 or self.cols < 1:
            raise ValueError(f"a map needs a row and a column, not {self.rows} x {self.cols}")
        if self.wrap and self.hexagonal and self.rows > 1 and self.rows % 2:
            raise ValueError(f"a hexagonal torus needs an even number of rows, not {self.rows}")

    @property
    def units(self) -> int:
        return self.rows * self.cols


@dataclass(frozen=True)
class Prototypes:
    """(units, d) centres, with their lattice if they form a map."""

    centres: Floats
    lattice: Lattice | None = None


@dataclass(frozen=True)
class Grouping:
    """A label and a confidence from 0 to 1 for each item.

    `levels` holds other labellings of the items: negative keys are coarser, positive ones finer.
    """

    labels: Ints
    confidence: Floats
    levels: Mapping[int, Ints] = field(default_factory=dict)
