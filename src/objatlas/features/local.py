"""From a picture to its local features."""

import math

import cv2
import numpy as np

from objatlas.core.options import Extraction
from objatlas.core.types import Features, Floats, Frames, Pixels
from objatlas.features import sift
from objatlas.features.detectors import detect
from objatlas.imaging.reader import zoomed
from objatlas.imaging.scale_space import ScaleSpace

# The detectors' thresholds suit a deviation of this many grey levels. Fainter pictures are
# stretched towards it, but not so far that their noise would pass for detail.
_USUAL_CONTRAST, _MOST_GAIN = 50.0, 4.0


def grey_levels(pixels: Pixels) -> Floats:
    """Of (height, width) or (height, width, 3) pixels."""
    levels = np.ascontiguousarray(pixels, np.float32)
    return cv2.cvtColor(levels, cv2.COLOR_RGB2GRAY) if levels.ndim == 3 else levels


def resampled(image: np.ndarray, size: tuple[int, int], resolution: int) -> np.ndarray:
    """In the proportions of `size`, with the area of a square of side `resolution`."""
    working = zoomed(*size, resolution / math.sqrt(math.prod(size)))
    method = cv2.INTER_AREA if math.prod(working) < math.prod(image.shape[:2]) else cv2.INTER_CUBIC
    return cv2.resize(image, working, interpolation=method)


def levelled(grey: Floats) -> Floats:
    mean, deviation = (float(value[0, 0]) for value in cv2.meanStdDev(grey))
    if deviation >= _USUAL_CONTRAST:
        return grey
    return 128 + (grey - mean) * (_USUAL_CONTRAST / max(deviation, _USUAL_CONTRAST / _MOST_GAIN))


def find_regions(space: ScaleSpace, options: Extraction) -> Frames:
    names = options.detector.split("+")
    frames = Frames.joined([detect(space, name, options.regions) for name in names])
    return sift.orient(space, frames) if options.oriented else frames


def extract(pixels: Pixels, options: Extraction, size: tuple[int, int] | None = None) -> Features:
    """`size` is the picture's own width and height, if `pixels` have been shrunk from it."""
    width, height = size or pixels.shape[1::-1]
    grey = levelled(resampled(grey_levels(pixels), (width, height), options.resolution))
    space = ScaleSpace.of(grey)
    frames = find_regions(space, options)
    descriptors = sift.describe(space, frames, root=options.root_sift)
    in_picture = frames.resized(width / grey.shape[1], height / grey.shape[0])
    return Features(in_picture, descriptors, (width, height))
