"""From descriptors to looks: their few leading components, each of variance 1."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import block_diag

from objatlas.constellation.regions import COLOUR_VALUES
from objatlas.core.constellating import Design
from objatlas.core.types import Floats
from objatlas.numeric.pca import principal_components

COLOUR_DIMENSIONS = 4
# So that what hardly varies, such as the colour of grey pictures, is not blown up into evidence.
_LEAST_VARIANCE, _LEAST_COLOUR_VARIANCE = 1e-4, 0.25


@dataclass(frozen=True)
class Projection:
    mean: Floats
    axes: Floats  # (descriptor values, dimensions)

    @classmethod
    def fit(cls, descriptors: Floats, design: Design) -> Self:
        grey, colour = np.split(
            descriptors, [descriptors.shape[1] - COLOUR_VALUES * design.colour], 1
        )
        axes = block_diag(
            _whitening(grey, design.dimensions, _LEAST_VARIANCE),
            _whitening(colour, COLOUR_DIMENSIONS, _LEAST_COLOUR_VARIANCE),
        )
        return cls(descriptors.mean(0), axes.astype(np.float32))

    def looks(self, descriptors: Floats) -> Floats:
        return (descriptors - self.mean) @ self.axes


def _whitening(values: Floats, count: int, least: float) -> Floats:
    if not values.shape[1]:
        return np.empty((0, 0))
    components = principal_components(values, count)
    return components.axes.T / np.sqrt(components.variances.clip(least))
