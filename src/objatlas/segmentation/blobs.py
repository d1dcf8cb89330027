"""A picture as Blobworld stores it: a few blobs, each with its colours and its texture."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from objatlas.core.types import Floats, Ints
from objatlas.imaging.colour import to_lab
from objatlas.segmentation.blob_features import measure_texture
from objatlas.segmentation.blob_regions import WORKING_PIXELS, segment_lab
from objatlas.segmentation.images import checked_pixels, enlarged, reduced

BINS = (5, 10, 10)  # of L*, a* and b*
COLOURS = BINS[0] * BINS[1] * BINS[2]
_BIN_WIDTH = 20
_LOWEST = np.array([0, -100, -100], np.float32)
_SMALLEST_BLOB = 0.01  # of the picture


@dataclass(frozen=True)
class Blobs:
    """One picture's blobs, largest first. There is always at least one."""

    labels: Ints  # (h, w): each pixel's blob, or -1 where there is none
    colours: Floats  # (n, 500) float32 histograms, each summing to 1
    textures: Floats  # (n, 2) float32: mean contrast, and mean anisotropy times contrast
    areas: Floats  # (n,) float32 shares of the picture

    def __len__(self) -> int:
        return len(self.areas)


def find_blobs(pixels: ArrayLike, *, paper: bool = False, seed: int = 0) -> Blobs:
    """The regions of `blobworld` that cover at least 1% of the picture, described.

    The work is done on WORKING_PIXELS, so a larger picture gives only finer `labels`.
    """
    pixels = checked_pixels(pixels)
    lab = to_lab(reduced(pixels, WORKING_PIXELS))
    texture = measure_texture(lab[..., 0])
    labels = segment_lab(lab, texture, None, paper, seed)
    flat = labels.ravel()
    sizes = np.bincount(flat)
    count = max(1, int((sizes >= _SMALLEST_BLOB * flat.size).sum()))
    maps = texture.contrast, texture.anisotropy * texture.contrast
    textures = np.column_stack([np.bincount(flat, m.ravel()) / sizes for m in maps])
    return Blobs(
        enlarged(np.where(labels < count, labels, -1), pixels.shape),
        colour_histograms(lab, np.minimum(labels, count))[:count],
        textures[:count].astype(np.float32),
        (sizes[:count] / flat.size).astype(np.float32),
    )


def colour_histograms(lab: Floats, labels: Ints) -> Floats:
    """(n, 500), for labels from 0 to n - 1. The outermost bins take all that lies beyond them."""
    cells = ((lab.reshape(-1, 3) - _LOWEST) / _BIN_WIDTH).astype(int)
    bins = labels.ravel() * COLOURS + np.ravel_multi_index(tuple(cells.T), BINS, mode="clip")
    counts = np.bincount(bins, minlength=(labels.max() + 1) * COLOURS).reshape(-1, COLOURS)
    return (counts / counts.sum(axis=1, keepdims=True)).astype(np.float32)
