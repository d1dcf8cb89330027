"""Masks: as a project stores them, and as other programs do."""

import io
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from objatlas.core.boxes import box_around, scaled_box, whole_pixels
from objatlas.core.types import Box, Mask, Pixels


def pack_mask(mask: Mask) -> Pixels:
    """The bytes of a one-bit PNG."""
    packed = io.BytesIO()
    Image.fromarray(mask).save(packed, "PNG")
    return np.frombuffer(packed.getvalue(), np.uint8)


def unpack_mask(packed: Pixels) -> Mask:
    return np.asarray(Image.open(io.BytesIO(packed.tobytes()), formats=["PNG"]).convert("L")) > 0


def mask_box(mask: Mask, size: tuple[int, int]) -> Box:
    """The box, in whole pixels of a picture of that width and height, of a mask at any scale."""
    x1, y1, x2, y2 = scaled_box(box_around(mask), (len(mask[0]), len(mask)), size)
    left, top = min(round(x1), size[0] - 1), min(round(y1), size[1] - 1)
    return left, top, max(round(x2), left + 1), max(round(y2), top + 1)


def paint_mask(canvas: Mask, mask: Mask) -> None:
    """Add a mask at any scale to the canvas. It touches every side of its `mask_box`."""
    left, top, right, bottom = whole_pixels(mask_box(mask, (len(canvas[0]), len(canvas))))
    small = Image.fromarray(mask).convert("L").crop(box_around(mask))
    stretched = np.asarray(small.resize((right - left, bottom - top), Image.Resampling.BILINEAR))
    sides = stretched[0], stretched[-1], stretched[:, 0], stretched[:, -1]
    canvas[top:bottom, left:right] |= stretched >= min(128, *(max(s.max(), 1) for s in sides))


def coco_mask(segmentation: Any, width: int, height: int) -> Mask:
    """From polygons, or from run lengths down the columns, plain or as text."""
    if isinstance(segmentation, dict):
        counts = segmentation["counts"]
        runs = _runs_from_text(counts) if isinstance(counts, str) else counts
        if list(segmentation["size"]) != [height, width] or sum(runs) != width * height:
            raise ValueError("its run lengths do not fill the image")
        return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(width, height).T
    # Pillow fills every pixel that a polygon touches, so it draws finer and is then averaged.
    detail = 4 if width * height < 1 << 22 else 1
    canvas = Image.new("L", (detail * width, detail * height))
    for polygon in segmentation:
        ImageDraw.Draw(canvas).polygon([detail * value for value in polygon], 255)
    return np.asarray(canvas.reduce(detail)) > 128


def coco_segmentation(mask: Mask) -> dict[str, Any]:
    """Run lengths down the columns, as text. The mask must not be empty."""
    left, _, right, _ = whole_pixels(box_around(mask))
    changes = np.diff(mask[:, left:right].T.ravel(), prepend=False, append=False)
    runs = np.diff(np.flatnonzero(changes) + left * len(mask), prepend=0, append=mask.size).tolist()
    return {"size": list(mask.shape), "counts": _runs_as_text(runs if runs[-1] else runs[:-1])}


def _runs_as_text(runs: list[int]) -> str:
    characters = []
    for place, run in enumerate(runs):
        value, more = run - (runs[place - 2] if place > 2 else 0), True
        while more:
            bits, value = value & 31, value >> 5
            more = value != (-1 if bits & 16 else 0)
            characters.append(chr(48 + bits + 32 * more))
    return "".join(characters)


def _runs_from_text(text: str) -> list[int]:
    """Signed numbers, five bits to a character. From the fourth on, each is a difference."""
    runs: list[int] = []
    value = shift = 0
    for character in text:
        bits = ord(character) - 48
        value, shift = value | (bits & 31) << shift, shift + 5
        if not bits & 32:
            value -= (1 << shift) if bits & 16 else 0
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs
