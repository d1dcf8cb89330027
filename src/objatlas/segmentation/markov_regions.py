"""Panjwani and Healey's segmentation: split, merge by Gaussian Markov random fields, refine."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from objatlas.core.types import Floats, Ints, Mask
from objatlas.imaging.colour import to_lab
from objatlas.numeric.groups import group_means
from objatlas.segmentation.images import (
    checked_pixels,
    checked_regions,
    enlarged,
    numbered,
    reduced,
)
from objatlas.segmentation.markov_borders import Window, in_one_piece, refined
from objatlas.segmentation.markov_merging import Graph, Rule, adjacent_pairs, merge
from objatlas.segmentation.markov_model import (
    COLOUR_NOISE,
    COLOUR_TERMS,
    FIELD_NOISE,
    Field,
    colour_statistics,
    neighbour_offsets,
    pixel_samples,
    region_statistics,
    with_noise,
)
from objatlas.segmentation.markov_splitting import bent_blocks, split, square_blocks

_MOST_PIXELS = 40_000
_LAB_WEIGHTS = np.array([1, 1.5, 1.5], np.float32)  # Shading changes lightness more than hue.

_OBVIOUS = Rule(conservative=True)
_LEAST_LOSS = Rule(plain=True)
_OBJECTS = Rule(colour=0.8, floor=0.02, size=0.85, contrast=2.4, shape=0.5, evidence=3)
_TEXTURES = Rule(colour=0.04, floor=0.01, size=1.0, contrast=1.7, shape=0.6)
# The cost at which a border between objects stays. One channel loses less than three.
_SALIENT, _SALIENT_IN_GREY = 0.6, 0.3
_JUMP = 1.8
_MOST_TEXTURES = 16
_TRIFLING = 0.001  # Between textures, a jump from a lower cost than this means nothing.
_COLOUR_EVIDENCE = 0.5  # the weight of a pixel's colour alone, beside its field's, at a border


def gmrf(
    image: ArrayLike,
    regions: int | None = None,
    *,
    paper: bool = False,
    neighbourhood: int = 2,
) -> Ints:
    """(height, width) int32 labels from 0, largest region first.

    `regions` is how many to find; with None, merging stops by itself. `paper` selects the paper's
    own form. `neighbourhood` is the field's order: 1 to 5 give each channel 14, 26, 38, 62 or 74
    neighbours.
    """
    pixels, regions = checked_pixels(image), checked_regions(regions)
    offsets = neighbour_offsets(neighbourhood)
    small = reduced(pixels, _MOST_PIXELS)
    colours = small * np.float32(100 / 255) if paper else to_lab(small) * _LAB_WEIGHTS
    samples = pixel_samples(colours, offsets)
    side = max(1, round((colours.size / 3) ** 0.25 / 2))
    blocks = square_blocks(small.shape, side) if paper else in_one_piece(bent_blocks(colours, side))
    leaves = split(colours, blocks, side)

    sums = region_statistics(samples, leaves)
    obvious, _, graph = merge(_graph(colours, leaves, sums, paper), _OBVIOUS)
    salient = _SALIENT_IN_GREY if (small == small[..., :1]).all() else _SALIENT
    stepwise, found = _papers_merges(graph) if paper else _salient_merges(graph, salient)
    owners = _owners(np.concatenate([obvious, stepwise]), regions or found)
    sums = group_means(sums.reshape(len(sums), -1), owners) * np.bincount(owners)[:, None]
    labels = enlarged(_refined(owners[leaves], samples, sums, side, paper), pixels.shape)
    return numbered(_subdivided(labels, regions) if regions else labels)


def _graph(colours: Floats, leaves: Ints, sums: Floats, paper: bool) -> Graph:
    contrast = np.ones(leaves.shape) if paper else _contrast(colours)
    return Graph(
        with_noise(sums, FIELD_NOISE),
        with_noise(colour_statistics(sums), COLOUR_NOISE),
        *adjacent_pairs(leaves, contrast),
        float(leaves.size),
    )


def _papers_merges(graph: Graph) -> tuple[Ints, int]:
    """Every merge down to one region, and the number of regions at which to stop."""
    merges, losses, _ = merge(graph, _LEAST_LOSS)
    # Chance alone loses about a nat for each of the field's parameters.
    return merges, regions_before_jump(losses, 3 * graph.fields.shape[1])


def _salient_merges(graph: Graph, salient: float) -> tuple[Ints, int]:
    """The same for the default form."""
    merges, costs, _ = merge(graph, _OBJECTS)
    if (count := _regions_before(costs > salient)) > 1:
        return merges, count
    # With no border that stands out, the image is all texture, and colour would only mislead.
    merges, costs, _ = merge(graph, _TEXTURES)
    return merges, regions_before_jump(costs, costs[: 1 - _MOST_TEXTURES].max(initial=_TRIFLING))


def regions_before_jump(costs: Floats, trifling: float) -> int:
    """How many are left when a cost first jumps above `trifling` and all the costs before it."""
    return _regions_before(costs > _JUMP * np.maximum.accumulate(np.append(trifling, costs))[:-1])


def _regions_before(refused: Mask) -> int:
    """How many are left at the first refused merge, of those that lead down to one region."""
    return 1 + int(np.logical_or.accumulate(refused).sum())


def _owners(merges: Ints, count: int) -> Ints:
    """Each leaf's region once the merges have left `count` regions."""
    owners = np.arange(len(merges) + 1)
    for kept, gone in merges[: max(len(owners) - count, 0)][::-1].tolist():
        owners[gone] = owners[kept]
    return np.unique(owners, return_inverse=True)[1].astype(np.int32)


def _subdivided(labels: Ints, count: int) -> Ints:
    """Where more regions are wanted than splitting made, each is cut into runs of rows."""
    sizes = np.bincount(labels.ravel())
    missing = min(count, labels.size) - np.count_nonzero(sizes)
    if missing <= 0:
        return labels
    room = np.cumsum(np.maximum(sizes - 1, 0))
    parts = (sizes > 0) + np.diff(room * missing // room[-1], prepend=0)
    order = np.argsort(labels.ravel(), kind="stable")
    owner = labels.ravel()[order]
    place = np.arange(labels.size) - (np.cumsum(sizes) - sizes)[owner]
    cut = np.empty(labels.size, np.int32)
    cut[order] = (np.cumsum(parts) - parts)[owner] + place * parts[owner] // sizes[owner]
    return cut.reshape(labels.shape)


def _refined(labels: Ints, samples: Floats, sums: Floats, reach: int, paper: bool) -> Ints:
    sums = sums.reshape(-1, samples.shape[2], samples.shape[2])
    fields, plains = (
        with_noise(sums, FIELD_NOISE),
        with_noise(colour_statistics(sums), COLOUR_NOISE),
    )
    colours = samples.take(COLOUR_TERMS, 2)

    def surprise(region: int, window: Window) -> Floats:
        texture = Field.fitted(fields[region]).surprise(samples[window])
        if paper:
            return texture
        return texture + _COLOUR_EVIDENCE * Field.fitted(plains[region]).surprise(colours[window])

    return refined(labels, surprise, reach)


def _contrast(colours: Floats) -> Floats:
    """How much each pixel looks like a border; about 1 within a texture.

    A step in colour counts for more in calm surroundings, and so does a change in busyness.
    """
    steps = _slope(colours, 0.6)
    around, busyness = (cv2.GaussianBlur(steps, (0, 0), scale) + 1 for scale in (5, 1.5))
    return steps * (0.1 + 0.5 / around) + 5 * _slope(np.log(busyness), 2)


def _slope(values: Floats, scale: float) -> Floats:
    smooth = cv2.GaussianBlur(values, (0, 0), scale)
    across, down = (cv2.Sobel(smooth, -1, x, 1 - x, scale=1 / 8) for x in (1, 0))
    squares = np.atleast_3d(across**2 + down**2)
    return np.sqrt(squares @ np.ones(squares.shape[2], np.float32))
