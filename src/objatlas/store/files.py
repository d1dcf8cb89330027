"""Writing a file so that it appears whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from objatlas.core.errors import ObjatlasError

PARTIAL_SUFFIX = ".partial"


def claim_folder(folder: Path, mark: str, text: str) -> None:
    """Make the folder ours to write in. It must be new, empty, or hold the file `mark`."""
    if folder.is_file():
        raise ObjatlasError(f"{folder} is not a folder: give --to another")
    if folder.exists() and not (folder / mark).exists() and any(folder.iterdir()):
        raise ObjatlasError(f"{folder} is not empty: give --to a new folder")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / mark).write_text(text, encoding="utf-8")


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Yields a temporary path beside `path`, which replaces it once it is on the disk."""
    partial = path.with_name(f".{os.urandom(8).hex()}{PARTIAL_SUFFIX}")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
