"""Box geometry. A box is x1, y1, x2, y2, along the edges of pixels: a whole image is 0, 0, w, h."""

import math
from collections.abc import Sequence

import numpy as np

from objatlas.core.errors import UsageError
from objatlas.core.types import Box, Floats, Mask


def box_areas(boxes: Floats) -> Floats:
    return np.prod(boxes[..., 2:] - boxes[..., :2], -1)


def box_intersections(a: Floats, b: Floats) -> Floats:
    """The area that each of (n, 4) boxes shares with each of (m, 4)."""
    sides = np.minimum(a[:, None, 2:], b[:, 2:]) - np.maximum(a[:, None, :2], b[:, :2])
    return sides.clip(0).prod(-1)


def box_overlaps(a: Floats, b: Floats) -> Floats:
    """Intersection over union, for all pairs."""
    shared = box_intersections(a, b)
    return shared / (box_areas(a)[:, None] + box_areas(b) - shared).clip(1e-12)


def box_around(mask: Mask) -> Box:
    """The mask must not be empty."""
    across, down = np.flatnonzero(mask.any(0)), np.flatnonzero(mask.any(1))
    return int(across[0]), int(down[0]), int(across[-1]) + 1, int(down[-1]) + 1


def scaled_box(box: Box, size: tuple[int, int], new_size: tuple[int, int]) -> Box:
    """The same region after an image of one width and height is resized to another."""
    (x1, y1, x2, y2), (width, height), (new_width, new_height) = box, size, new_size
    return (
        x1 * new_width / width,
        y1 * new_height / height,
        x2 * new_width / width,
        y2 * new_height / height,
    )


def clipped_box(box: Box, width: int, height: int) -> Box | None:
    """The part that lies in the image, if any does."""
    x1, y1, x2, y2 = max(box[0], 0), max(box[1], 0), min(box[2], width), min(box[3], height)
    return (x1, y1, x2, y2) if x1 < x2 and y1 < y2 else None


def whole_pixels(box: Box) -> tuple[int, int, int, int]:
    """The pixels that the box touches, disregarding rounding errors. There is at least one."""
    x1, y1, x2, y2 = (round(value, 6) for value in box)
    left, top = math.floor(x1), math.floor(y1)
    return left, top, max(math.ceil(x2), left + 1), max(math.ceil(y2), top + 1)


def checked_box(box: Sequence[float | str]) -> Box:
    """From what a user gave."""
    try:
        x1, y1, x2, y2 = map(float, box)
    except (TypeError, ValueError, OverflowError):
        raise UsageError(f"a box is four numbers, X1,Y1,X2,Y2, not {box!r}") from None
    if not (x1 < x2 and y1 < y2):
        raise UsageError(f"a box is X1,Y1,X2,Y2 with X1 < X2 and Y1 < Y2, not {box!r}")
    if x2 <= 1 and y2 <= 1:
        raise UsageError(f"a box is in pixels, and {box!r} seems to be in shares of the picture")
    return x1, y1, x2, y2
