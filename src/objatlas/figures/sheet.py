"""A contact sheet."""

import math
from collections.abc import Mapping, Sequence

from PIL import Image, ImageDraw

from objatlas.figures.style import BACKGROUND, FAINT_TEXT, TEXT, category_colour, font
from objatlas.imaging.reader import THUMBNAIL_SIDE

COLUMNS = 8
_GAP, _MARGIN, _TITLE, _HEADING = 6, 16, 48, 28
_STEP = THUMBNAIL_SIDE + _GAP


def draw_sheet(
    title: str, category: int | None, parts: Mapping[str, Sequence[Image.Image]]
) -> Image.Image:
    """Rows of thumbnails under each part's heading."""
    heights = [_HEADING + math.ceil(len(part) / COLUMNS) * _STEP for part in parts.values()]
    size = 2 * _MARGIN + COLUMNS * _STEP - _GAP, _TITLE + sum(heights) + _MARGIN
    sheet = Image.new("RGB", size, BACKGROUND)
    draw = ImageDraw.Draw(sheet)
    draw.rectangle(
        (0, 0, size[0], 5), FAINT_TEXT if category is None else category_colour(category)
    )
    draw.text((_MARGIN, _MARGIN), title, TEXT, font(22))
    top = _TITLE
    for (heading, thumbnails), height in zip(parts.items(), heights, strict=True):
        draw.text((_MARGIN, top + 5), heading, FAINT_TEXT, font(15))
        for number, thumbnail in enumerate(thumbnails):
            row, col = divmod(number, COLUMNS)
            x = _MARGIN + col * _STEP + (THUMBNAIL_SIDE - thumbnail.width) // 2
            y = top + _HEADING + row * _STEP + (THUMBNAIL_SIDE - thumbnail.height) // 2
            sheet.paste(thumbnail, (x, y))
        top += height
    return sheet
