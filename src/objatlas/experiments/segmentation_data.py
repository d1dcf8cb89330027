"""Pictures with true segmentations: BSDS500, and the Outex mosaics."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy.io import loadmat

from objatlas.core.errors import ObjatlasError
from objatlas.core.types import Ints, Pixels
from objatlas.experiments.datasets import find_folder
from objatlas.imaging.reader import decoder_settings, read_picture
from objatlas.segmentation.images import numbered

_OUTEX_TRUTH = "gt.png"


class Segmented(NamedTuple):
    name: str
    pixels: Pixels  # (height, width, 3)
    truths: list[Ints]  # one label image for each person, numbered from 0

    @property
    def regions(self) -> int:
        """In the first truth."""
        return int(self.truths[0].max()) + 1


def bsds500(data: Path, most: int | None = None) -> list[Segmented]:
    """The first pictures by name. Of Berkeley's own archive, those of the test split."""

    def holds_it(folder: Path) -> bool:
        return (folder / "images").is_dir() and (folder / "groundTruth").is_dir()

    folder = find_folder(data, holds_it, "BSDS500's folders images and groundTruth")
    splits = (s for s in ("test", "val", "train") if (folder / "images" / s).is_dir())
    split = next(splits, "")
    return [
        _segmented(path, _peoples_labels(folder / "groundTruth" / split / f"{path.stem}.mat"))
        for path in _pictures(folder / "images" / split, ".jpg")[:most]
    ]


def outex(data: Path, most: int | None = None) -> list[Segmented]:
    """PNG mosaics that lie beside their one label image."""
    what = f"the Outex mosaics, as PNG files beside their label image {_OUTEX_TRUTH}"
    folder = find_folder(data, lambda folder: (folder / _OUTEX_TRUTH).is_file(), what)
    try:
        with Image.open(folder / _OUTEX_TRUTH, formats=["PNG"]) as file:
            truth = numbered(np.asarray(file.convert("I")))
    except Exception as error:  # Decoders answer damaged bytes with every kind of exception.
        raise _damaged(folder / _OUTEX_TRUTH, error) from error
    return [_segmented(path, [truth]) for path in _pictures(folder, ".png")[:most]]


def _pictures(folder: Path, suffix: str) -> list[Path]:
    if not (paths := sorted(p for p in folder.glob(f"[!.]*{suffix}") if p.name != _OUTEX_TRUTH)):
        raise ObjatlasError(f"{folder} has no {suffix} pictures: unpack it again")
    return paths


def _peoples_labels(path: Path) -> list[Ints]:
    try:
        with path.open("rb") as file:
            first, *others = loadmat(file)["groundTruth"].ravel()
        return [numbered(person["Segmentation"][0, 0]) for person in (first, *others)]
    except Exception as error:  # SciPy answers a missing or damaged file in many ways.
        raise _damaged(path, error) from error


def _segmented(path: Path, truths: list[Ints]) -> Segmented:
    with decoder_settings():
        pixels = read_picture(path).pixels
    if any(truth.shape != pixels.shape[:2] for truth in truths):
        raise ObjatlasError(f"{path} is not the size of its true segmentation: unpack it again")
    return Segmented(path.stem, pixels, truths)


def _damaged(path: Path, error: Exception) -> ObjatlasError:
    return ObjatlasError(f"cannot read the true segmentation {path} ({error}): unpack it again")
