"""The data types that pass between layers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Floats = NDArray[np.floating]
Ints = NDArray[np.integer]
Mask = NDArray[np.bool_]
Pixels = NDArray[np.uint8]
Box = tuple[float, float, float, float]  # x1, y1, x2, y2
Rows: TypeAlias = "Floats | csr_array"  # Histograms are sparse, and all other vectors dense.


@dataclass(frozen=True)
class Frames:
    """Elliptical regions of an image, and how strongly each was detected.

    `affine` is (n, 2, 3): each [A | centre] maps the unit circle to a region, in (x, y) pixels
    with the first pixel's centre at (0, 0). A's first column is the region's orientation.
    """

    affine: Floats
    scores: Floats

    @classmethod
    def circles(cls, centres: Floats, radii: Floats, scores: Floats) -> Self:
        affine = np.zeros((len(centres), 2, 3), np.float32)
        affine[:, 0, 0] = affine[:, 1, 1] = radii
        affine[:, :, 2] = centres
        return cls(affine, np.asarray(scores, np.float32))

    @classmethod
    def joined(cls, parts: Sequence["Frames"]) -> Self:
        return cls(
            np.concatenate([np.empty((0, 2, 3), np.float32), *(part.affine for part in parts)]),
            np.concatenate([np.empty(0, np.float32), *(part.scores for part in parts)]),
        )

    @property
    def centres(self) -> Floats:
        return self.affine[:, :, 2]

    @property
    def radii(self) -> Floats:
        """Of the circles that have the regions' areas."""
        return np.sqrt(np.abs(np.linalg.det(self.affine[:, :, :2])))

    def resized(self, across: float, down: float) -> "Frames":
        """The same regions in an image that is so many times as wide and as high."""
        factors = np.array([across, down], np.float32)
        affine = self.affine * factors[:, None]
        affine[:, :, 2] += (factors - 1) / 2
        return Frames(affine, self.scores)

    def __len__(self) -> int:
        return len(self.affine)

    def __getitem__(self, chosen: int | Ints | Mask | slice) -> "Frames":
        """A single number gives frames of length one."""
        return Frames(self.affine[chosen].reshape(-1, 2, 3), np.atleast_1d(self.scores[chosen]))


@dataclass(frozen=True)
class Features:
    """One image's regions, a descriptor for each, and the image's width and height."""

    frames: Frames
    descriptors: NDArray[np.uint8]
    size: tuple[int, int]

    def cells(self, rows: int, cols: int) -> tuple[Ints, Ints]:
        """The row and column of each region's centre, in a grid laid over the image."""
        places = (self.frames.centres + 0.5) / self.size * (cols, rows)
        col, row = places.astype(int).clip(0, (cols - 1, rows - 1)).T
        return row, col

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, chosen: int | Ints | Mask | slice) -> "Features":
        return Features(self.frames[chosen], np.atleast_2d(self.descriptors[chosen]), self.size)


@dataclass(frozen=True)
class Survey:
    """A model's view of one picture, patch by patch. Patches are numbered row by row."""

    grid: tuple[int, int]  # rows and columns
    patches: Floats  # (n, d) unit vectors
    focus: Floats  # the attention that the class token pays to each patch
    attention: Floats  # (n, n): how each patch shares its attention among the patches
    affinity: Floats  # (n, n): from 0 to 1, how far two patches attend to the same places


@dataclass(frozen=True)
class Lattice:
    """Where a map's units sit. Units are numbered row by row.

    `wrap` joins opposite edges: a torus, or with one row a ring. A hexagonal lattice shifts its
    odd rows half a unit to the right. The last row lacks its last `missing` units.
    """

    rows: int
    cols: int
    wrap: bool = False
    hexagonal: bool = False
    missing: int = 0

    def __post_init__(self) -> None:
        if self.rows < 1 or self.cols < 1:
            raise ValueError(f"a map needs a row and a column, not {self.rows} x {self.cols}")
        if self.wrap and self.hexagonal and self.rows > 1 and self.rows % 2:
            raise ValueError(f"a hexagonal torus needs an even number of rows, not {self.rows}")

    @property
    def units(self) -> int:
        return self.rows * self.cols - self.missing


@dataclass(frozen=True)
class Prototypes:
    """(units, d) centres, with their lattice if they form a map."""

    centres: Floats
    lattice: Lattice | None = None
