"""The batch self-organising map."""

import math

import numpy as np
import torch

from objatlas.core.threads import serial_algebra
from objatlas.core.types import Floats, Lattice, Prototypes
from objatlas.numeric.lattice import positions, spaced_units
from objatlas.numeric.nearest import Device, as_tensor, origin_for, shuffled_tensor
from objatlas.numeric.pca import principal_components
from objatlas.numeric.prototypes import Tallier, means, random_rows, tally_here, totals_of
from objatlas.numeric.smoothing import smooth

_PCA_ROWS = 1000
_WORTH_SHORTCUTS = 1e7  # multiplications in an epoch
_LINGERING, _OVERSHOOT = 1.5, 1.7
_FEWEST_ROWS, _FEWEST_ROWS_PER_UNIT = 500, 8


def _default_radii(lattice: Lattice, epochs: int, first: float | None) -> tuple[float, float]:
    """A map whose radius falls quickly comes out twisted, so it then stops at a stiffer one."""
    first = max(lattice.rows / 4, lattice.cols / 4, 0.5) if first is None else first
    return first, min(first, 0.5 * (2 * first) ** (1.4 / epochs))


@serial_algebra()
def train_som(
    x: Floats,
    lattice: Lattice,
    *,
    epochs: int = 20,
    radius: float | None = None,
    final_radius: float | None = None,
    init: str | Floats = "pca",
    exact: bool = False,
    seed: int = 0,
    device: Device = "cpu",
    tallier: Tallier = tally_here,
) -> Prototypes:
    """Each epoch moves every unit to the mean of all rows, weighted by a Gaussian of the distance
    on the lattice to each row's winner. Its deviation shrinks from `radius` to `final_radius`.

    With `exact`, or on small inputs, it shrinks geometrically and that is all. Otherwise the last
    epoch follows that rule, and the others take shortcuts. A wide Gaussian averages fine detail
    away, so only units a deviation apart compete, for a share of the rows. The radius lingers
    near its end and units overshoot their means, both of which speed up convergence. On CUDA,
    large epochs also find their winners in half precision, unless `exact`.
    """
    if epochs < 1 or any(r is not None and not r > 0 for r in (radius, final_radius)):
        raise ValueError("a map needs at least one epoch, and radii above zero")
    first, last = _default_radii(lattice, epochs, radius)
    last = final_radius or last
    first = radius or max(first, last)
    rng = np.random.default_rng(seed)
    if isinstance(init, np.ndarray) and init.shape == (lattice.units, x.shape[1]):
        start = init
    elif isinstance(init, str) and init in ("pca", "random"):
        start = (
            _principal_layout(x, lattice) if init == "pca" else random_rows(x, lattice.units, rng)
        )
    else:
        raise ValueError(
            f"init must be 'pca', 'random' or an array of shape {lattice.units, x.shape[1]}"
        )
    hasty = not exact and x.size * lattice.units > _WORTH_SHORTCUTS
    origin = origin_for(x)
    # Any run of shuffled rows is a fair sample.
    points = shuffled_tensor(x, rng, device, origin) if hasty else as_tensor(x, device, origin)
    centres, tally = as_tensor(start, device, origin), tallier(points)
    for remaining in np.linspace(0, 1, epochs)[::-1].tolist():
        sigma = last * (first / last) ** (remaining ** (_LINGERING if hasty else 1))
        if hasty and remaining:
            units = spaced_units(lattice, max(1, round(sigma)))
            fewest = max(_FEWEST_ROWS, _FEWEST_ROWS_PER_UNIT * len(units))
            count = min(len(x), max(fewest, math.ceil(len(x) * (last / sigma) ** 1.5)))
            competing = centres.index_select(0, torch.tensor(units).to(device))
            skipped = int(rng.integers(len(x) - count + 1))
            totals = totals_of(tally, competing, count, skipped, exact=False)
            centres = centres.lerp(
                means(smooth(lattice, totals, sigma, units), centres), _OVERSHOOT
            )
        else:
            totals = totals_of(tally, centres, len(x), exact=exact)
            centres = means(smooth(lattice, totals, sigma), centres)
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
    sample = x[:: -(-len(x) // _PCA_ROWS)]
    components = principal_components(
        sample.astype(np.result_type(x, np.float32)), len(coordinates)
    )
    layout = np.tile(components.mean, (lattice.units, 1))
    # Data with fewer dimensions than the layout leaves the last coordinates out.
    for along, axis, variance in zip(
        coordinates, components.axes, components.variances, strict=False
    ):
        layout += np.outer(along * np.sqrt(variance), axis)
    return layout
