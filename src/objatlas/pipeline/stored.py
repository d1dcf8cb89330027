"""Opening what a finished project has computed."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from objatlas.core.boxes import scaled_box, whole_pixels
from objatlas.core.errors import ObjatlasError
from objatlas.core.options import Running
from objatlas.core.types import Box, Floats, Mask, Pixels
from objatlas.imaging.masks import paint_mask, unpack_mask
from objatlas.imaging.reader import View, decoder_settings, pack_thumbnail, unpack_thumbnail
from objatlas.objects.crops import crop
from objatlas.pipeline.cutting import Cut, Job, cut_out, objects_key
from objatlas.pipeline.encode import PictureEncoder, read_file
from objatlas.pipeline.items import Object
from objatlas.pipeline.result import Result
from objatlas.store.catalogue import open_catalogue
from objatlas.store.records import Content, Entry
from objatlas.store.shards import Shards

if TYPE_CHECKING:
    from objatlas.pipeline.parts import PartChooser
    from objatlas.pipeline.words import Histograms

_DRAWN_VIEW = View(700, square=False)


class Stored:
    """Each part is opened, and checked for damage, when it is first used.

    `model` says where the project's model is, if it has moved.
    """

    def __init__(self, folder: Path, result: Result, model: str | None = None) -> None:
        self.folder, self.result, self.model = folder, result, model
        self._drawn_vectors: dict[Content, Floats] = {}

    def _shards(self, key: str) -> Shards:
        with open_catalogue(self.folder) as catalogue:
            return Shards(self.folder, catalogue, key)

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

        with open_catalogue(self.folder) as catalogue:
            return Histograms.stored(self.folder, catalogue, self.result.settings)

    @cached_property
    def parts(self) -> "PartChooser | None":
        if self.result.object_source != "parts":
            return None
        from objatlas.pipeline.parts import PartChooser

        return PartChooser(self.result.settings["constellations"])

    @cached_property
    def source(self) -> Path:
        """Where it is now, if it has moved together with the project."""
        beside = self.folder / os.fsdecode(self.result.settings["relative_source"])
        return self.result.source if self.result.source.exists() else beside

    @cached_property
    def drawn(self) -> dict[Content, tuple[str, Box]]:
        """By key, the path and box of people's own boxes, of which nothing is stored."""
        result = self.result
        return {
            seen.key: (path, seen.box)
            for path, content in result.contents.items()
            if result.object_source and content in result.ledger.boxes
            for seen in result.all_seen(path)
            if seen.key not in self.members
        }

    def vectors(self, keys: list[Content]) -> Floats:
        if not (own := [key for key in keys if key in self.drawn]):
            return (self.histograms or self.members).vectors(keys)
        self._encode({key: self.drawn[key] for key in own if key not in self._drawn_vectors})
        rest = iter(self.members.vectors([key for key in keys if key not in self.drawn]))
        return np.array([self._drawn_vectors[k] if k in self.drawn else next(rest) for k in keys])

    @cached_property
    def _encoder(self) -> PictureEncoder:
        return PictureEncoder.of_project(self.result.settings, self.model, Running(progress=False))

    def _encode(self, boxes: dict[Content, tuple[str, Box]]) -> None:
        if parts := self.parts:
            for key, (path, box) in boxes.items():
                columns = self.pictures.regions(self.result.contents[path], *parts.columns)
                self._drawn_vectors[key] = parts.vector(columns, self.size(path), box)
            return
        jobs = [
            Job(Entry(path, self.result.contents[path]), self.size(path), [Cut(1, box)])
            for path, box in boxes.values()
        ]
        for entry, made in list(cut_out(self.source, jobs, self._encoder)) if jobs else ():
            if not made:
                raise ObjatlasError(
                    f"a box was drawn on {entry.path!r}, but {entry.reason}: put the file back, or "
                    "run objatlas discover"
                )
            self._drawn_vectors |= {one.content: one.vector for one in made}

    def thumbnail(self, key: Content) -> bytes:
        if key not in self.drawn:
            return self.members.thumbnail(key)
        path, box = self.drawn[key]
        part = crop(self.pixels(path, _DRAWN_VIEW), self.size(path), box)
        return pack_thumbnail(part, *part.size)

    def pixels(self, path: str, view: View) -> Pixels:
        """The upright picture; or its thumbnail, if its file has gone or changed."""
        content = self.result.contents[path]
        with decoder_settings():
            entry, picture = read_file(self.source, path, view, Running.max_pixels)
        if picture and entry.content == content:
            return picture.pixels
        return np.asarray(unpack_thumbnail(self.pictures.thumbnail(content)).convert("RGB"))

    def size(self, path: str) -> tuple[int, int]:
        [[width, height]] = self.pictures.sizes([self.result.contents[path]]).tolist()
        return width, height

    def has_mask(self, one: Object) -> bool:
        return self.is_traced(self.result.key(one))

    def is_traced(self, key: Content) -> bool:
        return self.result.object_source == "found" and key in self.members

    def mask(self, objects: list[Object], size: tuple[int, int]) -> Mask:
        """The union of found objects of one picture, at the given width and height."""
        canvas = np.zeros(size[::-1], bool)
        for one in filter(self.has_mask, objects):
            layer = np.zeros_like(canvas)
            paint_mask(layer, self.small_mask(self.result.key(one)))
            # A person may have tightened the box.
            left, top, right, bottom = whole_pixels(scaled_box(one.box, self.size(one.path), size))
            canvas[top:bottom, left:right] |= layer[top:bottom, left:right]
        return canvas

    def small_mask(self, key: Content) -> Mask:
        return unpack_mask(self.members.regions(key, "mask")["mask"])
