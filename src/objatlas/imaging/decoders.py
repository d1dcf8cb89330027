"""Decoding a file's first frame. Pillow does it, except for deep samples that it would truncate."""

import mmap
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageFile

from objatlas.core.errors import UnreadableImageError
from objatlas.imaging import formats
from objatlas.imaging.tones import to_eight_bits, with_plain_channels

# Larger pictures are thinned to this side before any work that copies their pixels; to the second,
# if a small part of them is wanted.
WORKING_SIDE, DETAILED_SIDE = 2048, 8192
_PLAIN_COMPRESSIONS = (1, 5, 6, 7, 8, 32773, 32946)  # none, LZW, JPEG, Deflate and PackBits
_PNG_DEPTH_OFFSET, _JPEG2000_DEPTH_OFFSET = 24, 42
_ZERO_TAIL = 64  # bytes


@dataclass(frozen=True)
class Decoded:
    image: Image.Image  # 8-bit L, LA, RGB, RGBA or CMYK; it may be smaller than the file's
    orientation: object  # the EXIF value that is still to be applied
    profile: bytes | None


@dataclass(frozen=True)
class Header:
    """What is known before any pixel is decoded."""

    width: int
    height: int
    memory: int  # bytes that decoding will take, roughly
    decode: Callable[[], Decoded]


def read_header(file: BinaryIO, least_side: int, most_side: int = WORKING_SIDE) -> Header:
    start = file.read(formats.HEADER_BYTES)
    file.seek(0)
    if not start:
        raise UnreadableImageError("the file is empty")
    if formats.TIFF_SIGNATURE.match(start) and (header := _unusual_tiff(file, most_side)):
        return header
    try:
        image = Image.open(file, formats=_decoders())
    except Image.UnidentifiedImageError:
        if formats.HEIC_SIGNATURE.match(start) and "HEIF" not in _decoders():
            raise UnreadableImageError(
                f"HEIC needs an extra: {formats.HEIC_INSTALL_LINE}"
            ) from None
        known = formats.looks_like_picture(start)
        reason = "the header is damaged, or of a variant that is not supported"
        raise UnreadableImageError(reason if known else "not a picture") from None
    width, height = image.size
    if image.format in ("JPEG", "MPO"):
        _refuse_zero_filled(file)
        image.draft(None, (least_side, least_side))
        if not image.info.get("progressive"):  # which needs all its coefficients in memory
            memory = 4 * image.width * image.height
            return Header(width, height, memory, lambda: _by_pillow(image, most_side))
    elif _has_deep_samples(image, file, start):
        return Header(
            width, height, 12 * width * height, lambda: _by_samples(image, file, most_side)
        )
    return Header(width, height, 4 * width * height, lambda: _by_pillow(image, most_side))


@cache
def _decoders() -> tuple[str, ...]:
    if not find_spec("pillow_heif"):
        return formats.DECODERS
    import pillow_heif

    pillow_heif.register_heif_opener()
    return (*formats.DECODERS, "HEIF")


def _refuse_zero_filled(file: BinaryIO) -> None:
    """A download that reserved its space and broke off decodes without an error, half grey."""
    position = file.tell()
    file.seek(-min(position, _ZERO_TAIL), os.SEEK_END)
    tail = file.read()
    file.seek(position)
    if any(tail):  # Mapping every file would have all the threads queue for the page tables.
        return
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if data.find(b"\xff\xd9", position) < 0:
            raise UnreadableImageError("the file is only half written")


def exif_orientation(image: Image.Image) -> object:
    with suppress(
        Exception
    ):  # Damaged EXIF data fails in many ways, and the picture is still good.
        return image.getexif().get(ExifTags.Base.Orientation)
    return None


def _by_pillow(source: ImageFile.ImageFile, most_side: int) -> Decoded:
    source.load()  # This turns a TIFF upright and drops its tag, so the tag is read afterwards.
    image: Image.Image = source
    steps = [-(-side // most_side) for side in image.size]
    if max(steps) > 1 and image.mode in ("L", "RGB", "CMYK"):
        image = image.reduce((steps[0], steps[1]))
    elif max(steps) > 1:
        size = -(-image.width // steps[0]), -(-image.height // steps[1])
        image = image.resize(size, Image.Resampling.NEAREST)
    if image.mode.startswith(("I", "F")):
        image = _from_samples(np.asarray(image), most_side)
    decoded = Decoded(
        with_plain_channels(image), exif_orientation(source), source.info.get("icc_profile")
    )
    return decoded


def _thinned(length: int, most: int) -> np.ndarray:
    """One position from each stretch, at uneven steps, so that fine patterns leave no moire."""
    bounds = np.linspace(0, length, min(length, most) + 1).round().astype(int)
    return np.random.default_rng(0).integers(bounds[:-1], bounds[1:])


def _from_samples(samples: np.ndarray, most_side: int, has_alpha: bool = False) -> Image.Image:
    """Of more than three channels, the first three are shown; two are shown as red and green."""
    samples = np.atleast_3d(samples[np.ix_(*(_thinned(n, most_side) for n in samples.shape[:2]))])
    colours, alpha = (samples[..., :-1], samples[..., -1]) if has_alpha else (samples, None)
    if colours.shape[2] == 2:
        colours = np.dstack([colours, np.full_like(colours[..., 0], colours.min())])
    return to_eight_bits(colours[..., :3], alpha)


def _has_deep_samples(image: ImageFile.ImageFile, file: BinaryIO, start: bytes) -> bool:
    """Pillow keeps only the high byte of these, which leaves 12-bit data nearly black."""
    if image.format == "JPEG2000":
        file.seek(0)
        start = file.read(1 << 16)  # Boxes of metadata may come before the size marker.
        size_marker = start.find(b"\xff\x4f\xff\x51")
        return size_marker >= 0 and start[size_marker + _JPEG2000_DEPTH_OFFSET] & 0x7F >= 8
    if image.format == "PPM":
        decoder, _, _, arguments = image.tile[0]
        return decoder == "ppm" and isinstance(arguments, tuple) and arguments[-1] > 255
    return image.format == "PNG" and start[_PNG_DEPTH_OFFSET] == 16


def _by_samples(image: ImageFile.ImageFile, file: BinaryIO, most_side: int) -> Decoded:
    import imagecodecs

    file.seek(0)
    if image.format == "PPM":
        shape = image.height, image.width, len(image.getbands())
        samples = np.ndarray(shape, ">u2", file.read(), image.tile[0].offset)
    elif image.format == "PNG":
        samples = imagecodecs.png_decode(file.read())
    else:
        samples = imagecodecs.jpeg2k_decode(file.read())
    eight_bits = _from_samples(samples, most_side, has_alpha=samples.shape[2:] in ((2,), (4,)))
    return Decoded(eight_bits, exif_orientation(image), image.info.get("icc_profile"))


def _unusual_tiff(file: BinaryIO, most_side: int) -> Header | None:
    """None for the TIFFs that are left to Pillow: plain 8-bit ones, and all but grey and RGB."""
    import tifffile

    tiff = tifffile.TiffFile(file, name="picture")
    page, kinds = tiff.pages.first, tifffile.PHOTOMETRIC
    file.seek(0)
    colours = {kinds.MINISBLACK: 1, kinds.MINISWHITE: 1, kinds.RGB: 3}.get(kinds(page.photometric))
    has_alpha = page.samplesperpixel > 1 and any(page.extrasamples[-1:])
    plain = (
        page.dtype == np.uint8
        and page.samplesperpixel - has_alpha == colours
        and page.compression in _PLAIN_COMPRESSIONS
        and not (tiff.is_bigtiff and tiff.byteorder == ">")
    )
    if plain or colours is None or page.bitspersample < 8:
        return None

    def decode() -> Decoded:
        planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]  # planes, down, across, samples
        samples = np.moveaxis(planes, 0, 2).reshape(page.imagelength, page.imagewidth, -1)
        image = _from_samples(samples, most_side, has_alpha)
        if page.photometric == kinds.MINISWHITE and not has_alpha:
            image = image.point(lambda level: 255 - level)
        tags = page.tags
        return Decoded(image, tags.valueof("Orientation"), tags.valueof("InterColorProfile"))

    return Header(page.imagewidth, page.imagelength, page.nbytes, decode)
