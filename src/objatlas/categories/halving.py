"""Cutting a group of rows in two."""

import numpy as np
from numpy import float32

from objatlas.core.kernels import kernel
from objatlas.core.types import Floats, Mask

_POWER_STEPS = 12
_SWAP_ROUNDS = 10


def halves(points: Floats, smoothed: Floats) -> Mask:
    """One of the two sides into which two or more rows fall most naturally.

    It starts from the cut across their longest axis that leaves the least variance along it.
    """
    n = len(points)
    along = np.empty(n, float32)
    _along_longest_axis(np.subtract(smoothed, smoothed.mean(0), dtype=float32, order="C"), along)
    order, left = along.argsort(kind="stable"), np.arange(1, n)
    explained = along[order].cumsum()[:-1] ** 2 / (left * (n - left))
    side = np.zeros(n, bool)
    side[order[: explained.argmax() + 1]] = True
    _two_means(np.ascontiguousarray(points, float32), side)
    return side


@kernel
def _along_longest_axis(centred: Floats, along: Floats) -> None:
    """By power iteration from the furthest row."""
    n, width = centred.shape
    furthest, reach = 0, float32(0)
    for i in range(n):
        length = _dot(centred[i], centred[i])
        if length > reach:
            furthest, reach = i, length
    axis = centred[furthest].copy()
    for _ in range(_POWER_STEPS + 1):
        scale = float32(1 / np.sqrt(_dot(axis, axis) + 1e-30))
        pull = np.zeros(width, float32)
        for i in range(n):
            place = scale * _dot(centred[i], axis)
            along[i] = place
            for j in range(width):
                pull[j] += place * centred[i, j]
        axis = pull


@kernel
def _two_means(x: Floats, side: Mask) -> None:
    """Improve a cut by Hartigan's test, which discounts a row's pull on its own side's mean."""
    n, width = x.shape
    better = side.copy()
    for _ in range(_SWAP_ROUNDS):
        means, counts = np.zeros((2, width), float32), np.zeros(2, float32)
        for i in range(n):
            own = int(side[i])
            counts[own] += 1
            for j in range(width):
                means[own, j] += x[i, j]
        if min(counts[0], counts[1]) < 2:
            return
        for j in range(width):
            means[0, j] /= counts[0]
            means[1, j] /= counts[1]
        moved = chosen = 0
        for i in range(n):
            own, other = int(side[i]), int(not side[i])
            staying = _distance(x[i], means[own]) * counts[own] / (counts[own] - 1)
            leaving = _distance(x[i], means[other]) * counts[other] / (counts[other] + 1)
            better[i] = staying < leaving if side[i] else leaving < staying
            moved += better[i] != side[i]
            chosen += better[i]
        if not (moved and 2 <= chosen <= n - 2):
            return
        for i in range(n):
            side[i] = better[i]


@kernel
def _dot(a: Floats, b: Floats) -> float32:
    total = float32(0)
    for j in range(len(a)):
        total += a[j] * b[j]
    return total


@kernel
def _distance(a: Floats, b: Floats) -> float32:
    total = float32(0)
    for j in range(len(a)):
        total += (a[j] - b[j]) * (a[j] - b[j])
    return total
