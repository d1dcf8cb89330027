"""Förstner's interest points: corners, crossings and the centres of round patterns."""

import cv2
import numpy as np

from objatlas.core.types import Floats, Frames, Ints
from objatlas.imaging.scale_space import blurred

_WINDOW = 1.5  # the deviation, in pixels, over which gradients are gathered
_LEAST_ROUNDNESS, _LEAST_WEIGHT = 0.5, 1.0


def forstner_points(grey: Floats, most: int, radius: float) -> Frames:
    """Peaks of the weight det / trace of the gradients' moments, where these are round enough."""
    down, across = (cv2.Sobel(grey, cv2.CV_32F, x, 1 - x, scale=1 / 8) for x in (0, 1))
    xx, xy, yy = (blurred(v, _WINDOW) for v in (across * across, across * down, down * down))
    trace = xx + yy + 1e-6
    weights = (xx * yy - xy * xy) / trace
    weights[4 * weights / trace < _LEAST_ROUNDNESS] = 0
    y, x = strongest_peaks(weights, _LEAST_WEIGHT, most)
    return Frames.circles(np.column_stack([x, y]), np.full(len(x), radius), weights[y, x])


def strongest_peaks(response: Floats, least: float, most: int) -> tuple[Ints, Ints]:
    """Rows and columns of the values that top all within two pixels, strongest first."""
    tops = (response >= cv2.dilate(response, np.ones((5, 5), np.uint8))) & (response > least)
    places = np.flatnonzero(tops)
    places = places[np.argsort(-response.ravel()[places], kind="stable")[:most]]
    return np.divmod(places, response.shape[1])
