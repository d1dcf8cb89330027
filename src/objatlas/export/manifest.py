"""The list of an exported folder's files, by which it is known again as ours and untouched."""

import ctypes
import hashlib
import json
import os
import sys
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path

from objatlas.core.threads import Result, thread_pool

MANIFEST_NAME = ".objatlas-export.json"
_KEY = "objatlas export 1"
_THREADS = 8  # They mostly wait for the disk.
_SHARE = 64  # files for a thread at a time
# What file managers and Ultralytics leave in a folder that they only read, and can make again.
_CACHES = {".DS_Store", "Thumbs.db", "train.cache", "val.cache"}


def files_in(folder: Path, prefix: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
    """All that is not a folder, by relative path. Links are not followed."""
    with os.scandir(folder) as children:
        for child in children:
            if child.is_dir(follow_symlinks=False):
                yield from files_in(Path(child), f"{prefix}{child.name}/")
            elif child.name not in _CACHES:
                yield prefix + child.name, child


def write_manifest(folder: Path) -> None:
    """Afterwards, all that the folder holds is on the disk."""
    names = sorted(name for name, _ in files_in(folder))
    manifest = {_KEY: _for_each(folder, names, _digest)}
    (folder / MANIFEST_NAME).write_text(json.dumps(manifest, indent=0), encoding="ascii")
    if not _flush_disk(folder):
        _for_each(folder, [*names, MANIFEST_NAME], _flush_file)
        for parent in {parent for name in [*names, MANIFEST_NAME] for parent in Path(name).parents}:
            flush_folder(folder / parent)


def difference_from_export(folder: Path) -> str | None:
    """Why replacing the folder would lose something, if it would."""
    present = dict(files_in(folder))
    if not present:
        return None
    try:
        listed = dict(json.loads((folder / MANIFEST_NAME).read_bytes())[_KEY])
    except (OSError, ValueError, LookupError, TypeError):
        return "is not empty and is not an earlier export"
    del present[MANIFEST_NAME]
    changes = {
        "added": present.keys() - listed.keys(),
        "removed": listed.keys() - present.keys(),
        "replaced": {n for n, file in present.items() if not file.is_file(follow_symlinks=False)},
    }
    if not any(changes.values()):
        digests = _for_each(folder, list(present), _digest)
        changes["edited"] = {name for name in present if digests[name] != listed[name]}
    for how, names in changes.items():
        if names:
            return f"is an earlier export in which {min(names)!r} has been {how}"
    return None


def flush_folder(folder: Path) -> None:
    """Put its list of names on the disk, where the system allows that."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except OSError:
        return
    try:
        os.fsync(descriptor)
    except OSError:  # Some network disks refuse it for folders.
        pass
    finally:
        os.close(descriptor)


def _flush_disk(folder: Path) -> bool:
    """Whether all of its file system was flushed in one go, which is many times quicker."""
    if sys.platform != "linux":
        return False
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        return not ctypes.CDLL(None).syncfs(descriptor)
    finally:
        os.close(descriptor)


def _flush_file(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def _digest(path: Path) -> str:
    with path.open("rb", buffering=0) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _for_each(folder: Path, names: list[str], work: Callable[[Path], Result]) -> dict[str, Result]:
    shares = (names[start : start + _SHARE] for start in range(0, len(names), _SHARE))
    with thread_pool(_THREADS) as pool:
        done = pool.map(lambda share: [work(folder / name) for name in share], shares)
        return dict(zip(names, chain.from_iterable(done), strict=True))
