import numpy as np
import pytest
from makers import blobs
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from objatlas.core.types import Lattice
from objatlas.numeric.map_quality import quantisation_error, topographic_error
from objatlas.numeric.prototypes import kmeans, train_som


def test_kmeans_is_as_tight_as_scikit_learns():
    x, _ = blobs([60] * 12, dimensions=6, gap=3)
    ours = [cdist(x, kmeans(x, 12, seed=s).centres, "sqeuclidean").min(1).sum() for s in range(8)]
    theirs = [KMeans(12, random_state=s).fit(x).inertia_ for s in range(8)]
    assert np.mean(ours) < 1.05 * np.mean(theirs)


def test_kmeans_copes_with_more_centres_than_distinct_rows():
    centres = kmeans(np.repeat(np.eye(2), 5, 0), 4).centres
    assert {tuple(centre) for centre in centres} == {(0, 1), (1, 0)}


def test_som_follows_the_textbook_batch_rule():
    x = np.random.default_rng(0).random((300, 3))
    centres = x[np.random.default_rng(5).choice(300, 12, replace=False)]
    cells = np.argwhere(np.ones((3, 4)))
    for sigma in (2, 2**0.5, 1):
        pull = np.exp(-cdist(cells, cells, "sqeuclidean") / (2 * sigma**2))
        pull = pull[:, cdist(x, centres).argmin(1)]
        centres = pull @ x / pull.sum(1, keepdims=True)
    som = train_som(x, Lattice(3, 4), epochs=3, radius=2, final_radius=1, init="random", seed=5)
    np.testing.assert_allclose(som.centres, centres, atol=1e-4)


def surface(name):
    a, b = np.random.default_rng(0).random((2, 4000))
    circles = [f(2 * np.pi * angle) for angle in (a, b) for f in (np.cos, np.sin)]
    shapes = {
        "square": [a, 0.8 * b],
        "circle": circles[:2],
        "torus": np.multiply(circles, [[1], [1], [0.8], [0.8]]),
    }
    return np.transpose(shapes[name])


@pytest.mark.parametrize(
    ("name", "lattice"),
    [
        ("square", Lattice(8, 10)),
        ("square", Lattice(8, 10, hexagonal=True)),
        ("circle", Lattice(1, 40, wrap=True)),
        ("torus", Lattice(8, 10, wrap=True)),
        ("torus", Lattice(8, 10, wrap=True, hexagonal=True)),
    ],
)
def test_som_unfolds_over_a_surface_of_its_own_shape(name, lattice):
    x = surface(name)
    centres = train_som(x, lattice).centres
    assert topographic_error(x, centres, lattice) < 0.03
    floor = quantisation_error(x, kmeans(x, lattice.units).centres)
    assert quantisation_error(x, centres) < 1.15 * floor
