"""Exact nearest centres, by matrix products over blocks of bounded size."""

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager

import numpy as np
import torch

from objatlas.core.devices import Affine, explaining_full_memory, is_out_of_memory
from objatlas.core.threads import Result, serial_kernels, standing_pool
from objatlas.core.types import Floats, Ints

Device = str | torch.device

# Scores per block: within a core's cache on a CPU, and enough to fill a GPU.
_CPU_BLOCK, _GPU_BLOCK = 1 << 19, 1 << 26
_UPLOAD_BLOCK = 1 << 22
_FEWEST_ROWS, _STREAMING_ROWS, _WORTH_SHARING = 64, 384, 1 << 17


def as_tensor(x: Floats, device: Device, origin: Floats | float = 0.0) -> torch.Tensor:
    # torch takes neither read-only memory nor negative strides.
    rows = np.require(x - origin if np.any(origin) else x, np.float32, ["C", "W"])
    with _explaining_no_room(x, device):
        tensor = torch.from_numpy(rows).to(device)
        checked = tensor if tensor.is_cuda else rows  # A card reads them a hundred times as fast.
        if rows.size and not (math.isfinite(checked.min()) and math.isfinite(checked.max())):
            raise ValueError("the array holds NaN or infinity")
    return tensor


def shuffled_tensor(
    x: Floats, rng: np.random.Generator, device: Device, origin: Floats | float
) -> torch.Tensor:
    """The device puts each block's rows in their places, so no second copy of all is made."""
    places = np.empty(len(x), np.int64)
    places[rng.permutation(len(x))] = np.arange(len(x))
    with _explaining_no_room(x, device):
        points = torch.empty(x.shape, dtype=torch.float32, device=device)
        step = (_CPU_BLOCK if points.is_cpu else _UPLOAD_BLOCK) // x.shape[1] + 1
        for start in range(0, len(x), step):
            where = torch.from_numpy(places[start : start + step]).to(device)
            points.index_copy_(0, where, as_tensor(x[start : start + step], device, origin))
    return points


def _explaining_no_room(x: Floats, device: Device) -> AbstractContextManager[None]:
    return explaining_full_memory(device, f"an array of shape {np.shape(x)}", "fewer rows")


def origin_for(x: Floats) -> Floats | float:
    """What to subtract before rounding to float32, so that values like timestamps stay distinct."""
    return 0.0 if np.can_cast(np.asarray(x).dtype, np.float32) else np.mean(x, 0, np.float64)


def by_blocks(x: torch.Tensor, cost: int, work: Callable[[slice], object]) -> None:
    """Call `work` on runs of rows, each of which takes `cost` numbers of memory."""
    rows = max(_FEWEST_ROWS, (_CPU_BLOCK if x.is_cpu else _GPU_BLOCK) // cost)
    if x.is_cpu and len(x) * cost > _WORTH_SHARING:  # An even number of equal runs shares out best.
        rows = math.ceil(len(x) / (2 * math.ceil(len(x) / (2 * rows))))

    def run(start: int, stop: int) -> None:
        list(in_fitting_runs(work, start, stop, rows))

    with serial_kernels() as threads:
        if x.is_cpu and len(x) > rows and threads > 1:
            starts = range(0, len(x), rows)
            list(standing_pool(threads).map(run, starts, [*starts[1:], len(x)]))
        else:
            run(0, len(x))


def in_fitting_runs(
    work: Callable[[slice], Result], start: int, stop: int, most: int
) -> Iterator[Result]:
    """`work` on runs of up to `most`. One that memory cannot hold is halved, like all after it."""
    while count := min(most, stop - start):
        try:
            result = work(slice(start, start + count))
        except RuntimeError as error:
            if count == 1 or not is_out_of_memory(error):
                raise
            most = count // 2
        else:
            yield result
            start += count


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
        elif k == 1:  # Of equals it takes the first, which topk does not promise.
            found[block] = scores.argmax(1, keepdim=True)
        else:
            found[block] = _highest(scores, k)

    by_blocks(x, cost, rank)
    return found


def _highest(scores: torch.Tensor, k: int) -> torch.Tensor:
    """Each row's k highest columns. On a CPU, maxima are far quicker than topk, so the columns are
    dealt into piles, and only the k piles with the highest maxima are searched."""
    count, width = scores.shape
    depth = int(math.sqrt(width / k) / 3)
    if depth < 4 or not scores.is_cpu:
        return scores.topk(k).indices
    piles = width // depth
    tops = scores[:, : piles * depth].view(count, depth, piles).amax(1)
    chosen = tops.topk(k, sorted=False).indices[:, :, None] + piles * torch.arange(depth)
    columns = torch.cat(
        [chosen.flatten(1), torch.arange(piles * depth, width).expand(count, -1)], 1
    )
    return columns.gather(1, scores.gather(1, columns).topk(k).indices)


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

    by_blocks(points, k * points.shape[1], measure)
    return found.cpu().numpy(), distances.cpu().numpy()


def neighbours(x: Floats, k: int, device: Device = "cpu") -> tuple[Ints, Floats]:
    """Like `nearest`, among the other rows of x itself. k is capped at their number."""
    return without_self(*nearest(x, x, min(k + 1, len(x)), device))


def without_self(indices: Ints, distances: Floats) -> tuple[Ints, Floats]:
    """One column fewer of what rows found among themselves."""
    # Among equal rows, a row's own index need not come first, or at all.
    others = np.argsort(indices == np.arange(len(indices))[:, None], axis=1, kind="stable")[:, :-1]
    return np.take_along_axis(indices, others, 1), np.take_along_axis(distances, others, 1)
