"""A bank of Gabor filters, applied in the frequency domain, and the choice of those that matter."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import fft

from objatlas.core.types import Floats

_HALF_HEIGHT = np.sqrt(2 * np.log(2))  # Where a Gaussian has fallen to half, in deviations.
_MARGIN = 1 / 16  # Of each side.


@dataclass(frozen=True)
class Gabor:
    """A filter one octave wide, which meets its neighbours in the bank at half its height."""

    frequency: float  # Cycles per pixel.
    angle: float  # The wave's direction, in radians from the x axis towards the y axis.
    spread: float  # The angle between neighbouring orientations.

    @property
    def deviations(self) -> tuple[float, float]:
        """Of its Gaussian in the frequency domain, along the wave and across it."""
        width = self.frequency / _HALF_HEIGHT
        return width / 3, width * np.tan(self.spread / 2)

    def gains(self, down: Floats, across: Floats) -> Floats:
        """The complex filter's gain at each pair of frequencies. It has none for the mean."""
        cos, sin = np.cos(self.angle), np.sin(self.angle)
        length, width = (deviation * np.sqrt(2) for deviation in self.deviations)

        def plane(of_down: Floats, of_across: Floats) -> Floats:
            return np.add.outer(of_down.astype(np.float32), of_across.astype(np.float32))

        along = plane((down * sin - self.frequency) / length, across * cos / length)
        aside = plane(down * cos / width, -across * sin / width)
        # Without the limit, the tails are denormal numbers, which are very slow.
        gains = np.exp(-np.minimum(along * along + aside * aside, 30))
        gains[np.ix_(down == 0, across == 0)] = 0
        return gains


def filter_bank(highest: float, octaves: int, orientations: int) -> list[Gabor]:
    """From the `highest` frequency down."""
    spread = np.pi / orientations
    return [
        Gabor(highest / 2**octave, turn * spread, spread)
        for octave in range(octaves)
        for turn in range(orientations)
    ]


def paper_bank(width: int) -> list[Gabor]:
    """Four orientations at √2, 2√2, 4√2 ... cycles per image width, up to √2 width / 4."""
    octaves = max(1, width.bit_length() - 2)
    return filter_bank(np.sqrt(2) * 2 ** (octaves - 1) / max(width, 4), octaves, 4)


class Spectrum:
    """A grey image's Fourier transform. Responses come on a grid of square cells.

    A filter passes a narrow band, so the inverse transform of that band alone gives its response
    at a lower resolution: all the octaves together cost little more than the first.
    """

    def __init__(self, grey: Floats, cell: int) -> None:
        self.cell = cell
        self.grid = rows, cols = -(-grey.shape[0] // cell), -(-grey.shape[1] // cell)
        # Mirrored margins keep opposite edges apart.
        self._padded = tall, wide = [
            fft.next_fast_len(side + 2 * int(np.ceil(side * _MARGIN))) for side in self.grid
        ]
        self._origin = top, left = (tall - rows) // 2, (wide - cols) // 2
        below, right = (tall - top) * cell - grey.shape[0], (wide - left) * cell - grey.shape[1]
        padded = cv2.copyMakeBorder(grey, top * cell, below, left * cell, right, cv2.BORDER_REFLECT)
        padded -= cv2.mean(padded)[0]
        self._values = fft.fft2(padded, norm="forward")

    def response(self, gabor: Gabor, per_period: float) -> NDArray[np.complex64]:
        """The real part is the even-symmetric filter's response, and the modulus its envelope.

        Each cell holds a square of evenly spread samples: at least `per_period` to the filter's
        period, or else one for each pixel. A matching wave keeps its amplitude.
        """
        samples = self._samples(gabor, per_period)
        band, down, across = self._band(gabor, samples)
        shift = 1j * np.pi * (self.cell / samples - 1)  # To the middle of each sample's square.
        band *= (2 * np.exp(shift * down)).astype(np.complex64)[:, None]
        band *= np.exp(shift * across).astype(np.complex64)
        response = fft.ifft2(band, norm="forward", overwrite_x=True)
        (top, left), (rows, cols) = self._origin, self.grid
        return response[top * samples :, left * samples :][: rows * samples, : cols * samples]

    def variance(self, gabor: Gabor) -> float:
        """Of the even-symmetric response, by Parseval's theorem."""
        band = self._band(gabor, self._samples(gabor, 2))[0]
        return 2 * float(np.vdot(band, band).real)

    def _samples(self, gabor: Gabor, per_period: float) -> int:
        wanted = int(np.ceil(self.cell * gabor.frequency * per_period))
        return min(self.cell, fft.next_fast_len(wanted))

    def _band(self, gabor: Gabor, samples: int) -> tuple[NDArray[np.complex64], Floats, Floats]:
        """The filtered spectrum around the filter's peak, and its frequencies down and across."""
        band, frequencies = self._values, []
        for axis, part in enumerate([np.sin(gabor.angle), np.cos(gabor.angle)]):
            size, whole = self._padded[axis] * samples, self._values.shape[axis]
            first = round(gabor.frequency * part * whole) - size // 2
            # Each wave goes where sampling would alias it, so the samples keep their phase.
            waves = first + (np.arange(size) - first) % size
            band = band.take(waves % whole, axis)
            frequencies.append(waves / whole)
        down, across = frequencies
        band *= gabor.gains(down, across)
        return band, down, across


def select_filters(spectrum: Spectrum, bank: list[Gabor], explained: float) -> list[Gabor]:
    """The fewest filters that explain this share of the variance that the whole bank passes.

    The filters overlap little, so their variances nearly add, and the strongest do best.
    """
    if explained >= 1:
        return bank
    variances = np.array([spectrum.variance(gabor) for gabor in bank])
    order = np.argsort(-variances, kind="stable")
    count = np.searchsorted(variances[order].cumsum(), explained * variances.sum()) + 1
    return [bank[index] for index in sorted(order[:count])]
