import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from objatlas.segmentation.blob_features import SCALES, measure_texture, pixel_features

Y, X = np.mgrid[:72, :96]
INSIDE = np.s_[20:-20, 20:-20]


def stripes(period, degrees=0, amplitude=45):
    along = X * np.cos(np.radians(degrees)) + Y * np.sin(np.radians(degrees))
    return (50 + amplitude * np.sin(2 * np.pi * along / period + 0.4)).astype(np.float32)


@pytest.mark.parametrize("degrees", [0, 30, 90])
def test_the_scale_of_stripes_grows_with_their_period(degrees):
    periods = np.array([3, 4.5, 6.5])
    scales = [np.median(SCALES[measure_texture(stripes(p, degrees)).levels]) for p in periods]
    assert (np.diff(scales) > 0).all()
    assert np.abs(scales - (periods / 2 + 0.25)).max() <= 0.75


def test_faint_stripes_have_no_scale():
    assert not measure_texture(stripes(6, amplitude=3)).levels.any()


def test_the_features_tell_stripes_spots_and_edges_apart():
    lined = measure_texture(stripes(5, 30))
    assert lined.anisotropy[INSIDE].min() > 0.95 and lined.polarity[INSIDE].max() < 0.1
    spotted = measure_texture((stripes(5) + stripes(5, 90)) / 2)
    assert spotted.anisotropy[INSIDE].max() < 0.1 < spotted.contrast[INSIDE].min()
    edge = measure_texture(np.float32(100 * (X >= 48)))
    assert edge.polarity[:, 47:49].min() > 0.99 and edge.contrast[:, 47:49].min() > 0.8
    assert not edge.contrast[:, :30].any()


def test_each_measure_agrees_with_its_definition():
    lightness = np.random.default_rng(0).uniform(0, 100, X.shape).astype(np.float32)
    texture = measure_texture(lightness)
    gradients = np.dstack(np.gradient(lightness / 100.0))
    for y, x in [(20, 20), (31, 50), (40, 77), (55, 33)]:
        impulse = 1.0 * ((y == Y) & (x == X))
        window = gaussian_filter(impulse, SCALES[texture.levels[y, x]], truncate=3)
        moments = np.einsum("yx,yxi,yxj->ij", window, gradients, gradients)
        (lesser, greater), axes = np.linalg.eigh(moments)
        along = window * (gradients @ axes[:, 1])
        plus, minus = along.clip(0).sum(), -along.clip(None, 0).sum()
        assert texture.levels[y, x] > 0
        assert texture.contrast[y, x] == pytest.approx(2 * np.sqrt(lesser + greater), abs=1e-4)
        assert texture.anisotropy[y, x] == pytest.approx(1 - lesser / greater, abs=1e-4)
        assert texture.polarity[y, x] == pytest.approx(abs(plus - minus) / (plus + minus), abs=1e-4)


def test_smoothing_removes_stripes_but_keeps_an_edge_between_plain_colours():
    lightness = np.where(X < 48, stripes(5), np.float32(50))
    lab = np.dstack([lightness, 40 * (X >= 80), 0 * X]).astype(np.float32)
    features = pixel_features(lab, measure_texture(lightness))
    assert np.abs(features[:, 10:35, 0] - 0.5).max() < 0.01
    assert np.allclose(features[:, 79:81, 1], [0, 0.4])
    assert np.allclose(features[10, 48, 6:], [48 / 96, 10 / 96])
