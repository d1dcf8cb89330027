"""Parallel work on a CPU: one thread per core, each running serial kernels.

A kernel that splits itself over the cores waits for its slowest part, which on a busy machine makes
small calls many times slower. Serial kernels also round the same however many cores there are.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_inside = threading.local()


@contextmanager
def serial_kernels() -> Iterator[int]:
    """Yields how many threads torch had, for the caller to run itself. It may be nested."""
    import torch

    if threads := getattr(_inside, "threads", 0):
        yield threads
        return
    _inside.threads = threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield threads
    finally:
        _inside.threads = 0
        torch.set_num_threads(threads)


@contextmanager
def serial_algebra() -> Iterator[None]:
    """Serial kernels for NumPy's and SciPy's products too."""
    keep_freed_memory()
    # OpenBLAS now and then raises the invalid flag on small, finite products that come out right.
    with serial_kernels(), _blas().limit(limits=1), np.errstate(invalid="ignore"):
        yield


@contextmanager
def serial_filters() -> Iterator[None]:
    """Keeps OpenCV and BLAS to their caller's thread. Unlike `serial_algebra`, needs no torch."""
    import cv2

    keep_freed_memory()
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with _blas().limit(limits=1), np.errstate(invalid="ignore"):
            yield
    finally:
        cv2.setNumThreads(threads)


@cache
def keep_freed_memory() -> None:
    """glibc hands large arrays back to the system, and threads then queue to fault them in again.

    Once it has seen a block this large freed, it keeps the smaller ones for reuse.
    """
    np.empty(30 << 20, np.uint8)


@cache
def _blas() -> ThreadpoolController:
    """Finding the libraries takes milliseconds, so it is done once, with SciPy's loaded."""
    import_module("scipy.linalg")
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def thread_pool(threads: int) -> Iterator[Executor]:
    """A pool that drops its queue when the caller fails or is interrupted."""
    pool = ThreadPoolExecutor(threads)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def standing_pool(threads: int) -> Executor:
    """For short jobs, which starting threads would slow. A forked process gets its own."""
    return _pool_of(os.getpid(), threads)


@cache
def _pool_of(process: int, threads: int) -> Executor:
    return ThreadPoolExecutor(threads)


def map_ahead(
    executor: Executor, function: Callable[[Item], Result], items: Iterable[Item], ahead: int
) -> Iterator[Result]:
    """Like `executor.map`, but at most `ahead` items run before their result is taken."""
    running: deque[Future[Result]] = deque()
    for item in items:
        running.append(executor.submit(function, item))
        while running and (len(running) >= ahead or running[0].done()):
            yield running.popleft().result()
    while running:
        yield running.popleft().result()
