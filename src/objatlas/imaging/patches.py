"""Cutting a region out of the scale space, as a square patch in which it is round."""

import numpy as np
from numpy import float32, int32, uint64

from objatlas.core.kernels import kernel
from objatlas.core.types import Floats, Frames, Ints
from objatlas.imaging.scale_space import ScaleSpace

Room = tuple[Floats, Ints, Floats, Floats]


def gaussian_window(side: int, sigma: float) -> Floats:
    """Weights along one side of a patch; 0 at both ends, where no gradient is known."""
    window = np.exp(-0.5 * ((np.arange(side) - (side - 1) / 2) / sigma) ** 2)
    window[[0, -1]] = 0
    return window.astype(np.float32)


def cut_patches(space: ScaleSpace, frames: Frames, side: int) -> Floats:
    """(n, side, side): the square round each region, blurred enough not to alias."""
    return _cut_patches(space.pixels, space.levels_for(frames.radii / side), frames.affine, side)


@kernel
def _cut_patches(pixels: Floats, levels: Ints, frames: Floats, side: int) -> Floats:
    patches, room = np.empty((len(frames), side, side), np.float32), patch_room(side)
    for n in range(len(frames)):
        patch = sample_patch(pixels, levels[n], frames[n], 2 / side, room)
        for i in range(side):
            for j in range(side):
                patches[n, i, j] = patch[i, j]
    return patches


@kernel
def patch_room(side: int) -> Room:
    """A square patch, and scratch space for filling it."""
    square = np.empty((side, side), np.float32)
    return square, np.empty((side, side), np.uint32), np.empty_like(square), np.empty_like(square)


@kernel
def sample_patch(pixels: Floats, level: Ints, frame: Floats, step: float, room: Room) -> Floats:
    """Bilinear samples, `step` frame units apart. Beyond the image, its border repeats.

    `level` is a row of the scale space's layout. A sample on its last row or column reads a little
    past it, with no weight: other levels always follow.
    """
    patch, corners, across, down = room
    start, height, width, spacing = level[0], level[1], level[2], level[3]
    side = patch.shape[0]
    unit, half = float32(step / spacing), float32((side - 1) / 2)
    xx, xy, yx, yy = frame[0, 0] * unit, frame[0, 1] * unit, frame[1, 0] * unit, frame[1, 1] * unit
    left = frame[0, 2] / float32(spacing) - half * (xx + xy)
    top = frame[1, 2] / float32(spacing) - half * (yx + yy)
    # Finding all the places first lets that loop vectorise, which more than doubles the speed.
    for i in range(side):
        row_x, row_y = left + float32(i) * xy, top + float32(i) * yy
        for j in range(side):
            x = min(max(row_x + float32(int32(j)) * xx, float32(0)), float32(width - 1))
            y = min(max(row_y + float32(int32(j)) * yx, float32(0)), float32(height - 1))
            col, row = np.floor(x), np.floor(y)
            across[i, j], down[i, j] = x - col, y - row
            corners[i, j] = int32(row) * int32(width) + int32(col)
    upper, lower, one = pixels[start:], pixels[start + width :], uint64(1)
    samples, places, rightward, downward = (
        patch.ravel(),
        corners.ravel(),
        across.ravel(),
        down.ravel(),
    )
    for k in range(side * side):
        at = uint64(places[k])
        above = upper[at] + rightward[k] * (upper[at + one] - upper[at])
        below = lower[at] + rightward[k] * (lower[at + one] - lower[at])
        samples[k] = above + downward[k] * (below - above)
    return patch


@kernel
def polar_gradients(patch: Floats, bins: int, sizes: Floats, angles: Floats) -> None:
    """Fill the inside of `sizes`, and of `angles` with directions from 0 to `bins` for a turn."""
    side, turn = patch.shape[0], float32(bins)
    flat, sizes, angles = patch.ravel(), sizes.ravel(), angles.ravel()
    count = side * (side - 2)
    above, before, after, below = flat[:count], flat[side - 1 :], flat[side + 1 :], flat[2 * side :]
    sizes, angles = sizes[side:], angles[side:]
    for i in range(count):
        x, y = after[i] - before[i], below[i] - above[i]
        sizes[i] = np.sqrt(x * x + y * y)
        # A polynomial for atan(r) / 2 pi on [0, 1], within 0.04 degrees, which vectorises.
        r = min(abs(x), abs(y)) / (max(abs(x), abs(y)) + float32(1e-20))
        angle = r * (float32(0.158416) + r * r * (float32(-0.045947) + r * r * float32(0.012626)))
        angle = float32(0.25) - angle if abs(y) > abs(x) else angle
        angle = float32(0.5) - angle if x < 0 else angle
        angles[i] = turn * (float32(1) - angle if y < 0 else angle)
