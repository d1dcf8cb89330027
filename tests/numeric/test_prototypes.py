import numpy as np
import pytest
import torch
from makers import blobs
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from objatlas.core.types import Lattice
from objatlas.numeric import prototypes
from objatlas.numeric.map_quality import quantisation_error, topographic_error
from objatlas.numeric.neural_gas import train_neural_gas
from objatlas.numeric.prototypes import kmeans
from objatlas.numeric.som import train_som


def test_kmeans_is_as_tight_as_scikit_learns():
    x, _ = blobs([60] * 12, dimensions=6, gap=3)
    ours = [cdist(x, kmeans(x, 12, seed=s).centres, "sqeuclidean").min(1).sum() for s in range(8)]
    theirs = [KMeans(12, random_state=s).fit(x).inertia_ for s in range(8)]
    assert np.mean(ours) < 1.05 * np.mean(theirs)


@pytest.mark.parametrize("at_once", [1, 3])  # A card takes several.
def test_shards_add_up_to_the_whole(monkeypatch, at_once):
    monkeypatch.setattr(prototypes, "_at_once", lambda _: at_once)
    monkeypatch.setattr(prototypes, "SHARD_ROWS", 64)
    x, _ = blobs([100] * 3, dimensions=6)
    tally = prototypes.tally_here(points := torch.from_numpy(x))
    won = np.eye(5)[cdist(x[30:230], x[:5]).argmin(1)]
    expected = np.column_stack([won.T @ x[30:230], won.sum(0)])
    np.testing.assert_allclose(
        prototypes.totals_of(tally, points[:5], 200, 30), expected, atol=1e-3
    )


def test_kmeans_copes_with_more_centres_than_distinct_rows():
    centres = kmeans(np.repeat(np.eye(2), 5, 0), 4).centres
    assert {tuple(centre) for centre in centres} == {(0, 1), (1, 0)}


def textbook_epoch(x, centres, lattice, sigma):
    cells = np.argwhere(np.ones((lattice.rows, lattice.cols)))[: lattice.units]
    gaps = np.abs(cells[:, None] - cells)
    if lattice.wrap:
        gaps = np.minimum(gaps, (lattice.rows, lattice.cols) - gaps)
    pull = np.exp(-(gaps**2).sum(2) / (2 * sigma**2))[:, cdist(x, centres).argmin(1)]
    return pull @ x / pull.sum(1, keepdims=True)


@pytest.mark.parametrize(
    ("lattice", "shape", "exact"),
    [
        (Lattice(3, 4), (300, 3), False),
        (Lattice(3, 4, missing=1), (300, 3), False),
        (Lattice(1, 30, wrap=True), (300, 3), False),
        (Lattice(8, 8), (4000, 50), True),
    ],
)
def test_som_follows_the_textbook_batch_rule(lattice, shape, exact):
    x = np.random.default_rng(0).random(shape)
    centres = start = x[: lattice.units]
    for sigma in (2, 2**0.5, 1):
        centres = textbook_epoch(x, centres, lattice, sigma)
    som = train_som(x, lattice, epochs=3, radius=2, final_radius=1, init=start, exact=exact)
    np.testing.assert_allclose(som.centres, centres, atol=2e-3 if exact else 3e-4)


@pytest.mark.parametrize(
    "lattice", [Lattice(12, 15), Lattice(12, 15, True, True), Lattice(1, 200, wrap=True)]
)
def test_the_shortcuts_cost_little(lattice):
    x, _ = blobs([500] * 16, dimensions=12, gap=1)  # sorted by class, which sampling must not see
    quick, exact = (train_som(x, lattice, final_radius=0.7, exact=e).centres for e in (False, True))
    assert not np.allclose(quick, exact)
    assert quantisation_error(x, quick) < 1.005 * quantisation_error(x, exact)
    assert topographic_error(x, quick, lattice) < topographic_error(x, exact, lattice) + 0.05


def test_neural_gas_follows_the_textbook_batch_rule():
    x = np.random.default_rng(0).random((200, 3))
    centres = x[np.random.default_rng(5).choice(200, 9, replace=False)]
    for decay in np.geomspace(4.5, 0.05, 4):
        pull = np.exp(-cdist(centres, x).argsort(0).argsort(0) / decay)
        centres = pull @ x / pull.sum(1, keepdims=True)
    np.testing.assert_allclose(train_neural_gas(x, 9, epochs=4, seed=5).centres, centres, atol=1e-4)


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
    centres = train_som(x, lattice, final_radius=0.5).centres
    assert topographic_error(x, centres, lattice) < 0.03
    floor = quantisation_error(x, kmeans(x, lattice.units).centres)
    assert quantisation_error(x, centres) < 1.15 * floor
