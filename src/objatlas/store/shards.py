"""The vectors, thumbnails and regions in a project's shards, looked up by content."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import count
from pathlib import Path

import numpy as np

from objatlas.core.errors import ObjatlasError
from objatlas.core.threads import thread_pool
from objatlas.core.types import Floats, Ints
from objatlas.store.catalogue import Catalogue
from objatlas.store.files import PARTIAL_SUFFIX
from objatlas.store.records import Columns, Content, Encoded
from objatlas.store.shard_files import SUFFIX, Written, is_intact, map_shard, write_shard

_FOLDER = "shards"
_OPEN_AT_ONCE = 8  # Pages of a mapped file count as memory for as long as it is open.
_THREADS = 4  # They mostly wait for the disk, or for memory.
_SPAN = 1 << 32  # A place is its shard's number times this, plus its row there.


class ShardReader:
    """It needs no catalogue, and can be sent to another process."""

    def __init__(self, folder: Path, names: dict[int, str], places: dict[Content, int]) -> None:
        self._folder, self._names, self._places = folder, names, places
        self._open = lru_cache(_OPEN_AT_ONCE)(lambda number: map_shard(folder / names[number]))

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return ShardReader, (self._folder.resolve(), self._names, self._places)

    def excerpt(self, contents: Iterable[Content]) -> "ShardReader":
        places = {content: self._place(content) for content in contents}
        names = {place // _SPAN: self._names[place // _SPAN] for place in places.values()}
        return ShardReader(self._folder, names, places)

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
        places = np.fromiter(map(self._place, contents), np.int64, len(contents))
        if not len(places):
            return np.empty(0)
        first = self._open(places[0] // _SPAN)[column]
        if (places // _SPAN == places[0] // _SPAN).all():
            return first[places % _SPAN]
        gathered, order = np.empty((len(places), first.shape[1]), first.dtype), np.argsort(places)

        def fill(positions: Ints) -> None:
            stored = map_shard(self._folder / self._names[places[positions[0]] // _SPAN])[column]
            gathered[positions] = stored[places[positions] % _SPAN]

        with thread_pool(_THREADS) as pool:
            list(
                pool.map(fill, np.split(order, 1 + np.flatnonzero(np.diff(places[order] // _SPAN))))
            )
        return gathered

    def _place(self, content: Content) -> int:
        if (place := self._places.get(content)) is None:
            raise self._needs_repair()
        return place

    def thumbnail(self, content: Content) -> bytes:
        return self._runs(content, "offsets", ["thumbnails"])["thumbnails"].tobytes()

    def regions(self, content: Content, *columns: str) -> Columns:
        return self._runs(content, "region_offsets", columns)

    def _runs(self, content: Content, offsets: str, columns: Sequence[str]) -> Columns:
        number, row = divmod(self._place(content), _SPAN)
        shard = self._open(number)
        start, stop = shard[offsets][row : row + 2].tolist()
        return {column: shard[column][start:stop].copy() for column in columns}


class Shards(ShardReader):
    """All that was computed under one encoding key.

    With `repair`, which only the holder of the lock may ask for, a damaged shard is forgotten so
    that its content is computed again. Without it, one is an error.
    """

    def __init__(
        self, project: Path, catalogue: Catalogue, encoding: str, *, repair: bool = False
    ) -> None:
        super().__init__(project / _FOLDER, {}, {})
        self._catalogue, self.encoding = catalogue, encoding
        self.damaged = 0
        checksums = {
            name: checksum for name, key, checksum in catalogue.shards() if key == encoding
        }
        paths = [self._folder / name for name in checksums]
        with thread_pool(_THREADS) as pool:
            checked = list(pool.map(is_intact, paths, checksums.values()))
        for path, intact in zip(paths, checked, strict=True):
            if intact:
                contents = map_shard(path)["contents"]
                self._index(path.name, contents.view(f"V{contents.shape[1]}").ravel().tolist())
            elif repair:
                self.damaged += 1
                with catalogue.transaction():
                    catalogue.drop_shard(path.name)
            else:
                raise self._needs_repair()
        if repair:
            self._sweep()

    def _index(self, name: str, contents: list[Content]) -> None:
        self._names[number := len(self._names)] = name
        self._places.update(zip(contents, count(number * _SPAN)))

    def _sweep(self) -> None:
        """Delete what a killed run wrote but never recorded."""
        self._folder.mkdir(exist_ok=True)
        recorded = {name for name, _, _ in self._catalogue.shards()}
        for path in self._folder.iterdir():
            if path.suffix in (SUFFIX, PARTIAL_SUFFIX) and path.name not in recorded:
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
