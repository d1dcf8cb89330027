"""A picture's gist: its candidates' looks, wherever they lie, as a short Fisher vector."""

from itertools import pairwise

import numpy as np

from objatlas.constellation.appearance import Modes
from objatlas.constellation.candidates import Candidates
from objatlas.core.types import Floats
from objatlas.numeric.groups import unit_rows


def departures(candidates: Candidates, usual: Modes) -> Floats:
    """For each picture, how its looks lie about each of the usual modes' means. Unit length."""
    memberships, looks = usual.memberships(candidates.looks), candidates.looks
    rows = [
        memberships[:, a:b] @ looks[a:b] - memberships[:, a:b].sum(1)[:, None] * usual.means
        for a, b in pairwise(candidates.offsets)
    ]
    flat = np.array(rows, np.float32).reshape(len(rows), -1)
    return unit_rows(np.sign(flat) * np.sqrt(abs(flat)))
