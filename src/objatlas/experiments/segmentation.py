"""The three segmenters, as they are by default and as their papers have them, against truth."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from objatlas import segmentation as segmenters
from objatlas.core.options import Reproducing
from objatlas.core.segmenting import Segmenting
from objatlas.core.threads import serial_filters, thread_pool
from objatlas.core.types import Ints
from objatlas.experiments.report import Cell, Report
from objatlas.experiments.segmentation_data import Segmented, bsds500, outex
from objatlas.experiments.segmentation_layouts import other_layouts
from objatlas.figures.segments import draw_comparison
from objatlas.metrics.segmentation import (
    covering,
    pixel_accuracy,
    rand_index,
    variation_of_information,
)
from objatlas.pipeline.progress import progress_bar
from objatlas.store.files import written_whole
from objatlas.store.records import counted

Found = dict[str, list[Ints]]  # by form, a label image for each picture

_FORMS = {
    method + ", paper's form" * paper: Segmenting(method=method, paper=paper)
    for method in ("gabor", "gmrf", "blobworld")
    for paper in (False, True)
}
_BSDS_SCORES = {"covering": covering, "PRI": rand_index, "VI": variation_of_information}
_LAYOUTS, _QUICK_PICTURES, _EXAMPLES = 24, 2, 3
_COUNTS = "Regions found"


def segmentation(data: Path, to: Path, options: Reproducing) -> list[Report]:
    """Returns the tables, and writes a sheet of examples into `to`."""
    most = _QUICK_PICTURES if options.quick else None
    photographs, mosaics = bsds500(data, most), outex(data, most)
    with serial_filters():
        layouts = other_layouts(mosaics, most or _LAYOUTS, options.seed)
    sets = {"BSDS500": photographs, "Outex": mosaics, "Other layouts": layouts}
    estimated = {name: _segment(name, one, False, options) for name, one in sets.items()}
    textures = {name: sets[name] for name in ("Outex", "Other layouts")}
    given = {name: _segment(name, one, True, options) for name, one in textures.items()}

    to.mkdir(parents=True, exist_ok=True)
    _draw_examples(sets, estimated, to / "segmentation-examples.png")
    return [_bsds(photographs, estimated["BSDS500"]), _textures(textures, given, estimated)]


def _segment(name: str, pictures: list[Segmented], given: bool, options: Reproducing) -> Found:
    def one(form: Segmenting, picture: Segmented) -> Ints:
        form = replace(form, regions=picture.regions if given else None, seed=options.seed)
        labels = getattr(segmenters, form.method)(picture.pixels, **form.arguments)
        advance()
        return labels.astype(np.uint16)

    title, total = name + ", told" * given, len(_FORMS) * len(pictures)
    with (
        serial_filters(),
        progress_bar(title, total, options.progress) as advance,
        thread_pool(options.threads) as pool,
    ):
        running = {n: pool.map(one, [form] * len(pictures), pictures) for n, form in _FORMS.items()}
        return {form: list(labels) for form, labels in running.items()}


def _bsds(pictures: list[Segmented], found: Found) -> Report:
    found = found | {"one region": [np.zeros_like(picture.truths[0]) for picture in pictures]}
    cells = [
        _cell(form, name, "Scores", [*map(score, labels, (one.truths for one in pictures))])
        for form, labels in found.items()
        for name, score in _BSDS_SCORES.items()
    ]
    cells += _counts("BSDS500", pictures, found)
    notes = [
        f"{counted(len(pictures), 'picture')}, with one setting for all. PRI is the probabilistic "
        "Rand index. VI is the variation of information in bits, and lower is better."
    ]
    title = "Segmenting photographs: BSDS500"
    return Report("segmentation-bsds500", title, "measure", "Per picture", notes, cells, False)


def _textures(
    sets: dict[str, list[Segmented]], given: dict[str, Found], estimated: dict[str, Found]
) -> Report:
    cells = []
    for name, pictures in sets.items():
        truths = [picture.truths for picture in pictures]
        for column, found in (("count given", given), ("count estimated", estimated)):
            for form, labels in found[name].items():
                cells.append(_cell(form, column, name, [*map(pixel_accuracy, labels, truths)]))
    for name, pictures in sets.items():
        cells += _counts(name, pictures, estimated[name])
    mosaics, layouts = map(len, sets.values())
    notes = [f"{counted(mosaics, 'mosaic')}, and {layouts} composed from their textures."]
    title, measure = "Segmenting textures: Outex", "Matched pixel accuracy, and regions"
    return Report("segmentation-outex", title, "measure", measure, notes, cells, False)


def _counts(name: str, pictures: list[Segmented], found: Found) -> list[Cell]:
    counts = {form: [one.max() + 1.0 for one in labels] for form, labels in found.items()}
    counts["truth"] = [np.mean([one.max() + 1 for one in picture.truths]) for picture in pictures]
    return [_cell(form, name, _COUNTS, each) for form, each in counts.items()]


def _cell(form: str, column: str, panel: str, per_picture: list[float]) -> Cell:
    return Cell(form, column, panel, [float(np.mean(per_picture))])


def _draw_examples(sets: dict[str, list[Segmented]], found: dict[str, Found], path: Path) -> None:
    """Pictures at even steps through each set, not the best ones."""
    shown = [
        (name, number)
        for name, pictures in sets.items()
        for number in np.unique(np.linspace(0, len(pictures) - 1, _EXAMPLES).astype(int))
    ]
    columns = {"truth": [sets[name][number].truths[0] for name, number in shown]}
    columns |= {form: [found[name][form][number] for name, number in shown] for form in _FORMS}
    sheet = draw_comparison([sets[name][number].pixels for name, number in shown], columns)
    with written_whole(path) as partial:
        sheet.save(partial, "PNG")
