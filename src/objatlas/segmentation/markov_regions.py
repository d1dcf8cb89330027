"""Panjwani and Healey's segmentation: split, merge by Gaussian Markov random fields, refine."""

import math

import cv2
import numpy as np
from numpy.typing import ArrayLike

from objatlas.core.types import Floats, Ints, Pixels
from objatlas.imaging.colour import to_lab
from objatlas.segmentation.images import (
    checked_pixels,
    checked_regions,
    enlarged,
    numbered,
    reduced,
)
from objatlas.segmentation.markov_borders import Window, in_one_piece, refined
from objatlas.segmentation.markov_merging import (
    CONSERVATIVE,
    LEAST_LOSS,
    LEAST_SALIENT,
    Graph,
    adjacent_pairs,
    merge,
)
from objatlas.segmentation.markov_model import (
    COLOUR_TERMS,
    Field,
    colour_statistics,
    neighbour_offsets,
    pixel_samples,
    region_statistics,
    with_noise,
)
from objatlas.segmentation.markov_splitting import bent_blocks, split, square_blocks

T = dict(
    nmin=1.6,
    bias=5,
    colour=0.7,
    base=0.03,
    size=0.9,
    edge=2.3,
    length=0.55,
    N=1,
    cnoise=2,
    small=1,
    growth=1.2,
    pixels=40000,
    side=7,
    chroma=1.5,
    noise=0.5,
    g0=0.15,
    g1=0.2,
    gn=1,
    tex=8,
    gbase=0.1,
    s0=0.6,
    s1=2,
    sl=5,
    st=2,
    stop=6,
    jump=3,
    refine=1,
    rcolour=0.5,
    reach=1,
)


def gmrf(
    image: ArrayLike,
    regions: int | None = None,
    *,
    paper: bool = False,
    neighbourhood: int = 2,
    seed: int = 0,
) -> Ints:
    """(height, width) int32 labels from 0, largest region first."""
    pixels, regions = checked_pixels(image), checked_regions(regions)
    offsets = neighbour_offsets(neighbourhood)
    leaves, samples, merges, costs = _tree(reduced(pixels, T["pixels"]), offsets, paper)
    count = regions or 1 + int((np.maximum.accumulate(costs) > T["stop"]).sum())
    labels = _refined(_cut(leaves, merges, count), samples, paper)
    return numbered(enlarged(labels, pixels.shape))


def _tree(pixels: Pixels, offsets: Ints, paper: bool) -> tuple:
    side = T["side"]
    if paper:
        colours = pixels * np.float32(100 / 255)
        blocks = square_blocks(pixels.shape, side)
    else:
        colours = to_lab(pixels) * np.array([1, T["chroma"], T["chroma"]], np.float32)
        blocks = in_one_piece(bent_blocks(colours, side))
    leaves = split(colours, blocks, side)
    samples = pixel_samples(colours, offsets)
    sums = region_statistics(samples, leaves)
    p = np.array(list(T.values())[:11], float)
    p[7] = leaves.size
    graph = Graph(
        with_noise(sums, T["noise"]),
        with_noise(colour_statistics(sums), T["cnoise"]),
        *adjacent_pairs(leaves, _contrast(colours)),
        p,
    )
    obvious, _, graph = merge(graph, CONSERVATIVE)
    stepwise, costs, _ = merge(graph, LEAST_LOSS if paper else LEAST_SALIENT)
    return leaves, samples, np.concatenate([obvious, stepwise]), costs


def _cut(leaves: Ints, merges: Ints, count: int) -> Ints:
    owners = np.arange(len(merges) + 1)
    for kept, gone in merges[: max(len(owners) - count, 0)][::-1].tolist():
        owners[gone] = owners[kept]
    return np.unique(owners, return_inverse=True)[1].astype(np.int32)[leaves]


def _refined(labels: Ints, samples: Floats, paper: bool) -> Ints:
    if not T["refine"]:
        return labels
    sums, colours = region_statistics(samples, labels), samples[..., COLOUR_TERMS]

    def surprise(region: int, window: Window) -> Floats:
        texture = Field.fitted(with_noise(sums[region], T["noise"])).surprise(samples[window])
        if paper:
            return texture
        plain = Field.fitted(with_noise(colour_statistics(sums[region]), T["cnoise"]))
        return texture + T["rcolour"] * plain.surprise(colours[window])

    return refined(labels, surprise, math.ceil(T["reach"] * T["side"]))


def _contrast(colours: Floats) -> Floats:
    fine = _slope(colours, T["s0"])
    around = cv2.GaussianBlur(fine, (0, 0), T["sl"])
    busy = np.log(cv2.GaussianBlur(fine, (0, 0), 1.5) + 1)
    return (
        T["gbase"] + T["g0"] * fine + T["g1"] * _slope(colours, T["s1"]) + T["gn"] * fine / (around + 1)
        + T["tex"] * _slope(busy, T["st"])
    )  # fmt: skip


def _slope(values: Floats, scale: float) -> Floats:
    smooth = cv2.GaussianBlur(values, (0, 0), scale)
    squares = sum(np.square(cv2.Sobel(smooth, -1, x, 1 - x, scale=1 / 8)) for x in (0, 1))
    return np.sqrt(squares if values.ndim == 2 else squares @ np.ones(3, np.float32))
