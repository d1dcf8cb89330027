"""A mixture of constellations that sorts unlabelled pictures into classes.

Pictures of similar gist form small groups, and each group learns a constellation. Two groups merge
while their constellations find their objects in each other's pictures. EM then fits all together.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import cut_tree, ward
from scipy.special import softmax

from objatlas.constellation.candidates import Candidates
from objatlas.constellation.clutter import Clutter, Evidence
from objatlas.constellation.detector import Sighted, candidates_of, sighted
from objatlas.constellation.gist import departures
from objatlas.constellation.growth import Grower
from objatlas.constellation.mixture import LEARNING, Map, Mixture, fit_mixture
from objatlas.constellation.model import Constellation
from objatlas.constellation.projection import Projection
from objatlas.constellation.regions import Regions
from objatlas.core.constellating import Design
from objatlas.core.errors import ObjatlasError
from objatlas.core.types import Floats, Ints
from objatlas.numeric.groups import group_means, group_members, unit_rows
from objatlas.numeric.pca import principal_components

RECIPE = Design(modes=1, starts=1)
GIST_DIMENSIONS = 24
_CLUTTER_MODES, _MOST_MEMBERS, _ITERATIONS = 64, 80, 4
_LEAST_GROUP = 8
_KINSHIP = 0.2  # the least at which two groups are of one class
_TEMPERATURE = 3.0  # Scores are far surer than they have reason to be.
_CLASS_WEIGHT, _GIST_WEIGHT = 0.8, 0.6


class Pruned(NamedTuple):
    """What is left of one picture's regions, and their segments."""

    regions: Regions
    segments: np.ndarray


class Sorted(NamedTuple):
    sighted: Sighted
    vector: Floats  # how far each class is believed in, then the gist
    scored: int  # hypotheses


@dataclass(frozen=True)
class Sorter:
    projection: Projection
    clutter: Clutter
    gist: Projection
    mixture: Mixture

    def sort(self, pictures: Sequence[Pruned], sizes: Sequence[tuple[int, int]]) -> list[Sorted]:
        """A picture's result does not depend on the others."""
        evidence = self.clutter.weigh(candidates := _candidates(pictures, self.projection))
        members = self.mixture.members
        readings = [member.read(evidence, LEARNING) for member in members]
        terms = self.mixture.weigh(readings)
        beliefs = np.sqrt(softmax(terms / _TEMPERATURE, 0)).T
        gists = unit_rows(self.gist.looks(departures(candidates, self.clutter.looks)))
        gists = np.pad(gists, [(0, 0), (0, GIST_DIMENSIONS - gists.shape[1])])
        vectors = unit_rows(np.hstack([_CLASS_WEIGHT * beliefs, _GIST_WEIGHT * gists]))
        places = [m.places(evidence, r) for m, r in zip(members, readings, strict=True)]
        scored = np.sum([reading.found.scored for reading in readings], 0)
        return [
            Sorted(
                sighted(float(readings[k].scores[i]), readings[k].best[i], places[k][i], sizes[i]),
                vectors[i].astype(np.float32),
                int(scored[i]),
            )
            for i, k in enumerate(terms.argmax(0))
        ]


def classes_of(vectors: Floats) -> Ints:
    return vectors[:, :-GIST_DIMENSIONS].argmax(1)


def learn_sorter(
    pictures: Sequence[Pruned], design: Design, count: int | None, each: Map = map
) -> Sorter:
    """With no `count`, it is chosen. Too few distinct pictures give fewer classes than that."""
    if not (pictures := [picture for picture in pictures if len(picture.segments)]):
        raise ObjatlasError("the pictures are too plain to have parts: use another --recipe")
    rng = np.random.default_rng(design.seed)
    projection = Projection.fit(np.vstack([p.regions.descriptors for p in pictures]), design)
    candidates = _candidates(pictures, projection)
    clutter = Clutter.fit(candidates, 1, _CLUTTER_MODES, True, rng)
    evidence, fishers = clutter.weigh(candidates), departures(candidates, clutter.looks)
    components = principal_components(fishers, GIST_DIMENSIONS)
    gist = Projection(components.mean, np.ascontiguousarray(components.axes.T))
    labels = _first_groups(unit_rows(gist.looks(fishers)), count)
    start = _merged(evidence, labels, design, count, each)
    return Sorter(
        projection, clutter, gist, fit_mixture(start, evidence, _ITERATIONS, each=each).model
    )


def _candidates(pictures: Sequence[Pruned], projection: Projection) -> Candidates:
    candidates = candidates_of([picture.regions for picture in pictures], projection)
    return replace(candidates, segments=np.vstack([picture.segments for picture in pictures]))


def _first_groups(gists: Floats, count: int | None) -> Ints:
    """More than there are likely to be classes."""
    n = len(gists)
    wanted = min(max(int(np.sqrt(n / 3)), 2 * (count or 0), 6), n // _LEAST_GROUP)
    wanted = min(max(wanted, count or 1), n)
    return cut_tree(ward(gists), wanted)[:, 0] if wanted > 1 else np.zeros(n, int)


def _merged(
    evidence: Evidence, labels: Ints, design: Design, count: int | None, each: Map
) -> Mixture:
    def learnt(rows: Ints) -> tuple[Constellation, Floats]:
        rng = np.random.default_rng([design.seed, len(rows), rows[0]])
        some = evidence.pictures(np.sort(rng.permutation(rows)[:_MOST_MEMBERS]))
        model = Grower(some, design, rng).grow(centred=True).model
        return model, model.read(evidence, LEARNING).scores

    groups = list(each(learnt, group_members(labels)))
    while True:
        scores = np.array([own for _, own in groups])
        labels = scores.argmax(0)
        sizes = np.bincount(labels, minlength=len(groups))
        if len(groups) == 1 or len(groups) <= (count or 0):
            break
        if sizes.min() < _LEAST_GROUP:  # It has learnt a few pictures by heart.
            del groups[sizes.argmin()]
            continue
        # The logarithm keeps one constellation's few excellent matches from deciding.
        kinship = group_means(np.log1p(scores.T.clip(0) / _TEMPERATURE), labels)
        kinship = np.triu(kinship + kinship.T, 1) / 2 - np.tri(len(groups))
        a, b = np.unravel_index(kinship.argmax(), kinship.shape)
        if count is None and kinship[a, b] < _KINSHIP:
            break
        groups[a] = learnt(np.flatnonzero((labels == a) | (labels == b)))
        del groups[b]
    return Mixture(tuple(model for model, _ in groups), (sizes + 1) / (sizes + 1).sum())
