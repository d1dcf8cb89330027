"""Running a paper's experiments by name."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from objatlas.core.errors import ObjatlasError, UsageError
from objatlas.core.options import Reproducing
from objatlas.core.paths import user_path
from objatlas.experiments import (
    blob_retrieval,
    datasets,
    discovery_tables,
    neighbour_tables,
    segmentation_data,
)
from objatlas.experiments.constellation_tables import tables
from objatlas.experiments.constellation_trials import Trials
from objatlas.experiments.illustrations import illustrations
from objatlas.experiments.mixed_classes import audet
from objatlas.experiments.r_caltech import SIZES, SMALL_SIZES, Scenes
from objatlas.experiments.report import Report
from objatlas.experiments.segmentation import segmentation
from objatlas.experiments.study import QUICK_CLASSES, QUICK_PICTURES, Study
from objatlas.store.files import claim_folder, written_whole
from objatlas.store.records import printable

Experiment = Callable[[], Iterable[Report]]

_TABLES: dict[str, Callable[[Study], list[Report]]] = {
    "detectors": neighbour_tables.detectors,
    "table1": neighbour_tables.table1,
    "table2": discovery_tables.table2,
    "table3": discovery_tables.table3,
    "figure10": discovery_tables.figure10,
}
_OF_THE_REVIEW = ("segmentation", "blobworld-retrieval", "weber", "fergus", "audet")
_NAMES = (*_TABLES, "pictures", "kinnunen", "r-caltech", *_OF_THE_REVIEW)
_NEEDS = {
    "table2": ("caltech256",),
    "pictures": ("protocol",),
    "kinnunen": ("caltech256", "protocol", "randomised"),
}
_RESULTS_MARK, _SCENES_MARK = "REPRODUCED.txt", "R-CALTECH.txt"


def reproduce(
    name: str, data: str | os.PathLike[str], to: str | os.PathLike[str], **options: Any
) -> list[Report]:
    """Write an experiment's tables and pictures into `to`, and return its tables.

    `options` are the command's. Calling again does only what is left.
    """
    chosen, data, to = Reproducing(**options), user_path(data), user_path(to)
    if name not in _NAMES:
        raise UsageError(f"the experiment must be one of {', '.join(_NAMES)}, not {name!r}")
    if chosen.small and name != "r-caltech":
        raise UsageError("small belongs to r-caltech: leave it out")
    if name == "r-caltech":
        _write_r_caltech(data, to, chosen)
        return []
    # Missing data is refused here, before the folder is touched and not after the first tables.
    run = (_of_the_review if name in _OF_THE_REVIEW else _of_kinnunen)(name, data, to, chosen)
    claim_folder(to, _RESULTS_MARK, "From objatlas reproduce. The folder work may be deleted.\n")
    reports = []
    for report in run():
        report.notes.append(_conditions(chosen))
        report.save(to)
        reports.append(report)
    return reports


def _of_kinnunen(name: str, data: Path, to: Path, options: Reproducing) -> Experiment:
    study = Study(data, to / "work", options)
    for part in _NEEDS.get(name, ("protocol", "randomised")):
        getattr(study, part)

    def run() -> Iterator[Report]:
        for table, experiment in _TABLES.items():
            yield from experiment(study) if name in (table, "kinnunen") else ()
        if name in ("pictures", "kinnunen"):
            for figure, picture in illustrations(study).items():
                with written_whole(to / f"{figure}.png") as file:
                    picture.save(file, "PNG")

    return run


def _of_the_review(name: str, data: Path, to: Path, options: Reproducing) -> Experiment:
    if name == "segmentation":
        for load in (segmentation_data.bsds500, segmentation_data.outex):
            load(data, 1)
        return partial(segmentation, data, to, options)
    if name == "blobworld-retrieval":
        blob_retrieval.corel(data)
        return partial(blob_retrieval.blobworld_retrieval, data, to, options)
    trials = Trials(data, to, options)
    return partial(audet, trials) if name == "audet" else partial(tables, name, trials)


def _conditions(options: Reproducing) -> str:
    flags = [f"--seed {options.seed}", *["--quick"] * options.quick]
    for name in ("recipe", "model", "backgrounds"):
        if (value := getattr(options, name)) != getattr(Reproducing, name):
            flags.append(f"--{name} {printable(str(value))}")
    return f"Run with `{' '.join(flags)}`."


def _write_r_caltech(data: Path, to: Path, options: Reproducing) -> None:
    pictures = datasets.caltech101(data)
    if options.quick:
        pictures = pictures.sample(QUICK_PICTURES, QUICK_CLASSES, options.seed)
    outlines, grounds = (
        datasets.contours(pictures, data),
        datasets.landscapes(data, options.backgrounds),
    )
    scenes = Scenes(
        pictures, outlines, grounds, options.seed, SMALL_SIZES if options.small else SIZES
    )
    text = f"Randomised Caltech-101, from objatlas reproduce r-caltech ({scenes.key()}).\n"
    mark = to / _SCENES_MARK
    if mark.exists() and mark.read_text(encoding="utf-8") not in ("", text):
        raise ObjatlasError(f"{to} was made from other data or options: give --to a new folder")
    if not mark.exists():  # Mending a damaged picture afterwards would make it other data.
        scenes.check(options)
    claim_folder(to, _SCENES_MARK, text)
    scenes.write(to, options)
