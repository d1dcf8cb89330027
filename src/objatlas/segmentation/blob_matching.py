"""Blobworld's retrieval: scoring blobs against blobs, and pictures by their best blobs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self, get_args

import numpy as np
from scipy.sparse import csr_array, vstack

from objatlas.core.errors import UsageError
from objatlas.core.types import Floats, Ints, Rows
from objatlas.segmentation.blob_distances import BlobTable
from objatlas.segmentation.blobs import COLOURS, Blobs

Combine = Literal["all", "any"]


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

        `colours` may be sparse: a blob uses about 20 of the bins.
        """
        counts, areas = np.asarray(counts, np.intp), np.asarray(areas, float)
        if (counts < 1).any() or not counts.sum() == len(areas) == len(textures):
            raise UsageError("each picture needs a blob, and each blob a row in every table")
        self._table = BlobTable(colours, textures, paper)
        self._starts = counts.cumsum() - counts
        self._numbers = np.arange(len(areas)) - self._starts.repeat(counts)
        self._shares = areas / np.add.reduceat(areas, self._starts).repeat(counts)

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
        return len(self._starts)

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
        match on the other, and the score is their mean by area. That finds like pictures far
        better than any one or two blobs that a rule could choose.
        """
        if combine not in get_args(Combine):
            raise UsageError(f"combine must be all or any, not {combine!r}")
        numbers = np.arange(len(query)) if chosen is None else _checked_numbers(chosen, len(query))
        distances = self._table.distances(
            query.colours[numbers], query.textures[numbers], colour_weight, texture_weight
        )
        least, blobs = self._nearest(distances)
        best = _scores(least)
        if chosen is None:
            back = np.add.reduceat(_scores(distances.min(axis=0)) * self._shares, self._starts)
            scores = (np.average(best, 0, query.areas.astype(float)) + back) / 2
        else:
            scores = best.min(axis=0) if combine == "all" else best.max(axis=0)
        return Matches(scores, numbers, blobs, best)

    def _nearest(self, distances: Floats) -> tuple[Floats, Ints]:
        """For each row and picture, the least distance and the blob that has it."""
        # Floats that are not negative sort as their bits do, so one minimum finds both.
        keys = distances.view(np.int32).astype(np.int64) << 32 | self._numbers
        keys = np.minimum.reduceat(keys, self._starts, axis=1)
        return (keys >> 32).astype(np.int32).view(np.float32), keys & 0xFFFFFFFF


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
    table = BlobTable(colours, textures, paper)
    return _scores(table.distances(query_colours, query_textures, colour_weight, texture_weight))


def _scores(distances: Floats) -> Floats:
    return np.exp(distances.astype(float) / -2)  # In float32, large weights would round all to 0.


def _checked_numbers(chosen: Sequence[int], count: int) -> Ints:
    numbers = np.asarray(chosen)
    whole = numbers.ndim == 1 and numbers.size and numbers.dtype.kind in "iu"
    if not whole or numbers.min() < 0 or numbers.max() >= count:
        raise UsageError(f"choose one or more of the blobs 0 to {count - 1}, not {chosen!r}")
    return numbers
