"""Training sets: which format a project can fill, and telling the user what went into it."""

from pathlib import Path

import numpy as np

from objatlas.core.errors import ObjatlasError, UsageError
from objatlas.core.options import Exporting
from objatlas.export.coco import write_coco
from objatlas.export.destination import replacing_folder
from objatlas.export.folders import UNSPLIT, write_folders
from objatlas.export.label_studio import write_label_studio
from objatlas.export.parquet import write_parquet
from objatlas.export.selection import SPLITS, Selection
from objatlas.export.yolo import write_yolo
from objatlas.pipeline.stored import Stored
from objatlas.store.records import counted, one_line

_WRITERS = {
    "folders": write_folders,
    "coco": write_coco,
    "yolo": write_yolo,
    "label-studio": write_label_studio,
}
TRAINING_FORMATS = (*_WRITERS, "parquet")
_LISTED = 3


def export_training_set(stored: Stored, format: str, to: Path, options: Exporting) -> str:
    """Returns a few lines on what was written, and on what was left out."""
    result = stored.result
    if format not in TRAINING_FORMATS:
        raise UsageError(f"unknown format {format!r}: use one of {', '.join(TRAINING_FORMATS)}")
    if format != "parquet" and not result.has_pictures:
        raise ObjatlasError(f"{format} needs pictures, and this project has vectors: use parquet")
    if format == "coco":
        result.require_objects()
    layout = "folders" if format == "yolo" and not result.object_source else format
    selection = Selection(stored, options, whole_scenes=layout not in ("folders", "parquet"))
    if layout != format:
        selection.notes.append("the project has no boxes, so this is YOLO's classification layout")
    if format == "parquet":
        write_parquet(selection, to)
    else:
        with replacing_folder(to, stored) as folder:
            _WRITERS[layout](selection, folder)
    return _report(selection, f"{format} in {one_line(to)}", layout == "folders")


def _report(selection: Selection, title: str, sets_apart: bool) -> str:
    apart = set(selection.unvalidated if sets_apart else ())
    table, rows = selection.table, []
    counts = ~np.isin(table["category"], [selection.categories[name] for name in apart])
    for split, chosen in zip(SPLITS, (~selection.held_out, selection.held_out), strict=True):
        paths = table["path"][chosen & counts]
        text = counted(len(paths), selection.noun)
        if selection.noun == "object":
            text += f" from {counted(len(set(paths)), 'picture')}"
        rows.append((split, text))
    rows.append(("categories", str(len(selection.categories) - len(apart))))
    if lacking := selection.unvalidated:
        listed = ", ".join(map(repr, lacking[:_LISTED]))
        listed += f" and {len(lacking) - _LISTED} more" * (len(lacking) > _LISTED)
        rows.append(
            (UNSPLIT if apart else "train only", f"{listed}: too few distinct pictures to split")
        )
    rows += [("left out", text) for text in selection.omissions()]
    rows += [("note", text) for text in selection.notes]
    return "\n".join([title, *(f"  {label:<11} {text}" for label, text in rows)])
