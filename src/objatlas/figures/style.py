"""Colours and type that the pictures share."""

import colorsys
from functools import cache

from PIL import ImageFont

BACKGROUND = (24, 26, 31)
TEXT = (236, 238, 242)
FAINT_TEXT = (160, 166, 178)

Colour = tuple[int, int, int]


def category_colour(category: int) -> Colour:
    """Steps of the golden angle keep any run of ids far apart in hue."""
    channels = colorsys.hsv_to_rgb(
        (0.55 + category * 0.381966) % 1, (0.75, 0.5, 0.9)[category % 3], 1
    )
    red, green, blue = (round(255 * channel) for channel in channels)
    return red, green, blue


@cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
