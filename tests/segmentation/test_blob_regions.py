import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from objatlas.metrics.segmentation import covering
from objatlas.segmentation.blob_merging import merged
from objatlas.segmentation.blob_regions import blobworld
from objatlas.segmentation.blob_votes import majority
from objatlas.segmentation.blobs import find_blobs
from objatlas.segmentation.images import connected

Y, X = np.mgrid[:80, :120]
DISC = 1 * (np.hypot(Y - 40, X - 50) < 24)
QUARTERS = (X > 50) + 2 * (Y > 35)
COLOURS = [(200, 30, 30), (30, 30, 200), (40, 180, 60), (240, 240, 240)]
STRIPES = 128 + 90 * np.sin(1.2 * X)


def painted(truth, colours=COLOURS, noise=3):
    grain = np.random.default_rng(0).normal(0, noise, (*truth.shape, 3))
    return (np.array(colours)[truth] + grain).clip(0, 255).astype(np.uint8)


SCENES = {
    "a disc": (painted(DISC), DISC),
    "quarters": (painted(QUARTERS), QUARTERS),
    "white on black, with no ring": (np.uint8(255 * DISC), DISC),
    "faint": (painted(DISC, [[100], [112]], 2), DISC),
    "texture alone": (np.uint8(np.where(DISC, STRIPES, 128)), DISC),
    "a gradient": (np.uint8(2 * X), 0 * X),
    "noise": (painted(0 * X, noise=12), 0 * X),
}


@pytest.mark.parametrize("scene", SCENES)
def test_the_regions_of_a_scene_are_found_and_counted(scene):
    image, truth = SCENES[scene]
    labels = blobworld(image)
    assert labels.max() == truth.max() and covering(labels, truth) > 0.93


def test_the_papers_form_cuts_regions_up_but_does_not_mix_them():
    labels = blobworld(painted(DISC), paper=True)
    pure = sum(np.bincount(DISC[labels == label]).max() for label in range(labels.max() + 1))
    assert 2 <= labels.max() < 30 and pure > 0.97 * labels.size


def test_two_things_of_one_colour_are_two_blobs():
    truth = 1 * (np.hypot(Y - 40, X - 30) < 18) + 2 * (np.hypot(Y - 40, X - 90) < 14)
    assert covering(blobworld(painted(truth.clip(0, 1))), truth) > 0.97


@pytest.mark.parametrize("paper", [False, True])
@pytest.mark.parametrize("regions", [1, 3, 7, 200])
def test_regions_is_the_number_of_labels(regions, paper):
    assert blobworld(painted(DISC)[::2, ::2], regions, paper=paper).max() + 1 == regions


def test_a_majority_removes_a_speck_and_keeps_a_border():
    groups = 1 * (X > 50)
    speckled = np.where((X == 20) & (Y == 20), 1, groups)
    assert (majority(np.array([1.0 - speckled, speckled])) == groups).all()


@given(arrays(int, (7, 9), elements=st.integers(0, 3)), st.integers(1, 12))
def test_merging_keeps_pieces_whole_and_regions_connected(groups, fewest):
    pieces, rng = connected(groups), np.random.default_rng(0)
    labels = merged(pieces, rng.random((7, 9)), rng.random((7, 9, 2)), np.inf, fewest)
    assert len(np.unique(labels)) == connected(labels).max() + 1 == min(fewest, pieces.max() + 1)
    assert len(np.unique(pieces * 100 + labels)) == pieces.max() + 1


@pytest.mark.parametrize(("edge", "difference", "left"), [(6, 6, 2), (99, 0, 1), (0, 99, 1)])
def test_a_border_stays_only_with_both_an_edge_and_a_difference(edge, difference, left):
    pieces = X // 60
    labels = merged(pieces, np.full(X.shape, edge), np.float32(difference * pieces)[..., None], 5)
    assert len(np.unique(labels)) == left


def test_blobs_are_described_by_their_own_pixels():
    image = np.where(DISC[..., None], np.uint8(STRIPES)[..., None], np.uint8([255, 0, 0]))
    blobs = find_blobs(image.repeat(3, 0).repeat(3, 1))
    assert blobs.labels.shape == (240, 360) and len(blobs) == 2
    assert blobs.areas == pytest.approx([1 - DISC.mean(), DISC.mean()], abs=0.02)
    assert blobs.colours.sum(axis=1) == pytest.approx([1, 1])
    ground, disc = blobs.colours.reshape(2, 5, 10, 10)
    assert ground[2, 9, 8] > 0.97  # Red is (53, 80, 67).
    assert disc[:, 4:6, 4:6].sum() > 0.9
    assert (blobs.textures[0] < 0.02).all() and (blobs.textures[1] > 0.2).all()


def test_a_region_under_one_percent_is_no_blob():
    spot = np.hypot(Y - 40, X - 50) < 5
    image = painted(1 * spot)
    blobs = find_blobs(image)
    assert blobworld(image).max() == len(blobs) == 1
    assert covering(blobs.labels, spot) > 0.99 and blobs.labels[40, 50] == -1


@pytest.mark.parametrize("paper", [False, True])
@pytest.mark.parametrize("shape", [(1, 1), (1, 400), (30, 30)])
def test_every_picture_has_a_blob(shape, paper):
    blobs = find_blobs(np.random.default_rng(0).random(shape), paper=paper)
    assert blobs.labels.max() + 1 == len(blobs) >= 1
    assert np.isfinite(blobs.textures).all() and np.allclose(blobs.colours.sum(axis=1), 1)
