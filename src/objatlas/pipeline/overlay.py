"""Laying people's boxes over the objects that were found, which a rerun may have changed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from objatlas.core.boxes import box_overlaps
from objatlas.core.types import Box
from objatlas.pipeline.cutting import Cut
from objatlas.store.ledger import CONFIRMED, Ledger, Subject, box_of, subject_of
from objatlas.store.records import Content, Sighting

# Overlaps from which two boxes are one object, and from which they share a mask and a vector.
SAME_OBJECT, _SAME_CROP = 0.5, 0.85


class Seen(NamedTuple):
    key: Content  # what its vector is stored under
    box: Box
    score: float
    subject: Subject
    former: Subject | None = None  # its subject when it was held, if its box has changed since


def corrected(picture: Content, sightings: Sequence[Sighting], ledger: Ledger) -> list[Seen]:
    """A picture's objects, best first, rejected and deleted ones included.

    A box that a person has decided on stays as it is, and stands in for the found one under it.
    """
    found = [Seen(s.object, s.box, s.score, subject_of(picture, s.box)) for s in sightings]
    if picture not in ledger.boxes:
        return found
    verdicts = {s: ledger.verdicts[s] for s in ledger.boxes[picture] if s in ledger.verdicts}
    boxes = np.array([one.box for one in found], float).reshape(-1, 4)
    free = np.array([one.subject not in verdicts for one in found], bool)
    loose = sorted(verdicts.keys() - {one.subject for one in found})
    seen = dict(enumerate(found))
    for subject in sorted(loose, key=lambda subject: verdicts[subject][1] < CONFIRMED):
        box, decided = box_of(subject), verdicts[subject][1] >= CONFIRMED
        overlaps = box_overlaps(np.array([box], float), boxes)[0]
        place = len(found) + len(seen)
        if (overlaps * free >= SAME_OBJECT).any():
            place = int((overlaps * free).argmax())
            free[place], seen[place] = False, found[place]._replace(former=subject)
        if decided:
            alike = (overlaps >= _SAME_CROP).any()
            key = found[overlaps.argmax()].key if alike else Cut(1, box).object_id(picture)
            seen[place] = Seen(key, box, 1.0, subject)
    return sorted(seen.values(), key=lambda one: -one.score)
