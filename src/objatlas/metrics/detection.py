"""How well found boxes agree with true ones, whatever their classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from objatlas.core.boxes import box_areas, box_intersections, box_overlaps
from objatlas.core.types import Floats, Ints, Mask

UNMATCHED = -1
_ENOUGH = 0.5  # intersection over union
_RECALL_STEPS = np.linspace(0, 1, 101)


@dataclass(frozen=True)
class Comparison:
    """One picture's found and true boxes."""

    found: Floats  # (n, 4), best first
    scores: Floats
    true: Floats  # (m, 4)
    ignored: Mask  # true boxes that it is neither right nor wrong to find
    crowds: Mask  # ignored boxes that may hold any number of objects

    @cached_property
    def matches(self) -> Ints:
        """For each found box, the true one that it claims, by COCO's rules."""
        inside = box_intersections(self.found, self.true) / box_areas(self.found)[:, None]
        overlaps = np.where(self.crowds, inside, box_overlaps(self.found, self.true))
        matches, free = np.full(len(self.found), UNMATCHED), np.ones(len(self.true), bool)
        for number, row in enumerate(overlaps):
            if (allowed := np.flatnonzero(free & (row >= _ENOUGH))).size:
                best = max(allowed[::-1], key=lambda other: (not self.ignored[other], row[other]))
                matches[number], free[best] = best, self.crowds[best]
        return matches

    @property
    def hits(self) -> Mask:
        """The found boxes that are right."""
        return np.isin(self.matches, np.flatnonzero(~self.ignored))


def detection_scores(pictures: Sequence[Comparison]) -> dict[str, float]:
    """CorLoc, over the pictures that have a true box, and COCO's AP and recall at an overlap of a
    half. Some true box must not be ignored."""
    located = [
        (box_overlaps(picture.found[:1], picture.true) >= _ENOUGH).any()
        for picture in pictures
        if len(picture.true)
    ]
    wanted = sum(int((~picture.ignored).sum()) for picture in pictures)
    scores = np.concatenate([picture.scores for picture in pictures])
    hits = np.concatenate([picture.hits for picture in pictures])
    counted = hits | (np.concatenate([picture.matches for picture in pictures]) == UNMATCHED)
    found = hits[counted][np.argsort(-scores[counted], kind="stable")].cumsum()
    precision = np.append(found / np.arange(1, len(found) + 1), 0)
    envelope = np.maximum.accumulate(precision[::-1])[::-1]
    return {
        "true_objects": wanted,
        "found_objects": len(hits),
        "matched_objects": int(hits.sum()),
        "corloc": float(np.mean(located)),
        "ap50": float(envelope[np.searchsorted(found / wanted, _RECALL_STEPS)].mean()),
        "recall": float(hits.sum() / wanted),
        "precision": float(hits.sum() / max(counted.sum(), 1)),
    }


def mask_overlap(found: Mask, true: Mask) -> float:
    """Intersection over union. Two empty masks agree."""
    union = np.count_nonzero(found | true)
    return np.count_nonzero(found & true) / union if union else 1.0
