import numpy as np
import pytest
from markov_textures import ROWS, disc, mosaic, sample
from scipy.stats import multivariate_normal

from objatlas.core.errors import UsageError
from objatlas.segmentation.markov_merging import pseudo_likelihood
from objatlas.segmentation.markov_model import (
    Field,
    neighbour_offsets,
    pixel_samples,
    region_statistics,
    with_noise,
)

EIGHT = neighbour_offsets(2)


def whole(colours, offsets=EIGHT):
    """The statistics of every pixel whose neighbours are all in the image."""
    samples = pixel_samples(colours, offsets)[2:-2, 2:-2]
    return region_statistics(samples, np.zeros(samples.shape[:2], int))[0]


@pytest.mark.parametrize(("order", "neighbours"), [(1, 14), (2, 26), (3, 38), (4, 62), (5, 74)])
def test_each_order_has_its_neighbours(order, neighbours):
    sums = whole(sample((24, 24), ROWS, 0), neighbour_offsets(order))
    assert Field.fitted(sums).coefficients.shape == (3, neighbours)


@pytest.mark.parametrize("order", [0, 6, 26, 2.0, "2", True, None])
def test_other_orders_are_refused(order):
    with pytest.raises(UsageError, match="neighbourhood must be"):
        neighbour_offsets(order)


@pytest.mark.parametrize("order", [1, 2, 3])
def test_the_parameters_of_a_synthetic_texture_are_recovered(order):
    rng, offsets = np.random.default_rng(order), neighbour_offsets(order)
    forwards = [tuple(offset) for offset in offsets[len(offsets) // 2 :]]
    couplings = {offset: rng.uniform(-0.3, 0.3, (3, 3)) / len(forwards) for offset in forwards}
    within = np.array([[0, 0.15, -0.1], [0.15, 0, 0.05], [-0.1, 0.05, 0]])
    backwards = [couplings[offset].T for offset in forwards[::-1]]
    others = within[~np.eye(3, dtype=bool)].reshape(3, 2)
    truth = np.hstack([*backwards, *couplings.values(), others])

    field = Field.fitted(whole(50 + sample((320, 320), couplings, 0, within), offsets))
    np.testing.assert_allclose(field.coefficients, truth, atol=0.013)
    np.testing.assert_allclose(field.covariance, np.linalg.inv(np.eye(3) - within), atol=0.02)


def test_the_estimate_is_least_squares_on_the_pixels():
    colours = mosaic(disc(40)).astype(float)
    colours[..., 1] += colours[..., 0] // 2
    centres = colours[2:-2, 2:-2].reshape(-1, 3)
    around = [np.roll(colours, -offset, (0, 1))[2:-2, 2:-2].reshape(-1, 3) for offset in EIGHT]
    coefficients = Field.fitted(whole(colours)).coefficients
    for channel in range(3):
        design = np.hstack([*around, np.delete(centres, channel, 1), np.ones((len(centres), 1))])
        expected = np.linalg.lstsq(design, centres[:, channel])[0][:-1]
        np.testing.assert_allclose(coefficients[channel], expected, atol=1e-8)


def test_the_pseudo_likelihood_is_the_product_of_the_pixels_densities():
    colours = sample((30, 30), ROWS, 0, 0.02 * np.eye(3) - 0.02)
    sums, samples = whole(colours), pixel_samples(colours, EIGHT)[2:-2, 2:-2]
    field = Field.fitted(sums)
    densities = multivariate_normal(cov=field.covariance).logpdf(samples @ field.predictor.T)
    constant = 1.5 * np.log(2 * np.pi)
    np.testing.assert_allclose(field.surprise(samples), -densities - constant, atol=1e-4)
    found = pseudo_likelihood(sums[None], 0, 0, np.empty_like(sums)) / 2
    assert found == pytest.approx((densities + constant + 1.5).sum())


@pytest.mark.parametrize("seed", range(12))
def test_statistics_add_and_a_merge_never_raises_the_pseudo_likelihood(seed):
    rng = np.random.default_rng(seed)
    colours = mosaic(disc(32), seed)
    if seed % 3:  # grey, or flat
        colours = colours[..., [0, 0, 0]] * (seed % 3 - 1)
    samples = pixel_samples(colours, EIGHT)
    labels = (rng.random((32, 32)) < rng.uniform(0.01, 0.5)).astype(int)
    parts = with_noise(region_statistics(samples, labels), 0.5)
    np.testing.assert_allclose(
        parts.sum(axis=0), with_noise(region_statistics(samples, 0 * labels), 0.5)[0]
    )
    work = np.empty_like(parts[0])
    apart = (pseudo_likelihood(parts, 0, 0, work) + pseudo_likelihood(parts, 1, 1, work)) / 2
    assert pseudo_likelihood(parts, 0, 1, work) <= apart + 1e-6
