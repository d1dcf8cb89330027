"""Colour Markov textures, sampled exactly in the frequency domain."""

import numpy as np

ROWS = {(0, 1): 0.45 * np.eye(3), (1, 0): 0.03 * np.eye(3)}
COLUMNS = {(0, 1): 0.03 * np.eye(3), (1, 0): 0.45 * np.eye(3)}


def sample(shape, couplings, seed, within=0.0):
    """The field whose precision is I - within at a pixel, and -coupling towards each (dy, dx)."""
    fy, fx = np.meshgrid(*(2 * np.pi * np.fft.fftfreq(n) for n in shape), indexing="ij")
    precision = np.eye(3, dtype=complex) - within
    for (dy, dx), coupling in couplings.items():
        phase = np.exp(1j * (dy * fy + dx * fx))[..., None, None]
        precision = precision - coupling * phase - coupling.T * phase.conj()
    values, vectors = np.linalg.eigh(precision)
    assert values.min() > 1e-3
    root = vectors / np.sqrt(values)[..., None, :] @ vectors.conj().swapaxes(-1, -2)
    white = np.fft.fft2(np.random.default_rng(seed).normal(size=(*shape, 3)), axes=(0, 1))
    return np.fft.ifft2((root @ white[..., None])[..., 0], axes=(0, 1)).real


def mosaic(inside, seed=0, deviation=20):
    """Two textures with the same mean and variance, which differ only in their grain."""
    one, other = sample(inside.shape, ROWS, seed), sample(inside.shape, COLUMNS, seed + 100)
    field = np.where(inside[..., None], one / one.std(), other / other.std())
    return np.clip(128 + deviation * field, 0, 255).round().astype(np.uint8)


def disc(side):
    y, x = np.indices((side, side)) / side
    return np.hypot(y - 0.52, x - 0.45) < 0.3
