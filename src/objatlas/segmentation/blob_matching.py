"""Blobworld's retrieval: scoring blobs against blobs, and pictures by their best blobs.

index = BlobIndex.of([find_blobs(pixels) for pixels in pictures])
matches = index.match(find_blobs(query))               # the picture as a whole
matches = index.match(find_blobs(query), [0, 2], "all")  # two of its blobs
matches.best(10)
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal, Self

import numpy as np
from scipy.sparse import csr_array, diags_array, kron, vstack

from objatlas.core.errors import UsageError
from objatlas.core.types import Floats, Ints, Rows
from objatlas.numeric.groups import squared_distances
from objatlas.segmentation.blobs import BINS, COLOURS, Blobs

Combine = Literal["all", "any"]
_TEXTURE_UNIT = 20  # makes texture differ between blobs about as much as colour does
_BLOCK = 8192


@dataclass(frozen=True)
class Matches:
    """How each of p pictures answers a query of q blobs."""

    scores: Floats  # (p,) from 0 to 1
    chosen: Ints  # (q,) the query's blobs, by their numbers in its picture
    blobs: Ints  # (q, p): the blob that matched each best, by its number in its own picture
    blob_scores: Floats  # (q, p): how well

    def best(self, top: int) -> Ints:
        """The numbers of the best pictures, best first."""
        return np.argsort(-self.scores, kind="stable")[:top]


class BlobIndex:
    """The blobs of many pictures, held so that a query is one sparse matrix product."""

    def __init__(
        self, colours: Rows, textures: Floats, areas: Floats, counts: Ints, *, paper: bool = False
    ) -> None:
        """The rows of every picture's `Blobs`, end to end, and how many each picture has.

        `colours` may be sparse: a blob uses about a twentieth of the bins.
        """
        self._counts = np.asarray(counts, np.intp)
        self._starts = self._counts.cumsum() - self._counts
        self._table = _Table(colours, textures, paper)
        self._areas = np.asarray(areas, np.float32)

    @classmethod
    def of(cls, pictures: Sequence[Blobs], *, paper: bool = False) -> Self:
        return cls(
            vstack([csr_array((0, COLOURS)), *(csr_array(p.colours) for p in pictures)], "csr"),
            np.vstack([np.empty((0, 2)), *(p.textures for p in pictures)]),
            np.hstack([[], *(p.areas for p in pictures)]),
            np.array([len(p) for p in pictures]),
            paper=paper,
        )

    def __len__(self) -> int:
        return len(self._counts)

    def match(
        self,
        query: Blobs,
        chosen: Sequence[int] | None = None,
        combine: Combine = "all",
        colour_weight: float = 1.0,
        texture_weight: float = 1.0,
    ) -> Matches:
        """A picture scores its best blob for each `chosen` blob: then the least of these scores
        if it must have "all" of them, or the greatest if "any" will do.

        With none chosen, the query is the whole picture. Every blob on either side takes its best
        match on the other, and the score is their mean by area.
        """
        numbers = np.arange(len(query)) if chosen is None else np.asarray(chosen)
        pairs = self._table.scores(
            query.colours[numbers], query.textures[numbers], colour_weight, texture_weight
        )
        best = np.maximum.reduceat(pairs, self._starts, axis=1)
        winners = pairs == best.repeat(self._counts, axis=1)
        rows = np.where(winners, np.arange(pairs.shape[1]), pairs.shape[1])
        blobs = np.minimum.reduceat(rows, self._starts, axis=1) - self._starts
        if chosen is None:
            back = np.add.reduceat(pairs.max(axis=0) * self._areas, self._starts)
            back /= np.add.reduceat(self._areas, self._starts)
            scores = (query.areas @ best / query.areas.sum() + back) / 2
        else:
            scores = best.min(axis=0) if combine == "all" else best.max(axis=0)
        return Matches(scores, numbers, blobs, best)


def blob_scores(
    query_colours: Floats,
    query_textures: Floats,
    colours: Rows,
    textures: Floats,
    colour_weight: float = 1.0,
    texture_weight: float = 1.0,
    *,
    paper: bool = False,
) -> Floats:
    """(q, n): exp(-d / 2), where d is the weighted sum of the colour and texture distances."""
    table = _Table(colours, textures, paper)
    return table.scores(query_colours, query_textures, colour_weight, texture_weight)


class _Table:
    def __init__(self, colours: Rows, textures: Floats, paper: bool) -> None:
        self._paper = paper
        self._colours = csr_array(colours, dtype=np.float32)
        if not paper:
            self._colours = self._colours.sqrt()
        self._textures = np.asarray(textures, np.float32)
        blocks = (self._colours[i : i + _BLOCK] for i in range(0, len(textures), _BLOCK))
        self._lengths = np.hstack(
            [np.empty(0, np.float32), *((b @ _likeness() * b).sum(axis=1) for b in blocks)]
        )

    def scores(
        self, colours: Floats, textures: Floats, colour_weight: float, texture_weight: float
    ) -> Floats:
        weights = colour_weight, texture_weight
        if not all(0 <= weight < math.inf for weight in weights) or not any(weights):
            raise UsageError(
                "the colour and texture weights must be 0 or more, and not both 0, "
                f"not {colour_weight} and {texture_weight}"
            )
        own = (colours if self._paper else np.sqrt(colours)).astype(np.float32).T
        spread = _likeness() @ own
        by_colour = (
            (own * spread).sum(axis=0)[:, None] + self._lengths - 2 * (self._colours @ spread).T
        )
        by_texture = _TEXTURE_UNIT * squared_distances(textures, self._textures)
        return np.exp(-(colour_weight * by_colour.clip(0) + texture_weight * by_texture) / 2)


@cache
def _likeness() -> csr_array:
    l, a, b = (diags_array([0.5, 1, 0.5], offsets=(-1, 0, 1), shape=(n, n)) for n in BINS)  # noqa: E741
    return csr_array(kron(kron(l, a), b, "csr"), dtype=np.float32)
