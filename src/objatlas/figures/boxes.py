"""Boxes on a thumbnail, in their categories' colours."""

from collections.abc import Sequence

from PIL import Image, ImageDraw

from objatlas.core.boxes import scaled_box, whole_pixels
from objatlas.core.types import Box
from objatlas.figures.style import BACKGROUND, category_colour


def draw_boxes(
    thumbnail: Image.Image, size: tuple[int, int], boxes: Sequence[tuple[Box, int]]
) -> Image.Image:
    """The boxes are in pixels of a picture of the given width and height, best first."""
    picture = thumbnail.convert("RGB")
    draw = ImageDraw.Draw(picture)
    for box, category in reversed(boxes):
        left, top, right, bottom = whole_pixels(scaled_box(box, size, picture.size))
        draw.rectangle((left, top, right - 1, bottom - 1), outline=BACKGROUND, width=3)
        draw.rectangle(
            (left, top, right - 1, bottom - 1), outline=category_colour(category), width=2
        )
    return picture
