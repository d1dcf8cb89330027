"""Finding the classes of a mixture of constellations, and how many there are.

Pictures of similar gist form small groups, and each group learns a constellation. Two groups merge
while their constellations find their objects in each other's pictures. EM then fits all together.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from objatlas.constellation.clutter import Evidence
from objatlas.constellation.growth import Grower
from objatlas.constellation.mixture import LEARNING, Map, Mixture, fit_mixture
from objatlas.constellation.model import Constellation, Reading
from objatlas.core.constellating import Design
from objatlas.core.types import Floats, Ints
from objatlas.numeric.groups import group_means, group_members, unit_rows

TEMPERATURE = 3.0  # Scores are far surer than they have reason to be.
_LEAST_GROUP, _MOST_EXAMPLES, _ITERATIONS = 8, 80, 4
_KINSHIP = 0.15  # the least at which two groups are of one class


class _Group(NamedTuple):
    model: Constellation
    reading: Reading  # of all the pictures


def _worth(scores: Floats) -> Floats:
    """Scores at a falling rate, so that a few excellent matches do not outweigh many fair ones."""
    return np.log1p(scores.clip(0) / TEMPERATURE)


def _labels(groups: list[_Group]) -> tuple[Ints, Ints]:
    """Each picture's group, and the groups' sizes."""
    labels = np.argmax([group.reading.scores for group in groups], 0)
    return labels, np.bincount(labels, minlength=len(groups))


@dataclass(frozen=True)
class Founder:
    evidence: Evidence
    gists: Floats
    design: Design
    each: Map = map

    def mixture(self, count: int | None) -> Mixture:
        """EM also starts from the gists' own groups, in case a merge has gone wrong."""
        pictures = len(self.gists)
        many = min(max(int(np.sqrt(pictures / 3)), 2 * (count or 0), 6), pictures // _LEAST_GROUP)
        first = self._by_gist(min(max(many, count or 1), pictures))
        merged = self._merged(first, count)
        starts = [merged, self._by_gist(len(merged))] if len(merged) < len(first) else [merged]
        return max(map(self._fitted, starts), key=self._merit)

    def _by_gist(self, count: int) -> list[_Group]:
        from scipy.cluster.hierarchy import cut_tree, ward  # Detection is spared its import.
        from scipy.spatial.distance import pdist

        labels = (
            cut_tree(ward(pdist(self.gists)), count)[:, 0] if count > 1 else [0] * len(self.gists)
        )
        return list(self.each(self._learnt, group_members(np.asarray(labels))))

    def _learnt(self, rows: Ints) -> _Group:
        rng = np.random.default_rng([self.design.seed, len(rows), rows[0]])
        some = self.evidence.pictures(np.sort(rng.permutation(rows)[:_MOST_EXAMPLES]))
        model = Grower(some, self.design, rng).grow(centred=True).model
        return _Group(model, model.read(self.evidence, LEARNING))

    def _merged(self, groups: list[_Group], count: int | None) -> list[_Group]:
        groups = list(groups)
        while len(groups) > (count or 1):
            labels, sizes = _labels(groups)
            if sizes.min() < _LEAST_GROUP:  # It has learnt a few pictures by heart.
                del groups[sizes.argmin()]
                continue
            kinship = self._kinship(groups, labels)
            a, b = np.unravel_index(kinship.argmax(), kinship.shape)
            if kinship[a, b] < _KINSHIP:
                if count is None:
                    break
                b = sizes.argmin()  # Of merges that may all be wrong, this one harms the fewest.
                a = kinship[b].argmax()
            groups[a] = self._learnt(np.flatnonzero((labels == a) | (labels == b)))
            del groups[b]
        return groups

    def _kinship(self, groups: list[_Group], labels: Ints) -> Floats:
        """Only matches of most parts count, since classes may share a few. Like gists add to it."""
        scores = np.array([r.scores * ((r.best >= 0).mean(1) > 0.5) for _, r in groups])
        crossed = group_means(_worth(scores).T, labels)
        centres = unit_rows(group_means(self.gists, labels))
        likeness = centres @ centres.T
        kinship = (crossed + crossed.T + np.maximum(likeness, likeness / 100)) / 2
        np.fill_diagonal(kinship, -1)
        return kinship

    def _fitted(self, groups: list[_Group]) -> Mixture:
        sizes = _labels(groups)[1] + 1
        start = Mixture(tuple(group.model for group in groups), sizes / sizes.sum())
        return fit_mixture(start, self.evidence, _ITERATIONS, each=self.each).model

    def _merit(self, mixture: Mixture) -> float:
        readings = self.each(lambda member: member.read(self.evidence, LEARNING), mixture.members)
        return float(_worth(mixture.weigh(list(readings)).max(0)).mean())
