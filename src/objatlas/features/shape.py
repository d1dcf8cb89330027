"""Affine shape adaptation: stretching a region until its gradients point all ways alike.

In a patch cut with frame A, let M be the gradients' weighted second moments. A becomes A M^(-1/2),
at the same area, until M is isotropic. The result follows any affine change of the image.
"""

import numpy as np
from numpy import float32

from objatlas.core.kernels import kernel
from objatlas.core.types import Floats, Frames, Ints, Mask
from objatlas.imaging.patches import gaussian_window, patch_room, sample_patch
from objatlas.imaging.scale_space import ScaleSpace

# Lengths are in radii of the region, which is three times the scale at which it was detected.
_SIDE, _STEP, _BLUR, _WINDOW = 24, 0.14, 0.11, 0.55
_ROUNDS = 16
_ISOTROPIC = 0.95  # the smaller eigenvalue of M over the larger
_LONGEST = 6.0  # times the region's width


def adapt_shapes(space: ScaleSpace, frames: Frames) -> Frames:
    """Upright ellipses. Regions that do not settle, or turn out to lie on an edge, are dropped."""
    affine = frames.affine.copy()
    window = gaussian_window(_SIDE, _WINDOW / _STEP)
    levels = space.levels_for(_BLUR * frames.radii)
    settled = np.zeros(len(frames), bool)
    _adapt(space.pixels, levels, affine, np.outer(window, window).ravel(), settled)
    return Frames(affine, frames.scores)[settled]


@kernel
def _adapt(pixels: Floats, levels: Ints, frames: Floats, weights: Floats, settled: Mask) -> None:
    room = patch_room(_SIDE)
    for n in range(len(frames)):
        frame = frames[n]
        for _ in range(_ROUNDS):
            patch = sample_patch(pixels, levels[n], frame, _STEP, room)
            xx, xy, yy = _second_moments(patch, weights)
            mean, spread = (xx + yy) / 2, np.sqrt((xx - yy) ** 2 / 4 + xy * xy)
            if mean - spread <= 1e-4 * mean + 1e-9:
                break
            # The new ellipse is A M^-1 A', and its Cholesky factor keeps the vertical vertical.
            scale = 1 / np.sqrt(xx * yy - xy * xy)
            a, c, d = frame[0, 0], frame[1, 0], frame[1, 1]
            frame[0, 0] = a * np.sqrt(scale * yy)
            frame[1, 0] = (c * yy - d * xy) * np.sqrt(scale / yy)
            frame[1, 1] = d / np.sqrt(scale * yy)
            squares = frame[0, 0] ** 2 + frame[1, 0] ** 2 + frame[1, 1] ** 2
            if squares > (_LONGEST + 1 / _LONGEST) * a * d:
                break
            if mean - spread >= _ISOTROPIC * (mean + spread):
                settled[n] = True
                break


@kernel
def _second_moments(patch: Floats, weights: Floats) -> tuple[float, float, float]:
    side, flat = patch.shape[0], patch.ravel()
    count = side * (side - 2)
    above, before, after, below = flat[:count], flat[side - 1 :], flat[side + 1 :], flat[2 * side :]
    weights = weights[side:]
    xx = xy = yy = float32(0)
    for i in range(count):
        x, y = after[i] - before[i], below[i] - above[i]
        xx += weights[i] * x * x
        xy += weights[i] * x * y
        yy += weights[i] * y * y
    return float(xx), float(xy), float(yy)
