"""Listing the pictures in a folder."""

import os
import stat
from collections import deque
from pathlib import Path
from typing import NamedTuple

from objatlas.core.bulk import in_bulk
from objatlas.core.errors import ObjatlasError
from objatlas.imaging import formats
from objatlas.store.folder import is_project

# Bins and preview caches that operating systems and network disks keep among the pictures.
_SYSTEM_FOLDERS = {"$RECYCLE.BIN", "System Volume Information", "lost+found", "@eaDir", "#recycle"}


class Found(NamedTuple):
    path: str  # relative, with forward slashes
    signature: str = ""  # changes whenever the content may have
    reason: str = ""  # why it cannot be read, if that is plain already


@in_bulk()
def scan(source: Path) -> list[Found]:
    """Every picture below the folder, by path. Finding none is an error."""
    if not source.exists():
        raise ObjatlasError(
            f"{source} does not exist: check the path, and that its disk is connected"
        )
    if not source.is_dir():
        raise ObjatlasError(f"{source} is not a folder: give a folder of pictures, or an .npy file")
    if is_project(source):
        raise ObjatlasError(f"{source} is an objatlas project: give the folder of pictures instead")
    found: list[Found] = []
    # A link to a folder above the source would be a loop through everything beside it.
    seen = set(source.resolve().parents)
    # Links wait until the end, so that a folder reached both ways keeps its real path.
    pending = deque([""])
    while pending:
        prefix = pending.popleft()
        folder = (source / prefix).resolve()
        if folder in seen or is_project(folder):
            continue
        seen.add(folder)
        try:
            children = sorted(os.scandir(folder), key=lambda child: child.name)
        except OSError as error:
            found.append(Found(prefix or "./", reason=f"cannot open the folder: {error.strerror}"))
            continue
        for child in children:
            if child.name.startswith("._"):
                continue
            if not _is_folder(child):
                found += _examine(child, prefix + child.name)
            elif not child.name.startswith(".") and child.name not in _SYSTEM_FOLDERS:
                (pending.append if child.is_symlink() else pending.appendleft)(
                    f"{prefix}{child.name}/"
                )
    if not found:
        raise ObjatlasError(
            f"there are no pictures in {source}: check the path, and that its disk is connected"
        )
    return sorted(found)


def scan_either(given: Path) -> tuple[Path, list[Found]]:
    """A folder and its pictures, or one file and the folder that it is in."""
    if given.is_dir() or not os.path.lexists(given):
        return given, scan(given)
    return given.parent, _examine(given, given.name) or [Found(given.name, reason="not a picture")]


def _is_folder(child: os.DirEntry[str]) -> bool:
    """The listing itself says so, except of links."""
    try:
        return child.is_dir()
    except OSError:  # a link that loops
        return False


def _examine(child: os.DirEntry[str] | Path, path: str) -> list[Found]:
    """The file if its name or its first bytes say that it is a picture, else nothing."""
    suffix = "." + child.name.rpartition(".")[2].lower()
    if suffix in formats.UNSUPPORTED_SUFFIXES:
        return [Found(path, reason=f"{suffix} files are not supported: convert it to TIFF or JPEG")]
    named_so = suffix in formats.PICTURE_SUFFIXES
    try:
        status = child.stat()
        if not stat.S_ISREG(status.st_mode):  # Opening a pipe would wait for ever.
            return [Found(path, reason="not a regular file")] if named_so else []
        if not named_so:
            with Path(child).open("rb") as file:
                if not formats.looks_like_picture(file.read(formats.HEADER_BYTES)):
                    return []
    except OSError as error:
        if not os.path.exists(child) and child.is_symlink():  # noqa: PTH110 (links may loop)
            # With no suffix it may be a folder of pictures on a disk that is unplugged.
            reported = named_so or "." not in child.name
            return [Found(path, reason="a link that leads nowhere")] if reported else []
        return [Found(path, reason=f"cannot be read: {error.strerror}")] if named_so else []
    return [
        Found(path, f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}")
    ]
