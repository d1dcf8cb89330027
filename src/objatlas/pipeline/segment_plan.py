"""Which pictures `segment` reads, and names for their results that overwrite nothing else."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count, takewhile
from pathlib import Path
from typing import NamedTuple

from objatlas.core.errors import ObjatlasError
from objatlas.core.paths import folded
from objatlas.pipeline.scan import scan_either
from objatlas.pipeline.segment_stamps import Stamp, digest, is_untouched, read_stamp
from objatlas.store.files import PARTIAL_SUFFIX
from objatlas.store.records import content_of, one_line

_SUFFIXES = ".labels.png", ".overlay.jpg"
_MOST_STEM_BYTES = 235  # With a number and a suffix, a name stays within the usual 255.


class Source(NamedTuple):
    path: Path  # as the user would write it
    real: Path  # The folders are resolved. A link to a file is a picture in its own right.
    name: Path  # below the folder that was given
    reason: str  # why it cannot be read, if that is plain already


class Job(NamedTuple):
    source: Path
    place: str
    labels: Path
    overlay: Path


def list_sources(paths: Sequence[Path]) -> list[Source]:
    """The files, and the pictures below the folders, once each and without earlier results."""
    sources: dict[Path, Source] = {}
    for given in paths:
        if not os.path.lexists(given):
            raise ObjatlasError(f"{one_line(given)} does not exist: check the path")
        folder, files = scan_either(given)
        for name, _, reason in files:
            path = folder / name
            if not _is_result(path):
                real = path.parent.resolve() / path.name
                sources.setdefault(real, Source(path, real, Path(name), reason))
    if not sources:
        raise ObjatlasError("there are no pictures here but earlier results: give their sources")
    return list(sources.values())


def _is_result(path: Path) -> bool:
    half_written = path.name.startswith(".") and path.name.endswith(PARTIAL_SUFFIX)
    return half_written or (path.name.endswith(_SUFFIXES) and read_stamp(path) is not None)


def content_digest(path: Path) -> str:
    with path.open("rb") as file:
        return digest(content_of(file))


def plan(sources: Sequence[Source], to: Path) -> list[Job]:
    """A job for each source. A file of the user's in the way is an error, before any work."""
    for folder in (to, *to.parents):
        if os.path.lexists(folder) and not folder.is_dir():
            raise ObjatlasError(f"{one_line(folder)} is not a folder: give --to another")
    rivals = defaultdict(list)
    for source in sources:
        rivals[folded(_plain(source))].append(source)
    told_apart = {s: name for group in rivals.values() for s, name in _told_apart(group).items()}
    real_to, jobs = to.resolve(), []
    taken: set[str] = set()
    for source in sources:
        place = digest(os.fsencode(_seen_from(real_to, source.real)))
        for name in _names(source, told_apart[source], to, place):
            key = folded(name)
            # A source's plain name is not given to another as a second choice.
            if key in taken or (key in rivals and key != folded(_plain(source))):
                continue
            labels, overlay = _files(to, name)
            if all(_is_for(stamp, source, place) for stamp in _replaceable(labels, overlay)):
                taken.add(key)
                jobs.append(Job(source.path, place, labels, overlay))
                break
    return jobs


def _names(source: Source, told_apart: Path, to: Path, place: str) -> Iterator[Path]:
    """A picture keeps the name that it has, when a rival turns up later."""
    earlier = read_stamp(_files(to, _plain(source))[0])
    if earlier and earlier.place == place:
        yield _plain(source)
    yield told_apart
    yield from (told_apart.with_name(f"{told_apart.name}-{number}") for number in count(2))


def _plain(source: Source) -> Path:
    return source.name.parent / _short(source.name.stem)


def _told_apart(rivals: list[Source]) -> dict[Source, Path]:
    """Equal stems keep the folders in which their paths differ, and if need be their suffixes."""
    if len(rivals) == 1:
        return {rivals[0]: _plain(rivals[0])}
    levels = zip(*(source.real.parent.parts for source in rivals), strict=False)
    shared = len(list(takewhile(lambda level: len(set(level)) == 1, levels)))
    neighbours = defaultdict(list)
    for source in rivals:
        neighbours[source.real.parent].append(source)
    names = {}
    for folder, group in neighbours.items():
        for source in group:
            own = Path(*folder.parts[max(shared, 1) :])
            above = own if len(own.parts) > len(source.name.parent.parts) else source.name.parent
            names[source] = above / _short(source.name.name if group[1:] else source.name.stem)
    return names


def _short(stem: str) -> str:
    while len(os.fsencode(stem)) > _MOST_STEM_BYTES:
        stem = stem[:-1]
    return stem if stem.strip(".") else "_"  # Dots alone would name a folder.


def _files(to: Path, name: Path) -> list[Path]:
    return [to / f"{name}{suffix}" for suffix in _SUFFIXES]


def _seen_from(folder: Path, file: Path) -> str:
    """Relative, so that pictures and results can move together."""
    with suppress(ValueError):  # On Windows they may be on different drives.
        return os.path.relpath(file, folder)
    return str(file)


def _replaceable(*files: Path) -> list[Stamp]:
    stamps = []
    for file in filter(os.path.lexists, files):
        if not (stamp := read_stamp(file)) or not is_untouched(file, stamp):
            raise ObjatlasError(
                f"{one_line(file)} exists, and is not a result as objatlas segment wrote it: move "
                "it away, or give --to another folder"
            )
        stamps.append(stamp)
    return stamps


def _is_for(stamp: Stamp, source: Source, place: str) -> bool:
    """A picture may have been edited, or moved."""
    with suppress(OSError):
        return stamp.place == place or stamp.content == content_digest(source.path)
    return False
