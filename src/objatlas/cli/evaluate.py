"""The evaluate command, and how scores are printed."""

import json as json_format
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import objatlas
from objatlas.cli.app import Flag, app

if TYPE_CHECKING:
    from objatlas.pipeline.evaluate import Evaluation


_OBJECT_SCORE_NAMES = {
    "images": "images scored",
    "true_objects": "true objects",
    "found_objects": "found objects",
    "matched_objects": "matched objects",
    "corloc": "CorLoc",
    "ap50": "AP50",
    "recall": "recall",
    "precision": "precision",
    "mask_iou": "mask IoU",
}
_CLASS_SCORE_NAMES = {
    "true_categories": "true classes",
    "found_categories": "found categories",
    "matched_accuracy": "matched accuracy",
    "purity": "purity",
    "conditional_entropy": "conditional entropy (bits)",
    "mutual_information": "mutual information (bits)",
    "nmi": "NMI",
    "ari": "ARI",
    "hierarchy_score": "hierarchy score",
    "classwise_accuracy": "class-wise accuracy",
    "oracle_accuracy": "oracle accuracy",
    "nearest_neighbour_accuracy": "1-NN accuracy",
}


@app.command(sort_key=5)
def evaluate(
    project: Path,
    /,
    *,
    truth: Path | None = None,
    masks: Path | None = None,
    column: str | None = None,
    json: Flag = False,
) -> None:
    """Score a project against the truth, and draw confusion.png in its folder.

    Parameters
    ----------
    project
        A project folder.
    truth
        A folder with a subfolder per class, a CSV of paths and classes, or an .npy of labels.
        For objects also COCO JSON, or a folder of Pascal VOC XML.
    masks
        A folder with a mask for each picture, named like it and black off the objects.
    column
        The CSV column that holds the class, if that is not plain.
    json
        Print the scores as JSON.
    """
    report_scores(objatlas.open(project).evaluate(truth, column, masks=masks), project, json)


def report_scores(evaluation: "Evaluation", project: Path, json: bool) -> None:
    for note in evaluation.notes:
        print(f"objatlas: note: {note}", file=sys.stderr)
    if json:
        print(json_format.dumps(evaluation.scores, indent=2))
    else:
        names = {key: name for key, name in _OBJECT_SCORE_NAMES.items() if key in evaluation.scores}
        for key, name in (names | (_CLASS_SCORE_NAMES if evaluation.confusion else {})).items():
            value = evaluation.scores.get(key, "-")
            print(f"{name:<28}{value:.3f}" if isinstance(value, float) else f"{name:<28}{value}")
    if evaluation.confusion:
        evaluation.save_picture(picture := project / "confusion.png")
        print(f"{'confusion picture':<28}{picture}", file=sys.stderr if json else sys.stdout)
