"""Region splitting: square blocks, quartered until each is plainly uniform or of the least size."""

import numpy as np

from objatlas.core.kernels import kernel
from objatlas.core.types import Floats, Ints

# Colours run from 0 to about 100. Both limits are squared, and summed over the channels.
SAME_MEAN = 1.0
SMALL_VARIANCE = 3.0
_LEVELS = 3  # The largest block's side is 2³ of the smallest's.
_STIFFNESS = 15.0  # A step of one block's side costs as much as this difference in colour.
_BENDING_ROUNDS = 3


def square_blocks(shape: tuple[int, ...], side: int) -> Ints:
    """(h, w) block numbers, row by row."""
    rows, cols = (np.arange(length, dtype=np.int32) // side for length in shape[:2])
    return rows[:, None] * (cols[-1] + 1) + cols


def bent_blocks(colours: Floats, side: int) -> Ints:
    """The same blocks with their sides drawn to edges, so that few straddle one.

    It is k-means on colour and position, in which a pixel may join one of the nine nearest blocks.
    """
    blocks = square_blocks(colours.shape, side)
    _bend(
        np.ascontiguousarray(colours.transpose(2, 0, 1), np.float32),
        blocks,
        side,
        _STIFFNESS / side,
    )
    return blocks


def split(colours: Floats, blocks: Ints, side: int) -> Ints:
    """(h, w) labels from 0: the leaves of a quadtree whose smallest are `blocks`.

    A square stays whole if its variance is small and each quarter's mean is close to its own.
    """
    rows, cols = (-(-length // side) for length in blocks.shape)
    channels = colours.reshape(-1, 3).T.astype(np.float64, order="C")
    terms = [None, *channels, np.square(channels).sum(axis=0)]
    owners = blocks.ravel().astype(np.intp)
    moments = np.stack([np.bincount(owners, term, rows * cols) for term in terms])
    quarter_means = moments[1:4] / np.maximum(moments[0], 1)
    leaves = np.arange(rows * cols)
    for level in range(1, _LEVELS + 1):  # Upwards, so that the largest uniform square prevails.
        square = square_blocks((rows, cols), 2**level).ravel()
        totals = np.stack([np.bincount(square, moment) for moment in moments])[:, square]
        means, power = np.split(totals[1:] / np.maximum(totals[0], 1), [3])
        differs = (np.square(means - quarter_means).sum(axis=0) > SAME_MEAN) & (moments[0] > 0)
        varies = power[0] - np.square(means).sum(axis=0) > SMALL_VARIANCE
        uniform = np.bincount(square, differs | varies)[square] == 0
        leaves[uniform] = level * rows * cols + square[uniform]
        quarter_means = means
    used = moments[0] > 0
    leaves[used] = np.unique(leaves[used], return_inverse=True)[1]
    return leaves[blocks]


@kernel
def _bend(colours: Floats, blocks: Ints, side: int, stiffness: float) -> None:
    height, width = blocks.shape
    rows, cols = (height + side - 1) // side, (width + side - 1) // side
    for _ in range(_BENDING_ROUNDS):
        sums = np.zeros((rows * cols, 6))
        for y in range(height):
            for x in range(width):
                own = blocks[y, x]
                for channel in range(3):
                    sums[own, channel] += colours[channel, y, x]
                sums[own, 3] += y
                sums[own, 4] += x
                sums[own, 5] += 1
        least = np.full((height, width), 1e30)
        for block in range(rows * cols):
            n = sums[block, 5]
            if n == 0:
                continue
            first, second, third = sums[block, 0] / n, sums[block, 1] / n, sums[block, 2] / n
            mid_y, mid_x = sums[block, 3] / n, sums[block, 4] / n
            top, left = (block // cols - 1) * side, (block % cols - 1) * side
            columns = np.uint64(max(left, 0)), np.uint64(min(left + 3 * side, width))
            for y in range(np.uint64(max(top, 0)), np.uint64(min(top + 3 * side, height))):
                for x in range(columns[0], columns[1]):  # Unsigned and unbranched, it vectorises.
                    distance = stiffness**2 * ((y - mid_y) ** 2 + (x - mid_x) ** 2)
                    distance += (colours[0, y, x] - first) ** 2 + (colours[1, y, x] - second) ** 2
                    distance += (colours[2, y, x] - third) ** 2
                    blocks[y, x] = block if distance < least[y, x] else blocks[y, x]
                    least[y, x] = min(least[y, x], distance)
