"""Jain and Farrokhnia's texture segmentation with Gabor filters."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from objatlas.core.segmenting import Segmenting
from objatlas.core.types import Floats, Ints, Pixels
from objatlas.segmentation.images import checked_pixels, enlarged, numbered
from objatlas.segmentation.texture_clusters import cluster, coordinates
from objatlas.segmentation.texture_features import (
    blurred,
    cell_size,
    log_envelopes,
    texture_energies,
)
from objatlas.segmentation.texture_merging import MOST_MERGED, texture_shares

_PAPER_EXPLAINED = 0.95


def gabor(
    image: ArrayLike,
    regions: int | None = None,
    *,
    paper: bool = False,
    explained: float | None = None,
    seed: int = 0,
) -> Ints:
    """(height, width) int32 labels of an image's textures, from 0, largest first.

    A texture that lies in several places has one label. `regions` is the number of labels, if the
    image has as many pixels; without it, the number is estimated.

    `paper` clusters the texture energies of the grey image with k-means, and no more. The default
    adds colour, merges many clusters into few, and sharpens their borders.

    Only the strongest filters are kept, which together explain the share `explained` of the
    variance: 0.95 for `paper`, and otherwise all.
    """
    Segmenting(method="gabor", regions=regions, paper=paper, explained=explained, seed=seed)
    pixels = checked_pixels(image)
    height, width = pixels.shape[:2]
    count = None if regions is None else min(int(regions), height * width)
    if count == 1 or (not count and _is_flat(pixels)):
        return np.zeros((height, width), np.int32)
    with np.errstate(invalid="ignore"):  # OpenBLAS's false alarms, as in `serial_algebra`.
        if paper:
            labels = _as_published(pixels, count, explained or _PAPER_EXPLAINED, seed)
        else:
            labels = _refined(pixels, count, explained or 1, seed)
    return _divided(numbered(labels[:height, :width]), count or 1)


def _as_published(pixels: Pixels, count: int | None, explained: float, seed: int) -> Ints:
    cell = cell_size(pixels.shape, side=256, least=1)
    return _clustered(texture_energies(pixels, cell, explained), cell, count, seed)


def _refined(pixels: Pixels, count: int | None, explained: float, seed: int) -> Ints:
    cell = cell_size(pixels.shape, side=128, least=2)
    features = log_envelopes(pixels, cell, explained)
    if count and count > MOST_MERGED:
        return _clustered(blurred(features, 1.5), cell, count, seed)
    return _winners(texture_shares(features, count, seed), cell)


def _clustered(features: Floats, cell: int, count: int | None, seed: int) -> Ints:
    labels = cluster(np.dstack([features, coordinates(features.shape)]), count, seed, restarts=5)
    return enlarged(labels, (cell * labels.shape[0], cell * labels.shape[1]))


def _winners(shares: Floats, cell: int) -> Ints:
    """Each pixel's texture. Interpolating the shares puts borders between the cells' centres."""
    shape = cell * shares.shape[0], cell * shares.shape[1]
    labels, best = np.zeros(shape, np.uint8), np.zeros(shape, np.float32)
    for texture in range(shares.shape[2]):
        share = cv2.resize(shares[..., texture], shape[::-1])
        labels[share > best] = texture
        np.maximum(best, share, out=best)
    return labels


def _is_flat(pixels: Pixels) -> bool:
    return bool((pixels[0] == pixels[0, 0]).all() and (pixels == pixels[0]).all())


def _divided(labels: Ints, count: int) -> Ints:
    """If the features gave fewer regions than `count`, the largest are cut into equal bands."""
    if (missing := count - int(labels.max()) - 1) <= 0:
        return labels
    sizes = np.bincount(labels.ravel())
    spare = np.cumsum(sizes - 1)
    bands = 1 + np.diff(-(-spare * missing // spare[-1]), prepend=0)
    lengths = [np.diff(np.arange(n + 1) * size // n) for size, n in zip(sizes, bands, strict=True)]
    divided = np.empty(labels.size, np.int32)
    order = np.argsort(labels.astype(np.uint16), axis=None, kind="stable")
    divided[order] = np.arange(count, dtype=np.int32).repeat(np.concatenate(lengths))
    return numbered(divided.reshape(labels.shape))
