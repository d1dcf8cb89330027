"""The map as a mosaic of thumbnails, with a border round each category."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from objatlas.figures.style import BACKGROUND, category_colour, font
from objatlas.imaging.reader import unpack_thumbnail

_WIDTH = 2400
_EMPTY = -1


class Cell(NamedTuple):
    category: int
    thumbnail: bytes  # packed, since a map may have thousands


def draw_mosaic(shape: tuple[int, int], cells: Mapping[tuple[int, int], Cell]) -> Image.Image:
    """`cells` is keyed by (row, col). A cell with no thumbnail shows its category's colour."""
    side = min(max(_WIDTH // shape[1], 48), 112)
    line = max(4, side // 14)
    mosaic = Image.new("RGB", (shape[1] * side, shape[0] * side), BACKGROUND)
    draw = ImageDraw.Draw(mosaic)
    owners = np.full((shape[0] + 2, shape[1] + 2), _EMPTY)
    for (row, col), cell in cells.items():
        owners[row + 1, col + 1] = cell.category
    labelled = set()
    for (row, col), (category, thumbnail) in sorted(cells.items()):
        left, top, right, bottom = (
            col * side,
            row * side,
            (col + 1) * side - 1,
            (row + 1) * side - 1,
        )
        colour = category_colour(category)
        if thumbnail:
            mosaic.paste(ImageOps.fit(unpack_thumbnail(thumbnail), (side, side)), (left, top))
        else:
            draw.rectangle((left, top, right, bottom), tuple(channel // 2 for channel in colour))
        # Corners too, which close the outline where it turns inwards.
        foreign = np.argwhere(owners[row : row + 3, col : col + 3] != category)
        for width, fill in ((line, colour), (line // 3, BACKGROUND)):
            for down, across in foreign:
                x0, x1 = ((left, left + width), (left, right), (right - width, right))[across]
                y0, y1 = ((top, top + width), (top, bottom), (bottom - width, bottom))[down]
                draw.rectangle((x0, y0, x1, y1), fill)
        if category not in labelled:
            labelled.add(category)
            corner, face = (left + line + 2, top + line), font(max(13, side // 5))
            box = draw.textbbox(corner, str(category), face)
            draw.rectangle((left + line // 2, top + line // 2, box[2] + 4, box[3] + 4), colour)
            draw.text(corner, str(category), BACKGROUND, face)
    return mosaic
