"""Finding small templates in an image, by normalised correlation."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from objatlas.core.types import Floats, Frames, Ints
from objatlas.features.forstner import strongest_peaks
from objatlas.numeric.groups import squared_norms

_LEAST_CORRELATION, _MOST_MATCHES = 0.5, 6
_NOISE = 4.0  # in grey levels: a fainter pattern correlates with nothing


def correlations(grey: Floats, templates: Floats) -> Floats:
    """For (n, side, side) templates of mean 0 and length 1, a value wherever they fit."""
    side = templates.shape[1]
    windows = sliding_window_view(grey, (side, side))
    flat = windows.reshape(-1, side**2)
    flat = flat - flat.mean(1, keepdims=True)
    products = templates.reshape(-1, side**2) @ flat.T
    products /= np.sqrt(squared_norms(flat) + (side * _NOISE) ** 2)
    return products.reshape(-1, *windows.shape[:2])


def find_templates(grey: Floats, templates: Floats) -> tuple[Frames, Ints]:
    """Each template's best matches, and which template each one is."""
    side = templates.shape[1]
    if min(grey.shape) < side or not len(templates):
        return Frames.joined([]), np.empty(0, np.int64)
    responses = correlations(grey, templates)
    found = [strongest_peaks(one, _LEAST_CORRELATION, _MOST_MATCHES) for one in responses]
    kinds = np.repeat(np.arange(len(templates)), [len(y) for y, _ in found])
    y, x = np.hstack(found)
    centres, radii = np.column_stack([x, y]) + side // 2, np.full(len(x), side / 2)
    return Frames.circles(centres, radii, responses[kinds, y, x]), kinds
