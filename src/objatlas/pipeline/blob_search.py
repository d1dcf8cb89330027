"""Finding the pictures that have blobs like some of a given picture's. It needs no model."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from objatlas.core.errors import ObjatlasError
from objatlas.core.options import Running
from objatlas.core.threads import serial_filters
from objatlas.core.types import Box
from objatlas.imaging.masks import mask_box
from objatlas.imaging.reader import decoder_settings
from objatlas.pipeline.blob_indexing import VIEW, Indexer, holds, record_of
from objatlas.pipeline.blob_query import Blob, BlobQuery, listed
from objatlas.pipeline.blob_shards import unpacked, unpacked_labels
from objatlas.pipeline.search import Hit, check_top, query_file, read_query
from objatlas.pipeline.stored import Stored
from objatlas.segmentation.blob_matching import BlobIndex
from objatlas.store.records import Encoded, counted, one_line


@dataclass(frozen=True)
class Match:
    """The blob of a hit that is most like one of the query's."""

    query: int
    blob: int
    score: float
    box: Box


@dataclass(frozen=True)
class BlobHit(Hit):
    """Its box is that of its first match, the one that counts most."""

    matches: tuple[Match, ...]


class BlobSearcher:
    """It keeps the index in memory, from the first query."""

    def __init__(self, stored: Stored) -> None:
        if not stored.result.has_pictures:
            raise ObjatlasError(
                f"blobs are parts of pictures, and {stored.folder} holds vectors: search it "
                "without --by blobs"
            )
        self.stored, self.indexer = stored, Indexer(stored)
        self._index: BlobIndex | None = None
        self._paths: list[str] = []
        self._indexed = 0

    def blobs(self, picture: Path, running: Running) -> list[Blob]:
        with decoder_settings(running.max_pixels):
            record = self._record(picture, running)
        return listed(unpacked(record), (record.width, record.height))

    def search(
        self, picture: Path, query: BlobQuery, top: int, running: Running
    ) -> tuple[list[BlobHit], list[str]]:
        """The hits, and what the user must know about them."""
        check_top(top)
        with decoder_settings(running.max_pixels):
            record = self._record(picture, running)
            query.chosen(unpacked(record), (record.width, record.height))  # before the long part
            self.prepare(running)
        hits, notes = self.rank(record, query, top), self.indexer.notes()
        source, contents = self.stored.source, self.stored.result.contents
        if stale := [hit.path for hit in hits if not holds(source / hit.path, contents[hit.path])]:
            notes.append(
                f"{counted(len(stale), 'hit')} matched a file that has since gone or changed "
                f"(first {one_line(stale[0])}): run objatlas discover"
            )
        return hits, notes

    def _record(self, picture: Path, running: Running) -> Encoded:
        file, shards = query_file(self.stored, picture), self.indexer.shards
        known = self.stored.result.contents.get(picture.as_posix())
        if known and not file.exists() and known in shards:
            return shards[known]
        content, pixels = read_query(file, VIEW, running.max_pixels, shards)
        if pixels is None:
            return shards[content]
        with serial_filters():
            record = record_of(content, pixels)
        if content in self.indexer.paths:
            shards.keep(record)
        return record

    def prepare(self, running: Running, stop: threading.Event | None = None) -> None:
        """Complete the index and load it. Call it inside `decoder_settings`."""
        indexer = self.indexer
        indexer.complete(running, stop)
        if stop and stop.is_set():
            return
        indexer.notes()  # An index of nothing is an error.
        if self._indexed != indexer.indexed:
            contents = self.stored.result.contents
            self._paths = [path for path in contents if contents[path] in indexer.shards]
            self._index = indexer.shards.index([contents[path] for path in self._paths])
            self._indexed = indexer.indexed

    def rank(self, record: Encoded, query: BlobQuery, top: int) -> list[BlobHit]:
        """Once it is prepared."""
        assert self._index
        blobs = unpacked(record)
        chosen = query.chosen(blobs, (record.width, record.height))
        found = self._index.match(blobs, chosen, query.match, *query.weights)
        weights = 1 if chosen else blobs.areas[found.chosen]

        def matches(place: int) -> Iterator[Match]:
            other = self.indexer.shards[self.stored.result.contents[self._paths[place]]]
            labels, scores = unpacked_labels(other.thumbnail), found.blob_scores[:, place]
            for i in np.argsort(-weights * scores, kind="stable"):
                blob = int(found.blobs[i, place])
                box = mask_box(labels == blob, (other.width, other.height))
                yield Match(int(found.chosen[i]), blob, round(float(scores[i]), 4), box)

        hits = []
        for place in found.best(top).tolist():
            pairs, score = tuple(matches(place)), round(float(found.scores[place]), 4)
            hits.append(BlobHit(self._paths[place], score, pairs[0].box, pairs))
        return hits
