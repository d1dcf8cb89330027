"""Reading a true mask. Its values are labels, which the picture reader would blend and rescale."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from objatlas.core.errors import ObjatlasError
from objatlas.core.types import Mask
from objatlas.imaging import formats

_MOST_LABELS = 32


def read_mask(path: Path) -> Mask:
    """What is opaque, if anything is clear; else what is not black, or with soft edges, bright."""
    try:
        with Image.open(path, formats=formats.DECODERS) as file:
            image, lossy = ImageOps.exif_transpose(file), file.format == "JPEG"
    except Exception as error:  # Decoders answer damaged bytes with every kind of exception.
        raise ObjatlasError(f"cannot read the mask {path} ({error}): save it as a PNG") from error
    if image.mode.startswith(("I", "F")):
        return np.asarray(image) > 0
    colours = np.asarray(image.convert("RGBA"))
    if colours[..., 3].min() == 0:
        return colours[..., 3] > 127
    levels = colours[..., :3].max(2)
    counts, top = np.bincount(levels.ravel()), int(levels.max())
    soft = (
        np.count_nonzero(counts) > _MOST_LABELS and counts[top - 2 :].sum() > counts[1:].sum() / 4
    )
    return levels > (top // 2 if soft or lossy else 0)
