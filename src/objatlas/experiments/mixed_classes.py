"""Audet's proposal on a mixed folder of four classes, with and without segmentation."""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import SupportsFloat

import numpy as np

from objatlas.constellation.pruning import count_hypotheses
from objatlas.constellation.sorting import GIST_DIMENSIONS, RECIPE, classes_of, learn_sorter
from objatlas.core.constellating import Detecting
from objatlas.core.types import Ints
from objatlas.experiments.constellation_tables import CLASSES
from objatlas.experiments.constellation_trials import Trials
from objatlas.experiments.report import Cell, Report
from objatlas.experiments.single_classes import SIZE
from objatlas.metrics.segmentation import pixel_accuracy
from objatlas.numeric.groups import squared_distances
from objatlas.numeric.prototypes import kmeans
from objatlas.pipeline.detecting import working
from objatlas.pipeline.parts import part_columns, pruned
from objatlas.pipeline.progress import progress_bar

_REPEATS = 2
_ROWS = {"none": "Without segments", "gmrf": "With segments"}


def audet(trials: Trials) -> Iterator[Report]:
    options = trials.options
    pictures = [pixels for name in CLASSES for pixels in trials.samples[name].pictures]
    truth = np.repeat(range(len(CLASSES)), [len(trials.samples[name].pictures) for name in CLASSES])
    seeds = range(options.seed, options.seed + (1 if options.quick else _REPEATS))
    values: dict[tuple[str, str, str], list[float]] = {}

    def matched(labels: Ints) -> float:
        return pixel_accuracy(labels[None], truth[None])

    with (
        working(Detecting(workers=options.workers)) as pool,
        progress_bar("Sorting", len(_ROWS) * len(seeds), options.progress) as advance,
    ):
        for segments, row in _ROWS.items():
            start = time.process_time()
            describe = partial(part_columns, size=SIZE, segments=segments)
            described = [pruned(columns) for columns in pool.map(describe, pictures)]
            values[row, "CPU seconds", "regions and segments"] = [time.process_time() - start]
            for seed in seeds:
                # The classes' order must not reach the method.
                order = np.random.default_rng(seed).permutation(len(truth))
                learn = partial(
                    learn_sorter, [described[i] for i in order], replace(RECIPE, seed=seed)
                )
                start = time.process_time()
                results = learn(len(CLASSES), pool.map).sort(described, [SIZE] * len(truth))
                seconds = time.process_time() - start
                free = learn(None, pool.map).sort(described, [SIZE] * len(truth))
                given, chosen = (np.array([one.vector for one in some]) for some in (results, free))
                gists = given[:, -GIST_DIMENSIONS:]
                centres = kmeans(gists, len(CLASSES), seed=seed).centres
                measured: dict[tuple[str, str], SupportsFloat] = {
                    ("Matched accuracy", "count given"): matched(classes_of(given)),
                    ("Matched accuracy", "count chosen"): matched(classes_of(chosen)),
                    ("Matched accuracy", "k-means on gists"): matched(
                        squared_distances(gists, centres).argmin(1)
                    ),
                    ("Classes", "chosen"): len(set(classes_of(chosen))),
                    ("For each picture", "candidates"): np.mean(
                        [len(one.segments) for one in described]
                    ),
                    ("For each picture", "hypotheses scored"): np.mean(
                        [one.scored for one in results]
                    ),
                    ("For each picture", "log10 of all hypotheses"): np.log10(
                        np.mean([count_hypotheses(one.segments, RECIPE.parts) for one in described])
                    ),
                    ("CPU seconds", "learning and sorting"): seconds,
                }
                for key, value in measured.items():
                    values.setdefault((row, *key), []).append(float(value))
                advance()
    cells = [Cell(row, column, panel, own) for (row, panel, column), own in values.items()]
    notes = [
        f"{len(truth)} pictures of {', '.join(CLASSES)}, over {len(seeds)} seeds.",
        "The search scores whole and partial hypotheses, for all the classes.",
        "All hypotheses are those of one class with every part present, which it stands in for.",
    ]
    yield Report("audet", "Audet's proposal", "", "Each panel's measure", notes, cells, False)
