"""Writing an export without destroying anything that is not an earlier export."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from objatlas.core.errors import ObjatlasError
from objatlas.export.manifest import difference_from_export, files_in, flush_folder, write_manifest
from objatlas.pipeline.stored import Stored
from objatlas.store.files import PARTIAL_SUFFIX, written_whole


@contextmanager
def replacing_export(path: Path, mark: bytes) -> Iterator[Path]:
    """Yields the path to write to. A file that is there must be empty or start with `mark`."""
    refuse_to_overwrite(path, mark)
    if path.exists() and not path.is_file():  # a pipe or a terminal
        yield path
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with written_whole(path) as partial:
        yield partial


def refuse_to_overwrite(path: Path, mark: bytes) -> None:
    if path.is_dir():
        raise ObjatlasError(f"{path} is a folder: give --to a file name")
    if path.is_file():
        with path.open("rb") as file:
            if file.read(len(mark)) not in (b"", mark):
                raise ObjatlasError(
                    f"{path} exists and is not an earlier export: use another name, or delete it"
                )


@contextmanager
def replacing_folder(to: Path, stored: Stored) -> Iterator[Path]:
    """Yields an empty folder, which becomes `to` whole or not at all.

    A folder that is there must be empty, or an earlier export as it was written.
    """
    to = Path(os.path.realpath(to))
    _refuse_place(to, stored)
    before = _state(to)
    _refuse_contents(to)
    new_parents = [parent for parent in to.parents if not parent.exists()]
    partial = _hidden_beside(to)
    try:
        partial.mkdir(parents=True)
        yield partial
        write_manifest(partial)
        if _state(to) != before:  # An export can take an hour.
            _refuse_contents(to)
        _swap(partial, to)
    except BaseException:
        shutil.rmtree(partial, ignore_errors=True)
        for parent in new_parents:
            with suppress(OSError):
                parent.rmdir()
        raise


def _hidden_beside(path: Path) -> Path:
    return path.with_name(f".{os.urandom(8).hex()}{PARTIAL_SUFFIX}")


def _swap(new: Path, to: Path) -> None:
    old = _hidden_beside(to)
    try:
        if to.exists():
            to.rename(old)
        new.rename(to)
    except BaseException:
        if old.exists() and not to.exists():
            old.rename(to)
        raise
    flush_folder(to.parent)
    shutil.rmtree(old, ignore_errors=True)


def _state(folder: Path) -> dict[str, tuple[int, int]]:
    files = files_in(folder) if folder.is_dir() else ()
    statuses = ((name, file.stat(follow_symlinks=False)) for name, file in files)
    return {name: (status.st_size, status.st_mtime_ns) for name, status in statuses}


def _refuse_contents(to: Path) -> None:
    if to.is_dir() and (difference := difference_from_export(to)):
        raise ObjatlasError(f"{to} {difference}: give --to a new folder, or delete it")


def _refuse_place(to: Path, stored: Stored) -> None:
    for place in (to, *to.parents):
        if os.path.lexists(place) and not place.is_dir():
            raise ObjatlasError(f"{place} is not a folder: give --to a new folder")
    sources = {stored.source}
    if stored.result.has_pictures:  # Links may lead out of the source.
        paths = stored.result.contents
        sources |= {stored.source / folder for folder in {p.rpartition("/")[0] for p in paths}}
        files = (stored.source / path for path in (paths if to.exists() else ()))
        sources |= {file for file in files if file.is_symlink()}
    for what, places in {"project": {stored.folder}, "source": sources}.items():
        if any(_holds(place, to) or _holds(to, place) for place in places):
            raise ObjatlasError(f"{to} overlaps the {what}: give --to a folder outside it")
    if os.path.ismount(to) or _holds(to, Path.cwd()):
        raise ObjatlasError(
            f"{to} is in use as the working folder or a disk, and cannot be replaced: give --to a "
            "new folder"
        )


def _holds(outer: Path, inner: Path) -> bool:
    """Whether it is, or contains, the other. Names cannot tell, as some disks ignore case."""
    if not outer.exists():
        return False
    inner = Path(os.path.realpath(inner))
    return any(place.exists() and place.samefile(outer) for place in (inner, *inner.parents))
