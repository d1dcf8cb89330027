"""Plain backdrops, as behind specimens, products and drawings, and the things that lie on them.

The model is at its worst there: a blank patch has nothing to attend to but the objects, and so
blurs into them.
"""

import numpy as np
from scipy import ndimage

from objatlas.core.types import Floats, Mask, Pixels

_STEP = 2  # pixels to a sample
_ROUGHLY, _TOLERANCE = 48, 16  # levels of the channel that differs most
_PLAIN_FRAME = 0.85
_SMALLEST, _LEAST_SHARE = 0.002, 0.04  # of the picture, and of the largest thing
_MOST_THINGS = 100
_PRINT_SHARE, _PRINT_FILL = 0.35, 0.88


def find_backdrop(pixels: Pixels) -> Mask | None:
    """What reaches in from the frame in one smoothly shaded colour, if most of the frame has it."""
    samples = ndimage.uniform_filter(pixels.astype(np.float32), (3, 3, 1))[::_STEP, ::_STEP]
    y, x = np.meshgrid(*(np.linspace(-1, 1, n) for n in samples.shape[:2]), indexing="ij")
    # x * x and y * y are told apart only along the sides, which is enough for a vignette.
    terms, frame = np.dstack([x**0, x, y, x * y, x * x, y * y]), np.maximum(abs(x), abs(y)) == 1
    usual = frame & (np.abs(samples - np.median(samples[frame], 0)).max(2) < _ROUGHLY)
    if usual.sum() < _PLAIN_FRAME * frame.sum():
        return None
    shading = terms @ np.linalg.lstsq(terms[usual], samples[usual])[0]
    plain = np.abs(samples - shading).max(2) < _TOLERANCE
    if plain[frame].mean() < _PLAIN_FRAME:
        return None
    pieces = ndimage.label(plain)[0]
    return plain & np.isin(pieces, pieces[frame])


def coverage(mask: Mask, grid: tuple[int, int]) -> Floats:
    """The share of each patch that the mask covers."""
    rows, cols = (np.arange(n) * count // n for n, count in zip(mask.shape, grid, strict=True))
    patches = (rows[:, None] * grid[1] + cols).ravel()
    return np.bincount(patches, mask.ravel()) / np.bincount(patches)


def things_on(backdrop: Mask, grid: tuple[int, int]) -> Floats:
    """(things, patches): the coverage of each sizeable piece that is not backdrop."""
    pieces = ndimage.label(~backdrop, np.ones((3, 3)))[0]
    areas = np.bincount(pieces.ravel())[1:]
    least = max(_SMALLEST * backdrop.size, _LEAST_SHARE * areas.max(initial=0))
    largest = [n for n in np.argsort(-areas, kind="stable")[:_MOST_THINGS] if areas[n] >= least]
    masks = [pieces == n + 1 for n in largest]
    shares = [coverage(mask, grid) for mask in masks if not _is_print(mask)]
    return np.array(shares).reshape(-1, grid[0] * grid[1])


def _is_print(mask: Mask) -> bool:
    """A large rectangle is a picture with a margin, whose objects are inside it."""
    window = ndimage.find_objects(mask.view(np.uint8))[0]
    return bool(mask[window].size > _PRINT_SHARE * mask.size and mask[window].mean() > _PRINT_FILL)
