"""What every segmenter does first and last: checking and shrinking pixels, and tidying labels."""

import math

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from objatlas.core.errors import UsageError
from objatlas.core.segmenting import checked_regions as checked_regions
from objatlas.core.types import Ints, Pixels
from objatlas.imaging.tones import to_eight_bits, to_srgb, with_plain_channels
from objatlas.numeric.runs import runs

_ROUNDING = 0.8  # The blur that takes the steps out of a border, in pixels of the small picture.
_REACH = 3  # of that blur and the interpolation after it


def checked_pixels(image: ArrayLike) -> Pixels:
    """(height, width, 3) 8-bit pixels, from grey or RGB of any real type, with or without alpha.

    Values are scaled, and transparency is filled, as they would be in a file. The result may be
    the caller's own array: do not write to it.
    """
    samples = np.asarray(with_plain_channels(image) if isinstance(image, Image.Image) else image)
    if samples.dtype.kind not in "buif":
        given = samples.dtype if samples.ndim else type(image).__name__
        raise UsageError(f"image must be an array of real numbers, not of {given}")
    shape = samples.shape
    if samples.ndim == 2:
        samples = samples[..., None]
    if samples.ndim != 3 or samples.shape[2] > 4 or not samples.size:
        raise UsageError(
            f"image must be (height, width) or (height, width, 1 to 4 channels), not {shape}"
        )
    channels = samples.shape[2]
    if samples.dtype == np.uint8 and channels == 3:
        return np.ascontiguousarray(samples)
    if samples.dtype == np.uint8:
        picture = Image.fromarray(samples[..., 0] if channels == 1 else samples)
    elif channels in (2, 4):
        picture = to_eight_bits(samples[..., :-1], samples[..., -1])
    else:
        picture = to_eight_bits(samples)
    return np.array(to_srgb(picture, None))


def reduced(pixels: Pixels, most_pixels: int) -> Pixels:
    """Averaged down to at most so many pixels, in its own proportions; never enlarged."""
    height, width = pixels.shape[:2]
    if height * width <= most_pixels:
        return pixels
    zoom = math.sqrt(most_pixels / (height * width))
    # A side that cannot go under one pixel leaves the rest of the shrinking to the other.
    size = [min(max(1, int(side * zoom)), most_pixels) for side in (width, height)]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)


def enlarged(labels: Ints, shape: tuple[int, ...]) -> Ints:
    """The same labels, as int32, on a (height, width) grid, with smooth borders.

    Each region's blurred mask is interpolated, and a pixel goes to the highest.
    """
    from scipy.ndimage import find_objects  # Some users of this module are spared its import.

    if labels.shape == tuple(shape[:2]):
        return labels.astype(np.int32, copy=False)
    values, ranks, lengths = _ranked_runs(labels)
    ranks = ranks.repeat(lengths).reshape(labels.shape)
    large, highest = np.zeros(shape[:2], np.int32), np.zeros(shape[:2], np.uint8)
    for rank, extent in enumerate(find_objects(ranks + 1)):
        (rows, large_rows, top, bottom), (cols, large_cols, left, right) = map(
            _span, extent, labels.shape, shape[:2]
        )
        window = large_rows, large_cols
        if not (best := highest[window]).size:
            continue
        blurred = cv2.GaussianBlur(
            (ranks[rows, cols] == rank).astype(np.float32), (5, 5), _ROUNDING
        )
        # With every peak at the same height, the blur cannot erase a small region.
        mask = Image.fromarray(np.ceil(blurred / blurred.max() * 255).astype(np.uint8))
        box = left, top, right, bottom
        claim = np.asarray(mask.resize(best.shape[::-1], Image.Resampling.BILINEAR, box))
        np.copyto(large[window], values[rank], where=claim > best, casting="unsafe")
        np.maximum(best, claim, out=best)
    return large


def _span(extent: slice, small: int, large: int) -> tuple[slice, slice, float, float]:
    """Along one axis: a region's surroundings, the large pixels inside them, and where those
    begin and end within the surroundings."""
    start, stop = max(extent.start - _REACH, 0), min(extent.stop + _REACH, small)
    first, last = -(-start * large // small), stop * large // small
    ends = first * small / large - start, last * small / large - start
    return slice(start, stop), slice(first, last), *ends


def numbered(labels: Ints) -> Ints:
    """The same regions as int32 from 0 without gaps, largest first."""
    _, regions, lengths = _ranked_runs(labels)
    ranks = np.argsort(np.argsort(-np.bincount(regions, lengths), kind="stable"))
    return ranks.astype(np.int32)[regions].repeat(lengths).reshape(labels.shape)


def _ranked_runs(labels: Ints) -> tuple[Ints, Ints, Ints]:
    """The distinct labels; and for each run of equal ones, its rank among them and its length."""
    flat = labels.ravel()
    starts, lengths = runs(flat)
    return *np.unique(flat[starts], return_inverse=True), lengths


def connected(labels: Ints) -> Ints:
    """Each piece of a region, joined through pixels' sides, as a region: numbered as above."""
    height, width = labels.shape
    # Pixels lie at the even places of a finer grid, and the places between them join equals.
    grid = np.zeros((2 * height - 1, 2 * width - 1), np.uint8)
    grid[::2, ::2] = 1
    grid[::2, 1::2] = labels[:, 1:] == labels[:, :-1]
    grid[1::2, ::2] = labels[1:] == labels[:-1]
    return numbered(cv2.connectedComponents(grid, connectivity=4)[1][::2, ::2])
