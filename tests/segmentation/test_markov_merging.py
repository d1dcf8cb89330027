from itertools import combinations

import numpy as np
import pytest
from markov_textures import disc, mosaic

from objatlas.segmentation.markov_merging import Graph, Rule, adjacent_pairs, merge
from objatlas.segmentation.markov_model import (
    COLOUR_NOISE,
    colour_statistics,
    neighbour_offsets,
    pixel_samples,
    region_statistics,
    with_noise,
)
from objatlas.segmentation.markov_splitting import bent_blocks, split, square_blocks


def graph_of(colours, labels, contrast=None, noise=0.5):
    sums = region_statistics(pixel_samples(colours, neighbour_offsets(2)), labels)
    pairs = adjacent_pairs(labels, np.ones(labels.shape) if contrast is None else contrast)
    plain = with_noise(colour_statistics(sums), COLOUR_NOISE)
    return Graph(with_noise(sums, noise), plain, *pairs, float(labels.size))


def test_splitting_leaves_uniform_squares_whole():
    colours = np.full((64, 64, 3), 50, np.float32)
    colours[:32, 32:] += np.random.default_rng(0).normal(0, 10, (32, 32, 3))  # varies
    colours[32:48, 32:48] += 1  # varies little, but one quarter's mean differs
    leaves = split(colours, square_blocks(colours.shape, 4), 4)
    quarters = leaves.reshape(2, 32, 2, 32).swapaxes(1, 2).reshape(4, -1)
    assert [len(np.unique(quarter)) for quarter in quarters] == [1, 64, 1, 4]
    assert leaves.max() == 69


def test_bent_blocks_do_not_straddle_an_edge():
    inside = disc(60)
    colours = np.dstack([inside * np.float32(40)] * 3)

    def straddling(blocks):
        return len(np.intersect1d(blocks[inside], blocks[~inside]))

    assert straddling(square_blocks(inside.shape, 6)) > 10
    assert straddling(bent_blocks(colours, 6)) == 0


def test_conservative_merging_joins_only_the_obvious():
    colours = np.full((32, 48, 3), 50, np.float32)
    colours[:, 16:32] += 2
    colours[:, 32:] += np.random.default_rng(0).normal(2, 5, (32, 16, 3))
    blocks = square_blocks(colours.shape, 8)
    merges, _, rest = merge(graph_of(colours, blocks), Rule(conservative=True))
    thirds = merges % 6 // 2
    assert (thirds[:, 0] == thirds[:, 1]).all()
    assert np.bincount(thirds[:, 0], minlength=3).tolist() == [7, 7, 0]
    assert len(np.unique(rest.pairs)) == 10


def test_conservative_merging_heeds_the_fields():
    colours = mosaic(np.indices((32, 64))[1] < 32, deviation=40) / np.float32(50)
    graph = graph_of(colours, square_blocks(colours.shape, 32), noise=0.01)
    assert len(merge(graph, Rule(conservative=True))[0]) == 0
    assert len(merge(graph, Rule(conservative=True, evidence=1000))[0]) == 1


def log_likelihood(sums):
    spread = (
        np.linalg.slogdet(sums / sums[0, 0])[1] - np.linalg.slogdet(sums[:-3, :-3] / sums[0, 0])[1]
    )
    return -sums[0, 0] / 2 * spread


def lost(sums, a, b):
    return log_likelihood(sums[a]) + log_likelihood(sums[b]) - log_likelihood(sums[a] + sums[b])


@pytest.mark.parametrize(
    "rule", [Rule(plain=True), Rule(colour=0.5, floor=0.1, size=0.8, contrast=2.0, shape=0.5)]
)
def test_each_merge_is_the_cheapest_when_all_is_recomputed_from_the_pixels(rule):
    colours, labels = mosaic(disc(40)), square_blocks((40, 40), 10)
    contrast = np.random.default_rng(0).random((40, 40))
    merges, costs, _ = merge(graph_of(colours, labels, contrast), rule)
    assert len(merges) == 15

    def cost(graph, a, b):
        edges = [
            max(contrast[y, x], contrast[y + dy, x + dx])
            for dy, dx in [(0, 1), (1, 0)]
            for one, other in [(a, b), (b, a)]
            for y, x in np.argwhere(
                (labels[: 40 - dy, : 40 - dx] == one) & (labels[dy:, dx:] == other)
            )
        ]
        if not edges or rule.plain:
            return lost(graph.fields, a, b) if edges else np.inf
        size = 1 / (1 / (labels == a).sum() + 1 / (labels == b).sum())
        loss = lost(graph.fields, a, b) - 3 + 0.5 * lost(graph.colours, a, b)
        border = np.mean(edges) ** 2 * (size**0.5 / len(edges)) ** 0.5
        return (loss / size + 0.1) * (size / 1600) ** 0.8 * border

    for (kept, gone), found in zip(merges, costs, strict=True):
        graph = graph_of(colours, labels)
        every = {pair: cost(graph, *pair) for pair in combinations(np.unique(labels), 2)}
        assert min(every, key=every.get) == (min(kept, gone), max(kept, gone))
        assert found == pytest.approx(min(every.values()))
        labels[labels == gone] = kept


def test_regions_too_small_for_a_field_merge_by_their_means():
    colours = np.dstack([np.repeat([[10.0, 40, 42, 90]], 2, axis=1).repeat(2, axis=0)] * 3)
    merges, _, _ = merge(graph_of(colours, square_blocks((2, 8), 2)), Rule(plain=True))
    assert len(merges) == 3 and sorted(merges[0]) == [1, 2]
