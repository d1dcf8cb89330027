"""k-means and the batch self-organising map: per-unit sums and counts, then an update."""

import numpy as np
import torch

from objatlas.core.threads import serial_algebra, serial_kernels
from objatlas.core.types import Floats, Lattice, Prototypes
from objatlas.numeric.lattice import positions, smooth
from objatlas.numeric.nearest import Device, as_tensor, nearest_indices, origin_for
from objatlas.numeric.pca import principal_components

_SEEDING_ROWS_PER_CENTRE = 32
_PCA_ROWS = 20_000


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


def _means(totals: torch.Tensor, previous: torch.Tensor) -> torch.Tensor:
    """A unit that nothing reaches stays where it is."""
    sums, counts = totals[:, :-1], totals[:, -1:]
    return torch.where(counts > 1e-20, sums / counts, previous)


@serial_kernels()
def kmeans(
    x: Floats, count: int, *, iterations: int = 100, seed: int = 0, device: Device = "cpu"
) -> Prototypes:
    """Lloyd's algorithm from greedy k-means++ seeds, until it settles or `iterations` pass."""
    if not 1 <= count <= len(x):
        raise ValueError(f"k-means needs between 1 and {len(x)} centres here, not {count}")
    origin = origin_for(x)
    points = as_tensor(x, device, origin)
    centres = _spread_seeds(points, count, np.random.default_rng(seed))
    for _ in range(iterations):
        previous, centres = centres, _means(sums_and_counts(points, centres), centres)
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


@serial_algebra()
def train_som(
    x: Floats,
    lattice: Lattice,
    *,
    epochs: int = 20,
    radius: float | None = None,
    final_radius: float = 0.5,
    init: str = "pca",
    seed: int = 0,
    device: Device = "cpu",
) -> Prototypes:
    """The batch SOM. The Gaussian's deviation shrinks geometrically from `radius` to the final.

    `radius` defaults to a quarter of the longer side. Only `init="random"` uses the seed.
    """
    if radius is None:
        radius = max(lattice.rows / 4, lattice.cols / 4, final_radius)
    if epochs < 1 or min(radius, final_radius) <= 0:
        raise ValueError("a map needs at least one epoch, and radii above zero")
    if init == "pca":
        start = _principal_layout(x, lattice)
    elif init == "random":
        rng = np.random.default_rng(seed)
        start = x[rng.choice(len(x), lattice.units, replace=lattice.units > len(x))]
    else:
        raise ValueError(f"init must be 'pca' or 'random', not {init!r}")
    origin = origin_for(x)
    points, centres = as_tensor(x, device, origin), as_tensor(start, device, origin)
    for sigma in np.geomspace(final_radius, radius, epochs)[::-1]:
        centres = _means(smooth(lattice, sums_and_counts(points, centres), float(sigma)), centres)
    return Prototypes(centres.cpu().numpy() + origin, lattice)


def _principal_layout(x: Floats, lattice: Lattice) -> Floats:
    """Lay the lattice along the leading components: a line per open side, a circle per closed."""
    where = positions(lattice)
    coordinates = []
    for side, column in sorted(
        zip((lattice.rows, lattice.cols), where.T, strict=True), key=lambda s: -s[0]
    ):
        if side == 1:
            continue
        along = (column - column.mean()) / np.ptp(column)
        if lattice.wrap:
            angle = 2 * np.pi * along * (side - 1) / side
            coordinates += [np.cos(angle), np.sin(angle)]
        else:
            coordinates.append(3 * along)
    components = principal_components(x[:: -(-len(x) // _PCA_ROWS)], len(coordinates))
    layout = np.tile(components.mean, (lattice.units, 1))
    # Data with fewer dimensions than the layout leaves the last coordinates out.
    for along, axis, variance in zip(
        coordinates, components.axes, components.variances, strict=False
    ):
        layout += np.outer(along * np.sqrt(variance), axis)
    return layout
