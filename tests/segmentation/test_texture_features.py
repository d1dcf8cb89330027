import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from skimage.filters import gabor as skimage_gabor

from objatlas.segmentation.gabor_bank import paper_bank
from objatlas.segmentation.images import checked_pixels
from objatlas.segmentation.texture_features import blurred, log_envelopes, texture_energies


def test_texture_energy_is_the_windowed_absolute_tanh_of_the_even_response():
    rng = np.random.default_rng(0)
    grey = (128 + rng.normal(size=(128, 128)) * np.linspace(2, 40, 128)).clip(0, 255).round()
    energies = texture_energies(checked_pixels(grey.astype(np.uint8)), cell=1, explained=1)
    assert np.allclose(energies.mean((0, 1)), 0, atol=1e-3)
    assert np.allclose(energies.std((0, 1)), 1, atol=1e-3)
    for index in 4, 5, 7:
        gabor = paper_bank(128)[index]
        x, y = 1 / (2 * np.pi * np.array(gabor.deviations))
        even = skimage_gabor(grey - 128, gabor.frequency, gabor.angle, sigma_x=x, sigma_y=y)[0]
        expected = gaussian_filter(np.abs(np.tanh(0.25 * 2 * even)), 0.5 / gabor.frequency)
        assert (
            np.abs(energies[..., index] - (expected - expected.mean()) / expected.std()).max() < 0.1
        )


def test_envelopes_cover_a_picture_that_is_no_whole_number_of_cells():
    pixels = np.random.default_rng(0).integers(0, 256, (50, 63, 3), np.uint8)
    assert log_envelopes(pixels, 4, explained=1).shape == (13, 16, 4 * 6 + 3)
    assert log_envelopes(pixels, 4, explained=0.5).shape[2] < 12


@pytest.mark.parametrize("sigma", [1, 3.9, 6, 20])
def test_wide_and_narrow_blurs_match_scipys(sigma):
    image = np.zeros((120, 150, 1), np.float32)
    image[30:80, 40:] = 1
    assert np.abs(blurred(image, sigma) - gaussian_filter(image, (sigma, sigma, 0))).max() < 0.03
