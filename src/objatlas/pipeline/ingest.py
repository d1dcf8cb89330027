"""Bringing the store up to date with a folder, in steps that survive a kill."""

import time
from collections.abc import Collection, Generator, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from objatlas.core.bulk import in_bulk
from objatlas.core.threads import Item
from objatlas.pipeline.encode import PictureEncoder
from objatlas.pipeline.scan import Found
from objatlas.store.catalogue import Catalogue
from objatlas.store.records import Entry
from objatlas.store.shards import Shards

if TYPE_CHECKING:
    from objatlas.pipeline.cluster import Cluster

# The most work that a kill can lose.
CHECKPOINT_SECONDS = 2.0


def ingest_pictures(
    source: Path,
    files: list[Found],
    encoder: PictureEncoder,
    catalogue: Catalogue,
    shards: Shards,
    cluster: "Cluster | None" = None,
) -> tuple[list[Entry], int]:
    """An entry for every file, and how many pictures had to be encoded.

    Skipped files are tried again every time, since their cause may have been put right.
    """
    # A file that passed another pixel limit has to pass this one too.
    limit = f" {encoder.options.max_pixels}"
    signatures = {path: signature + limit for path, signature, reason in files if not reason}
    entries = {path: Entry(path, None, reason) for path, _, reason in files if reason}
    with in_bulk():
        for path, signature, content in catalogue.hashes():
            if signatures.get(path) == signature and content in shards:
                entries[path] = Entry(path, content)
                del signatures[path]

    encoded_count = 0
    if signatures:
        paths = list(signatures)
        stored = (
            cluster.describe(paths, shards) if cluster else _store(source, paths, encoder, shards)
        )
        with closing(stored):
            for done, new in stored:
                entries |= {entry.path: entry for entry in done}
                encoded_count += new
                with catalogue.transaction():
                    catalogue.add_hashes(
                        (path, signatures[path], content) for path, content, _ in done if content
                    )
    return [entries[file.path] for file in files], encoded_count


def _store(
    source: Path, paths: Collection[str], encoder: PictureEncoder, shards: Shards
) -> Generator[tuple[list[Entry], int]]:
    """Runs of entries, each when it is stored, with how many of its pictures were new."""
    with closing(encoder.outcomes(source, paths, shards)) as outcomes:
        for done in checkpoints(outcomes):
            if new := [encoded for _, encoded in done if encoded]:
                shards.add(new, encoder.precision)
            yield [entry for entry, _ in done], len(new)


def checkpoints(outcomes: Iterable[Item]) -> Iterator[list[Item]]:
    """The outcomes, in runs that are due to be saved."""
    unsaved: list[Item] = []
    due = time.monotonic() + CHECKPOINT_SECONDS
    for outcome in outcomes:
        unsaved.append(outcome)
        if time.monotonic() > due:
            yield unsaved
            unsaved, due = [], time.monotonic() + CHECKPOINT_SECONDS
    yield unsaved
