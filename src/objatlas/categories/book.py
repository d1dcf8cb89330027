"""Category books: prototypes for a given number of categories, by any of the methods."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from objatlas.categories.auto import Collection, find_categories
from objatlas.categories.halving import halves
from objatlas.categories.space import Space
from objatlas.core.options import Method
from objatlas.core.threads import serial_algebra
from objatlas.core.types import Floats, Ints, Lattice, Prototypes, Rows
from objatlas.numeric import spectral
from objatlas.numeric.groups import group_means, squared_norms, unit_rows
from objatlas.numeric.nearest import Device, nearest, winners
from objatlas.numeric.neural_gas import train_neural_gas
from objatlas.numeric.pca import principal_components, signal_dimensions
from objatlas.numeric.prototypes import kmeans
from objatlas.numeric.rows import checked_rows
from objatlas.numeric.som import train_som

_KERNEL_COMPONENTS = 20
_STARTS = 5
_ROUGH_EPOCHS, _FINE_EPOCHS = 30, 3
# With as many units as categories, a unit must end up nearly free of its neighbours.
_SOM_FINAL_RADIUS = 0.25


@dataclass(frozen=True)
class CategoryBook:
    """`labels` are those of the rows that it was fitted to. A unit may have won none."""

    embed: spectral.Embedding
    prototypes: Prototypes
    labels: Ints
    on_sphere: bool  # whether the embedded rows have unit length
    device: Device

    @serial_algebra()
    def assign(self, x: Rows) -> Ints:
        """Each row's nearest unit, of those that have members.

        On a sphere that is by angle. The mean of many unlike rows is short, and by distance it
        would be the nearest to almost every new row.
        """
        used = np.unique(self.labels)
        centres = self.prototypes.centres[used]
        centres = unit_rows(centres) if self.on_sphere else centres
        return used[winners(self.embed(x), centres, self.device)]


def sheet_of(units: int) -> Lattice:
    """About 4:3, with an incomplete last row if need be."""
    cols = min(units, math.ceil(math.sqrt(units * 4 / 3)))
    return Lattice(-(-units // cols), cols, missing=-units % cols)


@serial_algebra()
def fit_book(
    x: Rows, method: Method, count: int | None = None, seed: int = 0, device: Device = "cpu"
) -> CategoryBook:
    """Sparse rows are histograms, and are compared as they are. Dense rows are compared in their
    `Space`. With no count, the book takes the one that `auto` finds."""
    if method != "auto" and count is None:
        count = len(fit_book(x, "auto", None, seed, device).prototypes.centres)
    fitted = _embedding(x, method, count or 0, seed)
    points, are_histograms, width = fitted(x), not isinstance(x, np.ndarray), x.shape[1]

    def embed(rows: Rows) -> Floats:
        return fitted(checked_rows(rows, are_histograms, width))

    if method == "auto":
        labels = find_categories(Collection.of(points, device, are_histograms), count)
        return CategoryBook(embed, Prototypes(group_means(points, labels)), labels, True, device)
    assert count
    seeds = range(seed, seed + _STARTS)
    if method == "som":
        prototypes = _train_map(points, count, are_histograms, seeds, device)
    else:
        train = train_neural_gas if method == "neural-gas" else kmeans
        prototypes = _tightest(
            points, [train(points, count, seed=s, device=device) for s in seeds], device
        )
    labels = winners(points, prototypes.centres, device)
    on_sphere = bool(np.isclose(np.median(squared_norms(points)), 1, atol=1e-3))
    return CategoryBook(embed, prototypes, labels, on_sphere, device)


def _tightest(points: Floats, tried: list[Prototypes], device: Device) -> Prototypes:
    return min(tried, key=lambda some: nearest(points, some.centres, 1, device)[1].sum())


def _train_map(points: Floats, units: int, noisy: bool, seeds: range, device: Device) -> Prototypes:
    """A rough phase, then a fine one in which units that were left between clusters have a use.

    A histogram is mostly chance, so once it has a share in a unit it stays there, wherever that
    is. Its leading components are not, and so for `noisy` rows the rough phase sees only those.
    """
    train = partial(
        train_som, lattice=sheet_of(units), final_radius=_SOM_FINAL_RADIUS, device=device
    )
    rough = points
    if noisy:
        rough = principal_components(points, signal_dimensions(len(points)) // 2).project(points)
    tried = []
    for seed in seeds:
        init = "pca" if seed == seeds[0] else "random"
        centres = train(rough, epochs=_ROUGH_EPOCHS, init=init, seed=seed).centres
        tried.append(
            Prototypes(
                group_means(rough, none_empty(rough, winners(rough, centres, device), units))
            )
        )
    labels = winners(rough, _tightest(rough, tried, device).centres, device)
    start = group_means(points, none_empty(rough, labels, units))
    return train(points, epochs=_FINE_EPOCHS, radius=_SOM_FINAL_RADIUS, init=start, exact=True)


def _embedding(x: Rows, method: Method, count: int, seed: int) -> spectral.Embedding:
    def in_space(rows: Rows) -> Rows:
        return space.embed(rows) if space else rows

    space = Space.fit(x) if isinstance(x, np.ndarray) or method == "auto" else None
    if method == "ncuts":
        by_kernel = spectral.normalised_cuts(in_space(x), count, seed)
    elif method == "kernel-pca":
        by_kernel = spectral.kernel_pca(in_space(x), max(count, _KERNEL_COMPONENTS), seed)
    else:
        return space.embed if space else spectral.dense_coordinates(x, seed)
    return lambda rows: by_kernel(in_space(rows))


def none_empty(points: Floats, labels: Ints, count: int) -> Ints:
    """`count` groups: each unit that won nothing takes one side of the most scattered group."""
    labels = labels.copy()
    for new in np.setdiff1d(np.arange(count), labels):
        residuals = squared_norms(points - group_means(points, labels)[labels])
        scatter = np.bincount(labels, residuals) + (np.bincount(labels) > 1)
        members = np.flatnonzero(labels == scatter.argmax())
        labels[members[halves(points[members], points[members])]] = new
    return labels
