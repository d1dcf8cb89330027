"""Segmentations as pictures."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageOps

from objatlas.core.types import Ints, Pixels
from objatlas.figures.style import BACKGROUND, TEXT, category_colour, font

_TINT = 0.3
_PIXELS_PER_LINE_WIDTH = 700
_BAND_PIXELS = 1 << 18
_TILE, _GAP, _HEADING = 256, 6, 30


def draw_segments(pixels: Pixels, labels: Ints) -> Image.Image:
    """Each region, numbered from 0, is tinted in its own colour and outlined in white."""
    borders = np.zeros(labels.shape, bool)
    borders[:, 1:] = labels[:, 1:] != labels[:, :-1]
    borders[1:] |= labels[1:] != labels[:-1]
    width = 1 + int(labels.size**0.5) // _PIXELS_PER_LINE_WIDTH
    borders = cv2.dilate(borders.view(np.uint8), np.ones((width, width), np.uint8)).view(bool)
    colours = np.array([category_colour(n) for n in range(int(labels.max()) + 1)], np.uint8)
    overlay = Image.new("RGB", labels.shape[::-1])
    rows = max(1, _BAND_PIXELS // labels.shape[1])
    for top in range(0, len(labels), rows):  # Bands keep the copies small.
        band = slice(top, top + rows)
        tinted = cv2.addWeighted(pixels[band], 1 - _TINT, colours.take(labels[band], 0), _TINT, 0)
        tinted[borders[band]] = 255
        overlay.paste(Image.fromarray(tinted), (0, top))
    return overlay


def draw_comparison(pictures: Sequence[Pixels], columns: Mapping[str, list[Ints]]) -> Image.Image:
    """A row for each picture, and a headed column for each way of segmenting them."""
    tiles = [np.asarray(ImageOps.contain(Image.fromarray(p), (_TILE, _TILE))) for p in pictures]
    tops = np.cumsum([_HEADING, *(len(tile) + _GAP for tile in tiles)]).tolist()
    sheet = Image.new("RGB", (_GAP + len(columns) * (_TILE + _GAP), tops[-1]), BACKGROUND)
    for number, (heading, segmentations) in enumerate(columns.items()):
        left = _GAP + number * (_TILE + _GAP)
        ImageDraw.Draw(sheet).text((left, _GAP), heading, TEXT, font(15))
        for tile, labels, top in zip(tiles, segmentations, tops, strict=False):
            small = cv2.resize(labels, tile.shape[1::-1], interpolation=cv2.INTER_NEAREST)
            sheet.paste(draw_segments(tile, small), (left, top))
    return sheet
