"""Square-error clustering of feature images, and the paper's estimate of the number of textures."""

import cv2
import numpy as np

from objatlas.core.types import Floats, Ints
from objatlas.numeric.groups import squared_distances

_SAMPLE = 4000
_MOST_CENTRES = 256
_PAIRED_ROWS = 500
_MOST_TEXTURES = 10
_KNEE = 0.04  # The last cluster that raises the index by more is the last texture.
_TABLE_SIZE = 1 << 22  # The most distances held at once.


def coordinates(grid: tuple[int, ...]) -> Floats:
    """(rows, cols, 2): each cell's place, with a mean of 0 and a mean variance of 1."""
    places = np.dstack([*np.indices(grid[:2], np.float32)])
    places -= (np.array(grid[:2]) - 1) / 2
    return places / max(1e-6, float(np.sqrt(np.mean(places**2))))


def cluster(
    features: Floats, count: int | None, seed: int, restarts: int, sample: int = _SAMPLE
) -> Ints:
    """Labels for (rows, cols, d) features: k-means on a sample, then the nearest centre for all.

    Without a `count`, it is estimated. There are never more than 256 clusters, and may be gaps.
    """
    points = features.reshape(-1, features.shape[2])
    size = min(len(points), sample)
    rng = np.random.default_rng(seed)
    chosen = points[rng.choice(len(points), size, replace=False)]
    centres = _kmeans(chosen, count or _texture_count(chosen, rng), rng, restarts)
    blocks = np.array_split(points, -(-len(points) * len(centres) // _TABLE_SIZE))
    labels = np.concatenate([squared_distances(block, centres).argmin(1) for block in blocks])
    return labels.reshape(features.shape[:2])


def _kmeans(points: Floats, count: int, rng: np.random.Generator, restarts: int) -> Floats:
    """OpenCV's, since the one in `numeric` needs torch. Each thread has its own generator there."""
    if (count := min(count, len(points), _MOST_CENTRES)) == 1:
        return points.mean(0, keepdims=True)
    cv2.setRNGSeed(int(rng.integers(1, 2**31)))
    until = cv2.TERM_CRITERIA_MAX_ITER | cv2.TERM_CRITERIA_EPS, 30, 1e-2
    unlabelled = np.zeros((len(points), 1), np.int32)
    return cv2.kmeans(points, count, unlabelled, until, restarts, cv2.KMEANS_PP_CENTERS)[2]


def _texture_count(points: Floats, rng: np.random.Generator) -> int:
    """The knee of the modified Hubert index, which is the correlation of the distances between
    points with those between their centres. It cannot tell that there is only one texture."""
    if len(points) <= _MOST_TEXTURES:
        return 1
    paired = points[:_PAIRED_ROWS]
    first, second = np.triu_indices(len(paired), 1)
    distances = np.sqrt(squared_distances(paired, paired))[first, second]
    index = [0.0]
    for count in range(2, _MOST_TEXTURES + 1):
        centres = _kmeans(points[: 2 * _PAIRED_ROWS], count, rng, 3)
        labels = squared_distances(paired, centres).argmin(1)
        between = np.sqrt(squared_distances(centres, centres))[labels[first], labels[second]]
        index.append(np.corrcoef(distances, between)[0, 1])
    rising = np.diff(np.maximum.accumulate(index)) > _KNEE
    return 2 + int(np.flatnonzero(rising).max(initial=-1))
