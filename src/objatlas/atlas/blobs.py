"""Blobs in the atlas: their outlines, and a search whose index is built in the background."""

import threading
from contextlib import ExitStack
from dataclasses import replace

import cv2
import numpy as np

from objatlas.atlas.lists import PAGE, Json
from objatlas.atlas.views import Views, css_colour
from objatlas.core.errors import ObjatlasError, UnreadableImageError
from objatlas.core.options import Running
from objatlas.core.types import Mask
from objatlas.imaging.reader import decoder_settings
from objatlas.pipeline.blob_query import BlobQuery
from objatlas.pipeline.blob_search import BlobSearcher
from objatlas.pipeline.blob_shards import unpacked, unpacked_labels
from objatlas.store.records import Encoded, printable

_OPTIONS = "blobs", "match", "colour_weight", "texture_weight"
_WAIT = 0.3  # seconds; an index that is ready within them is not shown as being built
_FRAME = 1000  # Outlines are in thousandths of the width and height.


def outline(mask: Mask) -> str:
    """An SVG path, to be filled by the even-odd rule."""
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    loops = (cv2.approxPolyDP(contour, 0.8, closed=True)[:, 0] for contour in contours)
    scale = _FRAME / np.array(mask.shape[::-1])
    points = (((loop + 0.5) * scale).round().astype(int).ravel().tolist() for loop in loops)
    return "".join(f"M{' '.join(map(str, numbers))}Z" for numbers in points)


class BlobFinder:
    """For one result of discover. `decoding` guards the decoders' process-wide limits."""

    def __init__(self, views: Views, running: Running, decoding: threading.Lock) -> None:
        self.views, self._searcher = views, BlobSearcher(views.board.stored)
        self._running, self._decoding = replace(running, progress=False), decoding
        self._job: threading.Thread | None = None
        self._failure: Exception | None = None
        self._starting, self._stop = threading.Lock(), threading.Event()

    def _record(self, picture: str) -> Encoded:
        content = self.views.board.result.contents[self.views.path(picture)]
        indexer, limit = self._searcher.indexer, self._running.max_pixels
        if content in indexer.shards:
            return indexer.shards[content]
        try:
            with self._decoding, decoder_settings(limit):
                return indexer.record(content, limit)
        except UnreadableImageError as error:
            raise ObjatlasError(
                f"cannot find the blobs of {error}. Put the file back, or run objatlas discover"
            ) from None

    def describe(self, picture: str) -> Json:
        found = unpacked(record := self._record(picture))
        blobs = [
            _drawn(found.labels == number, number, number) | {"share": round(share, 4)}
            for number, share in enumerate(found.areas.tolist())
        ]
        return {"width": record.width, "height": record.height, "blobs": blobs}

    def search(self, picture: str, request: Json) -> Json:
        """While the index is being built, the answer is how far that has come.

        Otherwise it has, by each hit's picture, what the page draws of it.
        """
        query = BlobQuery.checked(**{name: request.get(name) for name in _OPTIONS})
        record, indexer = self._record(picture), self._searcher.indexer
        chosen = query.chosen(unpacked(record), (record.width, record.height))
        if not self._is_ready():
            return {"indexing": {"done": indexer.done, "total": len(indexer.paths)}}
        hits: dict[str, Json] = {}
        for hit in self._searcher.rank(record, query, PAGE):
            other = indexer.shards[self.views.board.result.contents[hit.path]]
            labels = unpacked_labels(other.thumbnail)
            # Unless every chosen blob had to match, only the match that counts most is shown.
            shown = hit.matches if chosen and query.match == "all" else hit.matches[:1]
            hits[other.content.hex()] = {
                "score": hit.score,
                "width": other.width,
                "height": other.height,
                "blobs": [_drawn(labels == m.blob, m.blob, m.query) for m in reversed(shown)],
            }
        return {"hits": hits, "notes": [printable(note) for note in indexer.notes()]}

    def _is_ready(self) -> bool:
        with self._starting:
            if self._stop.is_set():
                raise ObjatlasError("the project has just been discovered again: search again")
            if not (job := self._job):
                self._job = job = threading.Thread(target=self._prepare, daemon=True)
                job.start()
        job.join(_WAIT)
        with self._starting:
            if job.is_alive() or job is not self._job or self._stop.is_set():
                return False
            if failure := self._failure:  # The next search starts afresh.
                self._job = self._failure = None
                raise failure
            self._searcher.indexer.shards.save()  # if another writer has been in the way
        return True

    def _prepare(self) -> None:
        """Previews and searches go on meanwhile, so their settings must nest within these."""
        settings = ExitStack()
        with self._decoding:
            settings.enter_context(decoder_settings(self._running.max_pixels))
        try:
            self._searcher.prepare(self._running, self._stop)
        except Exception as error:  # It belongs to the request that next asks.
            self._failure = error
        finally:
            with self._decoding:
                settings.close()

    def close(self) -> None:
        """It waits for the pictures in hand, and saves what has been found."""
        with self._starting:
            self._stop.set()
        if self._job:
            self._job.join()
        self._searcher.indexer.shards.save()


def _drawn(mask: Mask, number: int, colour: int) -> Json:
    return {"number": number, "colour": css_colour(colour), "outline": outline(mask)}
