"""Peaks of a (levels, height, width) response, located between its samples."""

import numpy as np
from numpy import float32

from objatlas.core.kernels import kernel
from objatlas.core.types import Floats

_BORDER = 2
_MOVES = 4


@kernel
def find_peaks(response: Floats, scale_measure: Floats, threshold: float, joint: bool) -> Floats:
    """(n, 5) rows: x, y, level, height, and the peak's elongation (trace**2 / det, from 4 up).

    A peak tops its eight neighbours in an inner level, and `scale_measure` peaks there over the
    levels. With `joint`, it tops all 26 neighbours, and position and level are fitted together.
    """
    levels, height, width = response.shape
    found = np.empty((levels * (height // 2 + 1) * (width // 2 + 1), 5), np.float32)
    is_top = np.empty(width, np.bool_)
    count, least = 0, float32(threshold)
    for level in range(1, levels - 1):
        for y in range(_BORDER, height - _BORDER):
            above, row, below = response[level, y - 1], response[level, y], response[level, y + 1]
            for x in range(width - 2):
                # Of two equal samples, the first is the peak.
                earlier = max(max(above[x], above[x + 1]), max(above[x + 2], max(row[x], least)))
                later = max(max(below[x], below[x + 1]), max(below[x + 2], row[x + 2]))
                is_top[x + 1] = (row[x + 1] > earlier) & (row[x + 1] >= later)
            for x in range(_BORDER, width - _BORDER):
                if is_top[x] and _tops_other_levels(scale_measure, level, y, x, int(joint)):
                    count += _locate(response, scale_measure, level, y, x, joint, found[count])
    return found[:count].copy()


@kernel
def _tops_other_levels(measure: Floats, level: int, y: int, x: int, reach: int) -> bool:
    own = measure[level, y, x]
    for row in range(y - reach, y + reach + 1):
        for col in range(x - reach, x + reach + 1):
            if measure[level - 1, row, col] >= own or measure[level + 1, row, col] > own:
                return False
    return True


@kernel
def _locate(
    response: Floats, measure: Floats, level: int, y: int, x: int, joint: bool, out: Floats
) -> bool:
    """The top of the quadratic through the samples around. False if there is none close by."""
    for _ in range(_MOVES):
        r, finer, coarser = response[level], measure[level - 1], measure[level + 1]
        gx, gy = (r[y, x + 1] - r[y, x - 1]) / 2, (r[y + 1, x] - r[y - 1, x]) / 2
        gs = (coarser[y, x] - finer[y, x]) / 2
        xx = r[y, x + 1] + r[y, x - 1] - 2 * r[y, x]
        yy = r[y + 1, x] + r[y - 1, x] - 2 * r[y, x]
        ss = coarser[y, x] + finer[y, x] - 2 * measure[level, y, x]
        xy = (r[y + 1, x + 1] - r[y + 1, x - 1] - r[y - 1, x + 1] + r[y - 1, x - 1]) / 4
        xs = joint * (coarser[y, x + 1] - coarser[y, x - 1] - finer[y, x + 1] + finer[y, x - 1]) / 4
        ys = joint * (coarser[y + 1, x] - coarser[y - 1, x] - finer[y + 1, x] + finer[y - 1, x]) / 4
        if ss >= 0:
            return False
        # Eliminating the level leaves a 2 x 2 system for the position.
        a, b, c = xx - xs * xs / ss, xy - xs * ys / ss, yy - ys * ys / ss
        u, v = gx - xs * gs / ss, gy - ys * gs / ss
        if a * c <= b * b or xx * yy <= xy * xy:
            return False
        dx, dy = (b * v - c * u) / (a * c - b * b), (b * u - a * v) / (a * c - b * b)
        ds = -(gs + xs * dx + ys * dy) / ss
        if max(abs(dx), abs(dy)) < (0.7 if joint else 1.5):
            out[0], out[1], out[2] = x + dx, y + dy, level + ds
            out[3] = r[y, x] + (gx * dx + gy * dy + joint * gs * ds) / 2
            out[4] = (xx + yy) ** 2 / (xx * yy - xy * xy)
            return abs(ds) < 1
        x, y = x + (dx > 0.5) - (dx < -0.5), y + (dy > 0.5) - (dy < -0.5)
        if min(x, y, r.shape[1] - 1 - x, r.shape[0] - 1 - y) < _BORDER:
            return False
    return False
