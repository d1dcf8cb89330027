import numpy as np
from scipy.spatial.distance import cdist

from objatlas.segmentation.texture_model import Cells, TextureModel

COLUMNS = np.indices((40, 60))[1]
UNBLURRED = 0.01


def features():
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(40, 60, 3)) @ (np.eye(3) + 0.5)
    return (6 * np.eye(3)[COLUMNS // 20] + noise).astype(np.float32)


def test_distances_are_mahalanobis_under_the_pooled_covariance():
    points, labels = features(), COLUMNS // 20
    groups = [points[labels == label] for label in range(3)]
    means = [group.mean(0) for group in groups]
    inverse = np.linalg.inv(np.mean([np.cov(group.T) for group in groups], 0))
    expected = cdist(means, means, "mahalanobis", VI=inverse) ** 2
    assert np.allclose(
        TextureModel(Cells(points, UNBLURRED), labels).distances(), expected, 0.02, 1e-3
    )


def test_shares_move_a_misplaced_border_back():
    points = features()
    shares = TextureModel(Cells(points, UNBLURRED), np.digitize(COLUMNS, [22, 38])).shares(3, 1)
    assert np.allclose(shares.sum(2), 1, atol=1e-4)
    assert (shares.argmax(2) == COLUMNS // 20).mean() > 0.995
