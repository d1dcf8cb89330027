"""Making a project folder, and being its only writer."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from objatlas.core.errors import ObjatlasError
from objatlas.store.catalogue import CATALOGUE_NAME, Catalogue, open_catalogue

# What a file manager leaves in a folder that its user calls empty.
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}


def is_project(folder: Path) -> bool:
    return os.path.isfile(folder / CATALOGUE_NAME)  # noqa: PTH113 (Path raises on a locked folder)


def refuse_foreign(folder: Path) -> None:
    if not folder.exists() or is_project(folder):
        return
    if not folder.is_dir() or any(child.name not in _LITTER for child in folder.iterdir()):
        raise ObjatlasError(
            f"{folder} exists and is not an objatlas project: give --out a new or empty folder"
        )


@contextmanager
def writing(folder: Path, patience: float = 0) -> Iterator[Catalogue]:
    """Create the project if need be, and hold its lock, which dies with the process.

    It waits `patience` seconds for another writer.
    """
    refuse_foreign(folder)
    if not is_project(folder):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / CATALOGUE_NAME).touch()  # first, so that whatever a kill leaves is a project
    lock = FileLock(folder / "writer.lock")
    try:
        lock.acquire(timeout=patience, poll_interval=0.01)
    except Timeout:
        raise ObjatlasError(
            f"another objatlas is writing to {folder}: wait for it to end, or use another folder"
        ) from None
    try:
        with open_catalogue(folder, writing=True) as catalogue:
            yield catalogue
    finally:
        lock.release()


def refuse_other_source(folder: Path, catalogue: Catalogue, source: Path, moved: bool) -> None:
    """The source may be where it was, or at the same place relative to the project."""
    settings = catalogue.settings()
    if "source" not in settings or moved:
        return
    known = [
        (folder.resolve() / os.fsdecode(settings[name])).resolve()
        for name in ("source", "relative_source")
    ]
    if source not in known:
        raise ObjatlasError(
            f"{folder} is the project of {known[0]}, not of {source}: use another --out, "
            "or --moved if it is the same collection in a new place"
        )


def record_source(folder: Path, catalogue: Catalogue, source: Path) -> None:
    relative = str(source)
    with suppress(ValueError):  # Windows has no relative path between drives.
        relative = os.path.relpath(source, folder.resolve())
    catalogue.set(source=os.fsencode(source), relative_source=os.fsencode(relative))
