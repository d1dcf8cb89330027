"""Making very many objects: a record for each of a million files, or all that torch defines."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def in_bulk() -> Iterator[None]:
    """Pause the search for cycles, which would go through the growing records again and again."""
    if was_enabled := gc.isenabled():  # Else another thread's pause could end just before this.
        gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
