"""How well a label image agrees with true ones, as the Berkeley benchmark measures it.

`truths` is one label image or several, such as different people's. A score is the mean over them.
Every value is a region, 0 and negative ones too, whether or not its pixels touch.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from objatlas.core.errors import UsageError
from objatlas.core.types import Floats, Ints
from objatlas.numeric.runs import runs

Truths = ArrayLike | Sequence[ArrayLike]


class _Overlaps(NamedTuple):
    """The pairs of a found and a true region that share pixels, and the regions' areas."""

    found: Ints
    true: Ints
    shared: Floats
    found_areas: Floats
    true_areas: Floats


def covering(labels: ArrayLike, truths: Truths) -> float:
    """Each true region's best intersection over union with a found one, weighted by its area."""

    def score(o: _Overlaps) -> float:
        unions = o.found_areas[o.found] + o.true_areas[o.true] - o.shared
        best = np.zeros(len(o.true_areas))
        np.maximum.at(best, o.true, o.shared / unions)
        return (best * o.true_areas).sum() / o.shared.sum()

    return _mean(score, labels, truths)


def rand_index(labels: ArrayLike, truths: Truths) -> float:
    """The share of pixel pairs that both put together or both put apart.

    Its mean over several truths is the probabilistic Rand index.
    """

    def score(o: _Overlaps) -> float:
        pixels = o.shared.sum()
        disputed = (o.found_areas**2).sum() + (o.true_areas**2).sum() - 2 * (o.shared**2).sum()
        return 1 - disputed / max(pixels * (pixels - 1), 1)

    return _mean(score, labels, truths)


def variation_of_information(labels: ArrayLike, truths: Truths) -> float:
    """The sum of the two conditional entropies, in bits. Lower is better."""

    def score(o: _Overlaps) -> float:
        surprise = np.log2(o.found_areas[o.found] * o.true_areas[o.true] / o.shared**2)
        return (o.shared * surprise).sum() / o.shared.sum()

    return _mean(score, labels, truths)


def pixel_accuracy(labels: ArrayLike, truths: Truths) -> float:
    """The share of pixels that are right under the best one-to-one matching of regions."""
    from scipy.optimize import linear_sum_assignment

    def score(o: _Overlaps) -> float:
        table = np.zeros((len(o.found_areas), len(o.true_areas)))
        table[o.found, o.true] = o.shared
        return table[linear_sum_assignment(table, maximize=True)].sum() / o.shared.sum()

    return _mean(score, labels, truths)


def _mean(score: Callable[[_Overlaps], float], labels: ArrayLike, truths: Any) -> float:
    found = _checked(labels, "labels")
    several = isinstance(truths, Sequence | np.ndarray) and all(np.ndim(t) == 2 for t in truths)
    each = [_checked(truth, "a truth") for truth in (truths if several else [truths])]
    if not each:
        raise UsageError("truths is empty: give at least one label image")
    for truth in each:
        if truth.shape != found.shape:
            raise UsageError(f"labels are {found.shape}, but a truth is {truth.shape}")
    return float(np.mean([score(_overlaps(found.ravel(), truth.ravel())) for truth in each]))


def _checked(labels: ArrayLike, name: str) -> np.ndarray:
    labels = np.asarray(labels)
    if labels.ndim != 2 or not labels.size:
        raise UsageError(f"{name} must be a (height, width) label image, not {labels.shape}")
    kind = labels.dtype.kind
    if kind not in "bui" and not (kind == "f" and (labels == labels.round()).all()):
        raise UsageError(f"{name} must hold whole numbers")
    return labels


def _overlaps(found: Ints, true: Ints) -> _Overlaps:
    starts, lengths = runs(found, true)
    found, true = (np.unique(side[starts], return_inverse=True)[1] for side in (found, true))
    count = true.max() + 1
    pairs, pair_of_run = np.unique(found * count + true, return_inverse=True)
    areas = (np.bincount(ids, lengths).astype(float) for ids in (pair_of_run, found, true))
    return _Overlaps(pairs // count, pairs % count, *areas)
