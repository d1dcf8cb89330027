"""Finding the blobs of a project's pictures, in steps that survive a kill."""

import math
import threading
import time
from functools import lru_cache
from pathlib import Path

from objatlas.core.errors import ObjatlasError, UnreadableImageError
from objatlas.core.options import Running
from objatlas.core.threads import map_ahead, serial_filters, thread_pool
from objatlas.imaging.reader import Picture, View
from objatlas.pipeline import ingest
from objatlas.pipeline.blob_shards import PATIENCE, BlobShards, packed
from objatlas.pipeline.encode import read_file
from objatlas.pipeline.progress import progress_bar
from objatlas.pipeline.stored import Stored
from objatlas.segmentation.blob_regions import WORKING_PIXELS
from objatlas.segmentation.blobs import find_blobs
from objatlas.store.records import Content, Encoded, content_of, counted, one_line

# At twice the side on which blobs are found, their borders are smooth.
VIEW = View(math.ceil(2 * math.sqrt(WORKING_PIXELS)), square=False)
# A save waits for this share of what is done, or a large index would be thousands of files.
_LEAST_SAVED = 0.01


def record_of(content: Content, picture: Picture) -> Encoded:
    return packed(content, find_blobs(picture.pixels), picture.width, picture.height)


def holds(file: Path, content: Content) -> bool:
    """Whether the file is there, with this content. It is read again only after a change."""
    try:
        status = file.stat()
        signature = status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
        return file.is_file() and _content(file, signature) == content
    except OSError:
        return False


@lru_cache(maxsize=4096)
def _content(file: Path, signature: tuple[int, ...]) -> Content:
    with file.open("rb") as opened:
        return content_of(opened)


class Indexer:
    """Identical files are done once. Call its methods inside `decoder_settings`."""

    def __init__(self, stored: Stored) -> None:
        self.shards, self._source = BlobShards(stored.folder), stored.source
        self.paths: dict[Content, list[str]] = {}
        for path, content in stored.result.contents.items():
            self.paths.setdefault(content, []).append(path)
        self._missing = self._unknown(list(self.paths))
        self._left_out: dict[Content, str] = {}  # each with its reason
        self.done = len(self.paths) - len(self._missing)

    def _unknown(self, contents: list[Content]) -> list[Content]:
        return [content for content in contents if content not in self.shards]

    @property
    def indexed(self) -> int:
        return len(self.paths) - len(self._missing)

    def record(self, content: Content, max_pixels: int) -> Encoded:
        """The stored one, or else from any file that still has this content."""
        if content in self.shards:
            return self.shards[content]
        for path in self.paths[content]:
            reason = "it has gone"
            if (self._source / path).is_file():
                entry, picture = read_file(self._source, path, VIEW, max_pixels)
                if picture and entry.content == content:
                    self.shards.keep(record := record_of(content, picture))
                    return record
                reason = entry.reason or "it has changed since discover"
        raise UnreadableImageError(f"{one_line(path)}: {reason}")

    def _wanted(self) -> list[Content]:
        """Those that were left out are tried again once their files are back."""
        return [
            content
            for content in self._missing
            if content not in self._left_out
            or any(holds(self._source / path, content) for path in self.paths[content])
        ]

    def complete(self, running: Running, stop: threading.Event | None = None) -> None:
        if wanted := self._wanted():
            self.shards.reopen()
            self._missing = self._unknown(list(self.paths))
            wanted = self._wanted()
        try:
            self._find(wanted, running, stop or threading.Event())
        finally:  # Ctrl-C loses nothing.
            self.shards.save(PATIENCE if wanted or not self.shards.obstacle else 0)
            self._missing = self._unknown(self._missing)

    def _find(self, contents: list[Content], running: Running, stop: threading.Event) -> None:
        def find(content: Content) -> None:
            try:
                self.record(content, running.max_pixels)
            except UnreadableImageError as error:
                self._left_out[content] = str(error)

        self.done, saved_at = len(self.paths) - len(contents), time.monotonic()
        if not contents:
            return
        with (
            serial_filters(),
            thread_pool(running.threads) as pool,
            progress_bar("Finding blobs", len(contents), running.progress) as advance,
        ):
            for _ in map_ahead(pool, find, contents, 4 * running.threads):
                self.done += 1
                advance()
                if stop.is_set():
                    return
                due = time.monotonic() >= saved_at + ingest.CHECKPOINT_SECONDS
                if due and len(self.shards.unsaved) >= _LEAST_SAVED * self.done:
                    self.shards.save()
                    saved_at = time.monotonic()

    def notes(self) -> list[str]:
        """What keeps a completed index from being whole, or from lasting."""
        notes = []
        if self._missing:
            first = self._left_out[self._missing[0]]
            remedy = f"put the files back in {self._source}, or run objatlas discover"
            if not self.indexed:
                raise ObjatlasError(f"no picture could be read for its blobs ({first}): {remedy}")
            notes.append(
                f"the search leaves out {counted(len(self._missing), 'picture')} that could not be "
                f"read for blobs ({first}): {remedy}"
            )
        if self.shards.obstacle:
            unsaved = len(self.shards.unsaved)
            notes.append(
                f"the blobs of {counted(unsaved, 'picture')} could not be saved "
                f"({self.shards.obstacle}), so they last only as long as this program"
            )
        return notes
