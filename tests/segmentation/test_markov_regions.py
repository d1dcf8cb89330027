import numpy as np
import pytest
from markov_textures import disc, mosaic
from scipy.ndimage import label

from objatlas.metrics.segmentation import pixel_accuracy
from objatlas.segmentation.markov_borders import in_one_piece, refined
from objatlas.segmentation.markov_model import (
    Field,
    neighbour_offsets,
    pixel_samples,
    region_statistics,
)
from objatlas.segmentation.markov_regions import gmrf, regions_before_jump

both_forms = pytest.mark.parametrize("paper", [False, True], ids=["default", "paper"])


@both_forms
@pytest.mark.parametrize("regions", [2, None])
@pytest.mark.parametrize("deviation", [8, 25])
@pytest.mark.parametrize("grey", [False, True])
def test_textures_of_equal_mean_and_variance_are_separated(paper, regions, deviation, grey):
    image = mosaic(disc(128), deviation=deviation)
    labels = gmrf(image[..., 0] if grey else image, regions, paper=paper)
    assert labels.max() == 1 and pixel_accuracy(labels, disc(128)) > 0.96


@both_forms
@pytest.mark.parametrize("order", range(1, 6))
def test_every_neighbourhood_separates_them(paper, order):
    labels = gmrf(mosaic(disc(128)), 2, paper=paper, neighbourhood=order)
    assert pixel_accuracy(labels, disc(128)) > 0.96


@both_forms
@pytest.mark.parametrize("side", [48, 96, 160])
def test_one_texture_is_one_region(paper, side):
    assert gmrf(mosaic(np.ones((side, side), bool), side), paper=paper).max() == 0


@both_forms
def test_merging_stops_at_four_bands(paper):
    bands = np.indices((96, 200))[1] // 50
    labels = gmrf(mosaic(bands % 2 == 0, deviation=12), paper=paper)
    assert labels.max() == 3 and pixel_accuracy(labels, bands) > 0.96


@both_forms
def test_flat_patches_are_found_exactly(paper):
    truth = np.arange(6).reshape(2, 3).repeat(48, 0).repeat(48, 1)
    palette = [[200, 0, 0], [0, 160, 0], [0, 0, 220], [250, 250, 0], [20, 20, 20], [230, 230, 230]]
    labels = gmrf(np.uint8(palette)[truth], 6 if paper else None, paper=paper)
    assert labels.max() == 5 and pixel_accuracy(labels, truth) > (0.9 if paper else 0.99)


@pytest.mark.parametrize(
    ("costs", "regions"),
    [
        ([], 1),
        ([10, 12, 15, 19], 1),
        ([10, 12, 15, 90], 2),
        ([10, 12, 50, 900], 3),  # the first jump, not the greatest
        ([10, 14, 2, 15], 1),  # A cheap merge is nothing to jump from,
        ([0, 0.1, 5, 10], 1),  # nor is a trifling one.
        ([500, 510], 3),
    ],
)
def test_the_stopping_rule(costs, regions):
    assert regions_before_jump(np.array(costs, float), 10) == regions


@both_forms
@pytest.mark.parametrize("shape", [(1, 7), (5, 4), (40, 30), (210, 200)], ids=str)
@pytest.mark.parametrize("flat", [False, True])
def test_as_many_regions_as_asked_for(paper, shape, flat):
    image = np.random.default_rng(0).integers(0, 1 if flat else 256, (*shape, 3), np.uint8)
    for regions in (3, 19, 1200):
        labels = gmrf(image, regions, paper=paper)
        assert len(np.unique(labels)) == labels.max() + 1 == min(regions, labels.size)


def test_refinement_improves_a_curved_border():
    truth = disc(128)
    samples = pixel_samples(mosaic(truth), neighbour_offsets(2))
    blocky = truth[4::8, 4::8].repeat(8, 0).repeat(8, 1).astype(np.int32)
    fields = [Field.fitted(sums) for sums in region_statistics(samples, blocky)]
    labels = refined(blocky, lambda region, window: fields[region].surprise(samples[window]), 8)
    assert (labels != truth).sum() < (blocky != truth).sum() / 3


def test_refinement_loses_no_region():
    labels = np.zeros((20, 20), np.int32)
    labels[9:11, 9:11] = 1
    surprises = np.float32([0, 100])[:, None, None] * np.ones((20, 20), np.float32)
    assert (refined(labels, lambda region, window: surprises[region][window], 4) == labels).all()


@pytest.mark.parametrize("seed", range(5))
def test_each_region_keeps_its_largest_piece_and_no_other(seed):
    scattered = np.random.default_rng(seed).integers(0, 5, (30, 20), np.int32)
    whole = in_one_piece(scattered)
    for region in range(5):
        assert label(whole == region)[1] == 1
        pieces = label(scattered == region)[0]
        assert np.bincount(pieces[whole == region])[1:].max() == np.bincount(pieces.flat)[1:].max()
