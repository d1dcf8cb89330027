"""From each pixel's own opinion of its group to its neighbourhood's."""

import cv2
import numpy as np

from objatlas.core.kernels import kernel
from objatlas.core.types import Floats, Ints, Mask
from objatlas.imaging.scale_space import blurred

_CARRY = 0.8  # how much of a vote passes to the next pixel, where the colour does not change
_EDGE = 12.0  # the step in colour that divides it by e
_CORE = 5  # pixels across


def majority(shares: Floats) -> Ints:
    """From (k, h, w) posteriors, the likeliest group of most pixels in each 3 x 3 window."""
    members = shares.argmax(axis=0) == np.arange(len(shares))[:, None, None]
    votes = [cv2.boxFilter(m.view(np.uint8), -1, (3, 3), normalize=False) for m in members]
    return np.argmax(2 * np.array(votes) + members, axis=0)  # A tie goes to the pixel's own.


def lengths(vectors: Floats) -> Floats:
    """Of (h, w, c) vectors. NumPy is slow to sum along a short last axis."""
    return np.sqrt(np.square(vectors) @ np.ones(vectors.shape[2], vectors.dtype))


def majority_within_edges(shares: Floats, colours: Floats) -> Ints:
    """The likeliest group once posteriors have spread as far as the (h, w, 3) colours run on."""
    colours = blurred(colours, 0.7)
    steps = [lengths(np.diff(colours, axis=0)), lengths(np.diff(colours, axis=1)).T]
    passes = [(_CARRY * np.exp(-step / _EDGE)).astype(np.float32, order="C") for step in steps]
    for carried in 2 * passes:
        shares = np.array(shares, np.float32, order="C")
        _spread_down_and_up(shares, carried)
        shares = shares.swapaxes(1, 2)
    return shares.argmax(axis=0)


def snapped(groups: Ints, colours: Floats, on_edge: Mask) -> Ints:
    """Every group shrinks from its borders and edges, and grows back by a watershed.

    An edge is a texture of its own, which a mixture often gives a group. That thin band vanishes.
    """
    if min(groups.shape) < 4 * _CORE:  # Everything is thin.
        return groups
    markers, square = (groups + 1).astype(np.uint8), np.ones((_CORE, _CORE), np.uint8)
    markers[cv2.morphologyEx(markers, cv2.MORPH_GRADIENT, square) > 0] = 0
    markers[on_edge] = 0
    # OpenCV's watershed takes bytes, and spends the outermost pixels on a frame.
    tones = np.pad(colours - colours.min(axis=0).min(axis=0), ((1, 1), (1, 1), (0, 0)), "edge")
    tones = cv2.convertScaleAbs(tones, alpha=255 / max(float(tones.max()), 1))
    grown = cv2.watershed(tones, np.pad(markers, 1).astype(np.int32))[1:-1, 1:-1]
    # It also leaves a line between regions, whose pixels join the neighbour of likest colour.
    labels, padded = grown.copy(), np.pad(grown, 1)
    y, x = np.nonzero(grown <= 0)
    ys, xs = y + np.array([[0], [1], [1], [2]]), x + np.array([[1], [0], [2], [1]])
    gaps = abs(tones[ys, xs].astype(int) - tones[y + 1, x + 1]).sum(axis=2)
    around = padded[ys, xs]
    likest = around[np.where(around > 0, gaps, np.inf).argmin(axis=0), np.arange(len(y))]
    labels[y, x] = np.where(likest > 0, likest, groups[y, x] + 1)
    return labels - 1


@kernel
def _spread_down_and_up(shares: Floats, carried: Floats) -> None:
    """A recursive filter, in place. carried[y] lies between rows y and y + 1."""
    count, height, width = shares.shape
    for k in range(count):
        for y in range(height - 1):
            for x in range(width):
                shares[k, y + 1, x] += carried[y, x] * (shares[k, y, x] - shares[k, y + 1, x])
        for y in range(height - 2, -1, -1):
            for x in range(width):
                shares[k, y, x] += carried[y, x] * (shares[k, y + 1, x] - shares[k, y, x])
