"""A learnt model of one object, which says whether and where a picture holds it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from objatlas.constellation.candidates import Candidates
from objatlas.constellation.clutter import Clutter
from objatlas.constellation.model import Constellation
from objatlas.constellation.projection import COLOUR_DIMENSIONS, Projection
from objatlas.constellation.regions import Regions, Scene, unit_length
from objatlas.constellation.search import Effort
from objatlas.core.boxes import clipped_box
from objatlas.core.constellating import Design
from objatlas.core.types import Box, Floats, Mask, Pixels

_REACH = 1.5  # of a part into its object's box, in radii: its look takes in more than its region


class Sighted(NamedTuple):
    """An object in one picture."""

    score: float  # the log of the likelihood ratio
    found: Mask  # by part
    circles: Floats  # (parts, 3): x, y and radius in pixels, guessed for the missing parts
    box: Box | None  # None if no part is found


def sighted(score: float, hypothesis: np.ndarray, places: Floats, size: tuple[int, int]) -> Sighted:
    circles = np.column_stack([places[:, :2], np.exp(places[:, 2])]) * unit_length(size)
    centres, reach, found = circles[:, :2], _REACH * circles[:, 2:], hypothesis >= 0
    x1, y1, x2, y2 = np.append((centres - reach).min(0), (centres + reach).max(0)).round().tolist()
    return Sighted(
        score, found, circles, clipped_box((x1, y1, x2, y2), *size) if found.any() else None
    )


def candidates_of(regions: Sequence[Regions], projection: Projection) -> Candidates:
    return Candidates.joined(
        [Candidates.of(one.places, projection.looks(one.descriptors), one.kinds) for one in regions]
    )


@dataclass(frozen=True)
class Detector:
    design: Design
    templates: Floats  # Weber's kinds of part; Fergus's model has none
    projection: Projection
    clutter: Clutter
    constellation: Constellation
    threshold: float  # the least score at which the object counts as present

    def detect(self, pixels: Pixels, size: tuple[int, int] | None = None) -> Sighted:
        """`size` is the picture's own width and height, if `pixels` have been shrunk from it."""
        size = size or (pixels.shape[1], pixels.shape[0])
        scene = Scene.of(pixels, self.design, size)
        return self.detect_among(scene.regions(self.templates), scene.is_grey, size)

    def detect_among(self, regions: Regions, grey: bool, size: tuple[int, int]) -> Sighted:
        candidates = candidates_of([regions], self.projection)
        if self.design.colour and grey:  # Its colours are unknown, rather than wrong.
            candidates = replace(candidates, looks=candidates.looks[:, :-COLOUR_DIMENSIONS])
        evidence = self.clutter.weigh(candidates)
        reading = self.constellation.read(evidence, Effort())
        [places] = self.constellation.places(evidence, reading)
        return sighted(float(reading.scores[0]), reading.best[0], places, size)
