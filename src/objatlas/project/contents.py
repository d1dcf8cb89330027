"""What a `Project` holds: its items, objects, categories and vectors."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from objatlas.core.errors import ObjatlasError, UsageError
from objatlas.core.paths import PathLike, user_path
from objatlas.core.types import Floats, Mask, Rows
from objatlas.export.summary import summary_html, summary_text
from objatlas.pipeline.discover import Run
from objatlas.pipeline.items import Item, Member, Object
from objatlas.pipeline.pictures import MAP_NAME
from objatlas.pipeline.result import Category, Result
from objatlas.pipeline.stored import Stored
from objatlas.store.catalogue import open_catalogue

if TYPE_CHECKING:
    from objatlas.pipeline.words import Histograms


class Contents:
    """The result as it was last read, on which the other parts of `Project` build."""

    def __init__(
        self, path: PathLike, last_run: Run | None = None, _result: Result | None = None
    ) -> None:
        self.path = user_path(path).absolute()
        self.last_run = last_run
        self._result = _result or self._read()

    def _read(self) -> Result:
        with open_catalogue(self.path) as catalogue:
            return Result(self.path, catalogue)

    @cached_property
    def _result(self) -> Result:
        return self._read()

    @cached_property
    def _opened(self) -> Stored:
        """For masks, which come many at a time."""
        return self._stored

    @property
    def _stored(self) -> Stored:
        return Stored(self.path, self._result)

    def __getstate__(self) -> dict[str, object]:
        """Locks, open files and models cannot be copied, and are made again when needed."""
        return {
            k: v for k, v in vars(self).items() if k not in ("_editor", "_opened", "_searchers")
        }

    def _forget(self) -> None:
        """The result is read again when it is next needed."""
        self.__dict__.pop("_result", None)
        self.__dict__.pop("_opened", None)
        self.__dict__.pop("_searchers", None)

    @property
    def source(self) -> Path:
        """The folder of pictures, or the .npy, that the project describes."""
        return self._result.source

    @property
    def items(self) -> list[Item]:
        """One per file found, skipped ones included, by path; or one per row of vectors."""
        return list(self._result.items)

    @property
    def objects(self) -> list[Object]:
        """By path, then best first. A project of whole pictures has none."""
        return list(self._result.objects)

    @property
    def categories(self) -> list[Category]:
        """Those that have members, by id."""
        return list(self._result.categories)

    @property
    def outliers(self) -> list[Member]:
        """The items or objects that are like no other, oddest first."""
        return self._result.outliers()

    @property
    def levels(self) -> dict[int, dict[str, int]]:
        """Each member's label, by its id, at each level: 0 is the categories, below it coarser."""
        return self._result.levels()

    @property
    def map_shape(self) -> tuple[int, int]:
        """The map's rows and columns."""
        return self._result.map_shape

    @property
    def map_picture(self) -> Path:
        """The JPEG of the map, as the last `discover` drew it."""
        return self.path / MAP_NAME

    def vectors(self) -> Floats:
        """One row for each item whose status is "ok", in the order of `items`; or, where objects
        are grouped, for each of `objects`."""
        return self._stored.vectors(self._result.keys)

    def mask(self, one: Object) -> Mask | None:
        """The object's pixels in its full-size, upright picture. A given or drawn box has none."""
        if not isinstance(one, Object):
            raise UsageError(f"a mask belongs to one of the project's objects, not to {one!r}")
        seen = self._result.sightings(one.path) if one.path in self._result.contents else ()
        if [(s.box, s.score) for s in seen[one.number : one.number + 1]] != [(one.box, one.score)]:
            raise ObjatlasError(f"{one.id} is not among this project's objects as they are now")
        if not self._opened.has_mask(one):
            return None
        return self._opened.mask([one], self._opened.size(one.path))

    def _words(self) -> "Histograms":
        if not (histograms := self._stored.histograms):
            raise ObjatlasError(f"{self.path} has no visual words: only the bof recipe makes them")
        return histograms

    def histograms(self) -> Rows:
        """The bof recipe's normalised word counts, of which `vectors` are leading components."""
        return self._words().histograms(self._result.keys)

    def codebook(self) -> Floats:
        """The bof recipe's (words, 128) visual words."""
        return self._words().words.codebook.copy()

    def summary(self) -> str:
        """The text that the discover command prints."""
        return summary_text(self.path, self._result, self.last_run)

    def __repr__(self) -> str:
        items, categories = len(self._result.entries), len(self._result.sizes())
        return f"<Project {str(self.path)!r}: {items} items, {categories} categories>"

    def _repr_html_(self) -> str:
        return summary_html(self.path, self._result, self.last_run)
