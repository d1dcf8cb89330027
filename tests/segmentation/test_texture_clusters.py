import numpy as np
import pytest

from objatlas.metrics.segmentation import pixel_accuracy
from objatlas.segmentation.texture_clusters import cluster, coordinates


def clouds(count):
    rng = np.random.default_rng(count)
    truth = rng.integers(count, size=(90, 90))
    return (np.eye(8)[truth] + rng.normal(0, 0.05, (90, 90, 8))).astype(np.float32), truth


def test_a_small_sample_labels_every_cell():
    features, truth = clouds(4)
    assert pixel_accuracy(cluster(features, 4, seed=0, restarts=3, sample=100), truth) == 1


@pytest.mark.parametrize("count", range(2, 8))
def test_the_hubert_index_counts_separate_clusters(count):
    features, truth = clouds(count)
    assert pixel_accuracy(cluster(features, None, seed=0, restarts=3), truth) == 1


def test_coordinates_are_standardised_and_keep_the_pictures_proportions():
    places = coordinates((20, 60))
    assert np.allclose(places.mean((0, 1)), 0, atol=1e-5)
    assert places.var() == pytest.approx(1)
    assert places[1, 0, 0] - places[0, 0, 0] == pytest.approx(
        places[0, 1, 1] - places[0, 0, 1], 1e-4
    )
