"""The peer for texture segmentation: what a scikit-image user would write."""

from functools import cache

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.signal import fftconvolve
from skimage.filters import gabor_kernel
from sklearn.cluster import KMeans


@cache
def their_bank() -> list[np.ndarray]:
    angles = np.arange(4) * np.pi / 4
    frequencies = 0.4 / 2 ** (np.arange(5) / 1.5)
    return [gabor_kernel(f, a, dtype=np.complex64) for f in frequencies for a in angles]


def their_gabor(pixels: np.ndarray, regions: int) -> np.ndarray:
    """20 kernels by FFT, smoothed magnitudes, and k-means on every fourth row and column."""
    grey = (pixels[..., 0] - pixels.mean()).astype(np.float32)
    features = [
        gaussian_filter(abs(fftconvolve(grey, kernel, "same")), 12) for kernel in their_bank()
    ]
    rows = np.dstack(features)
    rows = (rows - rows.mean((0, 1))) / rows.std((0, 1))
    means = KMeans(regions, n_init=10, random_state=0).fit(rows[::4, ::4].reshape(-1, 20))
    return means.predict(rows.reshape(-1, 20)).reshape(grey.shape)
