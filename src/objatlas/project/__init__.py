"""The Python interface: all that the commands do."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO, get_args

from objatlas.core.errors import ObjatlasError, UsageError
from objatlas.core.options import DEFAULT_PORT, Exporting, Format, Options, Running
from objatlas.core.paths import PathLike, user_path
from objatlas.export import csv
from objatlas.pipeline.discover import run_discovery
from objatlas.pipeline.pictures import redraw
from objatlas.pipeline.vectors import is_vector_file
from objatlas.project.arguments import destination, model_name
from objatlas.project.corrections import Corrections
from objatlas.project.predictions import Predictions
from objatlas.project.searches import Searches
from objatlas.review.editor import Editor
from objatlas.review.labels import Labels
from objatlas.store.catalogue import open_catalogue
from objatlas.store.folder import is_project

if TYPE_CHECKING:
    from objatlas.atlas.server import Atlas
    from objatlas.pipeline.evaluate import Evaluation


class Project(Corrections, Predictions, Searches):
    """A project as it stood when it was opened, or last edited. `discover` and `open` make one."""

    def export(
        self, format: Format = "csv", to: PathLike | TextIO | None = None, **options: Any
    ) -> str:
        """Write the result, and say what was written. Only an earlier export is overwritten.

        The tables go by default to categories.csv and objects.csv. The training sets take
        validation, seed, confirmed_only and min_confidence; all take workers and progress.
        """
        chosen, target = Exporting(**options), destination(to)
        if format not in get_args(Format):
            raise UsageError(f"unknown format {format!r}: use {', '.join(get_args(Format))}")
        if format in ("csv", "objects-csv", "site") and chosen.is_selective:
            raise UsageError(f"{format} holds everything, so it takes no split and no filter")
        if format in ("csv", "objects-csv"):
            if isinstance(target, Path) and target.suffix.lower() == ".parquet":
                raise UsageError(f"{target} would hold {format}: give --format parquet")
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

        session = Session(self.path, model_name(model), Running(**running))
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


def _usual_project(source: PathLike) -> Path:
    given = Path(os.path.abspath(user_path(source)))  # noqa: PTH100 (a link keeps its own name)
    return Path(f"{given.stem if is_vector_file(given) else given.name}.atlas")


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
    for bof; segments and parts for constellation.
    """
    if not isinstance(source, str | os.PathLike):
        raise UsageError(
            f"the source is the path of a folder or an .npy, not of type {type(source).__name__}: "
            "for vectors in memory, use AutoCluster"
        )
    if column is not None and labels is None:
        raise UsageError("column applies to a CSV of labels: add --labels, or leave it out")
    folder = _usual_project(source) if out is None else user_path(out)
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
    path, usual = user_path(project), _usual_project(project)
    if not is_project(path) and is_project(usual):
        raise ObjatlasError(f"{path} is not an objatlas project: did you mean {usual}?")
    return Project(project)
