"""The one way in which a file becomes upright 8-bit sRGB pixels."""

import io
import logging
import math
import threading
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from PIL import Image, ImageFile, PngImagePlugin

from objatlas.core.errors import UnreadableImageError
from objatlas.core.options import Running
from objatlas.core.types import Pixels
from objatlas.imaging.decoders import (
    DETAILED_SIDE,
    WORKING_SIDE,
    Header,
    exif_orientation,
    read_header,
)
from objatlas.imaging.tones import to_srgb

THUMBNAIL_SIDE = 128

_UPRIGHT: dict[object, Image.Transpose] = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_HUGE_BYTES = 100_000_000
_MOST_BYTES_PER_PIXEL = 64
_one_huge_at_a_time: AbstractContextManager[object] = threading.Lock()


@dataclass(frozen=True)
class Picture:
    pixels: Pixels  # (height, width, 3): the whole picture, at the size that was asked for
    thumbnail: bytes  # a JPEG that keeps the proportions
    width: int  # of the full-size, upright picture
    height: int


class View(NamedTuple):
    """How a picture's pixels are wanted."""

    size: int  # They are squeezed into a square of this side.
    square: bool = True  # If not, they keep their proportions, and shrink to at most its area.
    detailed: bool = False  # whether a size beyond the decoders' working side is to be honoured


FULL_SIZE = View(1 << 30, square=False, detailed=True)  # Nothing is thinned, however large.


@contextmanager
def decoder_settings(max_pixels: int = Running.max_pixels) -> Iterator[None]:
    """Hold around all reading. Pillow's limits are process-wide, so they are put back after."""
    settings = (
        (Image, "MAX_IMAGE_PIXELS", max_pixels),
        (ImageFile, "LOAD_TRUNCATED_IMAGES", False),
        (PngImagePlugin, "MAX_TEXT_CHUNK", 64 << 20),  # Editors leave megabytes of history there.
    )
    before = [(module, name, getattr(module, name)) for module, name, _ in settings]
    for setting in settings:
        setattr(*setting)
    # What is wrong with a file goes into its reason, not between the progress bars.
    logs = [logging.getLogger(name) for name in ("tifffile", "imagecodecs", "PIL")]
    silence = logging.NullHandler()
    for log in logs:
        log.addHandler(silence)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module=r"PIL|tifffile|objatlas\.imaging")
            yield
    finally:
        for setting in before:
            setattr(*setting)
        for log in logs:
            log.removeHandler(silence)


def share_huge_turns(lock: AbstractContextManager[object]) -> None:
    """Processes that hold one lock decode one huge picture at a time, as threads do."""
    global _one_huge_at_a_time
    _one_huge_at_a_time = lock


@contextmanager
def _any_failure_is_unreadable() -> Iterator[None]:
    try:
        yield
    except UnreadableImageError:
        raise
    except Image.DecompressionBombError as error:
        raise _too_large(Image.MAX_IMAGE_PIXELS) from error
    except Exception as error:  # Decoders answer damaged bytes with every kind of exception.
        raise UnreadableImageError(
            f"cannot be decoded: {str(error) or type(error).__name__}"
        ) from error


def _too_large(max_pixels: int | None) -> UnreadableImageError:
    return UnreadableImageError(f"over the limit of {max_pixels} pixels: raise --max-pixels")


class PictureFile:
    """Opening reads only the header, so a file past the limit is refused at once."""

    def __init__(self, file: BinaryIO, view: View, max_pixels: int) -> None:
        self._size, self._square = view.size, view.square
        most_side = WORKING_SIDE
        if view == FULL_SIZE:
            most_side = view.size
        elif view.detailed:  # Thinning goes by whole steps, and may halve a side.
            most_side = min(max(3 * view.size, WORKING_SIDE), DETAILED_SIDE)
        with _any_failure_is_unreadable():
            # Twice the size keeps a JPEG's shortcut decoding as sharp as a full one.
            self._header: Header | None = read_header(
                file, 2 * max(view.size, THUMBNAIL_SIDE), most_side
            )
            pixels = self._header.width * self._header.height
            if pixels > max_pixels or self._header.memory > _MOST_BYTES_PER_PIXEL * max_pixels:
                raise _too_large(max_pixels)

    def read(self) -> Picture:
        image, width, height = self._upright()
        with _any_failure_is_unreadable():
            return Picture(np.asarray(image), pack_thumbnail(image, width, height), width, height)

    def read_image(self) -> Image.Image:
        """The same pixels as `read` gives, with no thumbnail and none of the file's metadata."""
        image, _, _ = self._upright()
        image.info.clear()
        return image

    def _upright(self) -> tuple[Image.Image, int, int]:
        assert self._header, "a picture is read once"
        huge = self._header.memory > _HUGE_BYTES
        width, height = self._header.width, self._header.height
        with _any_failure_is_unreadable():
            with _one_huge_at_a_time if huge else nullcontext():
                decoded = self._header.decode()
                self._header = None  # frees the full-size pixels before the next huge file starts
            image = to_srgb(decoded.image, decoded.profile)
            if decoded.orientation in _UPRIGHT:
                image = image.transpose(_UPRIGHT[decoded.orientation])
            if decoded.orientation in (5, 6, 7, 8):
                width, height = height, width
            zoom = min(1, self._size / math.sqrt(width * height))
            size = (self._size, self._size) if self._square else zoomed(width, height, zoom)
            return image.resize(size, Image.Resampling.BICUBIC, reducing_gap=3), width, height


def needs_no_conversion(file: BinaryIO) -> bool:
    """Whether a JPEG or PNG is opaque, upright and sRGB even to a program that reads no tags."""
    with _any_failure_is_unreadable():
        image = Image.open(file, formats=["JPEG", "PNG"])
        return (
            image.mode in ("L", "RGB")
            and not image.has_transparency_data
            and _changes_no_colour(image.info.get("icc_profile"), image.mode)
            and exif_orientation(image) not in _UPRIGHT
        )


@lru_cache(maxsize=16)
def _changes_no_colour(profile: bytes | None, mode: str) -> bool:
    """There are many sRGB profiles, which differ by rounding."""
    colours = np.mgrid[0:256:15, 0:256:15, 0:256:15].reshape(3, 1, -1).T.astype(np.uint8)
    chart = Image.fromarray(colours).convert(mode)
    converted, plain = (np.asarray(to_srgb(chart, one), int) for one in (profile, None))
    return bool(abs(converted - plain).max() <= 2)


def read_picture(path: Path, size: int | None = None) -> Picture:
    """One file, in its own proportions. Call it inside `decoder_settings`, whose limit holds."""
    try:
        with path.open("rb") as file:
            limit = Image.MAX_IMAGE_PIXELS or Running.max_pixels
            return PictureFile(file, View(size or WORKING_SIDE, square=False), limit).read()
    except UnreadableImageError as error:
        raise UnreadableImageError(f"{path}: {error}") from error


def zoomed(width: int, height: int, zoom: float) -> tuple[int, int]:
    return max(1, round(width * zoom)), max(1, round(height * zoom))


def pack_thumbnail(image: Image.Image, width: int, height: int) -> bytes:
    """A small JPEG, in the proportions of the width and height."""
    small = image.resize(zoomed(width, height, THUMBNAIL_SIDE / max(width, height)))
    small.info.clear()  # No comment or other metadata of the source is carried along.
    packed = io.BytesIO()
    small.save(packed, "JPEG", quality=80)
    return packed.getvalue()


def unpack_thumbnail(thumbnail: bytes) -> Image.Image:
    return Image.open(io.BytesIO(thumbnail), formats=["JPEG"])
