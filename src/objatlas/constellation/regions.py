"""From a picture to the regions that may be parts, and what each looks like."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from objatlas.constellation.candidates import AREA
from objatlas.core.constellating import Design
from objatlas.core.types import Floats, Frames, Ints, Pixels
from objatlas.features import sift
from objatlas.features.correlation import find_templates
from objatlas.features.detectors import detect
from objatlas.features.forstner import forstner_points
from objatlas.features.local import grey_levels, levelled, resampled
from objatlas.features.saliency import salient_regions
from objatlas.imaging.colour import to_lab
from objatlas.imaging.patches import cut_patches
from objatlas.imaging.scale_space import ScaleSpace, blurred
from objatlas.numeric.groups import unit_rows

PATCH_SIDE = 11
COLOUR_VALUES = 8  # a* and b*, in each quarter of a region
NO_TEMPLATES = np.empty((0, PATCH_SIDE**2), np.float32)
SIFT_LENGTH = np.float32(512)
_CHROMA_UNIT = 20.0
_INTEREST_POINTS = 150
_SURROUND, _EVEN_CONTRAST, _NOISE = 8.0, 40.0, 5.0  # in pixels, then in grey levels


class Regions(NamedTuple):
    places: Floats  # (n, 3), as for candidates
    descriptors: Floats  # (n, d), with any colour last
    kinds: Ints


def unit_length(size: tuple[int, int]) -> float:
    """In pixels of a picture of this width and height."""
    return math.sqrt(size[0] * size[1] / AREA)


def descriptor_length(design: Design) -> int:
    grey = {"none": 0, "patch": PATCH_SIDE**2, "sift": sift.DIMENSIONS}[design.appearance]
    return grey + COLOUR_VALUES * design.colour


@dataclass(frozen=True)
class Scene:
    """A picture at a design's resolution."""

    pixels: Pixels
    design: Design

    @classmethod
    def of(cls, pixels: Pixels, design: Design, size: tuple[int, int] | None = None) -> "Scene":
        """`size` is the picture's own width and height, if `pixels` have been shrunk from it."""
        return cls(resampled(pixels, size or pixels.shape[1::-1], design.resolution), design)

    @cached_property
    def grey(self) -> Floats:
        """Evening the contrast lets a face in shadow give as many regions as its bright ground."""
        grey = levelled(grey_levels(self.pixels))
        if self.design.paper:
            return grey
        detail = grey - blurred(grey, _SURROUND)
        return 128 + _EVEN_CONTRAST * detail / (blurred(abs(detail), _SURROUND) + _NOISE)

    @property
    def is_grey(self) -> bool:
        channels = np.array(cv2.split(self.pixels))  # Reducing along a short last axis is slow.
        return bool(np.ptp(channels, axis=0).mean() < 1)

    def mirrored(self) -> "Scene":
        return Scene(np.ascontiguousarray(self.pixels[:, ::-1]), self.design)

    def interest_patches(self) -> Floats:
        """Those at Förstner's points, from which Weber's templates are learnt."""
        points = forstner_points(self.grey, _INTEREST_POINTS, PATCH_SIDE / 2)
        return _patches(ScaleSpace.of(self.grey), points)

    def regions(self, templates: Floats = NO_TEMPLATES) -> Regions:
        design, space = self.design, ScaleSpace.of(self.grey)
        if design.model == "weber":
            frames, kinds = find_templates(self.grey, templates.reshape(-1, PATCH_SIDE, PATCH_SIDE))
        else:
            frames = self._frames(space)
            kinds = np.zeros(len(frames), np.int64)
        parts: list[Floats] = [np.empty((len(frames), 0), np.float32)]
        if design.appearance == "patch":
            parts.append(_patches(space, frames))
        elif design.appearance == "sift":
            parts.append(sift.describe(space, frames, root=True) / SIFT_LENGTH)
        if design.colour:
            parts.append(_colours(self.pixels, frames))
        unit = unit_length(self.grey.shape[::-1])
        places = np.column_stack([(frames.centres + 0.5) / unit, np.log(frames.radii / unit)])
        return Regions(places, np.hstack(parts), kinds)

    def _frames(self, space: ScaleSpace) -> Frames:
        if self.design.detector == "kadir-brady":
            return salient_regions(self.grey, self.design.regions)
        found = detect(space, self.design.detector, self.grey.size)
        # Small regions are many and seldom recur, so size counts beside strength.
        return found[np.argsort(-found.scores * found.radii, kind="stable")[: self.design.regions]]


def _patches(space: ScaleSpace, frames: Frames) -> Floats:
    """Each region's square as 11 x 11 grey levels, less their mean and of unit length."""
    flat = cut_patches(space, frames, PATCH_SIDE).reshape(-1, PATCH_SIDE**2)
    return unit_rows(flat - flat.mean(1, keepdims=True))


def _colours(pixels: Pixels, frames: Frames) -> Floats:
    sums = cv2.integral(np.ascontiguousarray(to_lab(pixels)[..., 1:]), sdepth=cv2.CV_64F)
    edges = frames.centres[:, :, None] + 0.5 + frames.radii[:, None, None] * np.arange(-1, 2)
    x, y = (np.rint(edges[:, i]).astype(int).clip(0, sums.shape[1 - i] - 1) for i in (0, 1))
    totals = np.diff(np.diff(sums[y[:, :, None], x[:, None]], axis=1), axis=2)
    areas = (np.diff(y)[:, :, None] * np.diff(x)[:, None]).clip(1)[..., None]
    return (totals / areas / _CHROMA_UNIT).reshape(-1, COLOUR_VALUES).astype(np.float32)
