"""Branch and bound over hypotheses, each of which gives every part a candidate or none.

Parts are decided in order. A branch is left once its score, plus the most that the undecided parts
could add, falls below the scores still wanted. That bound never underestimates, so the result is
that of a full enumeration.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from objatlas.constellation.candidates import Candidates
from objatlas.constellation.shape import Tables
from objatlas.core.kernels import kernel
from objatlas.core.types import Floats, Ints

MISSING = -1
NEVER = -1e30  # stands for the log of zero, since the kernels assume finite numbers


class Effort(NamedTuple):
    keep: int = 16  # hypotheses of each picture
    margin: float = 5.0  # in nats below the best, beyond which none is wanted
    budget: int = 2_000_000  # hypotheses scored, after which a picture's best so far stand


class Found(NamedTuple):
    hypotheses: Ints  # (pictures, keep, parts): rows of the candidates, best first
    scores: Floats  # (pictures, keep) log likelihood ratios; NEVER beyond the last one found
    scored: Ints  # for each picture, how many whole or partial hypotheses were scored


def search(
    candidates: Candidates,
    merits: Floats,
    rarities: Floats,
    tables: Tables,
    priors: Floats,
    apart: float,
    effort: Effort,
) -> Found:
    """All terms are logs.

    `merits` (parts, n) is what a candidate adds as each part, wherever it lies. `rarities` (n,) is
    what it adds as any but the landmark, by not being clutter in that place. `priors` has a term
    for each pattern: the set of present parts, as bits. Any two parts lie at least `apart` times
    their mean radius from each other.
    """
    pictures, parts, places = len(candidates), len(merits), candidates.places
    found = Found(
        np.full((pictures, effort.keep, parts), MISSING),
        np.full((pictures, effort.keep), NEVER),
        np.zeros(pictures, np.int64),
    )
    gains, offsets = merits + rarities, candidates.offsets
    circles = np.column_stack([places, apart * np.exp(places[:, 2])])
    given = offsets, circles, candidates.segments, merits, gains, _ranked(gains, offsets)
    _search(*given, *tables, priors, float(effort.margin), effort.budget, *found)
    found.scores[found.scores < found.scores[:, :1] - effort.margin] = NEVER
    return found


def _ranked(gains: Floats, offsets: Ints) -> Ints:
    """(parts, pictures, the most candidates): each picture's rows, best first, then padding."""
    counts = np.diff(offsets)
    real = np.arange(counts.max(initial=0)) < counts[:, None]
    losses = np.full((len(gains), *real.shape), np.inf)
    for own, gain in zip(losses, gains, strict=True):
        own[real] = -gain
    return losses.argsort() + offsets[:-1, None]


@kernel
def _search(
    offsets: Ints,
    circles: Floats,
    segments: Ints,
    merits: Floats,
    gains: Floats,
    orders: Ints,
    means: Floats,
    w: Floats,
    peaks: Floats,
    sizes: Floats,
    scaling: float,
    priors: Floats,
    margin: float,
    budget: int,
    hypotheses: Ints,
    scores: Floats,
    scored: Ints,
) -> None:
    """Unsigned indices spare the inner loops a test for negative ones."""
    parts = len(merits)
    chosen, cursors = np.empty(parts, np.int64), np.empty(parts + 1, np.int64)
    totals, patterns = np.empty(parts + 1), np.empty(parts + 1, np.int64)
    gaps, pulls = np.empty(3 * parts), np.empty(3 * parts)
    bounds, bests = np.empty((parts + 1, len(priors))), np.empty(parts)
    for picture in range(len(scored)):
        kept, kept_scores = hypotheses[picture], scores[picture]
        kept_scores[0], count = priors[0], offsets[picture + 1] - offsets[picture]
        wanted, work, small, large = _wanted(kept_scores, margin), 0, -NEVER, NEVER
        if not count:
            continue
        for p in range(parts):
            bests[p] = gains[p, orders[p, picture, 0]]
        for row in range(offsets[picture], offsets[picture + 1]):
            small, large = min(small, circles[row, 2]), max(large, circles[row, 2] + 1e-3)
        for first in range(parts):
            # The bound is convex in the landmark's size, so a chord rules most out at a glance.
            low = _bound(bounds, first, bests, 2 * scaling * (sizes[first] - large), peaks, priors)
            high = _bound(bounds, first, bests, 2 * scaling * (sizes[first] - small), peaks, priors)
            slope = (high - low) / (large - small)
            for landmark in orders[first, picture, :count]:
                x, y, size = circles[landmark, 0], circles[landmark, 1], circles[landmark, 2]
                needed = wanted - merits[first, landmark]
                if low + slope * (large - size) <= needed or work > budget:
                    continue
                stretch, p = 2 * scaling * (sizes[first] - size), first + 1
                if _bound(bounds, first, bests, stretch, peaks, priors) <= needed:
                    continue
                zoom, open_to = np.exp(stretch / 2), segments[landmark, 1]
                totals[p], patterns[p], cursors[p] = merits[first, landmark], 1 << first, 0
                chosen[:first], chosen[first], work = MISSING, landmark, work + 1
                while p > first and work <= budget:
                    pattern, total, cursor = patterns[p], totals[p], cursors[p]
                    if p == parts:
                        _insert(kept, kept_scores, chosen, total + priors[pattern])
                        wanted, p = _wanted(kept_scores, margin), p - 1
                        continue
                    f, part, descend = uint64(pattern | (1 << p)), uint64(p), False
                    i, j, k = uint64(3 * p), uint64(3 * p + 1), uint64(3 * p + 2)
                    if cursor == 0:  # What the earlier parts' gaps make of this one's.
                        a = b = c = 0.0
                        for e in range(uint64(3 * first + 3), i):
                            a += w[f, i, e] * gaps[e]
                            b += w[f, j, e] * gaps[e]
                            c += w[f, k, e] * gaps[e]
                        pulls[i], pulls[j], pulls[k] = a, b, c
                    base = total + peaks[f] + stretch
                    least = wanted - base - bounds[p + 1, f]
                    while cursor < count and not descend:
                        n = uint64(orders[part, picture, uint64(cursor)])
                        gain, cursor = gains[part, n], cursor + 1
                        if gain <= least:  # The rest of the candidates are no better.
                            cursor = count
                        elif segments[n, 0] & open_to:
                            dx = (circles[n, 0] - x) * zoom - means[f, i]
                            dy = (circles[n, 1] - y) * zoom - means[f, j]
                            ds = circles[n, 2] - size - means[f, k]
                            a = pulls[i] + w[f, i, i] * dx
                            b = pulls[j] + w[f, j, i] * dx + w[f, j, j] * dy
                            c = pulls[k] + w[f, k, i] * dx + w[f, k, j] * dy + w[f, k, k] * ds
                            gain, work = gain - (a * a + b * b + c * c) / 2, work + 1
                            if gain > least:
                                chosen[p], totals[p + 1], patterns[p + 1] = n, base + gain, f
                                gaps[i], gaps[j], gaps[k] = dx, dy, ds
                                descend = _has_room(circles, chosen, first, p)
                    if not descend and cursor == count:
                        descend, cursor = total + bounds[p + 1, pattern] > wanted, cursor + 1
                        chosen[p], totals[p + 1], patterns[p + 1] = MISSING, total, pattern
                        gaps[i] = gaps[j] = gaps[k] = 0
                    cursors[p], cursors[p + 1] = cursor, 0
                    p += 1 if descend else -1
        scored[picture] = work


@kernel
def _bound(
    bounds: Floats, first: int, bests: Floats, stretch: float, peaks: Floats, priors: Floats
) -> float:
    """The most that the parts after `first` add, were each one's best just where it is wanted.

    At [p, pattern], `bounds` gets that for the parts from p on.
    """
    parts = len(bests)
    for pattern in range(1 << first, 1 << parts, 2 << first):
        bounds[parts, pattern] = priors[pattern]
    for p in range(parts - 1, first, -1):
        for pattern in range(1 << first, 1 << p, 2 << first):
            fuller = pattern | (1 << p)
            with_part = bests[p] + stretch + peaks[fuller] + bounds[p + 1, fuller]
            bounds[p, pattern] = max(bounds[p + 1, pattern], with_part)
    return bounds[first + 1, 1 << first]


@kernel
def _has_room(circles: Floats, chosen: Ints, first: int, p: int) -> bool:
    """Whether part p keeps clear of the earlier ones. A circle's last value is its reach."""
    n, clear = chosen[p], True
    for earlier in range(first, p):
        m = chosen[earlier]
        gap = (circles[m, 0] - circles[n, 0]) ** 2 + (circles[m, 1] - circles[n, 1]) ** 2
        clear &= (m == MISSING) | (m != n) & (gap >= circles[m, 3] * circles[n, 3])
    return clear


@kernel
def _wanted(scores: Floats, margin: float) -> float:
    return max(scores[-1], scores[0] - margin, NEVER / 2)


@kernel
def _insert(kept: Ints, scores: Floats, hypothesis: Ints, score: float) -> None:
    place = len(scores) - 1
    while place and scores[place - 1] < score:
        scores[place] = scores[place - 1]
        for p in range(len(hypothesis)):
            kept[place, p] = kept[place - 1, p]
        place -= 1
    scores[place] = score
    for p in range(len(hypothesis)):
        kept[place, p] = hypothesis[p]
