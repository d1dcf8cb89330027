"""A picture's blobs as users see them, and which of them a search is by."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any, get_args

import numpy as np
from PIL import Image
from scipy.ndimage import distance_transform_edt

from objatlas.core.boxes import checked_box, clipped_box, scaled_box, whole_pixels
from objatlas.core.errors import UsageError
from objatlas.core.types import Box, Ints, Mask
from objatlas.imaging.masks import mask_box
from objatlas.segmentation.blob_matching import Combine
from objatlas.segmentation.blobs import Blobs

Size = tuple[int, int]  # the width and height of the full-size, upright picture
Point = tuple[float, float]


@dataclass(frozen=True)
class Blob:
    number: int  # from 0 for the largest
    share: float  # of the picture's area
    box: Box
    point: tuple[int, int]  # a pixel well inside it
    _mask: Mask = field(repr=False, compare=False)
    _size: Size = field(repr=False, compare=False)

    def mask(self) -> Mask:
        """Its pixels in the full-size, upright picture."""
        return np.asarray(Image.fromarray(self._mask).resize(self._size, Image.Resampling.NEAREST))


def listed(blobs: Blobs, size: Size) -> list[Blob]:
    listing = []
    for number, share in enumerate(blobs.areas.tolist()):
        mask = blobs.labels == number
        depths = distance_transform_edt(np.pad(mask, 1))[1:-1, 1:-1]
        deepest = np.unravel_index(depths.argmax(), mask.shape)
        y, x = ((np.add(deepest, 0.5) / mask.shape) * size[::-1]).astype(int).tolist()
        listing.append(Blob(number, round(share, 4), mask_box(mask, size), (x, y), mask, size))
    return listing


@dataclass(frozen=True)
class BlobQuery:
    """The chosen blobs are all that the box, the points and the numbers name."""

    box: Box | None
    points: list[Point]
    numbers: list[int]
    match: Combine
    weights: tuple[float, float]  # of colour and texture

    @classmethod
    def checked(
        cls,
        box: Sequence[float | str] | None = None,
        points: Any = None,
        blobs: Any = None,
        match: Any = None,
        colour_weight: Any = None,
        texture_weight: Any = None,
    ) -> "BlobQuery":
        """From what a user gave, where None is the default."""
        weights = _weight("colour_weight", colour_weight), _weight("texture_weight", texture_weight)
        if not any(weights):
            raise UsageError("colour_weight and texture_weight cannot both be 0")
        if match is not None and match not in get_args(Combine):
            raise UsageError(f"match must be all or any, not {match!r}")
        corners, numbers = None if box is None else checked_box(box), _several(blobs)
        if not all(isinstance(n, Integral) and not isinstance(n, bool) for n in numbers):
            raise UsageError(f"blobs are given by their whole numbers, not as {blobs!r}")
        spots = [_point(point) for point in _several(points)]
        if match and not (corners or spots or numbers):
            raise UsageError("match applies to chosen blobs: give a box, points or blobs' numbers")
        return cls(corners, spots, [int(n) for n in numbers], match or "all", weights)

    def chosen(self, blobs: Blobs, size: Size) -> list[int] | None:
        """Their numbers, or None for the picture as a whole."""
        if wrong := [number for number in self.numbers if not 0 <= number < len(blobs)]:
            raise UsageError(
                f"there is no blob {wrong[0]}: this picture's are numbered 0 to {len(blobs) - 1}"
            )
        named = {*self.numbers, *(_under(point, blobs.labels, size) for point in self.points)}
        return sorted(named.union(_covered(self.box, blobs, size) if self.box else ())) or None


def _several(given: Any) -> list[Any]:
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _weight(name: str, value: Any) -> float:
    if value is None:
        return 1.0
    if not isinstance(value, Real) or not 0 <= value <= 1000:  # type: ignore[operator]
        raise UsageError(f"{name} must be a number from 0 to 1000, not {value!r}")
    return float(value)


def _point(given: Any) -> Point:
    try:
        x, y = map(float, () if isinstance(given, str) else given)
    except (TypeError, ValueError, OverflowError):
        raise UsageError(f"each of the points is two numbers, X,Y, not {given!r}") from None
    if 0 < x < 1 and 0 < y < 1:
        raise UsageError(f"a point is in pixels, and {x},{y} seems to be in shares of the picture")
    return x, y


def _outside(what: str, size: Size) -> UsageError:
    return UsageError(f"{what} lies outside the picture, which is {size[0]} x {size[1]} pixels")


def _under(point: Point, labels: Ints, size: Size) -> int:
    (x, y), (width, height) = point, size
    if not (0 <= x < width and 0 <= y < height):
        raise _outside(f"the point {x:g},{y:g}", size)
    row, col = (math.floor(y) + 0.5) / height, (math.floor(x) + 0.5) / width
    if (number := int(labels[int(row * len(labels)), int(col * len(labels[0]))])) < 0:
        raise UsageError(
            f"the point {x:g},{y:g} lies in a region too small to be a blob: give another point"
        )
    return number


def _covered(box: Box, blobs: Blobs, size: Size) -> list[int]:
    """Those that lie mostly in the box. If none does, the one that fills most of it."""
    if not (clipped := clipped_box(box, *size)):
        raise _outside("the box", size)
    labels = blobs.labels
    left, top, right, bottom = whole_pixels(scaled_box(clipped, size, labels.shape[::-1]))
    inside, whole = (
        np.bincount(part[part >= 0], minlength=len(blobs))
        for part in (labels[top:bottom, left:right], labels)
    )
    if not inside.any():
        raise UsageError("the box holds only regions too small to be blobs: give a larger box")
    return np.flatnonzero(2 * inside > whole).tolist() or [int(inside.argmax())]
