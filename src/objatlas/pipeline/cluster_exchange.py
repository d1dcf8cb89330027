"""The folder in a project through which a run and its workers hand each other files.

Nothing in it is recorded, so whatever a kill leaves there can be deleted.
"""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from objatlas.store.records import CONTENT_BYTES, Content

_PREFIX = "exchange-"


def new_exchange(project: Path) -> Path:
    """Each run has its own, which the late tasks of a killed run cannot write to."""
    return project.resolve() / f"{_PREFIX}{os.urandom(8).hex()}"


def sweep_exchanges(project: Path) -> None:
    """Only the holder of the project's lock may ask for it."""
    for folder in project.glob(_PREFIX + "[0-9a-f]" * 16):
        shutil.rmtree(folder, ignore_errors=True)


def publish(exchange: Path, array: np.ndarray) -> Path:
    """Under a name that is never used again, so that no machine can have a stale copy."""
    path = exchange / f"{os.urandom(8).hex()}.npy"
    np.save(path, array)
    return path


class KnownContents:
    """A set of contents in a file, of which a worker reads only the pages that it searches."""

    def __init__(self, path: Path) -> None:
        self._sorted = np.load(path, mmap_mode="r")

    @staticmethod
    def publish(exchange: Path, contents: Iterable[Content]) -> Path:
        return publish(exchange, np.sort(np.frombuffer(b"".join(contents), f"S{CONTENT_BYTES}")))

    def __contains__(self, content: object) -> bool:
        assert isinstance(content, bytes)
        place = self._sorted.searchsorted(content)
        return self._sorted[place : place + 1].tobytes() == content
