"""Scoring a project against the truth. Nothing here flows back into the project's result."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from heapq import nsmallest
from pathlib import Path

import numpy as np

from objatlas.core.errors import ObjatlasError, UsageError
from objatlas.core.paths import user_path
from objatlas.metrics.clustering import Confusion, clustering_scores, confusion
from objatlas.metrics.recognition import (
    hierarchy_score,
    nearest_neighbour_accuracy,
    oracle_accuracy,
)
from objatlas.numeric.groups import group_members, squared_distances
from objatlas.pipeline.box_files import holds_boxes
from objatlas.pipeline.items import Member
from objatlas.pipeline.object_scores import ObjectJudge
from objatlas.pipeline.path_index import PathIndex
from objatlas.pipeline.result import Result
from objatlas.pipeline.scan import scan
from objatlas.pipeline.stored import Stored
from objatlas.pipeline.truth_table import Claim, classes_by_path, read_claims
from objatlas.pipeline.vectors import is_vector_file, load_array
from objatlas.store.records import printable

_TEST_SHARE, _MOST_SPLIT = 0.4, 10_000
_NO_CATEGORY = -1


@dataclass(frozen=True)
class Evaluation:
    scores: dict[str, float]
    notes: list[str]  # what was left out, or looks like a slip
    confusion: Confusion | None = field(repr=False)  # None if no class was scored

    def save_picture(self, path: str | Path) -> None:
        """Write the confusion picture as a PNG."""
        from objatlas.figures.confusion import save_confusion

        if not self.confusion:
            raise ObjatlasError("no class was scored, so there is no confusion to draw")
        save_confusion(
            self.confusion.counts,
            self.confusion.classes,
            self.confusion.categories,
            user_path(path),
        )


def evaluate(
    stored: Stored,
    truth: Path | Mapping[str, object] | None,
    column: str | None,
    masks: Path | None,
) -> Evaluation:
    result = stored.result
    boxes = truth if isinstance(truth, Path) and _holds_boxes(result, truth) else None
    if (
        result.object_source
        and not (masks or boxes)
        and isinstance(truth, Path)
        and _is_flat(truth)
    ):
        truth, masks = None, truth
    if truth is None and masks is None:
        raise UsageError("there is nothing to score against: give --truth, or --masks")
    scores: dict[str, float] = {}
    notes: list[str] = []
    labelled: Sequence[tuple[Member | None, str]] = []
    if boxes or masks:
        judge = ObjectJudge(stored)
        scores, notes = judge.scores, judge.notes
        if masks:
            judge.masks(masks)
        if boxes:
            labelled = judge.boxes(boxes, with_masks=not masks)
    if truth is not None and not boxes:
        labelled = _classes(result, truth, column, scores, notes)
    if not labelled:
        return Evaluation(scores, notes, None)

    true = [label for _, label in labelled]
    found = [member.category or 0 if member else _NO_CATEGORY for member, _ in labelled]
    spellings: dict[str, str] = {}
    for name in sorted(set(true)):
        if (other := spellings.setdefault(_bare(name), name)) != name:
            notes.append(
                f"{other!r} and {name!r} count as two classes: respell one if they are the same"
            )
    levels = [
        [level.get(member.id, _NO_CATEGORY) if member else _NO_CATEGORY for member, _ in labelled]
        for level in result.levels().values()
    ]
    scores |= clustering_scores(true, found) | {
        "hierarchy_score": hierarchy_score(true, levels),
        "classwise_accuracy": oracle_accuracy(true, found, true, found),
    }
    try:
        scores |= _held_out_scores(stored, [(m, label) for m, label in labelled if m])
    except ObjatlasError as error:
        notes.append(f"the oracle and 1-NN accuracies are left out, as {error}")
    return Evaluation(scores, notes, confusion(true, found))


def _holds_boxes(result: Result, truth: Path) -> bool:
    """Class folders may have XML files among their pictures, which only objects can use."""
    return holds_boxes(truth) and (
        bool(result.object_source) or not truth.is_dir() or _is_flat(truth)
    )


def _is_flat(folder: Path) -> bool:
    return folder.is_dir() and not any(folder.glob("[!.]*/"))


def _classes(
    result: Result,
    truth: Path | Mapping[str, object],
    column: str | None,
    scores: dict[str, float],
    notes: list[str],
) -> list[tuple[Member | None, str]]:
    """Each picture's class, with the picture or its best object. It adds to scores and notes."""
    index = PathIndex(entry.path for entry in result.entries)
    classes, strays = classes_by_path(_claims(result, truth, index, column), index, "the truth")
    last_row = str(len(result.entries))
    if not result.has_pictures and "0" not in classes and any(c.path == last_row for c in strays):
        raise ObjatlasError("the truth seems to number the rows from 1: number them from 0")
    best = {member.path: member for member in reversed(result.members)}
    scored = [(best.get(path), classes[path]) for path in result.contents if path in classes]
    if not scored:
        example = f" ({strays[0].path!r} matches no image)" if strays else ""
        raise ObjatlasError(f"the truth gives a class to no readable image of the project{example}")
    if strays:
        notes.append(
            f"rows of the truth that match no image are left out: {len(strays)}, "
            f"first {strays[0].path!r}"
        )
    if unlabelled := len(result.contents) - len(scored):
        notes.append(f"images with no class in the truth are left out: {unlabelled}")
    if empty := sum(member is None for member, _ in scored):
        notes.append(
            f"images that are rejected or have no object count as category {_NO_CATEGORY}: {empty}"
        )
    scores |= {
        "images": len(scored),
        "images_without_truth": unlabelled,
        "truth_without_image": len(strays),
    }
    return scored


def _held_out_scores(stored: Stored, labelled: list[tuple[Member, str]]) -> dict[str, float]:
    """On a split that depends on content alone. Copies count once, or they would be on both sides.

    There are none if no class is large enough to split.
    """
    result = stored.result
    original_of = dict(zip(result.table["id"], result.table["original"], strict=True))
    originals = {original_of[m.id]: (label, m.category) for m, label in labelled}
    contents = nsmallest(_MOST_SPLIT, originals)
    true = np.array([originals[content][0] for content in contents])
    found = np.array([originals[content][1] for content in contents])
    is_test = np.zeros(len(true), bool)
    for members in group_members(np.unique(true, return_inverse=True)[1]):
        is_test[members[: round(_TEST_SHARE * len(members))]] = True
    if not is_test.any():
        return {}
    rows = stored.vectors(contents)
    rows = rows - rows.mean(0)
    train, test = true[~is_test], true[is_test]
    distances = squared_distances(rows[is_test], rows[~is_test])
    return {
        "oracle_accuracy": oracle_accuracy(train, found[~is_test], test, found[is_test]),
        "nearest_neighbour_accuracy": nearest_neighbour_accuracy(distances, train, test),
    }


def _bare(name: str) -> str:
    """A class name without the differences that are usually slips."""
    folded = unicodedata.normalize("NFKC", name).casefold().removesuffix(".0")
    return "".join(folded.split()).strip(".,*_'")


def _claims(
    result: Result, truth: Path | Mapping[str, object], index: PathIndex, column: str | None
) -> list[Claim]:
    if isinstance(truth, Mapping):
        return [
            Claim("the truth", printable(str(k)), "" if v is None else str(v))
            for k, v in truth.items()
        ]
    if is_vector_file(truth):
        labels = load_array(truth)
        if result.has_pictures or labels.shape not in (
            (len(result.entries),),
            (len(result.entries), 1),
        ):
            raise ObjatlasError(
                f"{truth} has shape {labels.shape}: an .npy truth needs one label for each of the "
                "rows of a project made from vectors"
            )
        return [Claim(f"row {i}", str(i), str(label)) for i, label in enumerate(labels.ravel())]
    if truth.exists() and not truth.is_dir():
        return read_claims(truth, index, column)
    paths = [printable(file.path) for file in scan(truth) if "/" in file.path]
    if not paths:
        raise ObjatlasError(
            f"{truth} has no class folders: put each class in a subfolder, or give a CSV"
        )
    return [Claim(path, path, path.partition("/")[0]) for path in paths]
