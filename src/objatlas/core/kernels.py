"""How loops are compiled: serial, free of the GIL, and cached on disk after their first use.

The cache notices a change to a kernel's own file only. After editing one that kernels in other
files call, delete the __pycache__ folders.
"""

from collections.abc import Callable
from typing import Any

from numba import njit

_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": True, "error_model": "numpy"}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    try:
        return njit(function, cache=True, **_OPTIONS)
    except RuntimeError:  # There is nowhere to write a cache, as in a read-only container.
        return njit(function, **_OPTIONS)
