"""Branch and bound over hypotheses, each of which gives every part a candidate or none.

Parts are decided in order. A branch is left once its score, plus the most that the undecided parts
could add, falls below the scores still wanted. That bound never underestimates, so the result is
that of a full enumeration.
"""

from typing import NamedTuple

import numpy as np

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
    given = candidates.offsets, candidates.places, candidates.segments, merits, rarities
    limits = float(apart), effort.keep, float(effort.margin), effort.budget
    return Found(*_search(*given, *tables, priors, *limits))


@kernel
def _search(
    offsets: Ints,
    places: Floats,
    segments: Ints,
    merits: Floats,
    rarities: Floats,
    means: Floats,
    whiteners: Floats,
    peaks: Floats,
    sizes: Floats,
    scaling: float,
    priors: Floats,
    apart: float,
    keep: int,
    margin: float,
    budget: int,
) -> tuple[Ints, Floats, Ints]:
    pictures, parts = len(offsets) - 1, len(merits)
    hypotheses = np.full((pictures, keep, parts), MISSING)
    scores, scored = np.full((pictures, keep), NEVER), np.zeros(pictures, np.int64)
    chosen, cursors = np.full(parts, MISSING), np.zeros(parts + 1, np.int64)
    totals, patterns = np.zeros(parts + 1), np.zeros(parts + 1, np.int64)
    gaps, expected = np.zeros(3 * parts), np.zeros((parts, 3))
    bounds, bests = np.empty((parts + 1, len(priors))), np.empty(parts)
    for picture in range(pictures):
        start, count = offsets[picture], offsets[picture + 1] - offsets[picture]
        kept, kept_scores = hypotheses[picture], scores[picture]
        orders, gains = np.empty((parts, count), np.int64), np.empty((parts, count))
        for p in range(parts):
            own = merits[p, start : start + count] + rarities[start : start + count]
            order = np.argsort(-own)
            orders[p], gains[p] = start + order, own[order]
            bests[p] = gains[p, 0] if count else NEVER
        kept_scores[0] = priors[0]
        wanted, work = _wanted(kept_scores, margin), 0
        for first in range(parts):
            for landmark in orders[first]:
                log_zoom = scaling * (sizes[first] - places[landmark, 2])
                _fill_bounds(bounds, first, bests, 2 * log_zoom, peaks, priors)
                totals[first + 1], patterns[first + 1] = merits[first, landmark], 1 << first
                if totals[first + 1] + bounds[first + 1, 1 << first] <= wanted or work > budget:
                    continue
                chosen[:first], chosen[first], gaps[: 3 * first + 3] = MISSING, landmark, 0
                x, y, size = places[landmark, 0], places[landmark, 1], places[landmark, 2]
                zoom, open_to, p = np.exp(log_zoom), segments[landmark, 1], first + 1
                cursors[p], work = 0, work + 1
                while p > first and work <= budget:
                    pattern, total = patterns[p], totals[p]
                    if p == parts:
                        _insert(kept, kept_scores, chosen, total + priors[pattern])
                        wanted, p = _wanted(kept_scores, margin), p - 1
                        continue
                    fuller, row, descend = pattern | (1 << p), 3 * p, False
                    w, mean = whiteners[fuller], means[fuller]
                    if cursors[p] == 0:  # What the earlier parts' gaps make of this one's.
                        for k in range(3):
                            expected[p, k] = 0
                            for j in range(3 * first + 3, row):
                                expected[p, k] += w[row + k, j] * gaps[j]
                    base, ahead = total + peaks[fuller] + 2 * log_zoom, bounds[p + 1, fuller]
                    while cursors[p] < count and not descend:
                        n, score = orders[p, cursors[p]], base + gains[p, cursors[p]]
                        cursors[p] += 1
                        if score + ahead <= wanted:  # The rest of the candidates are no better.
                            cursors[p] = count
                        elif segments[n, 0] & open_to:
                            work += 1
                            dx = (places[n, 0] - x) * zoom - mean[row]
                            dy = (places[n, 1] - y) * zoom - mean[row + 1]
                            ds = places[n, 2] - size - mean[row + 2]
                            a = expected[p, 0] + w[row, row] * dx
                            b = expected[p, 1] + w[row + 1, row] * dx + w[row + 1, row + 1] * dy
                            c = expected[p, 2] + w[row + 2, row] * dx + w[row + 2, row + 1] * dy
                            c += w[row + 2, row + 2] * ds
                            score -= (a * a + b * b + c * c) / 2
                            if score + ahead > wanted:
                                descend = True
                                for earlier in range(first, p):
                                    descend &= not _clash(places, chosen[earlier], n, apart)
                                chosen[p], totals[p + 1], patterns[p + 1] = n, score, fuller
                                gaps[row], gaps[row + 1], gaps[row + 2] = dx, dy, ds
                    if not descend and cursors[p] == count:
                        cursors[p] += 1
                        descend = total + bounds[p + 1, pattern] > wanted
                        chosen[p], totals[p + 1], patterns[p + 1] = MISSING, total, pattern
                        gaps[row : row + 3] = 0
                    if descend:
                        cursors[p + 1] = 0
                    p += 1 if descend else -1
        for k in range(keep):
            if kept_scores[k] < kept_scores[0] - margin:
                kept_scores[k] = NEVER
        scored[picture] = work
    return hypotheses, scores, scored


@kernel
def _fill_bounds(
    bounds: Floats, first: int, bests: Floats, stretch: float, peaks: Floats, priors: Floats
) -> None:
    """At [p, pattern], the most that parts from p on can add, for patterns that start at `first`.

    It is as if each part's best candidate lay just where the shape wants it.
    """
    parts = len(bests)
    for pattern in range(1 << first, 1 << parts, 2 << first):
        bounds[parts, pattern] = priors[pattern]
    for p in range(parts - 1, first, -1):
        for pattern in range(1 << first, 1 << p, 2 << first):
            fuller = pattern | (1 << p)
            with_part = bests[p] + stretch + peaks[fuller] + bounds[p + 1, fuller]
            bounds[p, pattern] = max(bounds[p + 1, pattern], with_part)


@kernel
def _clash(places: Floats, a: int, b: int, apart: float) -> bool:
    if a == MISSING:
        return False
    gap = (places[a, 0] - places[b, 0]) ** 2 + (places[a, 1] - places[b, 1]) ** 2
    return a == b or gap < apart * apart * np.exp(places[a, 2] + places[b, 2])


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
