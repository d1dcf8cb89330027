"""New mosaics, in other layouts, from the textures of given ones.

A texture covers only a part of its mosaic. Tiling it would leave straight seams, and mirroring
would turn its orientation, so it is extended by quilting (Efros and Freeman).
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

import cv2
import numpy as np
from scipy.ndimage import find_objects, gaussian_filter

from objatlas.core.errors import ObjatlasError
from objatlas.core.types import Floats, Ints, Mask
from objatlas.experiments.segmentation_data import Segmented
from objatlas.segmentation.images import numbered

REGIONS = range(2, 8)
_LEAST_SHARE = 0.25  # of what a region would have if all were equal
_PATCHES_ACROSS = 6
_MARGIN = 2  # pixels along a texture's border that are left unused
_CANDIDATES = 4


class _Texture:
    """The square patches that lie wholly in one region of a mosaic."""

    def __init__(self, mosaic: Segmented, region: int) -> None:
        inside = mosaic.truths[0] == region
        self.side = side = max(min(inside.shape) // _PATCHES_ACROSS, 6)
        reach = np.ones((side + 2 * _MARGIN,) * 2, np.uint8)
        corners = cv2.erode(inside.view(np.uint8), reach, anchor=(_MARGIN, _MARGIN))
        corners = corners[: 1 - side, : 1 - side]
        if not corners.any():
            raise ObjatlasError(f"a texture of {mosaic.name} is too small to make other layouts of")
        [(rows, cols)] = find_objects(corners)
        self.corners = np.argwhere(corners[rows, cols])
        around = slice(rows.start, rows.stop + side - 1), slice(cols.start, cols.stop + side - 1)
        self.grey = mosaic.pixels[around].mean(2, dtype=np.float32)

    def patch(self, number: int) -> Floats:
        top, left = self.corners[number]
        return self.grey[top : top + self.side, left : left + self.side]

    def spectrum(self) -> Floats:
        """Log power by frequency, whatever the direction: turning changes it little."""
        numbers = np.linspace(0, len(self.corners) - 1, 16).astype(int)
        patches = np.array([self.patch(number) for number in numbers])
        window = np.outer(*[np.hanning(self.side)] * 2)
        power = abs(np.fft.fft2((patches - patches.mean((1, 2), keepdims=True)) * window)) ** 2
        waves = np.fft.fftfreq(self.side)
        rings = (np.hypot(waves[:, None], waves) * 32).astype(int).ravel()
        return np.log1p(np.bincount(rings, power.mean(0).ravel()))[1:16]


def other_layouts(mosaics: Sequence[Segmented], count: int = 24, seed: int = 0) -> list[Segmented]:
    """Grey mosaics of the given ones' size, going through the layouts and 2 to 7 regions.

    Every 24 hold each pairing of the two once, and a smaller count gives the first of a larger.
    """
    textures = [[_Texture(mosaic, r) for r in range(mosaic.regions)] for mosaic in mosaics]
    shape, composed = mosaics[0].truths[0].shape, []
    for number in range(count):
        rng = np.random.default_rng([seed, number])
        name = list(_LAYOUTS)[(number + number // 12) % len(_LAYOUTS)]
        chosen = _distinct(textures, REGIONS[number % len(REGIONS)], rng)
        truth = _layout(name, shape, len(chosen), rng)
        grey = np.zeros(shape, np.uint8)
        for region, (texture, box) in enumerate(zip(chosen, find_objects(truth + 1), strict=True)):
            inside = truth[box] == region
            grey[box][inside] = _quilt(texture, inside.shape, rng)[inside].round()
        composed.append(Segmented(f"{number:02}-{name}", np.dstack([grey] * 3), [truth]))
    return composed


def _distinct(
    textures: list[list[_Texture]], count: int, rng: np.random.Generator
) -> list[_Texture]:
    """Those of one mosaic. The materials recur in other mosaics, so any more that are needed are
    drawn from the half least like the chosen ones."""
    own = textures[rng.integers(len(textures))]
    chosen = [own[number] for number in rng.permutation(len(own))[:count]]
    others = [texture for mosaic in textures if mosaic is not own for texture in mosaic]
    while len(chosen) < count and others:
        spectra = np.array([texture.spectrum() for texture in chosen])
        gaps = [np.linalg.norm(spectra - texture.spectrum(), axis=1).min() for texture in others]
        chosen.append(others.pop(rng.choice(np.argsort(gaps)[len(gaps) // 2 :])))
    return [chosen[number] for number in rng.permutation(len(chosen))]


def _quilt(texture: _Texture, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    """Patches laid in rows, each chosen to agree with its neighbours and cut where it does best."""
    (height, width), side, overlap = shape, texture.side, texture.side // 3
    canvas = np.zeros((height + side, width + side), np.float32)
    for top in range(0, max(height - overlap, 1), side - overlap):
        for left in range(0, max(width - overlap, 1), side - overlap):
            old = canvas[top : top + side, left : left + side]
            laid = np.zeros((side, side), np.float32)
            laid[:overlap] = top > 0
            laid[:, :overlap] += left > 0
            patch = texture.patch(_matching(texture, old, laid.clip(0, 1), rng))
            errors, new = (patch - old) ** 2, np.ones((side, side), bool)
            if left:
                new[:, :overlap] &= _beyond_seam(errors[:, :overlap])
            if top:
                new[:overlap] &= _beyond_seam(errors[:overlap].T).T
            old[new] = patch[new]
    return canvas[:height, :width]


def _matching(texture: _Texture, old: Floats, laid: Floats, rng: np.random.Generator) -> int:
    if not laid.any():
        return int(rng.integers(len(texture.corners)))
    level = old[laid > 0].mean()
    source, wanted = texture.grey - level, (old - level) * laid
    products, energies = (
        cv2.matchTemplate(image, template, cv2.TM_CCORR)[*texture.corners.T]
        for image, template in ((source, wanted), (source**2, laid))
    )
    # A plain squared difference prefers faint patches, and the quilt would fade as it grew.
    likeness = products / (energies + (wanted**2).sum() + 1)
    return int(rng.choice(np.argsort(-likeness)[:_CANDIDATES]))


def _beyond_seam(errors: Floats) -> Mask:
    """What lies right of the cheapest path from the top row to the bottom one."""
    costs = np.pad(errors, ((0, 0), (1, 1)), constant_values=np.inf)
    for above, row in pairwise(costs):
        row[1:-1] += np.minimum(np.minimum(above[:-2], above[2:]), above[1:-1])
    path = [int(costs[-1].argmin())]
    for row in costs[-2::-1]:
        path.append(path[-1] - 1 + int(row[path[-1] - 1 : path[-1] + 2].argmin()))
    return np.arange(1, errors.shape[1] + 1) >= np.array(path[::-1])[:, None]


def _layout(name: str, shape: tuple[int, ...], regions: int, rng: np.random.Generator) -> Ints:
    """Drawn again until no region is tiny."""
    places = np.dstack(np.meshgrid(*(np.linspace(0, 1, side) for side in shape), indexing="ij"))
    while True:
        labels = _LAYOUTS[name](places, regions, rng)
        areas = np.bincount(labels.ravel(), minlength=regions)
        if areas.min() >= _LEAST_SHARE * areas.mean():
            return numbered(labels)


def _voronoi(places: Floats, regions: int, rng: np.random.Generator) -> Ints:
    return np.argmin([((places - site) ** 2).sum(2) for site in rng.random((regions, 2))], 0)


def _curved(places: Floats, regions: int, rng: np.random.Generator) -> Ints:
    bends = gaussian_filter(rng.normal(size=(32, 32, 2)), (2.5, 2.5, 0))
    bends = cv2.resize(bends, places.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    return _voronoi(places + 0.06 * bends / bends.std(), regions, rng)


def _stripes(places: Floats, regions: int, rng: np.random.Generator) -> Ints:
    across = (places * rng.normal(size=2)).sum(2)
    shares = rng.uniform(1, 2, regions).cumsum()
    return np.digitize(across, np.quantile(across, shares[:-1] / shares[-1]))


def _islands(places: Floats, regions: int, rng: np.random.Generator) -> Ints:
    """Discs of unequal sizes on a ground."""
    labels = np.zeros(places.shape[:2], int)
    for region in range(1, regions):
        radius = rng.uniform(0.3, 0.6) / np.sqrt(regions)
        labels[((places - rng.uniform(0.1, 0.9, 2)) ** 2).sum(2) < radius**2] = region
    return labels


_LAYOUTS: dict[str, Callable[[Floats, int, np.random.Generator], Ints]] = {
    "voronoi": _voronoi,
    "curved": _curved,
    "stripes": _stripes,
    "islands": _islands,
}
