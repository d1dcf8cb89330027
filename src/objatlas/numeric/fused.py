"""Winners for training on CUDA: found in half precision wherever that is nearly exact.

The kernel finds the nearest rounded centre to each rounded row. Rounding moves a point by at most
2^-11 of its length r from the centres' mean, so a winner at distance d is farther than the true one
by at most about (r / 512 + d / 1024). Rows with r > 8 d are searched again in float32, which keeps
that under 2% of d at the very worst.
"""

import logging
from functools import cache

import torch
from torch import Tensor

from objatlas.core.devices import is_out_of_memory
from objatlas.numeric.nearest import by_blocks, nearest_indices

# Triton may abort the process on a card that it does not know, so these are the ones compiled for.
CAPABILITIES = ((8, 0), (8, 6), (8, 9), (9, 0), (10, 0), (12, 0))
_WIDEST = 4096  # Longer sums would need their own rounding counted.
_LARGEST_CENTRE = 256  # after scaling, which leaves room for rows 255 times as large
_LONGEST_IN_DISTANCES = 8
_SMALLEST_NORMAL = 2.0**-14


def can_fuse(x: Tensor) -> bool:
    return (
        x.is_cuda
        and not torch.version.hip
        and x.shape[1] <= _WIDEST
        and torch.cuda.get_device_capability(x.device) in CAPABILITIES
        and passes_trial(x.device, x.shape[1])
    )


@cache
def passes_trial(device: torch.device, width: int) -> bool:
    """Whether the kernel for this width builds here, and finds winners that are known."""
    generator = torch.Generator().manual_seed(0)
    centres = torch.randn(300, width, generator=generator)
    centres[:, 0] = torch.linspace(-9, 9, len(centres))  # They stay apart in one dimension too.
    chosen = torch.randperm(len(centres), generator=generator)
    try:
        found, _ = half_winners(centres[chosen].to(device), centres.to(device))
        if not torch.equal(found.cpu(), chosen):
            raise RuntimeError("the kernel's winners are wrong")
    except Exception as error:  # Triton may be absent, or lack a C compiler, headers or a cache.
        logging.getLogger(__name__).info("no fused winner search on %s: %r", device, error)
        return False
    return True


def fused_winners(x: Tensor, centres: Tensor) -> Tensor:
    """(n,) indices of centres that are the nearest, or all but as near."""
    try:
        found, doubtful = half_winners(x, centres)
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
        return nearest_indices(x, centres)[:, 0]
    again = doubtful.nonzero()[:, 0]

    def search_again(block: slice) -> None:
        found[again[block]] = nearest_indices(x[again[block]], centres)[:, 0]

    by_blocks(again, x.shape[1], search_again)
    return found


def half_winners(x: Tensor, centres: Tensor) -> tuple[Tensor, Tensor]:
    """Each row's winner in half precision, and whether rounding may have spoilt it."""
    from objatlas.numeric import winner_kernel as kernel

    width = _whole(x.shape[1], kernel.WIDTH_STEP)
    origin = centres.mean(0)
    scale = _LARGEST_CENTRE / (centres - origin).abs().max()

    def rounded(points: Tensor, tile: int) -> tuple[Tensor, Tensor]:
        """Padded with zeros to whole tiles; and the points' squared lengths."""
        halves = points.new_zeros(_whole(len(points), tile), width, dtype=torch.float16)
        torch.mul(points - origin, scale, out=halves[: len(points), : points.shape[1]])
        return halves, torch.linalg.vector_norm(halves, dim=1, dtype=torch.float32).square_()

    targets, biases = rounded(centres, kernel.CENTRE_TILE)
    biases.mul_(-0.5)[len(centres) :] = -torch.inf
    found, doubtful = x.new_empty(len(x), dtype=torch.int64), x.new_empty(len(x), dtype=torch.bool)

    def search(block: slice) -> None:
        count = block.stop - block.start
        rows, lengths = rounded(x[block], kernel.ROW_TILE)
        scores, winners = torch.empty_like(lengths), torch.empty_like(lengths, dtype=torch.int32)
        with torch.cuda.device_of(rows):  # Triton launches on the current card.
            kernel.highest_scores[(len(rows) // kernel.ROW_TILE,)](
                *(rows, targets, biases, scores, winners, len(targets)),
                **kernel.tiling(width),
                **kernel.LAUNCH,
            )
        distances = lengths - 2 * scores
        # Below the smallest normal number, rounding errors no longer shrink with the value.
        least = (lengths + width * _SMALLEST_NORMAL**2) / _LONGEST_IN_DISTANCES**2
        sound = distances.isfinite() & (distances >= least)  # An overflow fails the first.
        found[block], doubtful[block] = winners[:count], ~sound[:count]

    by_blocks(x, width, search)
    return found, doubtful


def _whole(count: int, step: int) -> int:
    return -(-count // step) * step
