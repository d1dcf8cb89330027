"""Kadir and Brady's salient regions: discs whose grey levels are varied, and change with size."""

import numpy as np
from numpy import float32

from objatlas.core.kernels import kernel
from objatlas.core.types import Floats, Frames, Ints

RADII = np.arange(3, 34)
BINS = 16
_STRIDE = 2  # between the centres that are tried, in pixels
_APART = 0.6  # Of its radius: how near a region's centre a weaker one of similar size may lie.
_SIMILAR = 2.0  # times the radius


def salient_regions(grey: Floats, most: int) -> Frames:
    """The most salient circles of a (height, width) image of levels from 0 to 255."""
    peaks = saliency_peaks(grey)
    peaks = peaks[np.argsort(-peaks[:, 3], kind="stable")]
    peaks = peaks[_unsuppressed(peaks, most)]
    return Frames.circles(peaks[:, :2], peaks[:, 2], peaks[:, 3])


def saliency_peaks(grey: Floats) -> Floats:
    """(n, 4) rows of x, y, radius and saliency, wherever the entropy peaks over the radius."""
    bins = (grey * (BINS / 256)).astype(np.int32).clip(0, BINS - 1)
    # Counts along each row, so that a disc's histogram takes two look-ups for each of its rows.
    running = np.zeros((len(grey), grey.shape[1] + 1, BINS), np.int16)
    np.cumsum(np.eye(BINS, dtype=np.int16)[bins], axis=1, out=running[:, 1:])
    rows = np.arange(RADII[-1] + 1)
    reaches = np.sqrt((RADII[:, None] ** 2 - rows**2).clip(0)).astype(np.int64)
    counts = np.arange((2 * RADII[-1] + 1) ** 2)
    return _peaks(running, RADII, reaches, (counts * np.log(counts.clip(1))).astype(np.float32))


@kernel
def _peaks(running: Ints, radii: Ints, reaches: Ints, count_logs: Floats) -> Floats:
    height, width = running.shape[0], running.shape[1] - 1
    found = np.empty(((height // _STRIDE + 1) * (width // _STRIDE + 1) * len(radii) // 2, 4))
    counts = np.empty((len(radii), width, BINS), np.int16)
    entropies, areas = np.empty(len(radii), np.float32), np.empty(len(radii), np.float32)
    total = 0
    for y in range(0, height, _STRIDE):
        fitting = np.searchsorted(radii, min(y, height - 1 - y, (width - 1) // 2), "right")
        for i in range(fitting):
            radius, span = radii[i], (width - 2 * radii[i]) * BINS
            sums = counts[i].ravel()[radius * BINS :]
            sums[:span] = 0
            for row in range(-radius, radius + 1):
                line, reach = running[y + row].ravel(), reaches[i, abs(row)]
                right, left = line[(radius + reach + 1) * BINS :], line[(radius - reach) * BINS :]
                for j in range(span):
                    sums[j] += right[j] - left[j]
            areas[i] = sums[:BINS].sum()
        for x in range(0, width, _STRIDE):
            sizes = min(fitting, np.searchsorted(radii, min(x, width - 1 - x), "right"))
            for i in range(sizes):
                logs = float32(0)
                for b in range(BINS):
                    logs += count_logs[np.uint16(counts[i, x, b])]
                entropies[i] = (count_logs[int(areas[i])] - logs) / areas[i]
            for i in range(1, sizes - 1):
                if entropies[i - 1] < entropies[i] > entropies[i + 1]:
                    change = float32(0)
                    for b in range(BINS):
                        change += abs(
                            counts[i, x, b] / areas[i] - counts[i - 1, x, b] / areas[i - 1]
                        )
                    found[total, 0], found[total, 1], found[total, 2] = x, y, radii[i]
                    found[total, 3] = entropies[i] * radii[i] * change
                    total += 1
    return found[:total]


@kernel
def _unsuppressed(peaks: Floats, most: int) -> Ints:
    kept, count = np.empty(most, np.int64), 0
    for i in range(len(peaks)):
        free = count < most
        for k in kept[:count]:
            larger, smaller = max(peaks[i, 2], peaks[k, 2]), min(peaks[i, 2], peaks[k, 2])
            gap = (peaks[i, 0] - peaks[k, 0]) ** 2 + (peaks[i, 1] - peaks[k, 1]) ** 2
            if larger < _SIMILAR * smaller and gap < (_APART * larger + _STRIDE) ** 2:
                free = False
                break
        if free:
            kept[count] = i
            count += 1
        if count == most:
            break
    return kept[:count]
