"""Immutable files of vectors, thumbnails and regions, looked up by content."""

import os
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import count, repeat
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save

from objatlas.core.bulk import in_bulk
from objatlas.core.errors import ObjatlasError
from objatlas.core.types import Floats, Ints
from objatlas.store.catalogue import Catalogue
from objatlas.store.files import PARTIAL_SUFFIX, written_whole
from objatlas.store.records import Columns, Content, Encoded

_FOLDER = "shards"
_SUFFIX = ".safetensors"
_CHECKED_AT_ONCE = 1 << 20  # bytes
_OPEN_AT_ONCE = 8  # Pages of a mapped file count as memory for as long as it is open.


def _intact(path: Path, checksum: int) -> bool:
    if not path.is_file():
        return False
    found = 0
    with path.open("rb", buffering=0) as file:
        while part := file.read(_CHECKED_AT_ONCE):
            found = zlib.crc32(part, found)
    return found == checksum


class Written(NamedTuple):
    """A complete shard that the catalogue does not name yet."""

    path: Path
    checksum: int
    contents: list[Content]


def write_shard(folder: Path, items: Sequence[Encoded], precision: str) -> Written:
    contents = [item.content for item in items]
    ragged = {}
    for column in items[0].regions:
        parts = [item.regions[column] for item in items]
        ragged[column] = np.concatenate(parts)
        ragged["region_offsets"] = np.cumsum([0, *map(len, parts)])
    data = save(
        {
            "contents": np.frombuffer(b"".join(contents), np.uint8).reshape(len(items), -1),
            "vectors": np.array([item.vector for item in items], np.float32),
            "sizes": np.array([(item.width, item.height) for item in items], np.int64),
            "thumbnails": np.frombuffer(b"".join(item.thumbnail for item in items), np.uint8),
            "offsets": np.cumsum([0, *(len(item.thumbnail) for item in items)]),
            **ragged,
        },
        {"precision": precision},
    )
    name = os.urandom(8).hex() + _SUFFIX
    with written_whole(folder / name) as partial:
        partial.write_bytes(data)
    return Written(folder / name, zlib.crc32(data), contents)


class ShardReader:
    """It needs no catalogue, and can be sent to another process."""

    def __init__(self, folder: Path, places: dict[Content, tuple[str, int]]) -> None:
        self._folder, self._places = folder, places
        self._open = lru_cache(_OPEN_AT_ONCE)(lambda name: safe_open(folder / name, "numpy"))

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return ShardReader, (self._folder.resolve(), self._places)

    def excerpt(self, contents: Iterable[Content]) -> "ShardReader":
        return ShardReader(self._folder, {content: self._place(content) for content in contents})

    def __iter__(self) -> Iterator[Content]:
        return iter(self._places)

    def __contains__(self, content: object) -> bool:
        return content in self._places

    def _needs_repair(self) -> ObjatlasError:
        return ObjatlasError(
            f"a file in {self._folder} is damaged or missing: objatlas discover will repair it"
        )

    def vectors(self, contents: Sequence[Content]) -> Floats:
        return self._gather("vectors", contents)

    def sizes(self, contents: Sequence[Content]) -> Ints:
        """(n, 2) widths and heights."""
        return self._gather("sizes", contents)

    def _gather(self, column: str, contents: Sequence[Content]) -> np.ndarray:
        wanted: defaultdict[str, list[int]] = defaultdict(list)
        for position, (name, row) in enumerate(map(self._place, contents)):
            wanted[name] += position, row
        gathered = np.empty(0)
        for name, pairs in wanted.items():
            positions, rows = np.array(pairs).reshape(-1, 2).T
            first, last = int(rows.min()), int(rows.max())
            with safe_open(self._folder / name, "numpy") as shard:
                whole = shard.get_slice(column)
                empty = 0 in whole.get_shape()  # which safetensors cannot cut
                stored = (shard.get_tensor(column) if empty else whole)[first : last + 1]
            if not gathered.size:
                gathered = np.empty((len(contents), stored.shape[1]), stored.dtype)
            gathered[positions] = stored[rows - first]
        return gathered

    def _place(self, content: Content) -> tuple[str, int]:
        if not (place := self._places.get(content)):
            raise self._needs_repair()
        return place

    def thumbnail(self, content: Content) -> bytes:
        return self._runs(content, "offsets", ["thumbnails"])["thumbnails"].tobytes()

    def regions(self, content: Content, *columns: str) -> Columns:
        return self._runs(content, "region_offsets", columns)

    def _runs(self, content: Content, offsets: str, columns: Sequence[str]) -> Columns:
        name, row = self._place(content)
        shard = self._open(name)
        start, stop = shard.get_slice(offsets)[row : row + 2].tolist()
        if start == stop:  # safetensors cannot cut out nothing
            return {column: shard.get_tensor(column)[:0].copy() for column in columns}
        return {column: shard.get_slice(column)[start:stop] for column in columns}


class Shards(ShardReader):
    """All that was computed under one encoding key.

    With `repair`, which only the holder of the lock may ask for, a damaged shard is forgotten so
    that its content is computed again. Without it, one is an error.
    """

    @in_bulk()
    def __init__(
        self, project: Path, catalogue: Catalogue, encoding: str, *, repair: bool = False
    ) -> None:
        super().__init__(project / _FOLDER, {})
        self._catalogue, self.encoding = catalogue, encoding
        self.damaged = 0
        for name, key, checksum in catalogue.shards():
            if key != encoding:
                continue
            if _intact(self._folder / name, checksum):
                contents = self._open(name).get_tensor("contents")
                self._index(name, contents.view(f"V{contents.shape[1]}").ravel().tolist())
            elif repair:
                self.damaged += 1
                with catalogue.transaction():
                    catalogue.drop_shard(name)
            else:
                raise self._needs_repair()
        if repair:
            self._sweep()

    def _index(self, name: str, contents: list[Content]) -> None:
        self._places.update(zip(contents, zip(repeat(name), count()), strict=False))

    def _sweep(self) -> None:
        """Delete what a killed run wrote but never recorded."""
        self._folder.mkdir(exist_ok=True)
        recorded = {name for name, _, _ in self._catalogue.shards()}
        for path in self._folder.iterdir():
            if path.suffix in (_SUFFIX, PARTIAL_SUFFIX) and path.name not in recorded:
                path.unlink()

    def add(self, items: Sequence[Encoded], precision: str) -> None:
        """Write, then record: a shard that the catalogue names is complete."""
        self._record(write_shard(self._folder, items, precision))

    def adopt(self, shard: Written) -> None:
        """One that another process wrote, elsewhere in the project."""
        shard.path.replace(self._folder / shard.path.name)
        self._record(shard)

    def _record(self, shard: Written) -> None:
        with self._catalogue.transaction():
            self._catalogue.add_shard(shard.path.name, self.encoding, shard.checksum)
        self._index(shard.path.name, shard.contents)
