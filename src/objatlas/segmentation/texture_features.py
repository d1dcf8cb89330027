"""What each cell of a grid knows of its texture, in the paper's form and in ours."""

import math

import cv2
import numpy as np
from scipy.fft import next_fast_len

from objatlas.core.types import Floats, Pixels
from objatlas.imaging.colour import to_lab
from objatlas.segmentation.gabor_bank import Spectrum, filter_bank, paper_bank, select_filters

_ALPHA = 0.25  # The slope of tanh, for 8-bit grey levels.
_NOISE = 1.0  # In grey levels: weaker responses hardly count.
_COLOUR_WEIGHT = 0.04  # Of a unit of L*a*b*, against the logarithm of a response.
_WIDEST_BLUR = 4  # A wider one is done at a lower resolution.


def cell_size(shape: tuple[int, ...], side: int, least: int) -> int:
    """In pixels, for a grid of about side x side cells. It is a length that FFTs are quick at."""
    wanted = max(least, round(math.sqrt(shape[0] * shape[1]) / side))
    return next_fast_len(min(wanted, *shape[:2]))


def texture_energies(pixels: Pixels, cell: int, explained: float) -> Floats:
    """(rows, cols, filters): |tanh| of each chosen filter's response, averaged over a Gaussian
    window of half its period, and standardised."""
    spectrum = _spectrum(pixels, cell)
    energies = []
    for gabor in select_filters(spectrum, paper_bank(pixels.shape[1]), explained):
        activity = np.abs(np.tanh(_ALPHA * spectrum.response(gabor, per_period=8).real))
        energy = blurred(_pooled(activity, spectrum.grid), 0.5 / gabor.frequency / cell)
        energies.append((energy - energy.mean()) / max(float(energy.std()), 1e-4))
    return np.dstack(energies)


def log_envelopes(pixels: Pixels, cell: int, explained: float) -> Floats:
    """(rows, cols, filters + 3): the logarithm of each response's mean envelope, then colour.

    Octaves run from the finest that pixels can hold to a period of about six cells, so a large
    picture keeps its fine textures.
    """
    spectrum = _spectrum(pixels, cell)
    bank = filter_bank(math.sqrt(2) / 4, octaves=round(math.log2(cell)) + 2, orientations=6)
    channels = [
        np.log(_pooled(np.abs(spectrum.response(gabor, per_period=1.4)), spectrum.grid) + _NOISE)
        for gabor in select_filters(spectrum, bank, explained)
    ]
    below, right = (-side % cell for side in pixels.shape[:2])
    whole_cells = cv2.copyMakeBorder(pixels, 0, below, 0, right, cv2.BORDER_REFLECT)
    colours = to_lab(_pooled(whole_cells, spectrum.grid)) * _COLOUR_WEIGHT
    features = np.dstack([*channels, colours])
    return features - features.mean((0, 1))


def blurred(image: Floats, sigma: float) -> Floats:
    """A Gaussian blur of any number of channels, whose cost does not grow with its width."""
    shrink = int(2 * sigma / _WIDEST_BLUR)
    if shrink < 2:
        blur = cv2.GaussianBlur(image, (0, 0), sigma, borderType=cv2.BORDER_REFLECT)
        return blur.reshape(image.shape)
    rows, cols = image.shape[:2]
    small = _pooled(image, (-(-rows // shrink), -(-cols // shrink)))
    return cv2.resize(blurred(small, sigma / shrink), (cols, rows)).reshape(image.shape)


def _spectrum(pixels: Pixels, cell: int) -> Spectrum:
    return Spectrum(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32), cell)


def _pooled(image: np.ndarray, grid: tuple[int, int]) -> np.ndarray:
    return cv2.resize(image, grid[::-1], interpolation=cv2.INTER_AREA)
