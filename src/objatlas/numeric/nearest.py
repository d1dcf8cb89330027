"""Exact nearest centres, by matrix products over blocks of bounded size."""

import math
from collections.abc import Callable

import numpy as np
import torch

from objatlas.core.devices import Affine, is_out_of_memory
from objatlas.core.threads import serial_kernels, standing_pool
from objatlas.core.types import Floats, Ints

Device = str | torch.device

# Scores per block: within a core's cache on a CPU, and enough to fill a GPU.
_CPU_BLOCK, _GPU_BLOCK = 1 << 19, 1 << 26
_FEWEST_ROWS, _STREAMING_ROWS, _WORTH_SHARING = 64, 384, 1 << 17


def as_tensor(x: Floats, device: Device, origin: Floats | float = 0.0) -> torch.Tensor:
    # torch takes neither read-only memory nor negative strides.
    rows = np.require(x - origin if np.any(origin) else x, np.float32, ["C", "W"])
    if not np.isfinite([rows.min(initial=0), rows.max(initial=0)]).all():
        raise ValueError("the array holds NaN or infinity")
    return torch.from_numpy(rows).to(device)


def origin_for(x: Floats) -> Floats | float:
    """What to subtract before rounding to float32, so that values like timestamps stay distinct."""
    return 0.0 if np.can_cast(np.asarray(x).dtype, np.float32) else np.mean(x, 0, np.float64)


def _by_blocks(x: torch.Tensor, cost: int, work: Callable[[slice], object]) -> None:
    """Call `work` on runs of rows, each of which takes `cost` numbers of memory.

    A run that the device's memory cannot hold is halved, and so are all later ones.
    """
    rows = max(_FEWEST_ROWS, (_CPU_BLOCK if x.is_cpu else _GPU_BLOCK) // cost)
    if x.is_cpu and len(x) * cost > _WORTH_SHARING:  # An even number of equal runs shares out best.
        rows = math.ceil(len(x) / (2 * math.ceil(len(x) / (2 * rows))))
    blocks = [slice(start, start + rows) for start in range(0, len(x), rows)]

    def within_memory(block: slice) -> None:
        nonlocal rows
        start, stop = block.start, min(block.stop, len(x))
        while count := min(rows, stop - start):
            try:
                work(slice(start, start + count))
                start += count
            except RuntimeError as error:
                if count == 1 or not is_out_of_memory(error):
                    raise
                rows = count // 2

    with serial_kernels() as threads:
        if x.is_cpu and len(blocks) > 1 and threads > 1:
            list(standing_pool(threads).map(within_memory, blocks))
        else:
            for block in blocks:
                within_memory(block)


@serial_kernels()
def nearest_indices(x: torch.Tensor, centres: torch.Tensor, k: int = 1) -> torch.Tensor:
    """(n, k) indices of the centres closest to each row, closest first, on the rows' device."""
    # Far from the origin, float32 would lose the differences that decide the ranking.
    origin = centres.mean(0)
    centres = centres - origin
    closeness = Affine(centres, -0.5 * torch.einsum("ij,ij->i", centres, centres))
    cost = max(centres.shape)
    if k == 1 and x.is_cpu:  # A large codebook is read once per block, which is worth some memory.
        cost = max(min(cost, _CPU_BLOCK // _STREAMING_ROWS), cost // 8)
    del centres  # Packing made a copy.
    found = x.new_empty((len(x), k), dtype=torch.int64)

    def rank(block: slice) -> None:
        scores = closeness(x[block] - origin)
        if k == 1 and x.is_cpu:  # NumPy's argmax is vectorised, and ten times as fast as torch's.
            found[block] = torch.from_numpy(scores.numpy().argmax(1, keepdims=True))
        else:
            found[block] = scores.topk(k).indices

    _by_blocks(x, cost, rank)
    return found


@serial_kernels()
def winners(x: Floats, centres: Floats, device: Device = "cpu") -> Ints:
    """The index of each row's nearest centre."""
    origin = origin_for(centres)
    found = nearest_indices(as_tensor(x, device, origin), as_tensor(centres, device, origin))
    return found[:, 0].cpu().numpy()


@serial_kernels()
def nearest(x: Floats, centres: Floats, k: int = 1, device: Device = "cpu") -> tuple[Ints, Floats]:
    """The k centres closest to each row of x: (n, k) indices and squared Euclidean distances."""
    if np.ndim(x) != 2 or np.shape(centres)[1:] != np.shape(x)[1:]:
        raise ValueError(
            f"needs (n, d) rows and (m, d) centres, not {np.shape(x)} and {np.shape(centres)}"
        )
    if not 1 <= k <= len(centres):
        raise ValueError(f"k must lie between 1 and the {len(centres)} centres, not {k}")
    origin = origin_for(centres)
    points, targets = as_tensor(x, device, origin), as_tensor(centres, device, origin)
    found = nearest_indices(points, targets, k)
    distances = points.new_empty(found.shape)

    def measure(block: slice) -> None:
        distances[block] = targets[found[block]].sub_(points[block, None]).square_().sum(2)

    _by_blocks(points, k * points.shape[1], measure)
    return found.cpu().numpy(), distances.cpu().numpy()


def neighbours(x: Floats, k: int, device: Device = "cpu") -> tuple[Ints, Floats]:
    """Like `nearest`, among the other rows of x itself. k is capped at their number."""
    return without_self(*nearest(x, x, min(k + 1, len(x)), device))


def without_self(indices: Ints, distances: Floats) -> tuple[Ints, Floats]:
    """One column fewer of what rows found among themselves."""
    # Among equal rows, a row's own index need not come first, or at all.
    others = np.argsort(indices == np.arange(len(indices))[:, None], axis=1, kind="stable")[:, :-1]
    return np.take_along_axis(indices, others, 1), np.take_along_axis(distances, others, 1)
