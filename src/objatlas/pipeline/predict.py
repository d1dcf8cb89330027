"""Categories for new pictures or vectors, leaving the project as it is."""

from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np

from objatlas.categories.classifier import Classifier
from objatlas.categories.growth import founders
from objatlas.categories.layout import place_on_map
from objatlas.categories.outliers import belonging, oddness, sampled_gaps
from objatlas.categories.space import Space
from objatlas.core.devices import choose_device
from objatlas.core.errors import ObjatlasError, UsageError
from objatlas.core.options import Predicting
from objatlas.core.threads import serial_algebra
from objatlas.core.types import Floats
from objatlas.numeric.blocks import over_blocks
from objatlas.numeric.groups import group_means
from objatlas.numeric.nearest import Device
from objatlas.pipeline.box_files import read_box_file
from objatlas.pipeline.listing import Listing
from objatlas.pipeline.marks import Marks
from objatlas.pipeline.result import Result, stored_map
from objatlas.pipeline.scan import scan_either
from objatlas.pipeline.stored import Stored
from objatlas.pipeline.strangers import Described, Strangers
from objatlas.pipeline.vectors import is_vector_file, read_vectors, vector_entries
from objatlas.store.ledger import CONFIRMED
from objatlas.store.records import Assignment, Content
from objatlas.store.table import Table


def predict(stored: Stored, source: Path, options: Predicting) -> tuple[Listing, list[str]]:
    """Content that the project holds gets the answer that it has there. The notes are on boxes."""
    result = stored.result
    if result.has_pictures == is_vector_file(source):
        needs = "pictures" if result.has_pictures else "an .npy file of vectors"
        raise ObjatlasError(f"this project can only predict for {needs}, not for {source}")
    if bool(options.boxes) != (result.object_source == "given"):
        made, remedy = ("without", "leave it out") if options.boxes else ("with", "give it too")
        raise UsageError(f"this project was made {made} --boxes: {remedy}")
    if not len(result.table):
        raise ObjatlasError("this project has no categories to predict: all are empty")
    if result.has_pictures:
        (source, files), marks = scan_either(source), None
        if options.boxes:
            paths = (file.path for file in files)
            marks = Marks.matched(read_box_file(options.boxes), source.resolve(), paths)
        new = Strangers(stored, options).describe(source, files, marks, options.min_score)
    else:
        new = _rows(stored, source)
    assignments = result.assignments | _assign(stored, new.vectors, choose_device(options.device))
    listing = Listing(new.entries, assignments, new.findings, result.object_source, result.ledger)
    listing.home = result
    return listing, new.notes


def _rows(stored: Stored, source: Path) -> Described:
    rows, width = read_vectors(source), stored_map(stored.result.settings).centres.shape[1]
    if rows.shape[1] != width:
        raise ObjatlasError(f"{source} has {rows.shape[1]} dimensions, and the project {width}")
    entries, held = vector_entries(rows), set(stored.result.keys)
    pairs = zip(entries, rows, strict=True)
    vectors = {e.content: row for e, row in pairs if e.content and e.content not in held}
    return Described(entries, vectors, {}, [])


def _originals(members: Table) -> Table:
    """A row for each original, in the order of their contents. It speaks for all its copies."""
    originals = members["original"].astype(bytes)
    order = np.lexsort((~members["duplicate_of"].astype(bool), originals))
    last = order[np.append(originals[order][1:] != originals[order][:-1], True)]
    return Table(**{n: members[n][last] for n in ("original", "category", "state", "joined_later")})


class _Fitted:
    """What predicting learns from a project. It is small, unlike the vectors that it comes from."""

    def __init__(self, held: Table, vectors: Floats, device: Device) -> None:
        self.originals = held["original"].tolist()
        self.ids, labels = np.unique(held["category"], return_inverse=True)
        late = held["joined_later"] & (held["state"] < CONFIRMED)
        defining = np.flatnonzero(founders(labels, late))
        self.space = space = Space.fit(vectors)
        self.classifier = Classifier.fit_lazily(
            lambda rows: over_blocks(lambda some: space.embed(vectors[some]), defining[rows]),
            labels[defining],
        )
        self.means, self.gaps = group_means(vectors, labels), sampled_gaps(vectors, device)


_fits: WeakKeyDictionary[Result, _Fitted] = WeakKeyDictionary()  # An edit makes a new result.


@serial_algebra()
def _assign(
    stored: Stored, new: dict[Content, Floats], device: Device
) -> dict[Content, Assignment]:
    if not new:
        return {}
    result, strangers = stored.result, np.array(list(new.values()))
    if fit := _fits.get(result):
        vectors = stored.vectors(fit.originals)
    else:
        held = _originals(result.table)
        vectors = stored.vectors(held["original"].tolist())
        fit = _fits[result] = _Fitted(held, vectors, device)
    points, odd = fit.space.embed(strangers), oddness(vectors, strangers, device, gaps=fit.gaps)
    found = fit.classifier.predict(points)
    confidence = fit.classifier.confidence(points, found) * belonging(odd)
    if stored.histograms:
        confidence[stored.histograms.vocabulary.are_blank(strangers)] = 0
    cells = [(0, 0)] * len(new)  # If every box was drawn by hand, there is no map.
    if len(result.assignments.table):
        cells = place_on_map(strangers, found, fit.means, stored_map(result.settings), device)
    return {
        content: Assignment(
            int(fit.ids[found[i]]), float(confidence[i]), *cells[i], content, oddness=float(odd[i])
        )
        for i, content in enumerate(new)
    }
