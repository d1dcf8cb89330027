import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image
from scipy import ndimage

from objatlas.core.errors import UsageError
from objatlas.segmentation.images import checked_pixels, connected, enlarged, numbered, reduced

RGB = np.random.default_rng(0).integers(0, 256, (9, 11, 3), np.uint8)
labellings = arrays(
    np.int64, array_shapes(min_dims=2, max_dims=2, max_side=12), elements=st.integers(-1, 3)
)


@pytest.mark.parametrize("scale", [np.uint8(1), np.int64(1), 1.0, 1 / 255, np.uint16(257)])
def test_any_type_and_channels_give_the_same_pixels(scale):
    grey, opaque = RGB[..., :1], np.full((9, 11, 1), 255, np.uint8)
    for image in (RGB, np.dstack([RGB, opaque]), np.asfortranarray(RGB)):
        assert (checked_pixels(image * scale) == RGB).all()
    for image in (grey, grey[..., 0], np.dstack([grey, opaque])):
        pixels = checked_pixels(image * scale)
        assert (pixels.shape, pixels.dtype) == (RGB.shape, np.uint8) and (pixels == grey).all()


def test_masks_palettes_gaps_and_transparency():
    assert checked_pixels([[True, False]])[0, :, 0].tolist() == [255, 0]
    assert checked_pixels([[np.nan, 0.2, 1]])[0, :, 0].tolist() == [0, 51, 255]
    assert checked_pixels(np.uint8([[[9, 0], [9, 255]]]))[0, :, 0].tolist() == [255, 9]
    assert (checked_pixels(Image.fromarray(RGB).quantize()) == RGB).all()


@given(st.integers(1, 3000), st.integers(1, 300), st.integers(1, 5000), st.booleans())
def test_reducing_keeps_within_the_limit(long, short, most, upright):
    pixels = np.full((long, short, 3) if upright else (short, long, 3), 77, np.uint8)
    small = reduced(pixels, most)
    assert min(most, long * short) / 4 <= small.size / 3 <= most and (small == 77).all()
    assert (small is pixels) == (long * short <= most)


def test_enlarged_borders_are_smooth_and_in_place():
    def disc(side):
        y, x = (np.indices((side, side)) + 0.5) / side
        return (np.hypot(y - 0.45, x - 0.55) < 0.35).astype(int)

    blocky = disc(30).repeat(12, 0).repeat(12, 1)
    assert (enlarged(disc(30), (360, 360)) != disc(360)).sum() < 0.7 * (blocky != disc(360)).sum()


@given(labellings, st.integers(1, 60), st.integers(1, 60))
def test_enlarging_invents_no_label(labels, height, width):
    large = enlarged(labels + 10, (height, width))
    assert (large.shape, large.dtype) == ((height, width), np.int32)
    assert set(large.ravel()) <= set(labels.ravel() + 10)


def test_enlarging_keeps_a_region_of_one_pixel():
    labels = np.zeros((9, 9), int)
    labels[2, 6] = 1
    assert enlarged(labels, (90, 90))[25, 65] == 1


@given(labellings)
def test_numbering_goes_by_size(labels):
    new = numbered(labels)
    sizes = np.bincount(new.ravel()).tolist()
    assert new.dtype == np.int32 and sizes == sorted(np.unique_counts(labels).counts, reverse=True)
    assert len(set(zip(labels.flat, new.flat, strict=True))) == len(sizes)


@given(labellings)
def test_pieces_are_scipys(labels):
    pieces = connected(labels)
    assert pieces.max() + 1 == sum(ndimage.label(labels == v)[1] for v in np.unique(labels))
    for piece in range(pieces.max() + 1):
        assert ndimage.label(pieces == piece)[1] == len(set(labels[pieces == piece])) == 1


@pytest.mark.parametrize(
    "image", ["a.jpg", None, [1, 2], np.zeros((0, 4)), np.zeros((3, 8, 8)), np.zeros((4, 4), "D")]
)
def test_what_is_no_image_is_refused(image):
    with pytest.raises(UsageError, match="image must be"):
        checked_pixels(image)
