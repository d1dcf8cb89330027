"""Pictures' blobs in a project's shards.

Finding them can take hours, so the project's lock is held only for the moment of each save. What
cannot be saved, because discover has the lock or the folder is read-only, stays in memory.
"""

import io
import json
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.sparse import csr_array

from objatlas.core.errors import ObjatlasError
from objatlas.core.types import Floats, Ints
from objatlas.segmentation.blob_matching import BlobIndex
from objatlas.segmentation.blobs import COLOURS, Blobs
from objatlas.store.catalogue import open_catalogue
from objatlas.store.folder import is_project, writing
from objatlas.store.records import Content, Encoded
from objatlas.store.shards import Shards

# Raise the version when the same file would get other blobs.
KEY = json.dumps({"index": "blobs", "version": 1})
PATIENCE = 1.0  # seconds, enough for an edit or for another search's save
_EXTRAS = 3  # A blob's numbers are its colours, then two of texture and its area.

# Of several pictures: their contents and counts of blobs, and the blobs' columns and values.
_Run = tuple[list[Content], np.ndarray, Ints, Floats]


def packed(content: Content, blobs: Blobs, width: int, height: int) -> Encoded:
    """Most colours are absent from a blob, and are left out. The labels stand as its thumbnail."""
    numbers = np.column_stack([blobs.colours, blobs.textures, blobs.areas]).astype(np.float32)
    kept = numbers != 0
    kept[:, COLOURS:] = True
    regions = {"columns": kept.nonzero()[1].astype(np.uint16), "values": numbers[kept]}
    Image.fromarray((blobs.labels + 1).astype(np.uint8)).save(labels := io.BytesIO(), "PNG")
    count = np.array([len(blobs)], np.float32)
    return Encoded(content, count, labels.getvalue(), width, height, regions)


def unpacked(record: Encoded) -> Blobs:
    colours, extras = _tables(record.regions["columns"], record.regions["values"])
    return Blobs(
        unpacked_labels(record.thumbnail), colours.toarray(), extras[:, :-1], extras[:, -1]
    )


@lru_cache(maxsize=64)  # The atlas outlines the page of hits that has just been ranked.
def unpacked_labels(png: bytes) -> Ints:
    labels = np.asarray(Image.open(io.BytesIO(png), formats=["PNG"]), np.int8) - 1
    labels.flags.writeable = False
    return labels


def _tables(columns: Ints, values: Floats) -> tuple[csr_array, Floats]:
    """The colours and the other numbers, with a row for each blob."""
    coloured, ends = columns < COLOURS, np.flatnonzero(columns == COLOURS)
    bounds = np.append(0, ends - _EXTRAS * np.arange(len(ends))).astype(np.int32)
    colours = csr_array((values[coloured], columns[coloured], bounds), (len(ends), COLOURS))
    return colours, values[~coloured].reshape(-1, _EXTRAS)


class _Saved(Shards):
    def save(self, project: Path, records: Sequence[Encoded], patience: float) -> None:
        if not is_project(project):  # Taking the lock would make it anew.
            raise ObjatlasError(f"{project} has gone")
        with writing(project, patience) as self._catalogue:
            self.add(records, "float32")

    def runs(self) -> Iterator[_Run]:
        """Shard by shard, which is many times quicker than picture by picture."""
        for shard in map(self._open, list(self._names)):
            contents = [row.tobytes() for row in shard["contents"]]
            yield contents, shard["vectors"][:, 0], shard["columns"], shard["values"]


class BlobShards:
    """One thread may save while others read and keep."""

    def __init__(self, project: Path) -> None:
        self._project = project
        self.unsaved: dict[Content, Encoded] = {}
        self.obstacle = ""  # why the last save failed
        self.reopen()

    def reopen(self) -> None:
        """Take in what other programs have saved. A damaged shard is forgotten."""
        with open_catalogue(self._project) as catalogue:
            try:
                self._saved = _Saved(self._project, catalogue, KEY)
                return
            except ObjatlasError:
                pass
        try:
            with writing(self._project, PATIENCE) as catalogue:
                self._saved = _Saved(self._project, catalogue, KEY, repair=True)
        except (ObjatlasError, OSError) as error:
            raise ObjatlasError(
                f"the index of blobs is damaged, and a search must write to the project to repair "
                f"it: {error}"
            ) from error

    def __contains__(self, content: object) -> bool:
        return content in self.unsaved or content in self._saved

    def __getitem__(self, content: Content) -> Encoded:
        if record := self.unsaved.get(content):
            return record
        saved = self._saved
        [[width, height]], [count] = saved.sizes([content]).tolist(), saved.vectors([content])
        regions = saved.regions(content, "columns", "values")
        return Encoded(content, count, saved.thumbnail(content), width, height, regions)

    def keep(self, record: Encoded) -> None:
        self.unsaved[record.content] = record

    def save(self, patience: float = 0) -> None:
        if not (records := list(self.unsaved.values())):
            return
        try:
            self._saved.save(self._project, records, patience)
        except (ObjatlasError, OSError) as error:
            # The remedies that these name are for discover.
            self.obstacle = getattr(error, "strerror", None) or str(error).rsplit(": ", 1)[0]
        else:
            self.obstacle = ""
            for record in records:
                del self.unsaved[record.content]

    def index(self, contents: Sequence[Content]) -> BlobIndex:
        """Of these pictures in this order. There must be at least one."""
        runs = [*self._saved.runs()] + [
            ([one.content], one.vector, one.regions["columns"], one.regions["values"])
            for one in list(self.unsaved.values())
        ]
        stored = (content for run in runs for content in run[0])
        places = {content: place for place, content in enumerate(stored)}
        counts, columns, values = (np.concatenate([run[i] for run in runs]) for i in (1, 2, 3))
        del runs
        colours, extras = _tables(columns, values)
        counts, wanted = counts.astype(int), [places[content] for content in contents]
        ends, counts = counts.cumsum()[wanted], counts[wanted]
        rows = np.arange(counts.sum()) + (ends - counts.cumsum()).repeat(counts)
        return BlobIndex(colours[rows], extras[rows, :-1], extras[rows, -1], counts)
