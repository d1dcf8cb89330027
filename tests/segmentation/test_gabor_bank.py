import numpy as np
import pytest
from scipy.signal import fftconvolve
from skimage.filters import gabor_kernel

from objatlas.segmentation.gabor_bank import (
    Gabor,
    Spectrum,
    filter_bank,
    paper_bank,
    select_filters,
)

BANK = filter_bank(np.sqrt(2) / 4, octaves=3, orientations=4)
MIDDLE = np.s_[40:-40, 40:-40]


def wave(gabor, amplitude=1.0, shape=(160, 200)):
    y, x = np.indices(shape)
    phase = 2 * np.pi * gabor.frequency * (x * np.cos(gabor.angle) + y * np.sin(gabor.angle))
    return (amplitude * np.cos(phase)).astype(np.float32)


def test_the_papers_bank_has_octaves_of_root_two_cycles_per_width():
    bank = paper_bank(256)
    cycles = sorted({gabor.frequency * 256 for gabor in bank})
    assert cycles == pytest.approx(np.sqrt(2) * np.array([1, 2, 4, 8, 16, 32, 64]))
    assert sorted({round(np.degrees(gabor.angle)) for gabor in bank}) == [0, 45, 90, 135]
    assert len(bank) == 28


@pytest.mark.parametrize("width", [1, 3, 4, 255, 481, 4000])
def test_no_filter_is_finer_than_pixels_can_hold(width):
    assert 0.17 < max(gabor.frequency for gabor in paper_bank(width)) < 0.36


@pytest.mark.parametrize("gabor", BANK)
def test_a_wave_excites_its_own_filter_most_and_keeps_its_amplitude(gabor):
    spectrum = Spectrum(wave(gabor, 30) + 100, cell=4)
    envelopes = [np.median(np.abs(spectrum.response(other, 1.4))) for other in BANK]
    assert BANK[np.argmax(envelopes)] == gabor
    assert max(envelopes) == pytest.approx(30, rel=0.02)


def test_neighbouring_octaves_meet_at_half_height():
    fine, coarse = filter_bank(0.3, octaves=2, orientations=4)[::4]
    for gabor in fine, coarse:
        assert gabor.gains(np.zeros(1), np.array([0.2])).item() == pytest.approx(0.5, abs=1e-4)


@pytest.mark.parametrize("gabor", [*BANK[4:], Gabor(0.12, 0.4, np.pi / 6)])
def test_responses_match_convolution_with_scikit_images_kernel(gabor):
    image = np.random.default_rng(0).normal(0, 20, (150, 171)).astype(np.float32)
    sigma_x, sigma_y = 1 / (2 * np.pi * np.array(gabor.deviations))
    kernel = gabor_kernel(gabor.frequency, gabor.angle, sigma_x=sigma_x, sigma_y=sigma_y, n_stds=5)
    expected = 2 * fftconvolve(image, kernel, mode="same")
    response = Spectrum(image, cell=1).response(gabor, 8)
    assert np.abs(response - expected)[MIDDLE].max() < 0.01 * expected.std()


def test_a_reduced_response_samples_the_middle_of_each_cell():
    image = np.random.default_rng(1).normal(0, 20, (150, 180)).astype(np.float32)
    gabor = BANK[9]
    full = Spectrum(image, cell=1).response(gabor, 3)
    reduced = Spectrum(image, cell=3).response(gabor, 3)
    assert reduced.shape == (50, 60)
    assert np.abs(reduced - full[1::3, 1::3])[12:-12, 12:-12].max() < 0.01 * full.std()


def test_brightness_changes_no_response():
    image = wave(BANK[5], 10)
    dark, light = (Spectrum(image + level, 2).response(BANK[5], 2) for level in (20, 220))
    assert np.allclose(dark, light, atol=1e-3)


def test_variance_is_that_of_the_even_response():
    spectrum = Spectrum(np.random.default_rng(2).normal(0, 20, (256, 256)).astype(np.float32), 2)
    for gabor in BANK[:8]:
        response = spectrum.response(gabor, 8).real
        assert spectrum.variance(gabor) == pytest.approx(response.var(), rel=0.15)


@pytest.mark.parametrize(("explained", "kept"), [(0.5, [4]), (0.8, [4, 10]), (0.92, [2, 4, 10])])
def test_selection_keeps_the_fewest_filters_that_explain_enough(explained, kept):
    image = wave(BANK[4], 40) + wave(BANK[10], 25) + wave(BANK[2], 15)  # About 62%, 24% and 9%.
    assert select_filters(Spectrum(image, 2), BANK, explained) == [BANK[index] for index in kept]


def test_selection_can_keep_all_and_never_keeps_none():
    flat = Spectrum(np.zeros((32, 32), np.float32), 1)
    assert select_filters(flat, BANK, 1) == BANK
    assert len(select_filters(flat, BANK, 0.95)) == 1
