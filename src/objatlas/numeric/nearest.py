"""Exact nearest centres, by matrix products over blocks of bounded size."""

import numpy as np
import torch

from objatlas.core.devices import Affine
from objatlas.core.types import Floats, Ints

Device = str | torch.device

# Scores per block: within a core's cache on a CPU, and enough to fill a GPU.
_CPU_BLOCK, _GPU_BLOCK = 1 << 20, 1 << 26
_FEWEST_ROWS = 64


def as_tensor(x: Floats | torch.Tensor, device: Device) -> torch.Tensor:
    if isinstance(x, np.ndarray):
        # torch takes neither read-only memory nor negative strides.
        x = torch.from_numpy(np.require(x, np.float32, ["C", "W"]))
    return x.to(device)


def nearest_indices(x: torch.Tensor, centres: torch.Tensor, k: int = 1) -> torch.Tensor:
    """(n, k) indices of the centres closest to each row, closest first, on the rows' device."""
    # Far from the origin, float32 would lose the differences that decide the ranking.
    origin = centres.mean(0)
    centres = centres - origin
    closeness = Affine(centres, -0.5 * centres.square().sum(1))
    rows = max(_FEWEST_ROWS, (_CPU_BLOCK if x.is_cpu else _GPU_BLOCK) // len(centres))
    found = torch.empty((len(x), k), dtype=torch.int64, device=x.device)
    for start in range(0, len(x), rows):
        scores = closeness(x[start : start + rows] - origin)
        if k == 1 and x.is_cpu:  # NumPy's argmax is vectorised, and ten times as fast as torch's.
            found[start : start + rows] = torch.from_numpy(scores.numpy().argmax(1, keepdims=True))
        else:
            found[start : start + rows] = scores.topk(k).indices
    return found


def nearest(x: Floats, centres: Floats, k: int = 1, device: Device = "cpu") -> tuple[Ints, Floats]:
    """The k centres closest to each row of x: (n, k) indices and squared Euclidean distances."""
    if not 1 <= k <= len(centres):
        raise ValueError(f"k must lie between 1 and the {len(centres)} centres, not {k}")
    points, targets = as_tensor(x, device), as_tensor(centres, device)
    found = nearest_indices(points, targets, k)
    rows = max(1, (_CPU_BLOCK if points.is_cpu else _GPU_BLOCK) // (k * points.shape[1]))
    distances = [
        (targets[indices] - block[:, None]).square_().sum(2)
        for block, indices in zip(points.split(rows), found.split(rows), strict=True)
    ]
    return found.cpu().numpy(), torch.cat(distances).cpu().numpy()


def neighbours(x: Floats, k: int, device: Device = "cpu") -> tuple[Ints, Floats]:
    """Like `nearest`, among the other rows of x itself. k is capped at their number."""
    k = min(k, len(x) - 1)
    indices, distances = nearest(x, x, k + 1, device)
    # Among equal rows, a row's own index need not come first, or at all.
    others = np.argsort(indices == np.arange(len(x))[:, None], axis=1, kind="stable")[:, :k]
    return np.take_along_axis(indices, others, 1), np.take_along_axis(distances, others, 1)
