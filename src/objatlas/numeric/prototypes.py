"""What all prototype training shares, per-unit sums and counts; and k-means, which divides them."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce

import numpy as np
import torch

from objatlas.core.threads import serial_kernels
from objatlas.core.types import Floats, Prototypes
from objatlas.numeric.nearest import Device, as_tensor, nearest_indices, origin_for

_SEEDING_ROWS_PER_CENTRE = 32
SHARD_ROWS = 1 << 15

# From runs of some points' rows, and centres, to each run's `sums_and_counts`, in order.
Tally = Callable[[Sequence[slice], torch.Tensor], Iterable[torch.Tensor]]
Tallier = Callable[[torch.Tensor], Tally]


def sums_and_counts(x: torch.Tensor, centres: torch.Tensor) -> torch.Tensor:
    """(units, d + 1): the sum of the rows that each centre wins, then their number."""
    winners = nearest_indices(x, centres)[:, 0]
    sums = torch.zeros_like(centres)
    # Each device has one way of accumulating that adds in a fixed order.
    if x.is_cuda:
        sums.index_put_((winners,), x, accumulate=True)
    else:
        sums.index_add_(0, winners, x)
    return torch.column_stack([sums, torch.bincount(winners, minlength=len(centres))])


def tally_here(points: torch.Tensor) -> Tally:
    return lambda shards, centres: (sums_and_counts(points[rows], centres) for rows in shards)


def totals_of(tally: Tally, centres: torch.Tensor, count: int, first: int = 0) -> torch.Tensor:
    """Of `count` rows. Fixed shards, added in order, round alike wherever they are tallied."""
    stop = first + count
    shards = [
        slice(start, min(start + SHARD_ROWS, stop)) for start in range(first, stop, SHARD_ROWS)
    ]
    return reduce(torch.Tensor.add_, tally(shards, centres))


def means(totals: torch.Tensor, previous: torch.Tensor) -> torch.Tensor:
    """A unit that nothing reaches stays where it is."""
    sums, counts = totals[:, :-1], totals[:, -1:]
    return torch.where(counts > 1e-20, sums / counts, previous)


def random_rows(x: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Rows repeat only if there are too few."""
    return x[rng.choice(len(x), count, replace=count > len(x))]


@serial_kernels()
def kmeans(
    x: Floats,
    count: int,
    *,
    iterations: int = 100,
    start: Floats | None = None,
    seed: int = 0,
    device: Device = "cpu",
    tallier: Tallier = tally_here,
) -> Prototypes:
    """Lloyd's algorithm from `start`, or greedy k-means++ seeds, until it settles or `iterations`
    pass."""
    if not 1 <= count <= len(x):
        raise ValueError(f"k-means needs between 1 and {len(x)} centres here, not {count}")
    origin = origin_for(x)
    points = as_tensor(x, device, origin)
    if start is None:
        centres = _spread_seeds(points, count, np.random.default_rng(seed))
    elif np.shape(start) == (count, points.shape[1]):
        centres = as_tensor(start, device, origin)
    else:
        raise ValueError(f"start must have shape {count, points.shape[1]}, not {np.shape(start)}")
    tally = tallier(points)
    for _ in range(iterations):
        previous, centres = centres, means(totals_of(tally, centres, len(x)), centres)
        if torch.equal(previous, centres):
            break
    return Prototypes(centres.cpu().numpy() + origin)


def _spread_seeds(x: torch.Tensor, count: int, rng: np.random.Generator) -> torch.Tensor:
    sample = x[rng.permutation(len(x))[: max(4096, _SEEDING_ROWS_PER_CENTRE * count)]]
    centred = sample - sample.mean(0)
    norms = centred.square().sum(1)
    chosen = [0]
    gaps = (centred - centred[0]).square().sum(1)
    trials = 2 + int(np.log(count))
    for _ in range(count - 1):
        ladder = gaps.cpu().numpy().cumsum(dtype=np.float64)
        tried = ladder.searchsorted(rng.random(trials) * ladder[-1])
        to_tried = torch.addmm(norms, centred[tried], centred.T, alpha=-2) + norms[tried][:, None]
        options = torch.minimum(gaps, to_tried.clamp_(min=0))
        best = int(options.sum(1).argmin())
        chosen.append(int(tried[best]))
        gaps = options[best]
    return sample[chosen]
