import io

import pytest
from makers import picture
from PIL import Image, ImageDraw, ImageEnhance, ImageOps
from saved_forms import saved, scene

from objatlas.imaging.likeness import Sketch, same_picture

ORIGINAL = scene().resize((384, 256))


def alike(a, b):
    return same_picture(*(Sketch.of(image.convert("RGB").resize((128, 85))) for image in (a, b)))


def with_spot(image):
    image = image.copy()
    ImageDraw.Draw(image).ellipse((170, 60, 190, 80), "black")
    return image


@pytest.mark.parametrize(
    "copy",
    [
        Image.open(io.BytesIO(saved(ORIGINAL, "JPEG", quality=25))),
        ORIGINAL.resize((150, 100)),
        ORIGINAL.quantize(),
        ImageEnhance.Brightness(ORIGINAL).enhance(1.1),
        ORIGINAL.crop((12, 8, 372, 248)),
        ORIGINAL.crop((20, 0, 384, 256)),
    ],
)
def test_copies(copy):
    assert alike(ORIGINAL, copy)
    assert alike(copy, ORIGINAL)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (ORIGINAL, ImageOps.mirror(ORIGINAL)),
        (ORIGINAL, ORIGINAL.crop((100, 0, 384, 256))),
        (ORIGINAL, with_spot(ORIGINAL)),
        (ORIGINAL, ORIGINAL.convert("L")),
        (ORIGINAL.crop((0, 0, 364, 256)), ORIGINAL.crop((20, 0, 384, 256))),
        (picture("red", 0), picture("red", 1)),
        (Image.new("L", (9, 9), 0), Image.new("L", (9, 9), 30)),
    ],
)
def test_different_pictures(a, b):
    assert not alike(a, b)
    assert not alike(b, a)
