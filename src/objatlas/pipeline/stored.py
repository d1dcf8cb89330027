"""Opening what a finished project has computed."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from objatlas.core.types import Floats, Mask
from objatlas.imaging.masks import paint_mask, unpack_mask
from objatlas.pipeline.cutting import objects_key
from objatlas.pipeline.listing import Object
from objatlas.pipeline.result import Result
from objatlas.store.catalogue import open_catalogue
from objatlas.store.records import Content
from objatlas.store.shards import Shards

if TYPE_CHECKING:
    from objatlas.pipeline.words import Histograms


class Stored:
    """Each part is opened, and checked for damage, when it is first used."""

    def __init__(self, folder: Path, result: Result) -> None:
        self._folder, self.result = folder, result

    def _shards(self, key: str) -> Shards:
        with open_catalogue(self._folder) as catalogue:
            return Shards(self._folder, catalogue, key)

    @cached_property
    def pictures(self) -> Shards:
        return self._shards(self.result.settings["encoding"])

    @cached_property
    def members(self) -> Shards:
        """Those of whatever is grouped."""
        if not self.result.object_source:
            return self.pictures
        return self._shards(objects_key(self.result.settings["encoding"]))

    @cached_property
    def histograms(self) -> "Histograms | None":
        if self.result.recipe != "bof":
            return None
        from objatlas.pipeline.words import Histograms

        with open_catalogue(self._folder) as catalogue:
            return Histograms.stored(self._folder, catalogue, self.result.settings)

    @cached_property
    def source(self) -> Path:
        """Where it is now, if it has moved together with the project."""
        beside = self._folder / os.fsdecode(self.result.settings["relative_source"])
        return self.result.source if self.result.source.exists() else beside

    def vectors(self, keys: list[Content]) -> Floats:
        return (self.histograms or self.members).vectors(keys)

    def size(self, path: str) -> tuple[int, int]:
        [[width, height]] = self.pictures.sizes([self.result.contents[path]]).tolist()
        return width, height

    def has_mask(self, one: Object) -> bool:
        return self.result.object_source == "found" and self.result.key(one) in self.members

    def mask(self, objects: list[Object], size: tuple[int, int]) -> Mask:
        """The union of found objects of one picture, at the given width and height."""
        canvas = np.zeros(size[::-1], bool)
        for one in objects:
            packed = self.members.regions(self.result.key(one), "mask")["mask"]
            paint_mask(canvas, unpack_mask(packed))
        return canvas
