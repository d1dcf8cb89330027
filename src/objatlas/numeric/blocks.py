"""Work on many rows, a block at a time on every core, so that no temporary array holds them all."""

from collections.abc import Callable, Sequence
from contextvars import copy_context
from typing import Any

import numpy as np

from objatlas.core.threads import Item, Result, serial_kernels, thread_pool

MANY_ROWS = 20_000  # Up to here, all is done exactly and at once.
_BLOCK_ROWS = 4096


def in_threads(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    context = copy_context()  # It holds NumPy's error settings.
    with serial_kernels() as threads, thread_pool(threads) as pool:
        return list(pool.map(lambda item: context.copy().run(function, item), items))


def over_blocks(function: Callable[..., np.ndarray], *arrays: Any) -> np.ndarray:
    """`function(*arrays)`, for one that treats each row alone."""
    count = arrays[0].shape[0]
    if count <= MANY_ROWS:
        return function(*arrays)

    def block_at(start: int) -> np.ndarray:
        return function(*(array[start : start + _BLOCK_ROWS] for array in arrays))

    def fill(start: int) -> None:
        whole[start : start + _BLOCK_ROWS] = block_at(start)

    first = block_at(0)
    whole = np.empty((count, *first.shape[1:]), first.dtype)
    whole[:_BLOCK_ROWS] = first
    in_threads(fill, range(_BLOCK_ROWS, count, _BLOCK_ROWS))
    return whole


def spread_rows(total: int, count: int) -> np.ndarray:
    """`count` row numbers, or all. They are the same every time, but follow no pattern."""
    if count >= total:
        return np.arange(total)
    return np.sort(np.random.default_rng(0).choice(total, count, replace=False))
