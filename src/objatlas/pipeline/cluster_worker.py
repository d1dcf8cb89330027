"""How a Dask worker takes a task: it checks what it can see, and keeps its model for the next."""

import ctypes
import hashlib
import os
import pickle
import platform
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Any, NamedTuple

from objatlas.core.errors import ObjatlasError
from objatlas.core.options import Options
from objatlas.pipeline.encode import PictureEncoder
from objatlas.store.records import printable

if TYPE_CHECKING:
    from objatlas.pipeline.cuts import Chooser
    from objatlas.pipeline.parts import PartChooser

VERSION = version("objatlas")  # of the code that is loaded, whatever is installed later
SHARE_IT = "every worker needs it at the same path, on a shared filesystem"
_GLIMPSE_BYTES = 1 << 16
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h

# A stage sets the limits of Pillow, torch and BLAS for its whole process, and runs its own threads.
_one_task_at_a_time = threading.Lock()
_encoders: dict[tuple[object, ...], PictureEncoder] = {}


class Brief(NamedTuple):
    """What all the tasks of one run have in common."""

    source: Path
    glimpses: tuple[tuple[str, bytes], ...]  # of a few of its files, by which it is recognised
    exchange: Path
    options: Options
    key: str
    model_folder: Path | None


class Desk:
    """A worker's means for one run."""

    def __init__(self, brief: Brief, threads: int) -> None:
        self.source, self.exchange = brief.source, brief.exchange
        self.chooser: Chooser | PartChooser | None = None
        for path, expected in brief.glimpses:
            if glimpse(brief.source / path) != expected:
                raise ObjatlasError(
                    f"it cannot see the source {brief.source}, for {printable(path)!r} is missing, "
                    f"unreadable or another file there: {SHARE_IT}"
                )
        try:
            TemporaryFile(dir=brief.exchange).close()
        except OSError as error:
            raise ObjatlasError(
                f"it cannot write to the project {brief.exchange.parent} ({error.strerror}): "
                f"{SHARE_IT}"
            ) from error
        self.encoder = _encoder(brief, threads)


_desk = lru_cache(4)(Desk)


def _encoder(brief: Brief, threads: int) -> PictureEncoder:
    options = replace(brief.options, workers=threads, progress=False)
    if brief.model_folder and brief.model_folder.is_dir():  # It saves a download.
        options = replace(options, model=str(brief.model_folder))
    encoder = PictureEncoder(options, options.object_source)
    if encoder.key != brief.key:
        what = f"model at {options.model}" if encoder.model else "objatlas"
        raise ObjatlasError(f"it has another {what} than this machine: give both the same")
    # The last model stays for the next run.
    use = brief.key, encoder.model, options.device, options.max_pixels, threads
    if use not in _encoders:
        _encoders.clear()
        _desk.cache_clear()
    return _encoders.setdefault(use, encoder)


def glimpse(path: Path) -> bytes | None:
    try:
        with path.open("rb") as file:
            return hashlib.sha256(file.read(_GLIMPSE_BYTES)).digest()
    except OSError:
        return None


def refuse_other_version(who: str, theirs: str | None, ours: str) -> None:
    if theirs != ours:
        has = f"objatlas {theirs}" if theirs else "no objatlas"
        raise ObjatlasError(f"{who} has {has}: install {ours} there, and start it again")


def pack_task(brief: Brief, task: Callable[..., object], *arguments: object) -> tuple[str, bytes]:
    """As bytes, which the scheduler leaves alone, and a worker of another version never opens."""
    return VERSION, pickle.dumps((brief, task, arguments))


@cache
def _stop_trimming() -> None:
    """Dask's nanny has glibc give freed memory back at once. Faulting it in again for every batch
    nearly halves the model's speed, so the limits are raised to those that glibc grows to itself.
    """
    if "MALLOC_TRIM_THRESHOLD_" in os.environ and platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 64 << 20)


def perform(packed: tuple[str, bytes]) -> Any:
    import torch
    from distributed import get_worker

    worker = get_worker()
    who, threads = f"the worker {worker.address}", worker.state.nthreads
    refuse_other_version(who, VERSION, packed[0])
    brief, task, arguments = pickle.loads(packed[1])
    with _one_task_at_a_time:
        _stop_trimming()
        torch.set_num_threads(threads)
        try:
            return task(_desk(brief, threads), *arguments)
        except (ObjatlasError, OSError) as error:
            raise ObjatlasError(f"{who} failed: {error}") from error
