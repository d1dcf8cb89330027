"""From stored vectors to categories, map cells, duplicates and outliers.

Items are ordered by their content alone, so no name or order of files can affect the result.
"""

import json
from collections.abc import Callable, Container, Mapping

import numpy as np

from objatlas.categories.auto import Collection, find_categories, other_levels
from objatlas.categories.classifier import Classifier
from objatlas.categories.growth import NEW, extend_labels
from objatlas.categories.guided import FREE, follow, refine
from objatlas.categories.layout import grow_map, map_of_cells, place_on_map, train_map
from objatlas.categories.outliers import belonging, oddness
from objatlas.categories.space import Space
from objatlas.core.devices import choose_device
from objatlas.core.errors import ObjatlasError
from objatlas.core.options import Options
from objatlas.core.threads import serial_algebra
from objatlas.core.types import Floats, Ints, Prototypes, Rows
from objatlas.numeric.blocks import MANY_ROWS
from objatlas.numeric.groups import group_means, numbered_by_size
from objatlas.pipeline.copies import by_seniority, originals_of
from objatlas.pipeline.progress import progress_bar
from objatlas.pipeline.words import Histograms
from objatlas.store.ledger import GUESSED, Verdict
from objatlas.store.records import Assignment, Content
from objatlas.store.shards import Shards

_MOVED_AT_ONCE = 4096


@serial_algebra()
def group(
    contents: set[Content],
    shards: Shards,
    histograms: Histograms | None,
    options: Options,
    earlier: Mapping[Content, Assignment],
    earlier_map: Prototypes | None,
    verdicts: Mapping[Content, Verdict],
    first_free: int,
    compared: Container[Content],
) -> tuple[dict[Content, Assignment], Prototypes]:
    """Assign all contents. Those in `earlier` keep their category, confidence and cell.

    An earlier map with no weights is from another space, and gets them from its members.
    `verdicts` are from people's edits, which use no category from `first_free` up. `compared` is
    what the last grouping held.
    """
    device = choose_device(options.device)
    with progress_bar("Finding categories", 4, options.progress) as advance:
        ordered = by_seniority(contents, earlier, shards)
        known = np.array([earlier[c].category if c in earlier else NEW for c in ordered])
        vectors = shards.vectors(ordered)
        originals = originals_of(
            ordered, vectors, shards, device, _may_copy(ordered, known, earlier, compared)
        )
        distinct, places = np.unique(originals, return_inverse=True)
        known, rows = known[distinct], _compacted(vectors, distinct)
        if histograms:
            rows = histograms.histograms([ordered[i] for i in distinct])
        vectors = histograms.vocabulary.compact(rows) if histograms else rows
        collection = Collection.of(Space.fit(vectors).embed(vectors), device, bool(histograms))
        advance()

        is_new = known == NEW
        first_free = max(
            [first_free, *(assignment.category + 1 for assignment in earlier.values())]
        )
        edited = np.full((len(distinct), 2), (FREE, GUESSED))
        if verdicts:
            edited[:] = [verdicts.get(ordered[i], (FREE, GUESSED))[:2] for i in distinct]
        anchors = np.where(edited[:, 1] > GUESSED, edited[:, 0], FREE)
        if is_new.all():
            labels = clusters = first_free + _first_labels(collection, rows, options)
            if (anchors != FREE).any():
                labels = follow(collection.points, clusters, anchors)
                labels = refine(collection.points, labels, clusters, anchors != FREE)
        else:
            labels = np.where(edited[:, 0] == FREE, known, edited[:, 0])
        if (labels == NEW).any():
            later = np.array([c in earlier and earlier[c].joined_later for c in ordered], bool)
            may_found = None if options.categories else first_free
            labels = extend_labels(
                collection, labels, later[distinct] & (anchors == FREE), may_found
            )
        dense = np.unique(labels, return_inverse=True)[1]
        advance()

        odd = oddness(vectors, device=device, candidates=collection.neighbours)
        classifier = Classifier.fit(collection.points, dense)
        confidence = classifier.confidence(collection.points, dense) * belonging(odd)
        if histograms:
            confidence[histograms.vocabulary.are_blank(vectors)] = 0
        levels = _as_text(other_levels(collection, dense), len(dense))
        del collection
        advance()

        means = group_means(vectors, dense)
        if earlier_map is None:
            layout = train_map(vectors, dense, means, device)
        else:
            if not earlier_map.centres.size:
                old = [earlier[ordered[i]] for i in distinct[~is_new]]
                kept = np.array([(a.map_row, a.map_col) for a in old], int).reshape(-1, 2)
                earlier_map = map_of_cells(earlier_map, kept, vectors, dense, means, ~is_new)
            layout = grow_map(earlier_map, vectors, dense, means, is_new, device)
        cells = place_on_map(vectors, dense, means, layout, device)
        advance()

    del vectors, rows
    assignments = dict(earlier)
    columns = (column[places].tolist() for column in (labels, confidence, odd))
    for content, number, i, label, sureness, oddity in zip(
        ordered, originals.tolist(), places.tolist(), *columns, strict=True
    ):
        original, (row, col) = ordered[number], cells[i]
        late = bool(earlier) and label < first_free
        # An original comes before its copies, which take its place.
        if held := earlier.get(content) or assignments.get(original):
            sureness, late = held.confidence, held.joined_later
            row, col = held.map_row, held.map_col
            label = held.category if content in earlier else label
        assignments[content] = Assignment(
            label, sureness, row, col, original, late, oddity, levels[i]
        )
    return assignments, layout


def _may_copy(
    ordered: list[Content],
    known: Ints,
    earlier: Mapping[Content, Assignment],
    compared: Container[Content],
) -> Callable[[int, int], bool]:
    """A copy shares its original's category. In a large collection, pictures that the last grouping
    told apart are not compared again, which would take longer than all the rest."""
    apart = np.zeros(len(ordered), bool)
    if len(ordered) > MANY_ROWS and earlier:
        apart[:] = [c in compared and c in earlier and earlier[c].original == c for c in ordered]
    return lambda first, later: (
        known[later] in (NEW, known[first]) and not (apart[first] and apart[later])
    )


def _first_labels(collection: Collection, rows: Rows, options: Options) -> Ints:
    points, count = collection.points, options.categories
    if count and count > len(points):
        raise ObjatlasError(
            f"cannot make {count} categories of {len(points)} distinct items: lower --categories"
        )
    automatic = options.method == "auto"
    if automatic and options.recipe != "constellation":
        return find_categories(collection, count)
    from objatlas.categories.book import fit_book, none_empty  # The default needs none of it.

    if options.recipe == "constellation":
        from objatlas.constellation.sorting import classes_of

        labels = numbered_by_size(classes_of(np.asarray(rows)))
        count = count or int(labels.max()) + 1
    count = count or int(find_categories(collection).max()) + 1
    if options.method and not automatic:
        labels = fit_book(rows, options.method, count, options.seed, collection.device).labels
    return numbered_by_size(none_empty(points, labels, count))


def _as_text(levels: Mapping[int, Ints], count: int) -> list[str]:
    """Levels are nested, so rows that share the finest share their text."""
    finest = levels[max(levels)] if levels else np.zeros(count, int)
    texts = [
        json.dumps({level: int(labels[row]) for level, labels in levels.items()})
        for row in np.unique(finest, return_index=True)[1].tolist()
    ]
    return [texts[label] for label in finest.tolist()]


def _compacted(vectors: Floats, rows: Ints) -> Floats:
    """`vectors[rows]` for rising rows, in the same memory."""
    if len(rows) < len(vectors):
        for start in range(0, len(rows), _MOVED_AT_ONCE):
            some = rows[start : start + _MOVED_AT_ONCE]
            vectors[start : start + len(some)] = vectors[some]
    return vectors[: len(rows)]
