"""Whether two thumbnails show one picture: saved again, resized, brightened or slightly trimmed.

The tolerance is that of compression noise. Another view of the same object, or the same scene with
something small in it, is a different picture.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from PIL import Image

from objatlas.core.types import Floats

_SIDE, _COARSE_SIDE = 32, 12
_NOISE_LEVELS, _NOISE_OF_CONTRAST = 0.8, 0.035
_WORST_SPOT = 6  # times the tolerated noise
_HUE_LEVELS = 6
_LEAST_TRIM, _MOST_TRIM = 0.008, 0.12  # of a side
_ALIGNING_SIDES = (_COARSE_SIDE, _COARSE_SIDE, 20, _SIDE, _SIDE)
_NO_TRIM = np.zeros(4)


@dataclass(frozen=True)
class Sketch:
    """What is compared of one picture, prepared once."""

    grey: Image.Image
    fine: Floats
    coarse: Floats
    hues: Floats

    @classmethod
    def of(cls, thumbnail: Image.Image) -> Self:
        grey = thumbnail.convert("L").convert("F")
        hues = np.asarray(thumbnail.resize((2, 2), Image.Resampling.BOX).convert("YCbCr"), float)
        fine, coarse = (_sample(grey, side, _NO_TRIM) for side in (_SIDE, _COARSE_SIDE))
        return cls(grey, fine, coarse, hues[..., 1:])


def same_picture(a: Sketch, b: Sketch) -> bool:
    if np.abs(a.hues - b.hues).mean() > _HUE_LEVELS:
        return False
    if _only_noise_apart(a.fine, b.fine):
        return True
    if (a.coarse - b.coarse).std() > 0.75 * a.coarse.std():  # too unlike to be worth aligning
        return False
    trims = _NO_TRIM
    for side in _ALIGNING_SIDES:
        trims = trims + _aligning_step(_sample(a.grey, side, trims), _sample(b.grey, side, -trims))
        if np.abs(trims).max() > _MOST_TRIM:
            return False
    # A shift with no change of scale is a camera or an object that moved.
    trimmed = np.abs(trims[:2] + trims[2:]).max() > _LEAST_TRIM
    return trimmed and _only_noise_apart(
        _sample(a.grey, _SIDE, trims), _sample(b.grey, _SIDE, -trims)
    )


def _sample(grey: Image.Image, side: int, trims: Floats) -> Floats:
    """A small square of what is left after the positive trims: left, top, right and bottom."""
    left, top, right, bottom = (trims.clip(0) * (2 * grey.size)).tolist()
    box = left, top, grey.width - right, grey.height - bottom
    return np.asarray(grey.resize((side, side), Image.Resampling.BILINEAR, box))


def _aligning_step(a: Floats, b: Floats) -> Floats:
    """The Gauss-Newton change to the trims of `a` that brings it closer to `b`."""
    down, across = np.gradient((a + b) * (len(a) / 2))
    x = (np.arange(len(a)) + 0.5) / len(a)
    y = x[:, None]
    effects = np.reshape([across * (1 - x), down * (1 - y), -across * x, -down * y], (4, -1))
    error = (b - b.mean() - a + a.mean()).ravel()
    return np.linalg.solve(effects @ effects.T + np.eye(4), effects @ error)


def _only_noise_apart(a: Floats, b: Floats) -> bool:
    """Apart from a gentle tone curve, which must not turn one plain colour into another."""
    dark, light = (a.ravel(), b.ravel()) if a.sum() < b.sum() else (b.ravel(), a.ravel())
    contrast, change = float(dark.std()), light - dark
    noise = _NOISE_LEVELS + _NOISE_OF_CONTRAST * contrast
    if change.std() > noise + 0.3 * contrast or change.mean() > 2 + contrast:
        return False
    powers = np.vander((dark - dark.mean()) / (contrast + 1), 4)
    rest = np.abs(change - powers @ np.linalg.lstsq(powers, change)[0])
    return bool(np.sqrt((rest**2).mean()) <= noise and rest.max() <= _WORST_SPOT * noise)
