"""The Python interface: all that the commands do."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TextIO, get_args

from objatlas.core.errors import ObjatlasError, UsageError
from objatlas.core.options import (
    DEFAULT_PORT,
    Exporting,
    Format,
    Options,
    Predicting,
    Running,
    Table,
)
from objatlas.core.paths import PathLike, user_path
from objatlas.core.types import Floats, Mask, Rows
from objatlas.corrections import Corrections
from objatlas.export import csv
from objatlas.export.destination import refuse_to_overwrite
from objatlas.export.summary import summary_html, summary_text
from objatlas.pipeline.discover import Run, run_discovery
from objatlas.pipeline.listing import Item, Listing, Member, Object
from objatlas.pipeline.pictures import MAP_NAME, redraw
from objatlas.pipeline.result import Category, Result
from objatlas.pipeline.stored import Stored
from objatlas.pipeline.vectors import is_vector_file
from objatlas.review.editor import Editor
from objatlas.review.labels import Labels
from objatlas.store.catalogue import open_catalogue

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from objatlas.atlas.server import Atlas
    from objatlas.pipeline.blob_query import Blob
    from objatlas.pipeline.blob_search import BlobSearcher
    from objatlas.pipeline.evaluate import Evaluation
    from objatlas.pipeline.search import Hit, Searcher
    from objatlas.pipeline.words import Histograms

_log = logging.getLogger("objatlas")


def _name(model: PathLike | None) -> str | None:
    return None if model is None else os.fspath(model)


def _picture(picture: object) -> Path:
    if not isinstance(picture, str | os.PathLike):
        raise UsageError(f"blobs are found in a picture's file, not in a {type(picture).__name__}")
    return user_path(picture)


def _on_the_cpu(running: dict[str, Any]) -> Running:
    if (chosen := Running(**running)).device not in ("auto", "cpu"):
        raise UsageError("blobs are found on the CPU: leave --device out")
    return chosen


def _target(to: PathLike | TextIO | None) -> Path | TextIO | None:
    return user_path(to) if isinstance(to, str | os.PathLike) else to


class Project(Corrections):
    """A project as it stood when it was opened, or last edited. `discover` and `open` make one."""

    def __init__(
        self, path: PathLike, last_run: Run | None = None, _result: Result | None = None
    ) -> None:
        self.path = user_path(path).absolute()
        self.last_run = last_run
        self._result = _result or self._read()
        self._blob_searcher: BlobSearcher | None = None

    def _read(self) -> Result:
        with open_catalogue(self.path) as catalogue:
            return Result(self.path, catalogue)

    @cached_property
    def _result(self) -> Result:  # type: ignore[override]
        return self._read()

    @cached_property
    def _opened(self) -> Stored:
        """For masks, which come many at a time."""
        return self._stored

    @cached_property
    def _searchers(self) -> "dict[tuple[str | None, Running], Searcher]":
        return {}

    @property
    def _stored(self) -> Stored:
        return Stored(self.path, self._result)

    @property
    def source(self) -> Path:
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
        return self._result.map_shape

    @property
    def map_picture(self) -> Path:
        return self.path / MAP_NAME

    def vectors(self) -> Floats:
        """One row for each item whose status is "ok", in the order of `items`; or, where objects
        are grouped, for each of `objects`."""
        return self._stored.vectors(self._result.keys)

    def mask(self, one: Object) -> Mask | None:
        """The object's pixels in its full-size, upright picture. A given or drawn box has none."""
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

    def predict(
        self,
        source: PathLike,
        to: PathLike | TextIO | None = None,
        *,
        model: PathLike | None = None,
        **options: Any,
    ) -> list[Item]:
        """Categories for a folder of new pictures, or an .npy, without adding them.

        `to` also writes them as CSV. `model` is needed only if its folder has moved. `options` are
        device, workers, max_pixels and progress; and boxes and min_score, if the project had boxes.
        """
        return self._predict("csv", source, to, model, options).items

    def predict_objects(
        self,
        source: PathLike,
        to: PathLike | TextIO | None = None,
        *,
        model: PathLike | None = None,
        **options: Any,
    ) -> list[Object]:
        """Like `predict`, with a row for each object in the new pictures."""
        return self._predict("objects-csv", source, to, model, options).objects

    def _predict(
        self,
        format: Table,
        source: PathLike,
        to: PathLike | TextIO | None,
        model: PathLike | None,
        options: dict[str, Any],
    ) -> Listing:
        from objatlas.pipeline.predict import predict

        mark, target = csv.mark(format, self._result), _target(to)
        if isinstance(target, Path):
            refuse_to_overwrite(target, mark)
        listing, notes = predict(
            Stored(self.path, self._result, _name(model)), user_path(source), Predicting(**options)
        )
        for note in notes:
            _log.warning(note)
        if target is not None:
            csv.write_csv(listing, format, target)
        return listing

    def search(
        self,
        query: "PathLike | ArrayLike",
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

        `query` may also be a path in `items`. A project of whole pictures reads its hits again to
        find the matching regions, unless `locate` is false. `model` and `running` are as for
        `predict`.

        By "blobs", the query is the blobs that `box` mostly covers, those under `points` x, y, and
        those numbered in `blobs`; or else the whole picture. A hit must `match` all of them, or
        any. Both weights are 1 by default. The first such search finds every picture's blobs.
        """
        from objatlas.pipeline.search import Searcher

        if by not in (None, "dino", "blobs"):
            raise UsageError(f"by must be dino or blobs, not {by!r}")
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
        settings = _name(model), Running(**running)
        if settings not in self._searchers:
            self._searchers[settings] = Searcher(
                Stored(self.path, self._result, settings[0]), settings[1]
            )
        if isinstance(query, str | os.PathLike | Integral):
            query = user_path(query if isinstance(query, os.PathLike) else str(query))
        return self._searchers[settings].search(query, box, top, locate)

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

    def blobs(self, picture: PathLike, **running: Any) -> "list[Blob]":
        """The blobs of any picture, or of a path in `items`, largest first, as `search` numbers
        them. No other picture is read."""
        return self._by_blobs().blobs(_picture(picture), _on_the_cpu(running))

    def export(
        self, format: Format = "csv", to: PathLike | TextIO | None = None, **options: Any
    ) -> str:
        """Write the result, and say what was written. Only an earlier export is overwritten.

        The tables go by default to categories.csv and objects.csv. The training sets take
        validation, seed, confirmed_only and min_confidence; all take workers and progress.
        """
        chosen, target = Exporting(**options), _target(to)
        if format not in get_args(Format):
            raise UsageError(f"unknown format {format!r}: use {', '.join(get_args(Format))}")
        if format in ("csv", "objects-csv", "site") and chosen.is_selective:
            raise UsageError(f"{format} holds everything, so it takes no split and no filter")
        if format in ("csv", "objects-csv"):
            usual = Path("objects.csv" if format == "objects-csv" else "categories.csv")
            csv.write_csv(self._result, format, target or usual)
            return ""
        if not isinstance(target, Path):
            raise UsageError(f"{format} needs a path to write to: give --to")
        if format == "site":
            from objatlas.atlas.site import write_site

            return write_site(self.path, target, chosen)
        from objatlas.export.training import export_training_set

        with open_catalogue(self.path) as catalogue:
            # A training set must not miss what has been corrected in the atlas since.
            if not self._result.is_current(catalogue):
                self._forget()
        return export_training_set(self._stored, format, target, chosen)

    def serve(
        self,
        port: int = DEFAULT_PORT,
        host: str = "127.0.0.1",
        *,
        token: str | None = None,
        allow_hosts: Sequence[str] = (),
        model: PathLike | None = None,
        **running: Any,
    ) -> "Atlas":
        """Start the atlas in the background. A host other than loopback always gets a token."""
        from objatlas.atlas.server import Atlas
        from objatlas.atlas.session import Session

        session = Session(self.path, _name(model), Running(**running))
        return Atlas(session, host, port, token, allow_hosts)

    def evaluate(
        self,
        truth: PathLike | Mapping[str, object] | None = None,
        column: str | None = None,
        *,
        masks: PathLike | None = None,
    ) -> "Evaluation":
        """Score against class folders, a CSV, an .npy of labels, or a mapping of path to class.

        Objects are also scored against COCO JSON, Pascal VOC XML, or a folder of masks.
        """
        from objatlas.pipeline.evaluate import evaluate

        given = truth if truth is None or isinstance(truth, Mapping) else user_path(truth)
        return evaluate(self._stored, given, column, None if masks is None else user_path(masks))

    def summary(self) -> str:
        return summary_text(self.path, self._result, self.last_run)

    def __repr__(self) -> str:
        items, categories = len(self._result.entries), len(self._result.categories)
        return f"<Project {str(self.path)!r}: {items} items, {categories} categories>"

    def _repr_html_(self) -> str:
        return summary_html(self.path, self._result, self.last_run)


def discover(
    source: PathLike,
    out: PathLike | None = None,
    *,
    regroup: bool = False,
    moved: bool = False,
    labels: PathLike | None = None,
    column: str | None = None,
    **options: Any,
) -> Project:
    """Find the categories in a folder of pictures, or in an .npy of vectors.

    The project goes to `out`, by default ./<source name>.atlas. Calling again resumes, or takes in
    what has changed while old pictures keep their categories; `regroup` starts the grouping
    afresh. `moved` says that the project's source now lies at `source`. `labels` is a CSV of
    classes that are known already, in `column` if that is not plain. `options` are the
    command's: categories, method, seed, recipe, device, workers, scheduler, max_pixels and
    progress; model, size, precision, objects, boxes and min_score for the dino recipe; detector,
    resolution, regions, oriented, root_sift, codebook, words, pyramid, drop_static and normalise
    for bof.
    """
    given = Path(os.path.abspath(user_path(source)))  # noqa: PTH100 (a link keeps its own name)
    name = given.stem if is_vector_file(given) else given.name
    folder = user_path(f"./{name}.atlas" if out is None else out)
    if "model" in options:
        options["model"] = os.fspath(options["model"])
    chosen, source = Options(**options), user_path(source).resolve()
    known = None if labels is None else Labels(user_path(labels), source, column)
    run, result = run_discovery(source, folder, chosen, regroup=regroup, moved=moved)
    if known:
        Editor(folder).edit(known.apply)
        run = replace(run, notes=(*run.notes, *known.notes))
        result = redraw(folder)
    return Project(folder, run, result)


def open(project: PathLike) -> Project:
    """Open a project that `discover` made."""
    return Project(project)
