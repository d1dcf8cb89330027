"""Cutting a box out of a picture, for the model and for people to look at."""

import math

import numpy as np
from PIL import Image

from objatlas.core.boxes import scaled_box, whole_pixels
from objatlas.core.types import Box, Pixels

_FIRST_SIZE = 700  # A 12-megapixel JPEG can still be decoded at half its size for this.


def sharp_size(box: Box, size: tuple[int, int], side: int, least: int = 0) -> int:
    """The side of a square to whose area a picture may shrink, and the box keep `side` squared.

    It doubles from one step to the next, so that most boxes of a picture share one reading.
    """
    whole = math.sqrt(size[0] * size[1])
    needed = whole * min(1, side / math.sqrt((box[2] - box[0]) * (box[3] - box[1])))
    return _FIRST_SIZE << max(0, math.ceil(math.log2(max(needed, least) / _FIRST_SIZE)))


def crop(pixels: Pixels, size: tuple[int, int], box: Box) -> Image.Image:
    """`pixels` show the whole of a picture of the given width and height, at any scale.

    There is no margin, because even a narrow one draws objects towards their backgrounds.
    """
    height, width = pixels.shape[:2]
    left, top, right, bottom = whole_pixels(scaled_box(box, size, (width, height)))
    return Image.fromarray(pixels[min(top, height - 1) : bottom, min(left, width - 1) : right])


def squeezed(image: Image.Image, width: int, height: int) -> Pixels:
    return np.asarray(image.resize((width, height), Image.Resampling.BICUBIC, reducing_gap=3))
