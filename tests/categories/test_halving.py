import numpy as np
import pytest
from sklearn.cluster import KMeans

from objatlas.categories.halving import _along_longest_axis, halves


@pytest.mark.parametrize("scale", [1e-3, 1])
def test_the_longest_axis_is_the_first_singular_vector(scale):
    x = scale * np.random.default_rng(0).normal(size=(80, 6)) * [4, 2, 1, 1, 1, 1]
    x, along = (x - x.mean(0)).astype(np.float32), np.empty(80, np.float32)
    _along_longest_axis(x, along)
    exact = x @ np.linalg.svd(x)[2][0]
    np.testing.assert_allclose(along * np.sign(along @ exact), exact, atol=1e-3 * scale)


@pytest.mark.parametrize("seed", range(5))
def test_a_poor_start_is_improved_to_the_halves_of_k_means(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(90, 5)) + 6 * (np.arange(90) < 30)[:, None] * np.eye(5)[0]
    side = halves(x, x + 3 * rng.normal(size=x.shape))
    theirs = KMeans(2, n_init=5, random_state=0).fit_predict(x)
    assert (side == theirs).all() or (side != theirs).all()


@pytest.mark.parametrize("count", [2, 3, 10])
def test_equal_rows_still_give_two_sides(count):
    assert 0 < halves(*np.ones((2, count, 4), np.float32)).sum() < count
