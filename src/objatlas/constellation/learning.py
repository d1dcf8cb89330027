"""From pictures that all hold some object, to a detector of it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from objatlas.constellation.clutter import Clutter, Evidence
from objatlas.constellation.detector import Detector, candidates_of
from objatlas.constellation.growth import Grower
from objatlas.constellation.mixture import LEARNING, Map, fit_one
from objatlas.constellation.model import Constellation
from objatlas.constellation.projection import Projection
from objatlas.constellation.regions import NO_TEMPLATES, Scene
from objatlas.core.constellating import Design
from objatlas.core.errors import ObjatlasError
from objatlas.core.types import Floats
from objatlas.numeric.em import Fit

LEAST_PICTURES = 6
_CLUTTER_MODES = 100
_VALIDATING = 3  # Every third picture chooses Weber's parts, and the rest fit them.
_TRIALS = 4

Threshold = Callable[[Floats, Floats], float]


class _Learnt(NamedTuple):
    merit: float
    model: Constellation
    scores: list[Floats]  # of the pictures, then of the backgrounds


def learn(
    scenes: Sequence[Scene], grounds: Sequence[Scene], threshold: Threshold, each: Map = map
) -> list[Detector]:
    """One from each start, the best first.

    `grounds` lack the object. With none, the scenes' own regions stand in, scrambled.
    `threshold` takes the scores of both, and gives the one from which the object is present.
    """
    design, templates = scenes[0].design, NO_TEMPLATES
    rng = np.random.default_rng(design.seed)
    if not design.paper:  # Clutter has no left or right, and its model needs all it can get.
        grounds = [*grounds, *(scene.mirrored() for scene in grounds)]
    if design.model == "weber":
        from objatlas.constellation.vocabulary import learn_templates  # It imports torch.

        templates = learn_templates(np.vstack([*each(Scene.interest_patches, scenes)]), design.seed)
    regions = list(each(lambda scene: scene.regions(templates), [*scenes, *grounds]))
    for some, what in (
        (regions[: len(scenes)], "pictures"),
        (regions[len(scenes) :], "backgrounds"),
    ):
        if some and sum(len(one.places) >= design.parts for one in some) < LEAST_PICTURES:
            raise ObjatlasError(
                f"the {what} are too plain to learn from: give some with more detail"
            )
    projection = Projection.fit(np.vstack([one.descriptors for one in regions]), design)
    present = candidates_of(regions[: len(scenes)], projection)
    absent = (
        candidates_of(regions[len(scenes) :], projection) if grounds else present.scrambled(rng)
    )
    modes, adaptive = 1 if design.paper else _CLUTTER_MODES, not design.paper and not len(templates)
    clutter = Clutter.fit(absent, max(len(templates), 1), modes, adaptive, rng)
    positives, negatives = clutter.weigh(present), clutter.weigh(absent)
    return [
        _trimmed(Detector(design, templates, projection, clutter, model, threshold(*scores)))
        for _, model, scores in _from_each_start(positives, negatives, design, each)
    ]


def _scores(model: Constellation, *sets: Evidence) -> list[Floats]:
    return [model.read(evidence.of_kinds(model.kinds), LEARNING).scores for evidence in sets]


def _from_each_start(
    positives: Evidence, negatives: Evidence, design: Design, each: Map
) -> list[_Learnt]:
    """Best first."""

    def fergus(rng: np.random.Generator, centred: bool) -> _Learnt:
        fit = Grower(positives, design, rng).grow(centred)
        scores = _scores(fit.model, positives, negatives)
        # The likeliest model is often one that suits a few pictures very well.
        merit = fit.log_likelihood if design.paper else _separation(*scores)
        return _Learnt(merit, fit.model, scores)

    def weber(rng: np.random.Generator, centred: bool) -> _Learnt:
        numbers = np.arange(len(positives.candidates))
        fitting = positives.pictures(numbers[numbers % _VALIDATING > 0])
        validating = positives.pictures(numbers[::_VALIDATING])

        def judge(fit: Fit[Constellation]) -> float:
            return _separation(*_scores(fit.model, validating, negatives))

        fit = Grower(fitting, design, rng, _TRIALS, judge).grow(centred)
        model = fit_one(fit.model, positives, 10, LEARNING).model
        return _Learnt(judge(fit), model, _scores(model, positives, negatives))

    def grow(start: int) -> _Learnt:
        rng = np.random.default_rng([design.seed, start])
        return (weber if design.model == "weber" else fergus)(rng, start % 2 == 0)

    return sorted(each(grow, range(design.starts)), key=lambda one: (-len(one.model), -one.merit))


def _separation(present: Floats, absent: Floats) -> float:
    """A smooth form of the area under the ROC curve, which on few pictures would soon be 1."""
    leads = (present[:, None] - absent) / ((absent.std() + 1) / 2)
    return -float(np.logaddexp(0, -leads).mean())


def _trimmed(detector: Detector) -> Detector:
    """Without the templates that no part uses."""
    if not len(detector.templates):
        return detector
    used, kinds = np.unique(detector.constellation.kinds, return_inverse=True)
    return replace(
        detector,
        templates=detector.templates[used],
        clutter=replace(detector.clutter, rates=detector.clutter.rates[used]),
        constellation=replace(detector.constellation, kinds=kinds),
    )
