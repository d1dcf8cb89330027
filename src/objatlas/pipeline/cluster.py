"""A run's stages on Dask's workers. They write shards, and only this process records them."""

import math
import shutil
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from objatlas.core.errors import ObjatlasError
from objatlas.core.threads import Item, Result
from objatlas.core.types import Floats
from objatlas.imaging.formats import HEIC_INSTALL_LINE
from objatlas.imaging.reader import THUMBNAIL_SIDE, View, decoder_settings
from objatlas.pipeline import cluster_tasks as tasks
from objatlas.pipeline.cluster_exchange import KnownContents, new_exchange, publish
from objatlas.pipeline.cluster_link import Link
from objatlas.pipeline.cluster_worker import Brief, glimpse, pack_task, perform
from objatlas.pipeline.cutting import Cut, Job
from objatlas.pipeline.encode import CANNOT_BE_READ, PictureEncoder, read_file
from objatlas.pipeline.progress import progress_bar
from objatlas.pipeline.scan import Found
from objatlas.store.records import Content, Entry, printable
from objatlas.store.shards import ShardReader, Shards

if TYPE_CHECKING:
    from torch import Tensor

    from objatlas.numeric.prototypes import Tally

# Pictures in a task: enough to pay for its journey, and few enough to be cheap to lose.
FEWEST_PER_TASK, MOST_PER_TASK = 16, 256
_GLIMPSES = 4


class Cluster:
    """It connects at once. `begin` follows when the project's lock is held."""

    def __init__(
        self, source: Path, files: list[Found], project: Path, encoder: PictureEncoder
    ) -> None:
        self._options = options = encoder.options
        address = options.scheduler
        assert address
        paths = [file.path for file in files if not file.reason]
        sample = paths[:: len(paths) // _GLIMPSES + 1]
        glimpses = tuple((path, seen) for path in sample if (seen := glimpse(source / path)))
        self._exchange, model = new_exchange(project), encoder.model
        folder = model.weights.parent.absolute() if model else None
        if model:  # A worker would take a relative path for a name on the hub.
            options = replace(options, model=model.name)
        self._brief = Brief(source, glimpses, self._exchange, options, encoder.key, folder)
        self._link = Link(address)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._link.close()
        finally:
            shutil.rmtree(self._exchange, ignore_errors=True)

    def begin(self) -> None:
        """Whatever is wrong with a worker shows now, and not after the long part."""
        if self._options.device != "auto":  # The grouping will need it here too.
            from objatlas.core.devices import choose_device

            choose_device(self._options.device)
        self._exchange.mkdir()
        self._link.on_each_worker(perform, pack_task(self._brief, tasks.get_ready))

    def _run(
        self, task: Callable[..., Result], arguments: Iterable[tuple[object, ...]]
    ) -> Generator[Result]:
        return self._link.unordered(perform, (pack_task(self._brief, task, *a) for a in arguments))

    def _shares(self, items: Sequence[Item]) -> Iterator[Sequence[Item]]:
        """They shrink towards the end, so that the workers finish together."""
        start = 0
        while left := len(items) - start:
            fair = math.ceil(left / (4 * max(len(self._link.workers), 1)))
            size = min(max(fair, FEWEST_PER_TASK), MOST_PER_TASK, left)
            yield items[start : start + size]
            start += size

    def describe(self, paths: list[str], shards: Shards) -> Generator[tuple[list[Entry], int]]:
        """Runs of entries, each when it is stored, with how many of its pictures were new."""
        known = KnownContents.publish(self._exchange, shards)
        done = self._run(tasks.describe, ((some, known) for some in self._shares(paths)))
        return self._stored("Reading pictures", len(paths), done, shards)

    def cut(self, jobs: list[Job], objects: Shards) -> Iterator[Entry]:
        done = self._run(tasks.cut, ((some,) for some in self._shares(jobs)))
        for entries, _ in self._stored("Cutting objects out", len(jobs), done, objects):
            yield from entries

    def _stored(
        self, title: str, total: int, results: Iterable[tasks.Done], shards: Shards
    ) -> Generator[tuple[list[Entry], int]]:
        with progress_bar(title, total, self._options.progress) as advance:
            for entries, shard in results:
                # Copies that fell to different tasks were both encoded.
                new = sum(content not in shards for content in shard.contents) if shard else 0
                if shard and new:
                    shards.adopt(shard)
                for entry in entries:
                    self._refuse_blindness(entry)
                    advance()
                yield entries, new

    def _refuse_blindness(self, entry: Entry) -> None:
        """A file must not be skipped because one machine has lost its disk, or lacks a decoder."""
        if entry.reason.startswith(CANNOT_BE_READ) or HEIC_INSTALL_LINE in entry.reason:
            source, most = self._brief.source, self._options.max_pixels
            with decoder_settings(most):
                _, picture = read_file(source, entry.path, View(THUMBNAIL_SIDE), most)
            if picture:
                raise ObjatlasError(
                    f"a worker cannot read {printable(entry.path)!r} in {source} ({entry.reason}), "
                    "though this machine can: put that right, then run the same command again"
                )

    def choose(
        self,
        pictures: Shards,
        undecided: list[Content],
        examples: list[Content],
        constellations: bytes | None,
    ) -> Iterator[tuple[Content, list[Cut]]]:
        common = pictures.excerpt(examples), constellations
        shares = ((pictures.excerpt(some), *common) for some in self._shares(undecided))
        for cuts in self._run(tasks.choose, shares):
            yield from cuts.items()

    def find_words(
        self, shares: Iterable[ShardReader], codebook: Floats, words: Shards
    ) -> Iterator[Content]:
        """Each picture, when its words are stored."""
        path = publish(self._exchange, codebook)
        for shard in self._run(tasks.find_words, ((some, path) for some in shares)):
            words.adopt(shard)
            yield from shard.contents

    def tally(self, points: "Tensor") -> "Tally":
        """For training prototypes on the points. Only sums and counts pass the scheduler."""
        published = publish(self._exchange, points.cpu().numpy())

        def tallied(shards: Sequence[slice], centres: "Tensor", rough: bool) -> "list[Tensor]":
            path = publish(self._exchange, centres.cpu().numpy())
            shares = ((published, rows, path, rough) for rows in shards)
            totals = dict(self._run(tasks.tally, shares))
            return [centres.new_tensor(totals[rows.start]) for rows in shards]

        return tallied
