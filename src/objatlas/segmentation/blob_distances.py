"""How far apart two blobs are: a quadratic form of their colours, and their textures' distance."""

import math
from functools import cache, reduce

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array, kron, kronsum

from objatlas.core.errors import UsageError
from objatlas.core.types import Floats, Rows
from objatlas.segmentation.blobs import BINS, COLOURS

_TEXTURE_UNIT = 25  # Textures differ by tenths, and colours by up to 2.
_BLOCK = 8192  # blobs


class BlobTable:
    """Blobs, ready to be compared with a few others by one sparse matrix product.

    (g - h)ᵀ A (g - h) is gᵀAg + hᵀAh - 2 hᵀ(Ag), and hᵀAh does not depend on the query. The paper
    applies it to histograms. The default applies it to their square roots, scaled to hᵀAh = 1,
    so that a blob's commonest colour does not drown the rest.
    """

    def __init__(self, colours: Rows, textures: Floats, paper: bool = False) -> None:
        """(n, 500) histograms, dense or sparse, and (n, 2) textures."""
        self._paper = paper
        self._colours, self._lengths = self._prepared(colours, textures)
        self._textures = np.array(np.transpose(textures), np.float32, order="C")

    def distances(
        self, colours: Floats, textures: Floats, colour_weight: float, texture_weight: float
    ) -> Floats:
        """(q, n), from q other blobs."""
        weights = colour_weight, texture_weight
        if not all(0 <= weight < math.inf for weight in weights) or not any(weights):
            raise UsageError(
                "the weights of colour and texture must be 0 or more, and not both 0, "
                f"not {colour_weight} and {texture_weight}"
            )
        own, lengths = self._prepared(colours, textures)
        products = self._colours @ (-2 * (_likeness(self._paper) @ own.toarray().T))
        table = np.ascontiguousarray(products.T)
        textures = np.asarray(textures, np.float32)
        for row, length, texture in zip(table, lengths, textures, strict=True):
            row[:] = colour_weight * (row + self._lengths + length).clip(0)
            gaps = self._textures - texture[:, None]
            row += texture_weight * _TEXTURE_UNIT * np.einsum("in,in->n", gaps, gaps)
        return table

    def _prepared(self, colours: Rows, textures: Floats) -> tuple[csr_array, Floats]:
        """Each h, and hᵀAh."""
        count = len(textures)
        if (np.shape(colours), np.shape(textures)) != ((count, COLOURS), (count, 2)):
            raise UsageError(
                f"blobs need (n, {COLOURS}) colours and (n, 2) textures, "
                f"not {np.shape(colours)} and {np.shape(textures)}"
            )
        rows = csr_array(colours, dtype=np.float32)
        rows = rows if self._paper else rows.sqrt()
        lengths = np.empty(count, np.float32)
        for start in range(0, count, _BLOCK):
            block = rows[start : start + _BLOCK]
            if self._paper:
                terms = block @ _likeness(paper=True) * block
            else:  # A's factor has under a third of its entries.
                terms = block @ _corners()
                terms.data **= 2
            lengths[start : start + _BLOCK] = terms.sum(axis=1)
        if self._paper:
            return rows, lengths
        rows.data /= np.sqrt(lengths).repeat(np.diff(rows.indptr))
        return rows, np.ones_like(lengths)


@cache
def _likeness(paper: bool) -> csr_array:
    """A: 1 on the diagonal, and 0.5 for bins that share a face.

    With no more than that, some distances are negative, and are taken as 0. The default adds 0.25
    for bins that share an edge and 0.125 for a corner, which makes A positive definite.
    """
    if not paper:
        return _corners() @ _corners().T
    steps = [diags_array([0.5, 0.5], offsets=(-1, 1), shape=(n, n)) for n in reversed(BINS)]
    return csr_array(eye_array(COLOURS) + reduce(kronsum, steps), dtype=np.float32)


@cache
def _corners() -> csr_array:
    """B, where the default A is BBᵀ: each bin is spread over its eight corners."""
    ends = [diags_array([0.5**0.5] * 2, offsets=(0, 1), shape=(n, n + 1)) for n in BINS]
    return csr_array(reduce(lambda a, b: kron(a, b, "csr"), ends), dtype=np.float32)
