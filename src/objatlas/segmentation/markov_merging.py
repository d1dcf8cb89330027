"""Merging adjacent regions, cheapest first, from their statistics alone.

The kernels share this file because Numba's cache does not notice a change to a callee elsewhere.
"""

from copy import deepcopy
from typing import NamedTuple

import numpy as np

from objatlas.core.kernels import kernel
from objatlas.core.types import Floats, Ints
from objatlas.segmentation.markov_model import COLOUR_NOISE
from objatlas.segmentation.markov_splitting import SAME_MEAN, SMALL_VARIANCE

_NEVER = 1e30  # Fast maths has no infinity.
_SLIGHT_LOSS = 0.1  # the most that a conservative merge may lose, in nats a pixel
_CHANCE_LOSS = 3.0  # Two samples of one field lose this much or more.


class Graph(NamedTuple):
    """Regions and their borders."""

    fields: Floats  # (n, d, d) statistics
    colours: Floats  # (n, 4, 4) statistics of the colours alone
    pairs: Ints  # (m, 2) adjacent regions, each pair once
    borders: Floats  # (m, 2): each pair's length of border, and the contrast summed along it
    area: float  # of the image, in pixels


class Rule(NamedTuple):
    """How a merge is priced. For regions of a and b pixels, let s = ab / (a + b). The cost is

        ((loss + colour * loss of the colours alone) / s + floor)
            * (s / the image's pixels) ** size * contrast ** contrast * (√s / border) ** shape

    With `plain`, it is the loss itself. With `conservative`, only obvious merges are made.
    """

    conservative: bool = False
    plain: bool = False
    colour: float = 0.0
    floor: float = 0.0
    size: float = 1.0
    contrast: float = 0.0
    shape: float = 0.0
    evidence: int = 1  # the pixels for each term of z that a region needs for a field of its own


def adjacent_pairs(labels: Ints, contrast: Floats) -> tuple[Ints, Floats]:
    """A graph's `pairs` and `borders`, from (h, w) labels and contrast."""
    count, keys, strengths = int(labels.max()) + 1, [], []
    for one, other in (np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1]):
        crossing = labels[one] != labels[other]
        a, b = labels[one][crossing].astype(np.int64), labels[other][crossing]
        keys.append(np.minimum(a, b) * count + np.maximum(a, b))
        strengths.append(np.maximum(contrast[one], contrast[other])[crossing])
    pairs, which = np.unique(np.concatenate(keys), return_inverse=True)
    borders = np.bincount(which), np.bincount(which, np.concatenate(strengths))
    return np.stack(np.divmod(pairs, count), axis=1), np.stack(borders, axis=1, dtype=np.float64)


def merge(graph: Graph, rule: Rule) -> tuple[Ints, Floats, Graph]:
    """Merges while the rule allows: the (kept, absorbed) pairs, their costs, and what is left."""
    graph = deepcopy(graph)
    merges, costs = np.empty((len(graph.fields), 2), np.int64), np.empty(len(graph.fields))
    done, left = _merge(graph, rule, merges, costs)
    rest = graph._replace(pairs=graph.pairs[:left], borders=graph.borders[:left])
    return merges[:done], costs[:done], rest


@kernel
def pseudo_likelihood(sums: Floats, a: int, b: int, work: Floats) -> float:
    """The greatest log pseudo-likelihood of regions a and b under one field, less a constant for
    each pixel. With b = a it is twice that region's own. `work` is (d, d) or larger.

    It is -n/2 ln|C|, for the errors' covariance C: the last three pivots of a Cholesky factor.
    """
    size, pixels = np.uint64(sums.shape[1]), sums[a, 0, 0] + sums[b, 0, 0]
    determinant, scale, one = 1.0, 1.0, np.uint64(1)
    for j in range(size):
        # Two rows at a time, so that neither sum waits for its own last step.
        for i in range(j, size, np.uint64(2)):
            h = min(i + one, size - one)
            rest, other = sums[a, j, i] + sums[b, j, i], sums[a, j, h] + sums[b, j, h]
            for k in range(j):
                rest -= work[i, k] * work[j, k]
                other -= work[h, k] * work[j, k]
            if i == j:
                scale = 1 / np.sqrt(rest)
                determinant *= rest / pixels if j + 3 >= size else 1.0
            work[i, j], work[h, j] = rest * scale, other * scale
    return -pixels / 2 * np.log(determinant)


@kernel
def _loss(sums: Floats, own: Floats, a: int, b: int, work: Floats) -> float:
    """What a merge takes from the log pseudo-likelihood. `own` remembers each region's."""
    for region in (a, b):
        if own[region] == _NEVER:
            own[region] = pseudo_likelihood(sums, region, region, work) / 2
    return max(own[a] + own[b] - pseudo_likelihood(sums, a, b, work), 0.0)


@kernel
def _cost(graph: Graph, rule: Rule, pair: int, own: Floats, work: Floats) -> float:
    a, b, colours = graph.pairs[pair, 0], graph.pairs[pair, 1], graph.colours
    in_a, in_b = colours[a, 0, 0], colours[b, 0, 0]
    both = in_a + in_b
    size = in_a * in_b / both  # A given difference between two fields loses in proportion to it.
    apart = variance = 0.0
    for c in range(1, 4):
        apart += (colours[a, 0, c] / in_a - colours[b, 0, c] / in_b) ** 2
        mean = (colours[a, 0, c] + colours[b, 0, c]) / both
        variance += (colours[a, c, c] + colours[b, c, c]) / both - mean**2
    if rule.conservative and (apart > SAME_MEAN or variance > SMALL_VARIANCE + 3 * COLOUR_NOISE**2):
        return _NEVER
    estimable = min(in_a, in_b) >= rule.evidence * graph.fields.shape[1]
    loss = _loss(graph.fields, own[0], a, b, work) if estimable else 0.0
    if rule.conservative:
        return apart if loss <= _SLIGHT_LOSS * both else _NEVER
    if rule.plain:  # Too small a region loses as if only the means of the colours differed.
        return loss if estimable else 1.5 * size * apart / variance
    loss = max(loss - _CHANCE_LOSS, 0.0) + rule.colour * _loss(colours, own[1], a, b, work)
    length = graph.borders[pair, 0]
    return (
        (loss / size + rule.floor)
        * (size / graph.area) ** rule.size
        * (graph.borders[pair, 1] / length) ** rule.contrast
        * (np.sqrt(size) / length) ** rule.shape
    )


@kernel
def _merge(graph: Graph, rule: Rule, merges: Ints, merge_costs: Floats) -> tuple[int, int]:
    """Scans stand in for a heap and adjacency lists: there are a few thousand pairs at most."""
    fields, colours, pairs, borders, _ = graph
    work, own = np.empty(fields.shape[1:]), np.full((2, len(fields)), _NEVER)
    costs = np.empty(len(pairs))
    keys = costs.view(np.int64)  # Costs sort as their bits do, and an integer minimum vectorises.
    due, due_count = np.arange(len(pairs)), len(pairs)
    pair_with = np.full(len(fields), -1)
    done, left = 0, len(pairs)
    while left:
        for pair in due[:due_count]:
            pair_with[pairs[pair, 1]] = -1
            costs[pair] = _cost(graph, rule, pair, own, work)
        lowest, best = keys[0], np.uint64(0)
        for pair in range(left):
            lowest = min(lowest, keys[pair])
        while keys[best] != lowest:
            best += np.uint64(1)
        if costs[best] == _NEVER:
            break
        kept, gone = pairs[best, 0], pairs[best, 1]
        merges[done, 0], merges[done, 1], merge_costs[done] = kept, gone, costs[best]
        done += 1
        for sums in (fields, colours):
            for i in range(sums.shape[1]):
                for j in range(sums.shape[1]):
                    sums[kept, i, j] += sums[gone, i, j]
        own[0, kept] = own[1, kept] = _NEVER
        # The absorbed region's borders pass to the kept one, and those with one neighbour join.
        pair = due_count = 0
        while pair < left:
            a, b = pairs[pair, 0], pairs[pair, 1]
            if (a == kept) | (a == gone) | (b == kept) | (b == gone):
                other = b if (a == kept) | (a == gone) else a
                inner, twin = (other == kept) | (other == gone), pair_with[other]
                if inner or twin >= 0:
                    left -= 1
                    for column in range(2):
                        if not inner:
                            borders[twin, column] += borders[pair, column]
                        pairs[pair, column] = pairs[left, column]
                        borders[pair, column] = borders[left, column]
                    costs[pair] = costs[left]
                    continue
                pairs[pair, 0], pairs[pair, 1], pair_with[other] = kept, other, pair
                due[due_count] = pair
                due_count += 1
            pair += 1
    return done, left
