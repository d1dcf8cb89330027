"""The experiments of Weber et al. and of Fergus et al., and the review's improvements."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from objatlas.experiments.constellation_trials import Outcome, Trials
from objatlas.experiments.report import Cell, Report
from objatlas.pipeline.progress import progress_bar
from objatlas.store.records import counted

CLASSES = ("motorbikes", "faces", "airplanes", "cars")
_PUBLISHED = {
    "weber": {"motorbikes": 0.84, "faces": 0.935, "airplanes": 0.68, "cars": 0.865},
    "fergus": {"motorbikes": 0.925, "faces": 0.964, "airplanes": 0.902, "cars": 0.903},
}
_SPLITS = 3
_PARTS = {"weber": (2, 3, 4, 5, 6), "fergus": (2, 3, 4, 6, 8)}
_CHANGES: dict[str, dict[str, Any]] = {
    "Default": {},
    "No shape": {"shape": "none"},
    "Test pictures shifted and rescaled": {"shift": "test"},
    "All pictures shifted and rescaled": {"shift": "all"},
}
_FERGUS_CHANGES: dict[str, dict[str, Any]] = {
    "Kadir-Brady regions": {"detector": "kadir-brady"},
    "30 regions": {"regions": 30},
    "Patches for SIFT": {"appearance": "patch", "dimensions": 15},
    "No colour": {"colour": False},
    "One look for each part": {"modes": 1},
    "Joint occlusion": {"occlusion": "joint"},
    "Affine shape": {"shape": "affine"},
}
_MEASURE = "Equal-error accuracy"


def tables(model: str, trials: Trials) -> Iterator[Report]:
    quick, title = trials.options.quick, f"{model.title()} et al."
    splits, classes = range(1 if quick else _SPLITS), CLASSES[: 1 if quick else None]
    changes = _CHANGES | (_FERGUS_CHANGES if model == "fergus" else {})
    counts = _PARTS[model][: 2 if quick else None]
    total = len(splits) * (2 * len(classes) + 2) + len(classes) * (len(changes) + len(counts))
    with progress_bar(title, total, trials.options.progress) as advance:

        def run(name: str, split: int = 0, **settings: Any) -> Outcome:
            outcome = trials.run(name, split, model=model, **settings)
            advance()
            return outcome

        main = Report(model, title, "class", _MEASURE, [f"Over {counted(len(splits), 'split')}."])
        for paper, form in ((False, "Default"), (True, "The paper's configuration")):
            for name in (*classes, "clutter"):
                folder = f"{model}-{name}" * (not paper and name != "clutter")
                runs = [
                    run(name, s, paper=paper, draw=folder * (s == 0), every_start=s == 0)
                    for s in splits
                ]
                chosen = [one.accuracies[0] for one in runs]
                main.cells.append(Cell(form, name, "", chosen, _PUBLISHED[model].get(name)))
                others = {
                    "At the model's own threshold": [one.at_threshold for one in runs],
                    "Deviation over starts, on the first split": [
                        float(np.std(runs[0].accuracies))
                    ],
                }
                main.cells.extend(Cell(form, name, panel, own) for panel, own in others.items())
        yield main
        note = "One change at a time from the default, on the first split and from one start."
        varied = Report(f"{model}-changes", f"{title}: changes", "class", _MEASURE, [note])
        for row, change in changes.items():
            varied.cells.extend(
                Cell(row, n, "", run(n, starts=1, **change).accuracies[:1]) for n in classes
            )
        yield varied
        cells = [
            Cell(n, p, "", run(n, starts=1, parts=p).accuracies[:1])
            for n in classes
            for p in counts
        ]
        yield Report(
            f"{model}-parts",
            f"{title}: parts",
            "parts",
            _MEASURE,
            ["On the first split, from one start."],
            cells,
        )
