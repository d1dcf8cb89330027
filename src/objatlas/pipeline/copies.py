"""Which stored pictures, or objects, are near copies of which."""

from collections.abc import Callable, Collection, Container
from functools import lru_cache

import numpy as np

from objatlas.categories.duplicates import find_originals
from objatlas.core.types import Floats, Ints
from objatlas.imaging.likeness import Sketch, same_picture
from objatlas.imaging.reader import unpack_thumbnail
from objatlas.numeric.nearest import Device
from objatlas.store.records import Content
from objatlas.store.shards import Shards


def by_seniority(
    contents: Collection[Content], earlier: Container[Content], shards: Shards
) -> list[Content]:
    """Of several copies, the original is the one known first, then the largest."""
    ordered = sorted(contents)
    keys = -shards.sizes(ordered).prod(1), [content not in earlier for content in ordered]
    return [ordered[i] for i in np.lexsort(keys).tolist()]


def originals_of(
    contents: list[Content],
    vectors: Floats,
    shards: Shards,
    device: Device,
    allowed: Callable[[int, int], bool] = lambda first, later: True,
) -> Ints:
    """For each, the number of the earliest that it copies, or its own."""
    if not shards.thumbnail(contents[0]):  # Bare vectors cannot confirm a near copy.
        return np.arange(len(contents))

    @lru_cache(maxsize=512)
    def sketch_of(i: int) -> Sketch:
        return Sketch.of(unpack_thumbnail(shards.thumbnail(contents[i])))

    def same(first: int, later: int) -> bool:
        return allowed(first, later) and same_picture(sketch_of(first), sketch_of(later))

    return find_originals(vectors, same, device)
