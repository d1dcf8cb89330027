"""What all prototype training shares, per-unit sums and counts; and k-means, which divides them."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from itertools import chain

import numpy as np
import torch

from objatlas.core.threads import serial_kernels
from objatlas.core.types import Floats, Prototypes
from objatlas.numeric.fused import can_fuse, fused_winners
from objatlas.numeric.nearest import Device, as_tensor, in_fitting_runs, nearest_indices, origin_for

_SEEDING_ROWS_PER_CENTRE = 32
SHARD_ROWS = 1 << 15
_WORTH_FUSING = 1 << 36  # multiplications in an epoch; compiling the kernel takes a second or two
_ROUGH_ITERATIONS = 20  # Rounding could keep k-means from settling, so later ones are exact.
# Shards, and their sums, for a card: launching each shard alone would take longer than its work.
_MOST_AT_ONCE, _SUMS_AT_ONCE = 64, 1 << 25

# From adjoining shards of some points' rows, centres, and whether winners may be rough, to each
# shard's `sums_and_counts`, in order.
Tally = Callable[[Sequence[slice], torch.Tensor, bool], Iterable[torch.Tensor]]
Tallier = Callable[[torch.Tensor], Tally]


def sums_and_counts(x: torch.Tensor, centres: torch.Tensor, rough: bool = False) -> torch.Tensor:
    """(shards, units, d + 1): the sum of a shard's rows that each centre wins, then their number.

    With `rough`, a card may find the winners in half precision.
    """
    fusing = rough and can_fuse(x)
    slots = fused_winners(x, centres) if fusing else nearest_indices(x, centres)[:, 0]
    shards = math.ceil(len(x) / SHARD_ROWS)
    if shards > 1:
        slots += torch.arange(len(x), device=x.device) // SHARD_ROWS * len(centres)
    sums = x.new_zeros(shards * len(centres), x.shape[1])
    # Each device has one way of accumulating that adds in a fixed order.
    if x.is_cuda:
        sums.index_put_((slots,), x, accumulate=True)
    else:
        sums.index_add_(0, slots, x)
    # Ones add up alike in any order, and bincount would wait for the card.
    counts = x.new_zeros(len(sums)).index_add_(0, slots, x.new_ones(len(x)))
    return torch.column_stack([sums, counts]).view(shards, len(centres), -1)


def tally_here(points: torch.Tensor) -> Tally:
    def tally(
        shards: Sequence[slice], centres: torch.Tensor, rough: bool
    ) -> Iterable[torch.Tensor]:
        def together(some: slice) -> torch.Tensor:
            rows = points[shards[some.start].start : shards[some.stop - 1].stop]
            return sums_and_counts(rows, centres, rough)

        return chain.from_iterable(in_fitting_runs(together, 0, len(shards), _at_once(centres)))

    return tally


def _at_once(centres: torch.Tensor) -> int:
    """How many shards are tallied together."""
    return max(1, min(_MOST_AT_ONCE, _SUMS_AT_ONCE // centres.numel())) if centres.is_cuda else 1


def totals_of(
    tally: Tally, centres: torch.Tensor, count: int, first: int = 0, *, exact: bool = True
) -> torch.Tensor:
    """Of `count` rows. Fixed shards, added in order, round alike wherever they are tallied."""
    stop = first + count
    shards = [
        slice(start, min(start + SHARD_ROWS, stop)) for start in range(first, stop, SHARD_ROWS)
    ]
    rough = not exact and count * centres.numel() >= _WORTH_FUSING
    return reduce(torch.Tensor.add_, tally(shards, centres, rough))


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
    for done in range(iterations):
        totals = totals_of(tally, centres, len(x), exact=done >= _ROUGH_ITERATIONS)
        previous, centres = centres, means(totals, centres)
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
