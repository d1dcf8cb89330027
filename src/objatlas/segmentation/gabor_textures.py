"""Jain and Farrokhnia's texture segmentation with Gabor filters."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from objatlas.core.types import Floats, Ints
from objatlas.segmentation.images import checked_pixels, checked_regions, enlarged, numbered
from objatlas.segmentation.texture_clusters import cluster, coordinates
from objatlas.segmentation.texture_features import cell_size, log_envelopes, texture_energies
from objatlas.segmentation.texture_merging import texture_shares


def gabor(
    image: ArrayLike,
    regions: int | None = None,
    *,
    paper: bool = False,
    explained: float | None = None,
    seed: int = 0,
) -> Ints:
    """Labels (height, width) for an image's textures, from 0, largest first."""
    pixels, regions = checked_pixels(image), checked_regions(regions)
    if paper:
        cell = cell_size(pixels.shape, 512, 1)
        energies = texture_energies(pixels, cell, explained or 0.95)
        labels = cluster(np.dstack([energies, coordinates(energies.shape)]), regions, seed, 5)
        labels = enlarged(labels, (cell * labels.shape[0], cell * labels.shape[1]))
    else:
        cell = cell_size(pixels.shape, 128, 2)
        shares = texture_shares(log_envelopes(pixels, cell, explained or 1), regions, seed)
        labels = _winners(shares, cell)
    return numbered(labels[: pixels.shape[0], : pixels.shape[1]])


def _winners(shares: Floats, cell: int) -> Ints:
    """Each pixel's texture. Interpolating the shares puts borders between the cells' centres."""
    shape = cell * shares.shape[0], cell * shares.shape[1]
    labels, best = np.zeros(shape, np.uint8), np.zeros(shape, np.float32)
    for texture in range(shares.shape[2]):
        share = cv2.resize(shares[..., texture], shape[::-1])
        labels[share > best] = texture
        np.maximum(best, share, out=best)
    return labels
