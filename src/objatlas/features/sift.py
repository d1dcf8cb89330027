"""Lowe's SIFT on affine frames: 4 x 4 cells, each as wide as the region's radius, by 8 directions.

Bins run down, across, then round from the frame's x axis towards its y axis.
"""

import numpy as np
from numpy import float32
from numpy.typing import NDArray

from objatlas.core.kernels import kernel
from objatlas.core.types import Floats, Frames, Ints
from objatlas.imaging.patches import gaussian_window, patch_room, polar_gradients, sample_patch
from objatlas.imaging.scale_space import ScaleSpace

DIMENSIONS = 128

# Lengths are in radii of the region.
_CELLS, _DIRECTIONS = 4, 8
_SIDE, _STEP, _BLUR = 32, 1 / 6.4, 0.11
_CLIP, _FULL_SCALE = 0.2, 512
_COMPASS_BINS, _COMPASS_SIDE, _COMPASS_STEP, _COMPASS_BLUR, _COMPASS_WINDOW = 36, 16, 0.2, 0.3, 0.5
_RIVAL = 0.8  # A second direction this strong gives a second frame.


def describe(space: ScaleSpace, frames: Frames, *, root: bool = False) -> NDArray[np.uint8]:
    """(n, 128) unit vectors times 512. With `root` they are RootSIFT; a flat patch gives zeros."""
    places = (np.arange(_SIDE) - (_SIDE - 1) / 2) * _STEP
    shares = (1 - np.abs(places - (np.arange(_CELLS)[:, None] - (_CELLS - 1) / 2))).clip(0)
    pooling = (shares * gaussian_window(_SIDE, _CELLS / 2 / _STEP)).astype(np.float32)
    levels = space.levels_for(_BLUR * frames.radii)
    descriptors = np.zeros((len(frames), DIMENSIONS), np.uint8)
    _describe(space.pixels, levels, frames.affine, pooling, root, descriptors)
    return descriptors


@kernel
def _describe(
    pixels: Floats,
    levels: Ints,
    frames: Floats,
    pooling: Floats,
    root: bool,
    descriptors: NDArray[np.uint8],
) -> None:
    """Window and cell shares are both separable, so rows are pooled first and columns after."""
    room = patch_room(_SIDE)
    sizes, angles = np.empty((_SIDE, _SIDE), np.float32), np.empty((_SIDE, _SIDE), np.float32)
    planes = np.empty((_SIDE, _DIRECTIONS * _SIDE), np.float32)
    band = np.empty(_DIRECTIONS * _SIDE, np.float32)
    bins = np.empty(DIMENSIONS, np.float32)
    for n in range(len(frames)):
        patch = sample_patch(pixels, levels[n], frames[n], _STEP, room)
        polar_gradients(patch, _DIRECTIONS, sizes, angles)
        for i in range(1, _SIDE - 1):
            for direction in range(_DIRECTIONS):
                for j in range(_SIDE):
                    gap = abs(angles[i, j] - float32(direction))
                    share = float32(1) - min(gap, float32(_DIRECTIONS) - gap)
                    planes[i, direction * _SIDE + j] = sizes[i, j] * max(share, float32(0))
        for down in range(_CELLS):
            band[:] = 0
            for i in range(1, _SIDE - 1):
                weight = pooling[down, i]
                if weight > 0:
                    for j in range(len(band)):
                        band[j] += weight * planes[i, j]
            for across in range(_CELLS):
                for direction in range(_DIRECTIONS):
                    total = float32(0)
                    for j in range(_SIDE):
                        total += pooling[across, j] * band[direction * _SIDE + j]
                    bins[(down * _CELLS + across) * _DIRECTIONS + direction] = total
        _normalise(bins, root, descriptors[n])


@kernel
def _normalise(bins: Floats, root: bool, descriptor: NDArray[np.uint8]) -> None:
    squares = float32(0)
    for value in bins:
        squares += value * value
    if squares < 1e-4:  # only rounding noise
        return
    ceiling, squares = float32(_CLIP) * np.sqrt(squares), float32(0)
    for i in range(DIMENSIONS):
        clipped = min(bins[i], ceiling)
        bins[i] = np.sqrt(clipped) if root else clipped
        squares += bins[i] * bins[i]
    scale = float32(_FULL_SCALE) / np.sqrt(squares)
    for i in range(DIMENSIONS):
        descriptor[i] = np.int32(min(bins[i] * scale + float32(0.5), float32(255)))


def orient(space: ScaleSpace, frames: Frames) -> Frames:
    """Turn each frame's x axis to its dominant gradient: one frame for each rival direction."""
    window = gaussian_window(_COMPASS_SIDE, _COMPASS_WINDOW / _COMPASS_STEP)
    levels = space.levels_for(_COMPASS_BLUR * frames.radii)
    owners, angles = _dominant_directions(space.pixels, levels, frames.affine, window)
    turned, cos, sin = frames[owners], np.cos(angles)[:, None], np.sin(angles)[:, None]
    x, y = turned.affine[:, :, 0].copy(), turned.affine[:, :, 1].copy()
    turned.affine[:, :, 0], turned.affine[:, :, 1] = cos * x + sin * y, cos * y - sin * x
    return turned


@kernel
def _dominant_directions(
    pixels: Floats, levels: Ints, frames: Floats, window: Floats
) -> tuple[Ints, Floats]:
    bins, count = _COMPASS_BINS, 0
    owners, found = np.empty(len(frames) * bins // 2, np.int64), np.empty(len(frames) * bins // 2)
    room = patch_room(_COMPASS_SIDE)
    sizes, angles = np.zeros_like(room[0]), np.zeros_like(room[0])
    votes, smooth = np.empty(bins), np.empty(bins)
    for n in range(len(frames)):
        patch = sample_patch(pixels, levels[n], frames[n], _COMPASS_STEP, room)
        polar_gradients(patch, bins, sizes, angles)
        votes[:] = 0
        for i in range(1, _COMPASS_SIDE - 1):
            for j in range(1, _COMPASS_SIDE - 1):
                lower, weight = int(angles[i, j]), window[i] * window[j] * sizes[i, j]
                votes[lower % bins] += weight * (lower + 1 - angles[i, j])
                votes[(lower + 1) % bins] += weight * (angles[i, j] - lower)
        strongest = 0.0
        for b in range(bins):
            smooth[b] = 6 * votes[b] + 4 * (votes[b - 1] + votes[b + 1 - bins])
            smooth[b] += votes[b - 2] + votes[b + 2 - bins]
            strongest = max(strongest, smooth[b])
        for b in range(bins):
            before, here, after = smooth[b - 1], smooth[b], smooth[b + 1 - bins]
            if here > before and here >= after and here >= _RIVAL * strongest:
                offset = (before - after) / (2 * (before - 2 * here + after))
                owners[count], found[count] = n, (b + offset) * 2 * np.pi / bins
                count += 1
    return owners[:count], found[:count]
