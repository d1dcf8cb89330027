"""Each stage's task for a worker: the stage's own code, on a share of its items.

Whatever holds pixels or descriptors goes into a shard, of which only the name travels back.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from objatlas.core.threads import serial_algebra, serial_kernels
from objatlas.core.types import Floats
from objatlas.pipeline.cluster_exchange import KnownContents
from objatlas.pipeline.cluster_worker import Desk
from objatlas.pipeline.cuts import chooser_for, chosen_cuts
from objatlas.pipeline.cutting import Cut, Job, cut_out
from objatlas.store.records import Content, Encoded, Entry
from objatlas.store.shard_files import Written, write_shard
from objatlas.store.shards import ShardReader


class Done(NamedTuple):
    entries: list[Entry]
    shard: Written | None


def _done(desk: Desk, entries: list[Entry], made: list[Encoded], precision: str) -> Done:
    return Done(entries, write_shard(desk.exchange, made, precision) if made else None)


def get_ready(desk: Desk) -> None:
    """Making the desk was the check."""


def describe(desk: Desk, paths: list[str], known: Path) -> Done:
    outcomes = list(desk.encoder.outcomes(desk.source, paths, KnownContents(known)))
    made = [encoded for _, encoded in outcomes if encoded]
    return _done(desk, [entry for entry, _ in outcomes], made, desk.encoder.precision)


def choose(
    desk: Desk,
    pictures: ShardReader,
    examples: ShardReader,
    constellations: bytes | None,
) -> dict[Content, list[Cut]]:
    with serial_algebra():
        desk.chooser = desk.chooser or chooser_for(examples, examples, constellations)
        return dict(chosen_cuts(desk.chooser, pictures, list(pictures)))


def cut(desk: Desk, jobs: list[Job]) -> Done:
    outcomes = list(cut_out(desk.source, jobs, desk.encoder))
    made = [encoded for _, some in outcomes for encoded in some]
    return _done(desk, [entry for entry, _ in outcomes], made, desk.encoder.object_precision)


def find_words(desk: Desk, features: ShardReader, codebook: Path) -> Written:
    from objatlas.pipeline.words import words_of

    found = words_of(features, list(features), np.load(codebook), desk.encoder.options)
    return write_shard(desk.exchange, found, "float32")


def tally(desk: Desk, points: Path, rows: slice, centres: Path, rough: bool) -> tuple[int, Floats]:
    from objatlas.core.devices import choose_device
    from objatlas.numeric.nearest import as_tensor
    from objatlas.numeric.prototypes import sums_and_counts

    device = choose_device(desk.encoder.options.device)
    with serial_kernels():
        some = as_tensor(np.load(points, mmap_mode="r")[rows], device)
        (totals,) = sums_and_counts(some, as_tensor(np.load(centres), device), rough)
        return rows.start, totals.cpu().numpy()
