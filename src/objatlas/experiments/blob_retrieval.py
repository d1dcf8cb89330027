"""Blobworld's retrieval on Corel, beside a global colour histogram and the default encoder."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from objatlas.core.errors import ObjatlasError
from objatlas.core.options import Reproducing
from objatlas.core.threads import serial_filters, thread_pool
from objatlas.core.types import Floats, Ints, Pixels
from objatlas.experiments.datasets import DataSet, find_folder
from objatlas.experiments.report import Cell, Report
from objatlas.experiments.study import Study
from objatlas.figures.grid import draw_grid
from objatlas.figures.style import FAINT_TEXT, TEXT
from objatlas.imaging.colour import to_lab
from objatlas.imaging.reader import decoder_settings, read_picture
from objatlas.pipeline.blob_indexing import VIEW
from objatlas.pipeline.progress import progress_bar
from objatlas.pipeline.scan import scan
from objatlas.segmentation.blob_matching import BlobIndex, blob_scores
from objatlas.segmentation.blobs import Blobs, colour_histograms, find_blobs
from objatlas.store.files import written_whole

_TOP = 10
_KNOWN_THEMES = ("dinosaurs", "elephants", "flowers", "horses")
_QUICK_THEMES, _QUICK_PICTURES = 3, _TOP + 1
_EXAMPLES, _SHOWN_HITS, _CELL = 6, 6, (192, 144)


@dataclass(frozen=True)
class _Seen:
    """A picture in one form of Blobworld."""

    blobs: Blobs
    histogram: Floats  # of all its pixels


def corel(data: Path) -> DataSet:
    """The pictures of Wang, Li and Wiederhold, in a folder for each theme."""

    def holds_them(folder: Path) -> bool:
        return all((folder / theme).is_dir() for theme in _KNOWN_THEMES)

    what = f"Corel's pictures in a folder for each theme, such as {', '.join(_KNOWN_THEMES)}"
    folder = find_folder(data, holds_them, what)
    pictures = DataSet(folder, [file.path for file in scan(folder) if file.path.count("/") == 1])
    if len(pictures.paths) <= _TOP or len(set(pictures.classes)) < 2:
        raise ObjatlasError(f"{folder} needs two themes and over {_TOP} pictures: unpack it again")
    return pictures


def blobworld_retrieval(data: Path, to: Path, options: Reproducing) -> list[Report]:
    """Returns the table, and writes a sheet of queries and their matched blobs into `to`."""
    pictures, study = corel(data), Study(data, to / "work", options)
    if options.quick:
        pictures = pictures.sample(_QUICK_PICTURES, _QUICK_THEMES, options.seed)
    to.mkdir(parents=True, exist_ok=True)
    tables: dict[str, Floats] = {}
    if study.runs("dino"):  # First, so that a missing model is not found out last.
        with study.describe(pictures, "corel", "dino") as described:
            vectors = described.shards.vectors(described.contents)
        tables["encoder"] = vectors @ vectors.T
    with decoder_settings(options.max_pixels), serial_filters():
        seen = {paper: _look_at(pictures, paper, options) for paper in (False, True)}
        sheet = _draw_examples(pictures, [one.blobs for one in seen[False]])
    with written_whole(to / "blobworld-retrieval-examples.png") as partial:
        sheet.save(partial, "PNG")
    for paper, own in seen.items():
        tables |= {name + ", paper's form" * paper: table for name, table in _tables(own, paper)}
    return [_report(pictures, tables)]


def precisions(scores: Floats, themes: list[str]) -> Floats:
    """For each row of an (n, n) table, the share of its best ten others that have its theme."""
    names = np.array(themes)
    return (names[_ranked_others(scores)[:, :_TOP]] == names[:, None]).mean(axis=1)


def _ranked_others(scores: Floats) -> Ints:
    # Pictures come theme by theme, so their own order must not break ties.
    mixed = np.random.default_rng(0).permutation(len(scores))
    order = mixed[np.argsort(-scores[:, mixed], axis=1, kind="stable")]
    return order[order != np.arange(len(order))[:, None]].reshape(len(order), -1)


def _read(pictures: DataSet, path: str) -> Pixels:
    """At the size that a project's index reads."""
    return read_picture(pictures.folder / path, VIEW.size).pixels


def _look_at(pictures: DataSet, paper: bool, options: Reproducing) -> list[_Seen]:
    def look(path: str) -> _Seen:
        pixels = _read(pictures, path)
        blobs = find_blobs(pixels, paper=paper, seed=options.seed)
        [histogram] = colour_histograms(to_lab(pixels), np.zeros(pixels.shape[:2], int))
        advance()
        return _Seen(replace(blobs, labels=blobs.labels.astype(np.int8)), histogram)

    title = "Blobs, paper's form" if paper else "Finding blobs"
    with (
        progress_bar(title, len(pictures.paths), options.progress) as advance,
        thread_pool(options.threads) as pool,
    ):
        return list(pool.map(look, pictures.paths))


def _central(blobs: Blobs) -> list[int]:
    """The blob that fills most of the middle ninth, where a photographer puts the subject."""
    middle = blobs.labels[tuple(slice(n // 3, n - n // 3) for n in blobs.labels.shape)]
    return [int(np.bincount(middle[middle >= 0], minlength=1).argmax())]


def _central_and_background(blobs: Blobs) -> list[int]:
    [subject] = _central(blobs)
    return [subject, *[number for number in range(len(blobs)) if number != subject][:1]]


_QUERIES: dict[str, Callable[[Blobs], list[int] | None]] = {
    "blobs, whole picture": lambda _: None,
    "one blob": _central,
    "two blobs": _central_and_background,
}


def _tables(seen: list[_Seen], paper: bool) -> Iterator[tuple[str, Floats]]:
    """For each kind of query, every picture's score against every other."""
    pictures = [one.blobs for one in seen]
    index = BlobIndex.of(pictures, paper=paper)
    for name, choose in _QUERIES.items():
        yield name, np.array([index.match(query, choose(query)).scores for query in pictures])
    colours, plain = np.array([one.histogram for one in seen]), np.zeros((len(seen), 2))
    yield "global histogram", blob_scores(colours, plain, colours, plain, paper=paper)


def _report(pictures: DataSet, tables: dict[str, Floats]) -> Report:
    themes = np.array(pictures.classes)
    members = {"all": np.full(len(themes), True)} | {
        t: themes == t for t in dict.fromkeys(pictures.classes)
    }
    found = {name: precisions(table, pictures.classes) for name, table in tables.items()}
    cells = [
        Cell(name, theme, "Query", [float(values[own].mean())])
        for name, values in found.items()
        for theme, own in members.items()
    ]
    notes = [
        f"Each of {len(themes)} pictures is a query against the others, and a hit of its own theme "
        "is right. The whole picture is what `search --by blobs` asks for when no blob is named. "
        "One blob is the one that fills most of the middle ninth; two blobs add the largest of the "
        "rest, and both must match. The global histogram has the blobs' bins and distance."
    ]
    title = "Retrieval by blobs: Corel"
    return Report("blobworld-retrieval", title, "theme", f"Precision at {_TOP}", notes, cells)


def _draw_examples(pictures: DataSet, blobs: list[Blobs]) -> Image.Image:
    """One-blob queries at even steps through the set, not the best ones."""
    index, themes = BlobIndex.of(blobs), pictures.classes
    tiles, captions, colours = [], [], []
    for query in np.linspace(0, len(blobs) - 1, _EXAMPLES).astype(int).tolist():
        matches = index.match(blobs[query], _central(blobs[query]))
        hits = [hit for hit in matches.best(_SHOWN_HITS + 1) if hit != query][:_SHOWN_HITS]
        for shown in (query, *hits):
            pixels = _read(pictures, pictures.paths[shown])
            blob = matches.chosen[0] if shown == query else matches.blobs[0, shown]
            lit = (blobs[shown].labels == blob)[..., None]
            tiles.append(Image.fromarray(np.where(lit, pixels, pixels // 4)))
            score = "query" if shown == query else f"{matches.scores[shown]:.2f}"
            captions.append(f"{themes[shown]}: {score}")
            colours.append(TEXT if themes[shown] == themes[query] else FAINT_TEXT)
    return draw_grid(tiles, _SHOWN_HITS + 1, _CELL, captions, colours)
