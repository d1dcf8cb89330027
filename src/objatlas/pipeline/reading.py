"""Reading files ahead of the model: in threads, or in processes where the GIL would be the limit.

Processes hand their pictures over in temporary files. A pipe would take the GIL for every 64 kB,
and its reader would wait for ever for a writer that died halfway through a message.
"""

import logging
import os
import pickle
import shutil
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Container, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from objatlas.core.errors import ObjatlasError
from objatlas.core.options import Running
from objatlas.core.threads import map_ahead, thread_pool
from objatlas.imaging.reader import Picture, decoder_settings, share_huge_turns
from objatlas.pipeline.cluster_exchange import KnownContents
from objatlas.store.records import Content, Entry, one_line

Read = tuple[Entry, Picture | None]
Reader = Callable[..., Read]  # of a path and `known`

# With fewer cores, threads keep them busy. With fewer files, they finish as processes start.
FEWEST_CORES, FEWEST_FILES = 6, 2000
_MOST_PROCESSES = 32
_FILES_PER_TASK = 16
_WATCH_SECONDS = 0.2
_STOP = "stop"


def read_ahead(
    read: Reader,
    paths: Collection[str],
    known: Container[Content],
    running: Running,
    batch_size: int,
    hungry: bool,
) -> Generator[Read]:
    """Each file, in order. `hungry` says that they are used faster than threads decode them."""
    done, threads = 0, running.threads
    pays = hungry and threads >= FEWEST_CORES and len(paths) >= FEWEST_FILES
    if pays and os.name == "posix":  # Elsewhere, a process cannot see that its parent has gone.
        try:
            for one in _in_processes(read, paths, known, running):
                yield one
                done += 1
        except _UnavailableError as error:
            logging.getLogger(__name__).info("decoding in threads: %r", error.__cause__)
    with thread_pool(threads) as readers:
        left, ahead = islice(paths, done, None), 2 * max(threads, batch_size)
        yield from map_ahead(readers, partial(read, known=known), left, ahead)


class _UnavailableError(Exception):
    """Processes cannot be started here, or have no room for their files."""


def _in_processes(
    read: Reader, paths: Iterable[str], known: Container[Content], running: Running
) -> Generator[Read]:
    count, waiting = min(running.threads - 1, _MOST_PROCESSES), iter(paths)
    pending: deque[list[str]] = deque()

    def shares() -> Iterator[list[str]]:
        while share := list(islice(waiting, _FILES_PER_TASK)):
            pending.append(share)
            yield share

    try:
        with TemporaryDirectory(prefix="objatlas-", ignore_cleanup_errors=True) as name:
            folder = Path(name)
            assert isinstance(known, Iterable), "a cluster's tasks are too small for processes"
            task = partial(_read_share, read, running, KnownContents.publish(folder, known))
            try:
                with _processes(count, folder) as pool:
                    for file in map_ahead(pool, task, shares(), 3 * count):
                        pending.popleft()
                        pictures = pickle.loads(file.read_bytes())
                        file.unlink()
                        yield from pictures
            except BrokenExecutor as error:
                raise _crashed(task, [p for share in pending for p in share], folder) from error
    except OSError as error:
        raise _UnavailableError from error


def _crashed(task: Callable[[list[str]], Path], suspects: list[str], folder: Path) -> ObjatlasError:
    """The files that were under way are tried again one by one, to name the cause."""
    remedy = "then run the same command again, which carries on from here"
    with _processes(1, folder) as pool:
        for path in suspects:
            try:
                pool.submit(task, [path]).result().unlink()
            except BrokenExecutor:
                return ObjatlasError(f"{one_line(path)} crashes its decoder: move it, {remedy}")
    return ObjatlasError(
        f"a decoding process was killed, perhaps for lack of memory: lower --workers, {remedy}"
    )


@contextmanager
def _processes(count: int, folder: Path) -> Iterator[Executor]:
    """loky's, which unlike the standard library's do not run the user's script again."""
    (folder / _STOP).unlink(missing_ok=True)
    with ExitStack() as stack:
        try:
            from loky import ProcessPoolExecutor
            from loky.backend import get_context

            pool = ProcessPoolExecutor(
                count,
                context=get_context("loky"),
                initializer=_settle_in,
                initargs=(os.getpid(), folder),
                env={"OPENBLAS_NUM_THREADS": "1"},
            )
            stack.enter_context(pool)
            pool.submit(int).result()
        except Exception as error:  # There may be no semaphores, or this may be a daemon process.
            raise _UnavailableError from error
        try:
            yield pool
        finally:
            with suppress(OSError):
                (folder / _STOP).touch()


def _settle_in(parent: int, folder: Path) -> None:
    from filelock import FileLock

    def leave_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(_WATCH_SECONDS)
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(1)

    # A terminal signals the whole group. The parent stops us, or we see it gone and tidy up.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=leave_with_parent, daemon=True).start()
    share_huge_turns(FileLock(folder / "huge"))


def _read_share(read: Reader, running: Running, known: Path, paths: list[str]) -> Path:
    folder, contents = known.parent, KnownContents(known)
    with decoder_settings(running.max_pixels):
        pictures = [read(path, known=contents) for path in paths if not (folder / _STOP).exists()]
    file = folder / os.urandom(8).hex()
    file.write_bytes(pickle.dumps(pictures, pickle.HIGHEST_PROTOCOL))
    return file
