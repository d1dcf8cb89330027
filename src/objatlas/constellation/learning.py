"""From pictures that all hold some object, to a detector of it."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from objatlas.constellation.clutter import Clutter, Evidence
from objatlas.constellation.detector import Detector, candidates_of
from objatlas.constellation.growth import Grower, Judge, by_likelihood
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
    models = _from_each_start(positives, negatives, design, each)
    scores = [(_scores(model, positives), _scores(model, negatives)) for model in models]
    return [
        _trimmed(Detector(design, templates, projection, clutter, model, threshold(*both)))
        for model, both in zip(models, scores, strict=True)
    ]


def _scores(model: Constellation, evidence: Evidence) -> Floats:
    return model.read(evidence.of_kinds(model.kinds), LEARNING).scores


def _from_each_start(
    positives: Evidence, negatives: Evidence, design: Design, each: Map
) -> list[Constellation]:
    """Best first."""
    fitting, trials = positives, 1
    judge: Judge = by_likelihood
    if design.model == "weber":
        numbers = np.arange(len(positives.candidates))
        fitting, trials = positives.pictures(numbers[numbers % _VALIDATING > 0]), _TRIALS
        judge = _validator(positives.pictures(numbers[::_VALIDATING]), negatives)
    elif not design.paper:  # The likeliest model is often one that suits a few pictures very well.
        judge = _validator(positives, negatives)

    def grow(start: int) -> Fit[Constellation]:
        rng = np.random.default_rng([design.seed, start])
        grower = Grower(fitting, design, rng, trials, judge if trials > 1 else by_likelihood)
        return grower.grow(centred=start % 2 == 0)

    fits = sorted(each(grow, range(design.starts)), key=lambda f: (-len(f.model), -judge(f)))
    if fitting is not positives:
        fits = [fit_one(fit.model, positives, 10, LEARNING) for fit in fits]
    return [fit.model for fit in fits]


def _validator(positives: Evidence, negatives: Evidence) -> Judge:
    """A smooth form of the area under the ROC curve, which on few pictures would soon be 1."""

    def judge(fit: Fit[Constellation]) -> float:
        present, absent = _scores(fit.model, positives), _scores(fit.model, negatives)
        leads = (present[:, None] - absent) / ((absent.std() + 1) / 2)
        return -float(np.logaddexp(0, -leads).mean())

    return judge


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
