"""What all three segmenters promise."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

from objatlas import segmentation
from objatlas.core.errors import UsageError
from objatlas.metrics.segmentation import pixel_accuracy


def halves(height, width):
    """Red noise on the left, and grey stripes on the right."""
    image = np.random.default_rng(0).integers(0, 24, (height, width, 3), np.uint8)
    image[:, : width // 2] += np.uint8([170, 50, 50])
    image[:, width // 2 :] += np.resize(np.uint8([40, 40, 150, 150]), (height, 1, 1))
    return image


IMAGE = halves(64, 96)
TRUTH = np.indices((64, 96))[1] >= 48
FORMS = {
    "grey": IMAGE[..., 0] // 2 + IMAGE[..., 1] // 2,
    "float": IMAGE / 255,
    "16-bit": IMAGE.astype(np.uint16) * 257,
    "RGBA": np.dstack([IMAGE, np.full((64, 96), 255, np.uint8)]),
    "a read-only view": np.broadcast_to(IMAGE[..., ::-1], IMAGE.shape),
}
SHAPES = [(1, 1), (1, 2), (2, 2), (3, 5), (9, 8), (1, 3000), (3000, 2), (12, 2000)]


@pytest.fixture(params=[False, True], ids=["default", "paper"])
def paper(request):
    return request.param


@pytest.fixture(params=segmentation.__all__)
def method(request, paper):
    return partial(getattr(segmentation, request.param), paper=paper)


def count_regions(labels, shape):
    assert (labels.shape, labels.dtype) == (shape, np.int32)
    sizes = np.bincount(labels.ravel())
    assert sizes.all() and (np.diff(sizes) <= 0).all()
    return len(sizes)


@pytest.mark.parametrize("form", FORMS)
def test_two_plain_textures_are_told_apart(method, form):
    before = FORMS[form].copy()
    labels = method(FORMS[form], 2)
    assert count_regions(labels, TRUTH.shape) == 2 and pixel_accuracy(labels, TRUTH) > 0.9
    assert (FORMS[form] == before).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("colour", [0, 255, (10, 200, 90)])
def test_a_flat_image_is_one_region(method, colour):
    flat = np.full((40, 50, 3), colour, np.uint8)
    assert count_regions(method(flat), (40, 50)) == 1
    assert count_regions(method(flat, 3), (40, 50)) <= 3


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_tiny_and_elongated_images(method, shape):
    image = halves(*shape)
    assert count_regions(method(image), shape) >= 1
    assert count_regions(method(image, 4), shape) <= 4


def test_one_region_and_more_than_there_are_pixels(method):
    assert count_regions(method(IMAGE, 1), TRUTH.shape) == 1
    assert count_regions(method(halves(6, 6), 500), (6, 6)) <= 36


def test_threads_agree(method):
    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(method, [IMAGE] * 3)
    assert all((first == other).all() for other in others)


@pytest.mark.parametrize("regions", [0, -1, 2.5, "3", True])
def test_a_bad_count_is_refused(method, regions):
    with pytest.raises(UsageError, match="regions must be"):
        method(IMAGE, regions)


def test_memory_grows_no_faster_than_the_pixels(method):
    def peak(image):
        tracemalloc.start()
        try:
            count_regions(method(image, 2), image.shape[:2])
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    method(IMAGE)  # Compiling takes memory too.
    small, large = peak(halves(600, 800)), peak(halves(1200, 1600))
    assert large < 4.4 * small and large - small < 60 * (1200 * 1600 - 600 * 800)
