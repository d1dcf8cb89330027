"""The codebook of visual words, and finding each region's word in it."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import islice

import numpy as np
from scipy.sparse import csr_array

from objatlas.core.errors import ObjatlasError
from objatlas.core.options import Coding
from objatlas.core.types import Features, Floats, Ints, Lattice
from objatlas.features.bags import pack_bag
from objatlas.features.codebook_size import choose_size
from objatlas.features.histograms import count_words
from objatlas.numeric.nearest import Device, winners
from objatlas.numeric.prototypes import Tallier, kmeans, random_rows, tally_here
from objatlas.numeric.som import train_som

DEFAULT_WORDS = 2000
PICTURES_AT_ONCE = 64

_MOST_PICTURES, _FEWEST_PER_WORD, _MOST_PER_WORD = 4000, 50, 100
_TRIAL_PICTURES, _TRIAL_PER_WORD = 1000, 20
_RING_EPOCHS, _RING_FINAL_RADIUS = 12, 0.5
_ROUGH_PER_WORD, _ROUGH_ITERATIONS, _FINE_ITERATIONS = 20, 8, 3


def learn_codebook(
    pictures: Sequence[Features],
    options: Coding,
    seed: int = 0,
    device: Device = "cpu",
    tallier: Tallier = tally_here,
) -> Floats:
    """(words, 128) centres, from a sample of the pictures' descriptors."""
    rng = np.random.default_rng(seed)
    chosen = rng.permutation(len(pictures))[:_MOST_PICTURES].tolist()
    counts = [len(pictures[i]) for i in chosen]
    regions, words = sum(counts), options.words
    if regions < 2:
        raise ObjatlasError(
            "the detector finds no regions in these pictures: if they are not blank, try "
            "--detector dense"
        )

    def train(words: int, per_word: int) -> Floats:
        quotas = rng.multivariate_hypergeometric(counts, min(regions, per_word * words))
        sample = [
            random_rows(pictures[i].descriptors, quota, rng)
            for i, quota in zip(chosen, quotas, strict=True)
        ]
        return train_codebook(
            np.concatenate(sample), words, options.codebook, seed, device, tallier
        )

    def count_with(words: int) -> csr_array:
        trial = (pictures[i] for i in chosen[:_TRIAL_PICTURES])
        return count_words(bags_of(trial, train(words, _TRIAL_PER_WORD), device), words)

    if words is None:
        words = min(DEFAULT_WORDS, max(2, regions // _FEWEST_PER_WORD))
    elif words == "auto":
        words = choose_size(count_with, max(2, regions // _TRIAL_PER_WORD), rng, device)
    elif words > regions:
        raise ObjatlasError(f"cannot make {words} words of {regions} regions: lower --words")
    return train(words, _MOST_PER_WORD)


def train_codebook(
    descriptors: Floats,
    words: int,
    method: str = "som",
    seed: int = 0,
    device: Device = "cpu",
    tallier: Tallier = tally_here,
) -> Floats:
    """By a ring SOM, on which neighbouring words look alike, or by k-means."""
    if method == "som":
        schedule = partial(train_som, epochs=_RING_EPOCHS, final_radius=_RING_FINAL_RADIUS)
        ring = Lattice(1, words, wrap=True)
        return schedule(descriptors, ring, seed=seed, device=device, tallier=tallier).centres
    # Spreading thousands of seeds would take longer than all the iterations.
    rng = np.random.default_rng(seed)
    sample = random_rows(descriptors, min(len(descriptors), _ROUGH_PER_WORD * words), rng)
    centres, improve = sample[:words], partial(kmeans, device=device, tallier=tallier)
    for rows, iterations in ((sample, _ROUGH_ITERATIONS), (descriptors, _FINE_ITERATIONS)):
        centres = improve(rows, words, iterations=iterations, start=centres).centres
    return centres


def bags_of(pictures: Iterable[Features], centres: Floats, device: Device = "cpu") -> list[Ints]:
    """Each picture's bag of nearest words."""
    bags: list[Ints] = []
    remaining = iter(pictures)
    while some := list(islice(remaining, PICTURES_AT_ONCE)):
        words = winners(np.concatenate([picture.descriptors for picture in some]), centres, device)
        bags += map(pack_bag, np.split(words, np.cumsum([*map(len, some)])[:-1]), some)
    return bags
