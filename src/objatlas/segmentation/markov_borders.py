"""Borders at pixel level: each pixel near one goes to the region whose field explains it best."""

from collections.abc import Callable

import cv2
import numpy as np
from scipy.ndimage import find_objects

from objatlas.core.types import Floats, Ints
from objatlas.segmentation.images import connected

Window = tuple[slice, slice]
_SMOOTHING = 2.0  # the deviation, in pixels, of the window that pools evidence
_MOST_EVIDENCE = 2.0  # from one pixel, in nats
_COHESION = 0.5  # what a pixel counts for the region that it is in, which keeps borders smooth
_ROUNDS = 3


def refined(labels: Ints, surprise: Callable[[int, Window], Floats], reach: int) -> Ints:
    """The same regions, each still in one piece, with borders moved by up to `reach` pixels.

    `surprise(region, window)` is minus the log density of the window's pixels in that region.
    """
    windows = [_widened(extent, reach + int(2 * _SMOOTHING)) for extent in find_objects(labels + 1)]
    surprises = [surprise(region, window) for region, window in enumerate(windows)]
    square = np.ones((2 * reach + 1, 2 * reach + 1), np.uint8)
    near = [
        cv2.dilate((labels[window] == region).view(np.uint8), square).view(bool)
        for region, window in enumerate(windows)
    ]
    start = labels
    for _ in range(_ROUNDS):
        present = np.zeros(labels.shape, np.float32)
        for region, window in enumerate(windows):
            np.copyto(present[window], surprises[region], where=labels[window] == region)
        moved, best = labels.copy(), np.full(labels.shape, -np.inf, np.float32)
        for region, window in enumerate(windows):
            # One pixel says little, and at an edge it can say anything: so clip, then pool.
            gain = np.clip(present[window] - surprises[region], -_MOST_EVIDENCE, _MOST_EVIDENCE)
            gain += (labels[window] == region) * np.float32(_COHESION)
            score = cv2.GaussianBlur(gain, (0, 0), _SMOOTHING)
            wins = near[region] & (score > best[window])
            np.copyto(best[window], score, where=wins)
            np.copyto(moved[window], region, where=wins)
        labels = moved
    # A region that its neighbours overran takes its pixels back, so that the count holds.
    while (lost := np.bincount(labels.ravel(), minlength=len(windows))[start] == 0).any():
        labels[lost] = start[lost]
    return in_one_piece(labels)


def _widened(window: Window, margin: int) -> Window:
    rows, cols = (slice(max(span.start - margin, 0), span.stop + margin) for span in window)
    return rows, cols


def in_one_piece(labels: Ints) -> Ints:
    """Each region keeps its largest piece, and its neighbours grow into the others."""
    pieces = connected(labels)
    owners = np.empty(pieces.max() + 1, labels.dtype)
    owners[pieces] = labels
    largest = np.unique(owners, return_index=True)[1]  # Pieces are numbered by size.
    kept = np.full(len(owners), -1, np.int32)
    kept[largest] = owners[largest]
    grid = np.pad(kept[pieces], 1, constant_values=-1)
    flat, steps = grid.ravel(), np.array([[-1], [1], [-grid.shape[1]], [grid.shape[1]]])
    waiting = np.flatnonzero(np.pad(kept[pieces] < 0, 1))
    while len(waiting):
        flat[waiting] = flat[waiting + steps].max(axis=0)
        waiting = waiting[flat[waiting] < 0]
    return grid[1:-1, 1:-1]
