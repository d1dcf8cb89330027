"""Blobworld's segmentation (Carson, Belongie, Greenspan and Malik)."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from objatlas.core.types import Floats, Ints
from objatlas.imaging.colour import to_lab
from objatlas.imaging.scale_space import blurred
from objatlas.segmentation.blob_features import Texture, measure_texture, pixel_features
from objatlas.segmentation.blob_merging import merged
from objatlas.segmentation.blob_mixture import choose_mixture, posteriors, quadratic_terms
from objatlas.segmentation.images import (
    checked_pixels,
    checked_regions,
    connected,
    enlarged,
    numbered,
    reduced,
)

WORKING_PIXELS = 192 * 128


def blobworld(
    image: ArrayLike, regions: int | None = None, *, paper: bool = False, seed: int = 0
) -> Ints:
    """(h, w) int32 labels of connected blobs, from 0, largest first."""
    pixels, regions = checked_pixels(image), checked_regions(regions)
    lab = to_lab(reduced(pixels, WORKING_PIXELS))
    labels = segment_lab(lab, measure_texture(lab[..., 0]), regions, paper, seed)
    return numbered(enlarged(labels, pixels.shape))


def segment_lab(lab: Floats, texture: Texture, regions: int | None, paper: bool, seed: int) -> Ints:
    points = pixel_features(lab, texture).reshape(-1, 8)
    sample = np.random.default_rng(seed).permutation(points)[:2000]
    mixture = choose_mixture(sample, range(2, 6), len(points), 1e-4, seed)
    shares = posteriors(mixture.log_joint(quadratic_terms(points)))[1]
    groups = np.argmax([blurred(s.reshape(lab.shape[:2]), 1.5) for s in shares], axis=0)
    smooth = blurred(lab, 1)
    edges = np.sqrt(sum(cv2.Sobel(smooth, -1, *d, ksize=1) ** 2 for d in ((0, 1), (1, 0))).sum(2))
    return numbered(merged(connected(groups), edges, np.inf if regions else 1.5, regions or 1))
