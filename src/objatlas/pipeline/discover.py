"""The main job, from a source to a finished project. Every step skips what is already done."""

import os
import secrets
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from objatlas.core.errors import ObjatlasError, UsageError
from objatlas.core.options import Options
from objatlas.pipeline.box_files import read_box_file
from objatlas.pipeline.choosing import RunChooser
from objatlas.pipeline.cluster_exchange import sweep_exchanges
from objatlas.pipeline.cutting import objects_key
from objatlas.pipeline.encode import PictureEncoder
from objatlas.pipeline.findings import update_findings
from objatlas.pipeline.ingest import ingest_pictures
from objatlas.pipeline.listing import Listing
from objatlas.pipeline.marks import Marks
from objatlas.pipeline.pictures import draw_pictures
from objatlas.pipeline.regrouping import grouping_key, update_grouping
from objatlas.pipeline.result import Result
from objatlas.pipeline.scan import Found, scan
from objatlas.pipeline.vectors import VECTORS_KEY, ingest_vectors, is_vector_file, read_vectors
from objatlas.store.folder import record_source, refuse_foreign, refuse_other_source, writing
from objatlas.store.records import Entry, printable
from objatlas.store.shards import Shards

if TYPE_CHECKING:
    from objatlas.pipeline.cluster import Cluster


@dataclass(frozen=True)
class Run:
    """What one call had to do."""

    encoded: int
    gone: int  # files whose path and content have both left the source
    repaired_shards: int
    regrouped: bool
    notes: tuple[str, ...] = ()  # on given boxes or labels that were left out


def run_discovery(
    source: Path, out: Path, options: Options, *, regroup: bool, moved: bool
) -> tuple[Run, Result]:
    # Whatever can be refused is refused before the project is touched.
    refuse_foreign(out)
    encoder = marks = None
    connection: AbstractContextManager[Cluster | None] = nullcontext()
    if is_vector_file(source):
        if options.recipe != "dino":
            raise UsageError(
                f"the {options.recipe} recipe needs pictures, and {source} holds vectors"
            )
        if options.object_source:
            raise UsageError(f"objects are in pictures, and {source} holds vectors")
        if options.scheduler:
            raise UsageError(f"--scheduler shares out pictures, and {source} holds vectors")
        rows = read_vectors(source)
    else:
        files, encoder = scan(source), PictureEncoder(options, options.object_source)
        if options.boxes:
            marks = Marks.matched(read_box_file(options.boxes), source, (f.path for f in files))
        if options.scheduler:
            connection = _connect(source, files, out, encoder)
    model = os.fsencode(encoder.model.name) if encoder and encoder.model else None

    with connection as cluster, writing(out, 1) as catalogue:
        refuse_other_source(out, catalogue, source, moved)
        sweep_exchanges(out)
        if cluster:
            cluster.begin()
        shards = Shards(out, catalogue, encoder.key if encoder else VECTORS_KEY, repair=True)
        if encoder:
            entries, encoded = ingest_pictures(source, files, encoder, catalogue, shards, cluster)
        else:
            entries, encoded = ingest_vectors(rows, shards)
            del rows
        _refuse_nothing(source, entries)
        settings, keys = catalogue.settings(), (shards.encoding, grouping_key(options))
        keeping = not regroup and (settings.get("encoding"), settings.get("grouping")) == keys
        objects = options.object_source
        earlier = catalogue.findings() if keeping and objects else {}
        before = Listing(catalogue.entries(), {}, earlier, objects if keeping else None)
        now, members = Listing(entries, {}, {}, None), shards
        notes: list[str] = []
        chooser = RunChooser(
            shards, options, marks, settings.get("constellations") if keeping else None
        )
        if objects == "parts" and not keeping:
            chooser.learn_constellations(entries, catalogue)
        if encoder and objects:
            members = Shards(out, catalogue, objects_key(shards.encoding), repair=True)
            now, notes = update_findings(
                source, entries, encoder, chooser, members, before, cluster
            )
            _refuse_nothing(source, now.entries)
            shards.damaged += members.damaged
        del encoder  # The grouping reuses the model's memory.
        with catalogue.transaction():
            kept = update_grouping(out, catalogue, members, before, now, options, keeping, cluster)
            if now.entries != before.entries:
                catalogue.replace_entries(now.entries)
                catalogue.set(drawn=False)
            if now.findings != before.findings:
                catalogue.replace_findings(now.findings)
                catalogue.set(drawn=False)
            record_source(out, catalogue, source)
            if chooser.constellations:
                catalogue.set(constellations=chooser.constellations)
            catalogue.set(
                model=model, encoding=keys[0], grouping=keys[1], revision=secrets.randbits(48)
            )
        gone, regrouped = _count_gone(before.entries, now.entries), not kept and bool(before.keys)
        del entries, before, now  # The result is read into their memory.
        result = draw_pictures(out, catalogue, (shards, members))
    return Run(encoded, gone, shards.damaged, regrouped, tuple(notes)), result


def _connect(source: Path, files: list[Found], out: Path, encoder: PictureEncoder) -> "Cluster":
    from objatlas.pipeline.cluster import Cluster

    return Cluster(source, files, out, encoder)


def _refuse_nothing(source: Path, entries: list[Entry]) -> None:
    if not any(entry.content for entry in entries):
        first = entries[0]
        raise ObjatlasError(
            f"none of the {len(entries)} files in {source} is a readable picture "
            f"({printable(first.path)}: {first.reason})"
        )


def _count_gone(before: list[Entry], now: list[Entry]) -> int:
    if not before or before == now:
        return 0
    paths, contents = {entry.path for entry in now}, {entry.content for entry in now}
    return sum(
        e.content is not None and e.content not in contents and e.path not in paths for e in before
    )
