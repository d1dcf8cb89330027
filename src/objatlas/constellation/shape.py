"""The parts' arrangement: one Gaussian over all their positions and log sizes.

Only differences from the landmark, which is the first part present, are ever seen. That makes the
shape invariant to translation. For scale, they are also divided by the landmark's size. A missing
part is marginalised, so each pattern of present parts has its own, smaller Gaussian.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from objatlas.core.constellating import Invariance
from objatlas.core.types import Floats, Ints, Mask
from objatlas.numeric.em import weighted_gaussian

LEAST_DEVIATION = 0.2
# Of each entry of the linear map that an affine shape integrates out: any turn is within reach.
_AFFINE_DEVIATION = 1.0


class Tables(NamedTuple):
    """By pattern. Rows and columns for what a pattern does not show are zero."""

    means: Floats
    whiteners: Floats  # lower triangular, so a part's rows are conditional on the earlier parts
    peaks: Floats  # the highest log density of the pattern's last part, given the others
    sizes: Floats  # by part: the log size at which a landmark leaves distances as they are
    scaling: float  # 1 if distances are divided by the landmark's size, else 0


@cache
def pattern_bits(parts: int) -> Mask:
    """(patterns, parts): which parts each pattern has."""
    return (np.arange(1 << parts)[:, None] >> np.arange(parts)) % 2 == 1


@cache
def _differences(parts: int, seen: tuple[bool, ...]) -> Floats:
    """For each pattern, the matrix that takes all parts' coordinates to those that it shows."""
    bits = pattern_bits(parts)
    from_landmark: Floats = (np.eye(parts) - np.eye(parts)[bits.argmax(1), None]) * bits[:, :, None]
    return np.kron(from_landmark, np.diag(seen).astype(float))


@dataclass(frozen=True)
class Shape:
    mean: Floats  # (parts, 3)
    covariance: Floats  # (3 parts, 3 parts)
    # The layout that defines unit scale, and on which linear maps act. It stays put during EM,
    # whose steps would otherwise have no closed form.
    gauge: Floats
    invariance: Invariance
    sized: bool  # whether the parts' relative sizes count

    @property
    def seen(self) -> tuple[bool, bool, bool]:
        placed = self.invariance != "none"
        return placed, placed, self.sized

    @cached_property
    def _shown(self) -> Floats:
        return _differences(len(self.mean), self.seen)

    @cached_property
    def _distortion(self) -> Floats:
        """The covariance that an unknown linear map of the layout adds."""
        layout = self.gauge[:, :2] * (self.invariance == "affine") * _AFFINE_DEVIATION
        return np.kron(layout @ layout.T, np.diag([1, 1, 0])).astype(float)

    @cached_property
    def tables(self) -> Tables:
        shown, parts = self._shown, len(self.mean)
        visible = np.count_nonzero(shown, 2) > 0
        covariances = shown @ (self.covariance + self._distortion) @ shown.swapaxes(1, 2)
        factors = np.linalg.cholesky(covariances + np.eye(3 * parts) * ~visible[:, None])
        terms = -np.log(np.diagonal(factors, 0, 1, 2) * np.sqrt(2 * np.pi)) * visible
        last = parts - 1 - pattern_bits(parts)[:, ::-1].argmax(1)
        return Tables(
            shown @ self.mean.ravel(),
            np.linalg.inv(factors) * visible[:, None],
            terms.reshape(-1, parts, 3).sum(2)[np.arange(len(last)), last],
            np.ascontiguousarray(self.gauge[:, 2]),
            float(self.invariance in ("scale", "affine")),
        )

    def _gaps(self, places: Floats, hypotheses: Ints) -> tuple[Ints, Floats, Floats, Floats]:
        """Each hypothesis's pattern, landmark and zoom, and its whitened gaps from the mean."""
        present, tables = hypotheses >= 0, self.tables
        patterns, first = present @ (1 << np.arange(len(self.mean))), present.argmax(1)
        landmarks = places[hypotheses[np.arange(len(first)), first]]
        zooms = np.exp(tables.scaling * (tables.sizes[first] - landmarks[:, 2]))
        seen = places[hypotheses] - landmarks[:, None]
        seen[:, :, :2] *= zooms[:, None, None]
        gaps = seen.reshape(len(seen), self.mean.size) - tables.means[patterns]
        return patterns, landmarks, zooms, np.einsum("hij,hj->hi", tables.whiteners[patterns], gaps)

    def refitted(self, places: Floats, hypotheses: Ints, weights: Floats) -> "Shape":
        """EM's step. What a hypothesis does not show counts with its expected value and spread."""
        patterns, _, _, gaps = self._gaps(places, hypotheses)
        gains = self.tables.whiteners @ self._shown @ self.covariance
        expected = self.mean.ravel() + np.einsum("hij,hi->hj", gains[patterns], gaps)
        shares = np.bincount(patterns, weights, len(gains))
        explained = (gains * np.sqrt(shares)[:, None, None]).reshape(-1, self.mean.size)
        products = (weights * expected.T) @ expected - explained.T @ explained
        mean, covariance = weighted_gaussian(
            weights.sum(),
            weights @ expected,
            products + weights.sum() * self.covariance,
            LEAST_DEVIATION**2,
        )
        return replace(self, mean=mean.reshape(-1, 3), covariance=covariance)

    def completed(self, places: Floats, hypotheses: Ints) -> Floats:
        """(hypotheses, parts, 3) places, with each missing part where the others suggest."""
        patterns, landmarks, zooms, gaps = self._gaps(places, hypotheses)
        gains = self.tables.whiteners @ self._shown @ (self.covariance + self._distortion)
        layouts = self.mean + np.einsum("hij,hi->hj", gains[patterns], gaps).reshape(
            -1, *self.mean.shape
        )
        layouts -= layouts[np.arange(len(layouts)), (hypotheses >= 0).argmax(1), None]
        layouts[:, :, :2] /= zooms[:, None, None]
        return np.where(
            hypotheses[..., None] >= 0, places[hypotheses], layouts + landmarks[:, None]
        )

    def spreads(self) -> Floats:
        """(parts, 2, 2): the covariance of each part's position about the centre of all."""
        parts = len(self.mean)
        centring = np.kron(np.eye(parts) - 1 / parts, np.eye(3))
        blocks = (centring @ self.covariance @ centring).reshape(parts, 3, parts, 3)
        return blocks[np.arange(parts), :2, np.arange(parts), :2]

    def regauged(self) -> "Shape":
        return replace(self, gauge=self.mean)

    def of_parts(self, parts: Ints) -> "Shape":
        rows = (3 * parts[:, None] + np.arange(3)).ravel()
        covariance = self.covariance[np.ix_(rows, rows)]
        return replace(self, mean=self.mean[parts], covariance=covariance, gauge=self.gauge[parts])

    def with_part(self, place: Floats, deviations: Floats) -> "Shape":
        covariance = np.pad(self.covariance, (0, 3))
        covariance[-3:, -3:] = np.diag(deviations**2)
        mean, gauge = np.vstack([self.mean, place]), np.vstack([self.gauge, place])
        return replace(self, mean=mean, covariance=covariance, gauge=gauge)
