"""Bringing a project's objects up to date with its pictures, in steps that survive a kill."""

from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import closing
from itertools import count, takewhile
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from objatlas.core.boxes import box_overlaps
from objatlas.core.threads import serial_algebra
from objatlas.core.types import Pixels
from objatlas.imaging.masks import mask_box, unpack_mask
from objatlas.pipeline.choosing import RunChooser
from objatlas.pipeline.cutting import Cut, Job, cut_out
from objatlas.pipeline.encode import PictureEncoder
from objatlas.pipeline.ingest import checkpoints
from objatlas.pipeline.listing import Listing
from objatlas.pipeline.marks import Marks
from objatlas.pipeline.overlay import SAME_OBJECT
from objatlas.store.records import Assignment, Content, Entry, Findings, Sighting
from objatlas.store.shards import Shards

if TYPE_CHECKING:
    from objatlas.pipeline.cluster import Cluster

_LATER_PIECE = 0.9  # Each smaller piece of a region scores this share of the one before.


def update_findings(
    source: Path,
    entries: list[Entry],
    encoder: PictureEncoder,
    chooser: RunChooser,
    objects: Shards,
    before: Listing,
    cluster: "Cluster | None",
) -> tuple[Listing, list[str]]:
    """The files and their objects, with no categories yet, and notes for the user.

    Known pictures keep the objects that were found in them, whatever has joined them. A file that
    fails at this second reading is skipped.
    """
    earlier, pictures = before.findings, chooser.pictures
    firsts = {entry.content: entry for entry in reversed(entries) if entry.content}
    sizes = {
        c: (w, h) for c, (w, h) in zip(firsts, pictures.sizes([*firsts]).tolist(), strict=True)
    }
    whole = {c for c in earlier if all(s.object in objects for s in earlier[c].sightings)}
    cuts, notes = chooser.cuts(entries, sizes, [c for c in firsts if c not in whole], cluster)

    jobs = [
        Job(firsts[content], sizes[content], missing)
        for content, some in cuts.items()
        if (missing := uncut(content, some, objects))
    ]
    if jobs:
        done = cluster.cut(jobs, objects) if cluster else _store(source, jobs, encoder, objects)
        entries = skipping(entries, {e.path: e.reason for e in done if not e.content})
    contents = {entry.content for entry in entries if entry.content}
    if not earlier or contents != set(before.contents.values()):
        originals = _originals(contents, earlier, pictures, encoder)
    else:
        originals = {content: earlier[content].original for content in contents}

    def mask(id: Content) -> Pixels:
        return objects.regions(id, "mask")["mask"]

    findings, examined = dict(earlier), examined_of(entries, chooser.marks)
    for content, original in originals.items():
        if content in cuts:
            seen = sightings_of(content, sizes[content], cuts[content], objects, mask)
            findings[content] = Findings(original, seen, content in examined)
        else:
            findings[content] = earlier[content]._replace(original=original)
    return Listing(entries, {}, findings, encoder.objects), notes


def inherited(
    before: Listing, now: Listing, earlier: Mapping[Content, Assignment]
) -> dict[Content, Assignment]:
    """A box that the user has only adjusted keeps the place of the one that it was."""
    places = {}
    for picture, findings in now.findings.items():
        old = before.findings.get(picture, findings).sightings
        for new in (seen for seen in findings.sightings if seen.object not in earlier and old):
            overlaps = box_overlaps(np.array([new.box]), np.array([seen.box for seen in old]))[0]
            if overlaps.max() >= SAME_OBJECT and (best := old[overlaps.argmax()].object) in earlier:
                places[new.object] = earlier[best]
    return places


def examined_of(entries: list[Entry], marks: Marks | None) -> set[Content | None]:
    return {entry.content for entry in entries if not marks or entry.path in marks.by_path}


def skipping(entries: list[Entry], reasons: Mapping[str, str]) -> list[Entry]:
    """Skip the paths that have a reason, and the files with their content, which were not tried."""
    failed = {entry.content: reasons[entry.path] for entry in entries if entry.path in reasons}
    return [Entry(e.path, None, failed[e.content]) if e.content in failed else e for e in entries]


def uncut(picture: Content, cuts: list[Cut], stored: Container[Content]) -> list[Cut]:
    """The distinct cuts whose objects are still to be made."""
    by_id = {cut.object_id(picture): cut for cut in cuts}
    return [cut for id, cut in by_id.items() if id not in stored]


def sightings_of(
    picture: Content,
    size: tuple[int, int],
    cuts: list[Cut],
    stored: Container[Content],
    mask: Callable[[Content], Pixels],
) -> tuple[Sighting, ...]:
    """The objects that the cuts gave, best first."""

    def pieces(cut: Cut) -> Iterator[Sighting]:
        ids = takewhile(stored.__contains__, (cut.object_id(picture, n) for n in count()))
        for number, id in enumerate(ids):
            box = cut.box or mask_box(unpack_mask(mask(id)), size)
            yield Sighting(id, box, round(cut.score * _LATER_PIECE**number, 4), cut.path)

    return tuple(sorted((s for cut in cuts for s in pieces(cut)), key=lambda s: -s.score))


def _store(
    source: Path, jobs: list[Job], encoder: PictureEncoder, objects: Shards
) -> Iterator[Entry]:
    """Each job's entry, when its objects are stored. One that failed has a reason."""
    with closing(cut_out(source, jobs, encoder)) as outcomes:
        for done in checkpoints(outcomes):
            if made := [encoded for _, some in done for encoded in some]:
                objects.add(made, encoder.object_precision)
            yield from (entry for entry, _ in done)


def _originals(
    contents: set[Content], earlier: Container[Content], pictures: Shards, encoder: PictureEncoder
) -> dict[Content, Content]:
    from objatlas.core.devices import choose_device
    from objatlas.pipeline.copies import by_seniority, originals_of

    if not contents:
        return {}
    with serial_algebra():
        ordered, device = (
            by_seniority(contents, earlier, pictures),
            choose_device(encoder.options.device),
        )
        numbers = originals_of(ordered, pictures.vectors(ordered), pictures, device)
    return {content: ordered[number] for content, number in zip(ordered, numbers, strict=True)}
