"""The methods by which a `Project` is searched."""

import logging
import os
from collections.abc import Sequence
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from objatlas.core.errors import ObjatlasError, UsageError
from objatlas.core.options import Running
from objatlas.core.paths import PathLike, user_path
from objatlas.pipeline.items import Item, Member, Object
from objatlas.pipeline.stored import Stored
from objatlas.project.arguments import model_name
from objatlas.project.contents import Contents

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from objatlas.pipeline.blob_query import Blob
    from objatlas.pipeline.blob_search import BlobSearcher
    from objatlas.pipeline.search import Hit, Searcher


_log = logging.getLogger("objatlas")


def _picture(picture: object) -> Path:
    if not isinstance(picture, str | os.PathLike):
        raise UsageError(f"blobs are found in a picture's file, not in a {type(picture).__name__}")
    return user_path(picture)


def _on_the_cpu(running: dict[str, Any]) -> Running:
    if (chosen := Running(**running)).device not in ("auto", "cpu"):
        raise UsageError("blobs are found on the CPU: leave --device out")
    return chosen


class Searches(Contents):
    _blob_searcher: "BlobSearcher | None" = None

    @cached_property
    def _searchers(self) -> "dict[tuple[str | None, Running], Searcher]":
        return {}

    def search(
        self,
        query: "PathLike | Member | ArrayLike",
        box: Sequence[float | str] | None = None,
        top: int = 10,
        *,
        by: Literal["dino", "blobs"] | None = None,
        locate: bool = True,
        model: PathLike | None = None,
        points: Sequence[Sequence[float | str]] | None = None,
        blobs: Sequence[int] | None = None,
        match: Literal["all", "any"] | None = None,
        colour_weight: float | None = None,
        texture_weight: float | None = None,
        **running: Any,
    ) -> "list[Hit]":
        """The pictures most like a picture, a box x1, y1, x2, y2 in it, or a vector; best first.

        `query` may also be an item or its path, or an object, which stands for its box. A project
        of whole pictures reads its hits again to find the matching regions, unless `locate` is
        false. `model` and `running` are as for `predict`.

        By "blobs", the query is the blobs that `box` mostly covers, those under `points` x, y, and
        those numbered in `blobs`; or else the whole picture. A hit must `match` all of them, or
        any. Both weights are 1 by default. The first such search finds every picture's blobs.
        """
        from objatlas.pipeline.search import Searcher

        if by not in (None, "dino", "blobs"):
            raise UsageError(f"by must be dino or blobs, not {by!r}")
        if isinstance(query, Item | Object):
            box = query.box if isinstance(query, Object) and box is None else box
            query = self._file(query)
        choice: dict[str, Any] = {"points": points, "blobs": blobs, "match": match}
        choice |= {"colour_weight": colour_weight, "texture_weight": texture_weight}
        if by == "blobs":
            if model is not None or not locate:
                raise UsageError("a search by blobs takes no --model or --no-locate: leave it out")
            return self._search_blobs(query, top, running, box=box, **choice)
        if given := [name for name, value in choice.items() if value is not None]:
            raise UsageError(f"only a search by blobs takes {given[0]}: add --by blobs")
        if by and self._result.recipe != by:
            raise ObjatlasError(f"{self.path} has no {by} vectors: leave --by out")
        settings = model_name(model), Running(**running)
        if settings not in self._searchers:
            self._searchers[settings] = Searcher(
                Stored(self.path, self._result, settings[0]), settings[1]
            )
        if isinstance(query, str | os.PathLike | Integral):
            query = user_path(query if isinstance(query, os.PathLike) else str(query))
        return self._searchers[settings].search(query, box, top, locate)

    def _file(self, member: Member) -> PathLike:
        """In full, lest a file of that name in the working folder be taken for it."""
        return self.source / member.path if self._result.has_pictures else member.path

    def _search_blobs(
        self, picture: object, top: int, running: dict[str, Any], **choice: Any
    ) -> "list[Hit]":
        from objatlas.pipeline.blob_query import BlobQuery

        query, limits = BlobQuery.checked(**choice), _on_the_cpu(running)
        hits, notes = self._by_blobs().search(_picture(picture), query, top, limits)
        for note in notes:
            _log.warning(note)
        return list(hits)

    def _by_blobs(self) -> "BlobSearcher":
        from objatlas.pipeline.blob_search import BlobSearcher

        searcher = self._blob_searcher  # Edits leave the pictures as they are.
        if not searcher or searcher.stored.result.entries != self._result.entries:
            searcher = self._blob_searcher = BlobSearcher(self._stored)
        return searcher

    def blobs(self, picture: PathLike | Item, **running: Any) -> "list[Blob]":
        """The blobs of any picture, or of an item or its path, largest first, as `search` numbers
        them. No other picture is read."""
        picture = self._file(picture) if isinstance(picture, Item) else picture
        return self._by_blobs().blobs(_picture(picture), _on_the_cpu(running))
