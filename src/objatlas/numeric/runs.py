"""Runs of equal values. A label image has few, so they are quicker to sort than its pixels."""

import numpy as np

from objatlas.core.types import Ints


def runs(*sequences: Ints) -> tuple[Ints, Ints]:
    """The starts and lengths of the stretches in which none of the sequences changes."""
    changes = np.zeros(len(sequences[0]), bool)
    changes[0] = True
    for values in sequences:
        changes[1:] |= values[1:] != values[:-1]
    starts = np.flatnonzero(changes)
    return starts, np.diff(starts, append=len(changes))
