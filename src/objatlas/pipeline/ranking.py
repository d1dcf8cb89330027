"""Ranking a project's files by their members' closeness to one vector."""

import numpy as np

from objatlas.core.types import Floats
from objatlas.numeric.groups import squared_norms
from objatlas.pipeline.stored import Stored


class Index:
    """All vectors in memory. `nearest` would pack them anew for every query, and take longer."""

    def __init__(self, stored: Stored) -> None:
        result = stored.result
        self._paths = list(result.contents)
        self._bounds = np.arange(len(self._paths) + 1)
        if result.object_source:
            self._paths = list(filter(result.sightings, self._paths))
            self._bounds = np.cumsum([0, *(len(result.sightings(p)) for p in self._paths)])
        self._rows = stored.vectors(result.keys)
        # Far from the origin, float32 would lose the differences that decide the ranking.
        self._origin = self._rows.mean(0, np.float64).astype(np.float32)
        self._rows -= self._origin
        self._halves = squared_norms(self._rows) / 2

    @property
    def width(self) -> int:
        return self._rows.shape[1]

    def vector(self, path: str) -> Floats:
        """That of the file's first member."""
        return self._rows[self._bounds[self._paths.index(path)]] + self._origin

    def rank(self, query: Floats, top: int) -> list[tuple[str, int, float]]:
        """The best files: each one's path, its closest member's number there, and the score.

        A score is 1 less half the squared distance, which for unit vectors is their cosine.
        """
        centred = (query - self._origin).astype(np.float32)
        scores = self._rows @ centred - self._halves + (1 - centred @ centred / 2)
        best = np.maximum.reduceat(scores, self._bounds[:-1])
        last = max(len(best) - top, 0)
        leading = np.flatnonzero(best >= np.partition(best, last)[last])
        ranked = []
        for file in leading[np.argsort(-best[leading], kind="stable")[:top]]:
            number = scores[self._bounds[file] : self._bounds[file + 1]].argmax()
            ranked.append((self._paths[file], int(number), float(best[file])))
        return ranked
