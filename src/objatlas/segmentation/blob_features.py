"""Blobworld's description of each pixel: colour and texture at a scale that polarity selects."""

from dataclasses import dataclass

import cv2
import numpy as np

from objatlas.core.kernels import kernel
from objatlas.core.types import Floats, Ints

SCALES = np.arange(8) / 2  # Each is a Gaussian window's sigma, in pixels.
_STEADY_POLARITY = 0.02
_UNIFORM_CONTRAST = 0.1
_TINY = 1e-12


@dataclass(frozen=True)
class Texture:
    """Maps of (h, w), each measured at the pixel's own scale."""

    levels: Ints  # the index of that scale in SCALES
    contrast: Floats  # 2 √(λ₁ + λ₂), of the second moment matrix
    anisotropy: Floats  # 1 - λ₂ / λ₁
    polarity: Floats  # 1 where all gradients point one way, as at an edge; 0 where they cancel


def measure_texture(lightness: Floats) -> Texture:
    """From (h, w) float32 L*, which runs from 0 to 100.

    Polarity falls as the window grows, until the window holds a whole period of the texture. So
    a pixel's scale is the first at which polarity has stopped changing.
    """
    # Centred differences reach 1/2 at most, which puts contrast between 0 and about 1.
    dx, dy = (
        cv2.Sobel(lightness, -1, *order, ksize=1, scale=0.5 / 100, borderType=cv2.BORDER_REPLICATE)
        for order in ((1, 0), (0, 1))
    )
    measures = np.array([_measure_at(sigma, dx, dy) for sigma in SCALES.tolist()])
    contrasts, _, polarities = measures.swapaxes(0, 1)
    smooth = [_windowed(p, 2 * sigma) for p, sigma in zip(polarities, SCALES.tolist(), strict=True)]
    levels = np.full(lightness.shape, len(SCALES) - 1)
    for level in range(len(SCALES) - 2, 0, -1):
        levels[abs(smooth[level] - smooth[level - 1]) <= _STEADY_POLARITY] = level
    levels[contrasts.mean(axis=0) < _UNIFORM_CONTRAST] = 0
    return Texture(levels, *np.take_along_axis(measures, levels[None, None], 0)[0])


def pixel_features(lab: Floats, texture: Texture) -> Floats:
    """(h, w, 8): smoothed L*, a* and b*, over 100; the three of texture; x and y, from 0 to 1."""
    features = np.empty((*lab.shape[:2], 8), np.float32)
    colours = lab / 100
    smooth = colours.copy()
    for level, sigma in enumerate(SCALES[1:].tolist(), 1):
        cv2.copyTo(_windowed(colours, sigma), (texture.levels == level).view(np.uint8), smooth)
    features[..., :3] = smooth
    # Anisotropy and polarity mean nothing where there is no contrast.
    features[..., 3] = texture.anisotropy * texture.contrast
    features[..., 4] = texture.polarity * texture.contrast
    features[..., 5] = texture.contrast
    features[..., 7], features[..., 6] = np.indices(lab.shape[:2]) / max(lab.shape[:2])
    return features


def _windowed(values: Floats, sigma: float) -> Floats:
    """Mirrored at the picture's sides, where a repeated pixel would break a texture."""
    side = 2 * _reach(sigma) + 1
    return cv2.GaussianBlur(values, (side, side), sigma)


def _reach(sigma: float) -> int:
    return int(3 * sigma + 0.5)


def _measure_at(sigma: float, dx: Floats, dy: Floats) -> tuple[Floats, Floats, Floats]:
    """Contrast, anisotropy and polarity under one window."""
    xx, xy, yy = (_windowed(product, sigma) for product in (dx * dx, dx * dy, dy * dy))
    total, gap = xx + yy, np.sqrt((xx - yy) ** 2 + 4 * xy**2)  # λ₁ + λ₂ and λ₁ - λ₂
    angle = np.arctan2(2 * xy, xx - yy) / 2  # of λ₁'s eigenvector
    reach = _reach(sigma)
    window = cv2.getGaussianKernel(2 * reach + 1, sigma, cv2.CV_32F).ravel()
    wide = [cv2.copyMakeBorder(d, *[reach] * 4, cv2.BORDER_REFLECT) for d in (dx, dy)]
    cos, sin, gross = np.cos(angle), np.sin(angle), np.zeros_like(angle)
    _sum_projections(*wide, cos, sin, window, gross)
    mean_dx, mean_dy = (
        cv2.sepFilter2D(d, -1, window, window, borderType=cv2.BORDER_REFLECT) for d in (dx, dy)
    )
    net = mean_dx * cos + mean_dy * sin  # E₊ - E₋
    # With no gradient at all, none disagrees.
    return 2 * np.sqrt(total), 2 * gap / (total + gap + _TINY), (abs(net) + _TINY) / (gross + _TINY)


@kernel
def _sum_projections(
    dx: Floats, dy: Floats, cos: Floats, sin: Floats, window: Floats, gross: Floats
) -> None:
    """Adds E₊ + E₋ to `gross`.

    Gradients are projected on the direction at the window's centre, so this is no convolution.
    """
    last = len(window) - 1
    for y in range(cos.shape[0]):
        c, s, row = cos[y], sin[y], gross[y]
        for v in range(last // 2 + 1):  # Rows come in pairs of one weight, the middle one twice.
            for u in range(last + 1):
                weight = window[v] * window[u] * np.float32(0.5 if 2 * v == last else 1)
                top_dx, top_dy = dx[y + v, u:], dy[y + v, u:]
                low_dx, low_dy = dx[y + last - v, u:], dy[y + last - v, u:]
                for x in range(len(row)):
                    top = top_dx[x] * c[x] + top_dy[x] * s[x]
                    row[x] += weight * (abs(top) + abs(low_dx[x] * c[x] + low_dy[x] * s[x]))
