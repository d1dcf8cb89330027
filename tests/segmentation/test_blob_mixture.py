import numpy as np
import pytest
from sklearn.mixture import GaussianMixture

from objatlas.segmentation.blob_mixture import (
    choose_mixture,
    description_length,
    fit_mixture,
    posteriors,
    quadratic_terms,
)


def clouds(count, apart=5, seed=0):
    """Gaussians in 8 dimensions, each with its own covariance."""
    rng = np.random.default_rng(seed)
    shapes = np.eye(8) + rng.normal(0, 0.2, (count, 8, 8))
    points = rng.normal(size=(count, 400, 8)) @ shapes + rng.normal(0, apart, (count, 1, 8))
    return points.reshape(-1, 8)


def like(mixture):
    peer = GaussianMixture(len(mixture.shares))
    peer.weights_, peer.means_ = mixture.shares, mixture.means
    peer.precisions_cholesky_ = np.linalg.cholesky(np.linalg.inv(mixture.covariances))
    return peer


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_likelihood_posteriors_and_description_length_agree_with_scikit_learn(dtype):
    points = clouds(3, apart=1)
    fit = fit_mixture(points.astype(dtype), 3, 1e-6, 0)
    peer = like(fit.model)
    shares = posteriors(fit.model.log_joint(quadratic_terms(points.astype(dtype))))[1]
    assert fit.model.parameters == 45 * 3 - 1
    assert fit.log_likelihood == pytest.approx(peer.score(points) * len(points), rel=1e-6)
    assert description_length(fit, len(points)) == pytest.approx(peer.bic(points) / 2, rel=1e-6)
    assert np.allclose(shares.T, peer.predict_proba(points), atol=1e-4)


@pytest.mark.parametrize("scouting", [2, 50])
def test_em_climbs_as_high_as_scikit_learn(scouting):
    points = clouds(4, apart=1.5)
    fit = fit_mixture(points, 4, 1e-6, 0, scouting)
    peer = GaussianMixture(4, n_init=4, random_state=0).fit(points)
    assert (np.diff(fit.history) > -1e-6).all()
    assert fit.log_likelihood / len(points) == pytest.approx(peer.score(points), abs=0.01)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("count", [2, 3, 4, 5])
def test_description_length_recovers_the_count(count, seed):
    mixture = choose_mixture(clouds(count, seed=seed), range(2, 6), 0.1, seed)
    assert mixture.shares == pytest.approx([1 / count] * count, abs=0.01)


@pytest.mark.filterwarnings("error")
def test_fewer_distinct_points_than_components():
    fit = fit_mixture(np.eye(8)[[0, 1, 1, 0]], 5, 0.01, 0)
    assert np.isfinite(fit.log_likelihood)
    assert np.linalg.eigvalsh(fit.model.covariances).min() == pytest.approx(0.01)
