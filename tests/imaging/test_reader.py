import struct
import tempfile
import zlib

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFile, PngImagePlugin
from saved_forms import colour_forms, grey_forms, saved, scene, tiff

from objatlas.core.errors import UnreadableImageError
from objatlas.imaging import decoders
from objatlas.imaging.formats import looks_like_picture
from objatlas.imaging.reader import PictureFile, View, decoder_settings, unpack_thumbnail

FORMS = colour_forms() | grey_forms()
# What a camera stores for each EXIF orientation, from the standard's table.
STORED = {
    1: lambda a: a,
    2: lambda a: a[:, ::-1],
    3: lambda a: a[::-1, ::-1],
    4: lambda a: a[::-1],
    5: lambda a: a.swapaxes(0, 1),
    6: lambda a: np.rot90(a),
    7: lambda a: a[::-1, ::-1].swapaxes(0, 1),
    8: lambda a: np.rot90(a, -1),
}


def read(data, max_pixels=10**7):
    with tempfile.TemporaryFile() as file, decoder_settings(max_pixels):
        file.write(data)
        file.seek(0)
        return PictureFile(file, View(56), max_pixels).read()


def distance(picture, image):
    return np.abs(picture.pixels - np.asarray(image.convert("RGB").resize((56, 56)), int)).mean()


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_as_the_same_picture(form):
    picture = read(FORMS[form])
    assert (picture.width, picture.height) == (96, 64)
    assert distance(picture, scene().convert("L") if form.startswith("grey") else scene()) < 3.5
    assert looks_like_picture(FORMS[form][:32])


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIF", "LZW", "deep"])
def test_orientation_is_applied_once(format, orientation):
    stored, exif = STORED[orientation](np.asarray(scene())), Image.Exif()
    exif[274] = orientation
    if format == "deep":
        data = tiff(stored * np.uint16(257), extratags=[(274, "H", 1, orientation)])
    elif format == "LZW":
        data = saved(Image.fromarray(stored), "TIFF", exif=exif, compression="tiff_lzw")
    else:
        data = saved(Image.fromarray(stored), format, exif=exif.tobytes(), quality=95)
    picture = read(data)
    assert (picture.width, picture.height) == (96, 64)
    assert distance(picture, scene()) < 3.5


@pytest.mark.parametrize(("ink", "paper"), [("black", "white"), ("white", "black")])
@pytest.mark.parametrize("form", ["RGBA PNG", "LA PNG", "RGBA WEBP", "RGBA GIF", "RGBA TIFF"])
def test_a_drawing_on_nothing_stays_visible(form, ink, paper):
    mode, format = form.split()
    drawing, expected = Image.new("RGBA", (56, 56)), Image.new("RGB", (56, 56), paper)
    for image in (drawing, expected):
        ImageDraw.Draw(image).ellipse((8, 8, 48, 48), outline=ink, width=6)
    assert distance(read(saved(drawing.convert(mode), format, lossless=True)), expected) < 1


@pytest.mark.parametrize(
    "scale", [lambda a: a + 29000, lambda a: a * 8 - 1000, lambda a: a * 1e-9, lambda a: a * 1e9]
)
def test_measurements_are_stretched_over_their_range(scale):
    ramp = np.tile(np.linspace(0, 255, 56), (56, 1))
    assert distance(read(tiff(scale(ramp))), Image.fromarray(ramp.astype(np.uint8))) < 1


@pytest.mark.parametrize("size", [(1, 1), (2000, 12), (3, 9000), (5000, 2100)])
@pytest.mark.parametrize("mode", ["RGB", "P", "1", "RGBA", "I;16"])
def test_any_shape(size, mode):
    white = (
        Image.new(mode, size, 65535)
        if mode == "I;16"
        else Image.new("RGB", size, "white").convert(mode)
    )
    picture = read(saved(white, "PNG", compress_level=1), max_pixels=10**8)
    assert (picture.width, picture.height) == size
    assert picture.pixels.min() == 255
    assert max(unpack_thumbnail(picture.thumbnail).size) == 128


def test_long_metadata_does_not_hide_a_picture():
    history = PngImagePlugin.PngInfo()
    history.add_itxt("XML:com.adobe.xmp", "x" * 3_000_000, zip=True)
    assert read(saved(scene(), "PNG", pnginfo=history)).width == 96


def test_a_thumbnail_carries_no_metadata():
    assert b"secret" not in read(saved(scene(), "JPEG", comment=b"secret")).thumbnail


def test_a_file_past_the_limit_is_refused_by_its_header():
    png = bytearray(FORMS["PNG"])
    struct.pack_into(">II", png, 16, 90_000, 90_000)
    struct.pack_into(">I", png, 29, zlib.crc32(png[12:29]))
    for data, limit in ((png, 10**9), (FORMS["JPEG"], 6143), (FORMS["float TIFF"], 6143)):
        with pytest.raises(UnreadableImageError, match=f"{limit} pixels: raise --max-pixels"):
            read(data, limit)
    assert read(FORMS["JPEG"], 6144).width == 96


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "empty"),
        (b"<html>Not found</html>", "not a picture"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not a picture"),
        (FORMS["JPEG"][:1500], "truncated"),
        (FORMS["JPEG"][:1500] + bytes(3000), "half written"),
        (FORMS["PNG"][:900], "truncated"),
        (FORMS["PNG"][:20], "damaged|decoded"),
    ],
    ids=range(7),
)
def test_a_broken_file_has_its_reason(data, reason, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)  # as training scripts often set
    with pytest.raises(UnreadableImageError, match=reason):
        read(data)
    assert ImageFile.LOAD_TRUNCATED_IMAGES


def test_heic_without_the_extra_shows_the_install_line(monkeypatch):
    monkeypatch.setattr(decoders, "_decoders", lambda: decoders.formats.DECODERS)
    with pytest.raises(UnreadableImageError, match="pip install pillow-heif"):
        read(FORMS["HEIF"])


@pytest.mark.parametrize("form", FORMS)
def test_mutated_files_are_read_or_refused(form):
    rng, refused = np.random.default_rng(zlib.crc32(form.encode())), 0
    for trial in range(45):
        data = np.frombuffer(FORMS[form], np.uint8).copy()
        if trial % 3 == 0:
            data = data[: rng.integers(len(data)) // rng.integers(1, 30)]
        else:
            spots = rng.integers(min(300, len(data)) if trial % 3 == 1 else len(data), size=4)
            data[spots] = rng.integers(256, size=4)
        try:
            assert read(data.tobytes()).pixels.shape == (56, 56, 3)
        except UnreadableImageError:
            refused += 1
    assert refused
