import cv2
import numpy as np
import pytest
from scipy.stats import entropy
from skimage.feature import corner_foerstner, corner_peaks

from objatlas.constellation.vocabulary import learn_templates
from objatlas.features.correlation import correlations, find_templates
from objatlas.features.forstner import forstner_points
from objatlas.features.saliency import saliency_peaks, salient_regions
from objatlas.numeric.groups import unit_rows


def noise(seed, shape, blur):
    grey = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=shape), (0, 0), blur)
    return (128 + 60 * grey / grey.std()).clip(0, 255).astype(np.float32)


def test_saliency_follows_its_definition():
    grey, (rows, cols) = noise(0, (41, 47), 3), np.mgrid[:41, :47]
    expected = {}
    for y, x in np.ndindex(21, 24):
        y, x = 2 * y, 2 * x
        radii = range(3, min(y, x, 40 - y, 46 - x) + 1)
        discs = [grey[(rows - y) ** 2 + (cols - x) ** 2 <= r * r] for r in radii]
        shares = [np.histogram(disc, 16, (0, 256))[0] / len(disc) for disc in discs]
        h = [entropy(p) for p in shares]
        for i in range(1, len(h) - 1):
            if h[i] > max(h[i - 1], h[i + 1]):
                expected[x, y, radii[i]] = h[i] * radii[i] * abs(shares[i] - shares[i - 1]).sum()
    found = {(x, y, r): saliency for x, y, r, saliency in saliency_peaks(grey)}
    assert len(expected) > 50
    assert found == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("radius", [6, 11, 18])
def test_a_disc_is_salient_at_its_own_scale(radius):
    grey = cv2.circle(np.full((90, 110), 40, np.float32), (60, 44), radius, 220, -1)
    frames = salient_regions(grey, 1)
    assert frames.centres[0] == pytest.approx((60, 44), abs=0.4 * radius)
    assert frames.radii[0] == pytest.approx(radius * 2**0.5, rel=0.12)  # Half of it is the disc.


@pytest.mark.parametrize("shape", [(1, 1), (5, 300), (300, 5), (40, 40)])
def test_plain_pictures_have_no_regions(shape):
    grey = np.full(shape, 99, np.float32)
    assert len(salient_regions(grey, 30)) == len(forstner_points(grey, 30, 5)) == 0
    assert len(find_templates(grey, np.eye(121, dtype=np.float32)[:2].reshape(2, 11, 11))[0]) == 0


def test_forstner_points_are_those_of_scikit_image():
    grey = noise(1, (80, 80), 2.5)
    weights, roundness = corner_foerstner(grey, 1.5)
    peers = corner_peaks(weights * (roundness > 0.5), 2, exclude_border=False)[:, ::-1]
    ours = forstner_points(grey, 40, 5).centres
    ours = ours[((ours > 7) & (ours < 72)).all(1)]
    assert len(ours) > 15
    assert np.abs(ours[:, None] - peers).max(2).min(1).max() <= 1


def test_correlation_is_that_of_opencv_and_finds_a_copy():
    grey = noise(2, (50, 60), 1.2)
    patch = grey[20:31, 35:46]
    template = unit_rows((patch - patch.mean()).reshape(1, -1)).reshape(1, 11, 11)
    peer = cv2.matchTemplate(grey, patch, cv2.TM_CCOEFF_NORMED)
    assert correlations(grey, template)[0] == pytest.approx(peer, abs=0.01)
    assert find_templates(0.5 * grey + 30, template)[0].centres[0].tolist() == [40, 25]


def test_rare_patches_get_no_template():
    rng = np.random.default_rng(0)
    kinds = np.eye(121, dtype=np.float32)[:4]
    patches = kinds.repeat([14, 14, 14, 2], 0) + rng.normal(0, 0.01, (44, 121)).astype(np.float32)
    assert sorted((learn_templates(patches, 0) @ kinds.T).argmax(1)) == [0, 1, 2]
