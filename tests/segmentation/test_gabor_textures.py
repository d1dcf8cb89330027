from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from objatlas.core.errors import UsageError
from objatlas.metrics.segmentation import pixel_accuracy
from objatlas.segmentation import gabor

Y, X = np.indices((256, 256))
both_forms = pytest.mark.parametrize("paper", [False, True])


def textures():
    """Seven of one brightness and contrast, which differ in direction or coarseness."""
    rng = np.random.default_rng(0)
    grains = [gaussian_filter(rng.normal(size=X.shape), s) for s in [0, 1.5, (3, 0.4), (0.4, 3)]]
    waves = [np.sin(p) + rng.normal(0, 0.3, X.shape) for p in (X + Y, (X - Y) / 2, 1.3 * X)]
    return [128 + 25 * texture / texture.std() for texture in grains + waves]


def mosaic(truth):
    return np.choose(truth, textures()).clip(0, 255).astype(np.uint8)


def sectors(count):
    return (np.arctan2(Y - 120, X - 135) / (2 * np.pi) % 1 * count).astype(int)


@pytest.mark.parametrize(("paper", "least"), [(False, 0.97), (True, 0.88)])
def test_textures_of_equal_brightness_are_told_apart(paper, least):
    truth = sectors(4)
    assert pixel_accuracy(gabor(mosaic(truth), 4, paper=paper), truth) > least


@pytest.mark.parametrize("count", range(1, 8))
def test_the_number_of_textures_is_estimated(count):
    truth = sectors(count)
    labels = gabor(mosaic(truth))
    assert labels.max() + 1 == count
    assert pixel_accuracy(labels, truth) > 0.96


def test_a_texture_in_several_places_has_one_label():
    truth = (X // 86 + Y // 86) % 2
    assert pixel_accuracy(gabor(mosaic(truth)), truth) > 0.95


def test_a_small_island_is_found_and_its_ground_left_whole():
    truth = 4 * (np.hypot(X - 170, Y - 80) < 32)
    assert pixel_accuracy(gabor(mosaic(truth)), truth) > 0.99


def test_uneven_light_does_not_split_a_texture():
    assert not gabor((textures()[1] + (X - 128) / 5).clip(0, 255).astype(np.uint8)).any()


def test_the_edge_between_plain_colours_is_no_texture_of_its_own():
    truth = sectors(3)
    labels = gabor(np.array([[200, 60, 60], [60, 130, 60], [230, 230, 240]], np.uint8)[truth])
    assert labels.max() == 2
    assert pixel_accuracy(labels, truth) > 0.98


@both_forms
def test_a_large_picture_keeps_textures_that_shrinking_would_lose(paper):
    y, x = np.indices((900, 1200))
    truth = (x > 500 + y / 4).astype(int)
    image = (128 + 50 * np.sin(2 * np.where(truth, x, y))).astype(np.uint8)
    assert pixel_accuracy(gabor(image, 2, paper=paper), truth) > 0.98


@both_forms
@pytest.mark.parametrize("shape", [(1, 1), (1, 2), (2, 2), (40, 1), (3, 5), (19, 33)])
@pytest.mark.parametrize("levels", [1, 256])
def test_exactly_the_regions_asked_for_come_back_largest_first(paper, shape, levels):
    image = np.random.default_rng(0).integers(levels, size=(*shape, 3), dtype=np.uint8)
    for regions in None, 1, 2, 7, 60, 500:
        labels = gabor(image, regions, paper=paper)
        sizes = np.bincount(labels.ravel())
        assert (labels.shape, labels.dtype) == (shape, np.int32)
        assert sizes.all() and (np.diff(sizes) <= 0).all()
        assert regions is None or len(sizes) == min(regions, labels.size)


@both_forms
def test_a_flat_picture_is_one_region(paper):
    assert not gabor(np.full((60, 80), 0.4), paper=paper).any()


@both_forms
def test_a_seed_gives_the_same_labels_in_any_thread(paper):
    image = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)
    image.flags.writeable = False

    def segment(seed):
        return gabor(image, 6, paper=paper, seed=seed)

    alone = [segment(seed) for seed in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(list(pool.map(segment, range(4))), alone)
    assert not np.array_equal(alone[0], alone[1])


def test_the_papers_form_keeps_filters_for_95_percent_of_the_variance():
    image = mosaic(sectors(3))[64:192, 64:192]
    usual, same, every = (gabor(image, 3, paper=True, explained=e) for e in (None, 0.95, 1))
    assert np.array_equal(usual, same) and not np.array_equal(usual, every)


def test_selection_drops_the_filters_of_a_faint_texture():
    truth = (Y < 80) | (Y > 176)
    image = (128 + 80 * np.sin(1.1 * X) + 12 * truth * np.sin(1.1 * Y)).round().astype(np.uint8)
    every, strongest = (gabor(image, 2, explained=share) for share in (1, 0.5))
    assert pixel_accuracy(every, truth) > 0.9 > pixel_accuracy(strongest, truth)


@pytest.mark.parametrize(
    ("name", "value"),
    [("regions", 0), ("regions", 2.5), ("explained", 0), ("explained", 95), ("seed", -1)],
)
def test_a_bad_option_is_named(name, value):
    with pytest.raises(UsageError, match=name):
        gabor(np.zeros((8, 8)), **{name: value})
