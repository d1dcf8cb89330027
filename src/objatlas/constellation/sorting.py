"""A mixture of constellations that sorts unlabelled pictures into classes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from objatlas.constellation.candidates import Candidates
from objatlas.constellation.clutter import Clutter
from objatlas.constellation.detector import Sighted, candidates_of, sighted
from objatlas.constellation.founding import TEMPERATURE, Founder
from objatlas.constellation.gist import departures
from objatlas.constellation.mixture import LEARNING, Map, Mixture
from objatlas.constellation.projection import Projection
from objatlas.constellation.regions import Regions
from objatlas.core.constellating import Design
from objatlas.core.errors import ObjatlasError
from objatlas.core.types import Floats, Ints
from objatlas.numeric.groups import unit_rows
from objatlas.numeric.pca import principal_components

RECIPE = Design(colour=False, modes=1, starts=1)
GIST_DIMENSIONS = 24
_CLUTTER_MODES = 64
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
        beliefs = np.sqrt(softmax(terms / TEMPERATURE, 0)).T
        gists = unit_rows(self.gist.looks(departures(candidates, self.clutter.looks)))
        gists = np.pad(gists, [(0, 0), (0, GIST_DIMENSIONS - gists.shape[1])])
        vectors = unit_rows(np.hstack([_CLASS_WEIGHT * beliefs, _GIST_WEIGHT * gists]))
        winners = terms.argmax(0)
        places = {k: members[k].places(evidence, readings[k]) for k in set(winners)}
        scored = np.sum([reading.found.scored for reading in readings], 0)
        return [
            Sorted(
                sighted(float(readings[k].scores[i]), readings[k].best[i], places[k][i], sizes[i]),
                vectors[i].astype(np.float32),
                int(scored[i]),
            )
            for i, k in enumerate(winners)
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
    gists = unit_rows(gist.looks(fishers))
    return Sorter(projection, clutter, gist, Founder(evidence, gists, design, each).mixture(count))


def _candidates(pictures: Sequence[Pruned], projection: Projection) -> Candidates:
    candidates = candidates_of([picture.regions for picture in pictures], projection)
    return replace(candidates, segments=np.vstack([picture.segments for picture in pictures]))
