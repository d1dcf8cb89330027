"""Finding the pictures that look like a given one, or like a box in it, and where they do."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from objatlas.core.boxes import checked_box, clipped_box
from objatlas.core.errors import ObjatlasError, UsageError
from objatlas.core.options import Running
from objatlas.core.threads import serial_algebra, thread_pool
from objatlas.core.types import Box, Floats
from objatlas.imaging.masks import mask_box
from objatlas.imaging.reader import Picture, View, decoder_settings
from objatlas.objects.crops import crop, sharp_size, squeezed
from objatlas.pipeline.encode import read_file
from objatlas.pipeline.ranking import Index
from objatlas.pipeline.scan import Found
from objatlas.pipeline.stored import Stored
from objatlas.pipeline.vectors import checked_rows, is_vector_file, load_array
from objatlas.store.records import Content, Encoded

if TYPE_CHECKING:
    from objatlas.pipeline.strangers import Strangers

_LARGEST_SURVEY = 336
_SHORTLIST = 2  # times as many pictures as are wanted, for a box in a project of whole pictures


@dataclass(frozen=True)
class Hit:
    path: str
    score: float  # 1 for the same thing
    box: Box | None  # the region that matches; a row of vectors has none


def check_top(top: int) -> None:
    if not hasattr(top, "__index__") or top < 1:
        raise UsageError(f"top must be a whole number of at least 1, not {top!r}")


def query_file(stored: Stored, query: Path) -> Path:
    """A query may be a path below the source."""
    inside = not query.exists() and query.as_posix() in stored.result.contents
    return stored.source / query if inside else query


def read_query(
    file: Path, view: View, max_pixels: int, known: Container[Content] = ()
) -> tuple[Content, Picture | None]:
    """Known content is not decoded."""
    if file.exists() and not file.is_file():  # Opening a pipe would wait for ever.
        raise ObjatlasError(f"{file} is not a file: give one picture")
    entry, picture = read_file(file.parent, file.name, view, max_pixels, known)
    if not entry.content:
        raise ObjatlasError(f"cannot search by {file} ({entry.reason}): give another picture")
    return entry.content, picture


class Searcher:
    """It keeps the vectors and the model in memory, from the first query that needs them."""

    def __init__(self, stored: Stored, running: Running) -> None:
        self._stored, self._result = stored, stored.result
        self._running = replace(running, progress=False)

    @cached_property
    def _index(self) -> Index:
        return Index(self._stored)

    @cached_property
    def _strangers(self) -> "Strangers":
        from objatlas.pipeline.strangers import Strangers  # It imports torch.

        return Strangers(self._stored, self._running)

    def forget(self) -> None:
        """After the result's ledger has moved on. The model stays loaded."""
        self._result.forget()
        self.__dict__.pop("_index", None)

    def search(
        self, query: Path | ArrayLike, box: Sequence[float | str] | None, top: int, locate: bool
    ) -> list[Hit]:
        check_top(top)
        result = self._result
        if isinstance(query, Path) and result.has_pictures and not is_vector_file(query):
            with decoder_settings(self._running.max_pixels):
                vector = self._describe(
                    query_file(self._stored, query), None if box is None else checked_box(box)
                )
        elif box is not None:
            raise UsageError(
                "a box is drawn on a picture, and this query is a vector: leave it out"
            )
        else:
            vector, locate = self._vector(query), False
        if not result.keys:
            return []
        if locate and result.recipe == "dino" and not result.object_source:
            return self._located(vector, top, rerank=box is not None)
        return [Hit(p, round(s, 4), self._box(p, n)) for p, n, s in self._index.rank(vector, top)]

    def _box(self, path: str, number: int) -> Box | None:
        if self._result.object_source:
            return self._result.sightings(path)[number].box
        return (0, 0, *self._stored.size(path)) if self._result.has_pictures else None

    def _vector(self, query: Path | ArrayLike) -> Floats:
        """From an array, an .npy file, or a row's number."""
        if isinstance(query, Path) and not is_vector_file(query):
            if str(query) not in self._result.contents:
                raise ObjatlasError(
                    f"this project holds vectors, and has no row {str(query)!r}: give a row's "
                    "number, or an .npy file with one vector"
                )
            return self._index.vector(str(query))
        array = load_array(query) if isinstance(query, Path) else np.asarray(query)
        width = self._index.width if self._result.keys else array.size
        if array.size != width or width not in array.shape:
            raise ObjatlasError(
                f"the query has shape {array.shape}: it needs one vector of {width}"
            )
        normalise = self._result.recipe != "bof"
        return checked_rows(array.reshape(1, -1), "the query", normalise)[0]

    def _read(self, file: Path, view: View) -> tuple[Content, Picture]:
        content, picture = read_query(file, view, self._running.max_pixels)
        assert picture
        return content, picture

    def _describe(self, file: Path, box: Box | None) -> Floats:
        """Without a box, a project of objects is asked for the picture's best object."""
        encoder, result = self._strangers.encoder, self._result
        content, picture = self._read(file, encoder.describer.view)
        size = picture.width, picture.height
        if box is None and result.object_source:
            findings = result.findings
            vectors: dict[Content, Floats] = {}
            if content not in findings and result.object_source != "given":
                _, vectors, findings, _ = self._strangers.describe(file.parent, [Found(file.name)])
            if content in findings and findings[content].sightings:
                best = findings[content].sightings[0].object
                return vectors[best] if best in vectors else self._stored.vectors([best])[0]
            box = 0, 0, *size
        if box is not None:
            if not (inside := clipped_box(box, *size)):
                raise UsageError(
                    f"the box lies outside {file}, which is {size[0]} x {size[1]} pixels"
                )
            if parts := self._stored.parts:
                [(_, columns)] = encoder.describer([picture])
                if not parts.inside(columns, size, inside).any():
                    raise ObjatlasError("that box holds no region to search by: give a larger one")
                return parts.vector(columns, size, inside)
            side = encoder.network.size if encoder.model else encoder.options.resolution
            sharp = self._read(file, View(sharp_size(inside, size, side), False, True))[1]
            part = crop(sharp.pixels, size, inside)
            picture = Picture(np.asarray(part), b"", *part.size)
        if encoder.model:
            return self._encode(Image.fromarray(picture.pixels))
        [(glance, regions)] = encoder.describer([picture])
        described = Encoded(content, glance, b"", picture.width, picture.height, regions)
        return self._strangers.vectors([described])[0]

    def _encode(self, image: Image.Image) -> Floats:
        network = self._strangers.encoder.network
        return network.encode([squeezed(image, network.size, network.size)], padded=False)[0]

    def _located(self, vector: Floats, top: int, rerank: bool) -> list[Hit]:
        """A project of whole pictures stores no regions, so the best pictures are read again."""
        from objatlas.objects.likest import likest_region

        encoder, source = self._strangers.encoder, self._stored.source
        surveyor, side = encoder.surveyor, min(encoder.network.size, _LARGEST_SURVEY)
        view = View(2 * side, square=False)

        def locate(ranked: tuple[str, int, float]) -> Hit:
            path, _, score = ranked
            entry, picture = read_file(source, path, view, self._running.max_pixels)
            box = None
            if picture and entry.content == self._result.contents[path]:
                image, size = Image.fromarray(picture.pixels), (picture.width, picture.height)
                pixels = squeezed(image, *surveyor.survey_size(*size, side))
                if (mask := likest_region(surveyor.survey(pixels), pixels, vector)) is not None:
                    box = mask_box(mask, size)
                if box and rerank:
                    score = max(
                        score, float(self._encode(crop(picture.pixels, size, box)) @ vector)
                    )
            return Hit(path, round(score, 4), box)

        shortlist = self._index.rank(vector, top * (_SHORTLIST if rerank else 1))
        with (
            decoder_settings(self._running.max_pixels),
            serial_algebra(),
            thread_pool(self._running.threads) as pool,
        ):
            hits = sorted(pool.map(locate, shortlist), key=lambda hit: -hit.score)[:top]
        return [replace(hit, box=hit.box or self._box(hit.path, 0)) for hit in hits]
