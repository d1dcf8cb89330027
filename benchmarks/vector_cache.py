"""Vectors of all the suite's pictures, computed once, since the collections overlap."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from suite import Collection


def cached_vectors(
    suite: list[Collection], file: Path, embed: Callable[[list[Path]], np.ndarray]
) -> dict[Path, np.ndarray]:
    paths = sorted({path for collection in suite for path in collection.paths})
    if not file.exists():
        np.save(file, embed(paths))
    return dict(zip(paths, np.load(file), strict=True))
