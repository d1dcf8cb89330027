"""The stages of the bag-of-features recipe, each usable alone. docs/bag-of-features.md tours them.

Keyword options are those of `objatlas.discover`. An image is a path, or a uint8 array of shape
(height, width) or (height, width, 3).
"""

import os
import threading
from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image
from scipy.sparse import csr_array, issparse

from objatlas.core.errors import UsageError
from objatlas.core.options import Categorising, Coding, Counting, Extraction, Method, Normalisation
from objatlas.core.paths import user_path
from objatlas.core.types import Features, Floats, Frames, Ints, Pixels, Rows
from objatlas.features import bags, local, sift
from objatlas.features.histograms import Normaliser, count_words
from objatlas.figures import regions
from objatlas.imaging.reader import decoder_settings, read_picture
from objatlas.imaging.scale_space import ScaleSpace
from objatlas.numeric.rows import checked_rows

if TYPE_CHECKING:  # Only the stages after `extract` are worth these imports' seconds.
    import torch

    from objatlas.categories.book import CategoryBook
    from objatlas.metrics.recognition import (
        classwise_accuracy,
        hierarchy_score,
        nearest_neighbour_accuracy,
        oracle_accuracy,
    )

__all__ = [
    "CategoryBook",
    "Features",
    "Frames",
    "category_book",
    "classwise_accuracy",
    "describe",
    "detect",
    "draw_regions",
    "extract",
    "hierarchy_score",
    "histograms",
    "nearest_neighbour_accuracy",
    "normalise",
    "oracle_accuracy",
    "quantise",
    "train_codebook",
]

ImageLike = str | os.PathLike[str] | Pixels

_reading = threading.Lock()  # The decoders' settings are process-wide.


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'objatlas.bof' has no attribute {name!r}")
    home = "categories.book" if name == "CategoryBook" else "metrics.recognition"
    return getattr(import_module(f"objatlas.{home}"), name)


def __dir__() -> list[str]:
    return __all__


def _device(name: str) -> "torch.device":
    from objatlas.core.devices import choose_device

    return choose_device(name)


def _read(image: ImageLike, side: int | None = None) -> tuple[Pixels, tuple[int, int]]:
    """Pixels, which a large file's may be shrunk to `side`, and the full width and height."""
    if isinstance(image, str | os.PathLike):
        with _reading, decoder_settings():
            picture = read_picture(user_path(image), side)
        return picture.pixels, (picture.width, picture.height)
    pixels = np.asarray(image)
    if (
        pixels.dtype != np.uint8
        or pixels.ndim < 2
        or pixels.shape[2:] not in ((), (3,))
        or not pixels.size
    ):
        raise UsageError(
            "an image must be a path, or uint8 pixels of shape (height, width) or "
            f"(height, width, 3), not {pixels.dtype} of shape {pixels.shape}"
        )
    return pixels, (pixels.shape[1], pixels.shape[0])


def extract(image: ImageLike, **options: Any) -> Features:
    """Regions and their descriptors, as the recipe finds them, at its resolution and contrast."""
    extraction = Extraction(**options)
    pixels, size = _read(image, extraction.resolution)
    return local.extract(pixels, extraction, size)


def detect(
    image: ImageLike,
    detector: str = Extraction.detector,
    *,
    regions: int = Extraction.regions,
    oriented: bool = False,
) -> Frames:
    """Regions in the pixels as they are, each detector's strongest first."""
    options = Extraction(detector=detector, regions=regions, oriented=oriented)
    pixels, (width, height) = _read(image)
    found = local.find_regions(ScaleSpace.of(local.grey_levels(pixels)), options)
    return found.resized(width / pixels.shape[1], height / pixels.shape[0])


def describe(
    image: ImageLike, frames: Frames | ArrayLike, *, root_sift: bool = False
) -> NDArray[np.uint8]:
    """(n, 128) SIFT descriptors of any frames, or of an (n, 2, 3) array of them."""
    pixels, (width, height) = _read(image)
    inside = _frames(frames).resized(pixels.shape[1] / width, pixels.shape[0] / height)
    return sift.describe(ScaleSpace.of(local.grey_levels(pixels)), inside, root=root_sift)


def _frames(frames: Frames | ArrayLike) -> Frames:
    affine = np.ascontiguousarray(
        frames.affine if isinstance(frames, Frames) else frames, np.float32
    )
    if affine.shape[1:] != (2, 3) or not (np.abs(affine) < 1e9).all():
        raise UsageError(f"frames must be finite numbers of shape (n, 2, 3), not {affine.shape}")
    return Frames(affine, np.zeros(len(affine), np.float32))


def draw_regions(image: ImageLike, frames: Frames | ArrayLike) -> Image.Image:
    """The image with each region's ellipse."""
    pixels, size = _read(image)
    return regions.draw_regions(pixels, size, _frames(frames))


def _features(pictures: Sequence[Features]) -> list[Features]:
    listed = [] if isinstance(pictures, Features) else list(pictures)
    if not listed or not all(isinstance(picture, Features) for picture in listed):
        raise UsageError("pictures must be a list of one or more Features, as `extract` gives them")
    return listed


def train_codebook(
    pictures: Sequence[Features] | Floats,
    words: int | Literal["auto"] | None = None,
    method: Literal["som", "kmeans"] = "som",
    *,
    seed: int = 0,
    device: str = "auto",
) -> Floats:
    """(words, d) centres, from a sample of the pictures' features, or all of (n, d) descriptors."""
    from objatlas.features import codebook

    options, seed = Coding(words=words, codebook=method), Categorising(seed=seed).seed
    if not isinstance(pictures, np.ndarray):
        return codebook.learn_codebook(_features(pictures), options, seed, _device(device))
    if pictures.ndim != 2 or not isinstance(options.words, int) or options.words > len(pictures):
        raise UsageError(
            f"bare descriptors need shape (n, d) and a number of words up to n, not shape "
            f"{pictures.shape} and words={words!r}"
        )
    return codebook.train_codebook(pictures, options.words, method, seed, _device(device))


def quantise(descriptors: Floats, centres: Floats, *, device: str = "auto") -> Ints:
    """Each descriptor's word."""
    from objatlas.numeric.nearest import winners

    return winners(descriptors, centres, _device(device))


def histograms(
    pictures: Sequence[Features],
    centres: Floats,
    *,
    pyramid: int = 0,
    drop_static: bool = False,
    device: str = "auto",
) -> csr_array:
    """Word counts, a sparse row per picture."""
    from objatlas.features import codebook

    options = Counting(pyramid=pyramid, drop_static=drop_static)
    found = codebook.bags_of(_features(pictures), centres, _device(device))
    kept = bags.without(found, bags.find_static(found)) if drop_static else found
    return count_words(kept, len(centres), options.pyramid)


def normalise(counts: Rows, kind: Normalisation = "l2", *, like: "Rows | None" = None) -> Rows:
    """Medians, frequencies and components are learnt from `like`, by default the counts."""
    learnt_from = checked_rows(counts if like is None else like, sparse=True)
    normaliser = Normaliser.fit(learnt_from, Counting(normalise=kind).normalise)
    return normaliser(checked_rows(counts, sparse=True, width=learnt_from.shape[1]))


def category_book(
    rows: Rows,
    categories: int | None = None,
    method: Method = "som",
    *,
    seed: int = 0,
    device: str = "auto",
) -> "CategoryBook":
    """Group sparse histograms, or any dense vectors. `labels` holds each row's unit, and
    `assign(other_rows)` gives those of others."""
    from objatlas.categories.book import fit_book

    options = Categorising(method=method, categories=categories, seed=seed)
    rows = checked_rows(rows, issparse(rows))
    if rows.shape[0] < (options.categories or 1):
        raise UsageError(f"needs a table with a row for each category, not shape {rows.shape}")
    return fit_book(rows, method, options.categories, options.seed, _device(device))
