"""From the patches that belong to an object to a mask that follows the picture's edges."""

import cv2
import numpy as np
from PIL import Image

from objatlas.core.kernels import kernel
from objatlas.core.types import Floats, Mask
from objatlas.objects.crops import squeezed
from objatlas.objects.proposals import INSIDE

_PIXELS_PER_PATCH = 14
_LAB_WEIGHTS = (0.6, 1.5, 1.5)
_REACH, _EDGE = 40, 30  # how far smoothing goes in pixels, and the step in colour that halts it
_PASSES = (0.89, 0.45)  # shares of the reach, whose squares add up to 1
_LEVELS = 12  # per channel, of the colour histograms
_RARE_COLOUR, _COLOUR_WEIGHT, _MOST_LOG_RATIO = 3e-4, 0.3, 3
_ROUNDS = 3
# Shares of the largest piece's area.
_SPECK, _OBJECT = 0.05, 0.15


class Tracer:
    """Outlines regions of one picture, on a grid of patches of the given rows and columns."""

    def __init__(self, image: Image.Image, grid: tuple[int, ...]) -> None:
        pixels = squeezed(image, _PIXELS_PER_PATCH * grid[1], _PIXELS_PER_PATCH * grid[0])
        levels = pixels.astype(np.intp) * _LEVELS // 256
        self._colours = levels @ _LEVELS ** np.arange(3)
        lab = cv2.cvtColor(cv2.GaussianBlur(pixels, (0, 0), 0.7), cv2.COLOR_RGB2LAB)
        lab = lab * np.array(_LAB_WEIGHTS, np.float32)
        steps = [np.diff(lab, axis=axis, append=np.float32(0)) for axis in (0, 1)]
        lengths = 1 / _REACH + np.sqrt(np.einsum("aijc,aijc->aij", steps, steps)) / _EDGE
        self._links = [np.exp(-(2**0.5) / share * lengths) for share in _PASSES]

    def trace(self, membership: Floats) -> list[Mask]:
        """A mask for each separate thing in a (rows, cols) membership, largest first.

        There is at least one. The model may take several animals of a kind for one region.
        """
        prior = cv2.resize(membership, self._colours.shape[::-1], interpolation=cv2.INTER_LINEAR)
        mask = prior >= min(INSIDE, prior.max())
        window = np.ones((2 * _PIXELS_PER_PATCH + 1,) * 2, np.uint8)
        near = cv2.dilate((prior > 0.3).view(np.uint8), window).view(bool)
        for _ in range(_ROUNDS):
            inside, outside = self._frequencies(mask), self._frequencies(near & ~mask)
            ratio = np.log(inside / outside).clip(-_MOST_LOG_RATIO, _MOST_LOG_RATIO)
            evidence = prior + (_COLOUR_WEIGHT * ratio)[self._colours] * (prior > 0.02)
            for links in self._links:
                _smooth(evidence, links)
            if not (evidence > INSIDE).any():
                break
            mask = evidence > INSIDE
        return _separate(mask)

    def _frequencies(self, where: Mask) -> Floats:
        counts = np.bincount(self._colours[where], minlength=_LEVELS**3)
        return (counts / max(counts.sum(), 1) + _RARE_COLOUR).astype(np.float32)


def _separate(mask: Mask) -> list[Mask]:
    """Each sizeable piece, with the fragments that lie close to it, such as a foot or a tail."""
    _, labels, measures, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    shares = measures[:, cv2.CC_STAT_AREA] / measures[1:, cv2.CC_STAT_AREA].max()
    pieces = 1 + np.argsort(-shares[1:], kind="stable")
    things = [labels == piece for piece in pieces if shares[piece] >= _OBJECT]
    if fragments := [labels == piece for piece in pieces if _SPECK <= shares[piece] < _OBJECT]:
        gaps = [cv2.distanceTransform((~t).view(np.uint8), cv2.DIST_L2, 3) for t in things]
        for fragment in fragments:
            gap, closest = min((gap[fragment].min(), number) for number, gap in enumerate(gaps))
            if gap <= _PIXELS_PER_PATCH:
                things[closest] |= fragment
    return things


@kernel
def _smooth(values: Floats, links: Floats) -> None:
    """Gastal and Oliveira's recursive filter, in place. `links` tie each pixel to the one below,
    and to the one on its right."""
    height, width = values.shape
    for y in range(height):
        row, ties = values[y], links[1, y]
        for x in range(1, width):
            row[x] += ties[x - 1] * (row[x - 1] - row[x])
        for x in range(width - 2, -1, -1):
            row[x] += ties[x] * (row[x + 1] - row[x])
    for y in range(1, height):
        for x in range(width):
            values[y, x] += links[0, y - 1, x] * (values[y - 1, x] - values[y, x])
    for y in range(height - 2, -1, -1):
        for x in range(width):
            values[y, x] += links[0, y, x] * (values[y + 1, x] - values[y, x])
