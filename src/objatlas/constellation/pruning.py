"""Audet's proposal: a segmentation rules out candidates, and the hypotheses that would join them.

Segments that run along the picture's edge are ground, and only strong candidates survive in those.
An object's parts must also lie in the landmark's segments, or in ones that touch them.
"""

import numpy as np
from numpy.typing import NDArray

from objatlas.constellation.regions import unit_length
from objatlas.core.types import Floats, Ints, Mask

_PROBES = 0.7 * np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]])  # in radii
_BITS = 64
_WEAKNESS = 3.0  # how much the weakest candidate's rank counts against it, beside lying on ground
_KEPT = 0.45  # of a picture's candidates


def prune(places: Floats, labels: Ints) -> tuple[Mask, NDArray[np.uint64]]:
    """Which of one picture's candidates stay, and the `segments` of all.

    The candidates come strongest first.
    """
    height, width = labels.shape
    points = places[:, None, :2] + _PROBES * np.exp(places[:, 2, None, None])
    x, y = (points * unit_length((width, height))).astype(int).clip(0, (width - 1, height - 1)).T
    homes, areas = labels[y, x].T, np.bincount(labels.ravel())
    edge = np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])
    groundness = (np.bincount(edge, minlength=len(areas)) / np.sqrt(areas.clip(1)))[homes].mean(1)
    kept = np.zeros(len(places), bool)
    kept[
        np.argsort(groundness + _WEAKNESS * np.linspace(0, 1, len(places)), kind="stable")[
            : int(np.ceil(_KEPT * len(places)))
        ]
    ] = True
    bits = np.uint64(1) << (np.arange(len(areas)) % _BITS).astype(np.uint64)
    near = bits.copy()
    for a, b in ((labels[1:], labels[:-1]), (labels[:, 1:], labels[:, :-1])):
        a, b = a[a != b], b[a != b]
        np.bitwise_or.at(near, np.append(a, b), bits[np.append(b, a)])
    return kept, np.column_stack([np.bitwise_or.reduce(one[homes], 1) for one in (bits, near)])


def count_hypotheses(segments: NDArray[np.uint64], parts: int) -> float:
    """The ways of giving every part its own candidate, which one picture's segments allow."""
    partners = np.count_nonzero(segments[:, 1, None] & segments[:, 0], 1) - 1.0
    return float((partners[:, None] - np.arange(parts - 1)).clip(0).prod(1).sum())
