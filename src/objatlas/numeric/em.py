"""Expectation-maximisation with restarts, and the Gaussian fit that its models share."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from objatlas.core.types import Floats

Model = TypeVar("Model")
Evidence = TypeVar("Evidence")


@dataclass(frozen=True)
class Fit(Generic[Model]):
    model: Model
    history: list[float]  # The log-likelihood of each model on the way. The last is this one's.

    @property
    def log_likelihood(self) -> float:
        return self.history[-1]


def fit_em(
    starts: Iterable[Model],
    expect: Callable[[Model], tuple[float, Evidence]],
    maximise: Callable[[Model, Evidence], Model],
    iterations: int,
    tolerance: float,
) -> Fit[Model]:
    """The best of the runs from each start.

    `expect` gives a model's log-likelihood, and what `maximise` needs to improve on it. A run ends
    when a step gains less than `tolerance`.
    """

    def climb(model: Model) -> Fit[Model]:
        history: list[float] = []
        while True:
            log_likelihood, evidence = expect(model)
            history.append(log_likelihood)
            if len(history) > iterations or (history[1:] and history[-1] - history[-2] < tolerance):
                return Fit(model, history)
            model = maximise(model, evidence)

    return max(map(climb, starts), key=lambda fit: fit.log_likelihood)


def weighted_gaussian(
    weights: Floats, sums: Floats, products: Floats, floor: float
) -> tuple[Floats, Floats]:
    """Means (..., d) and covariances (..., d, d), from the weighted sums of 1, x and x xᵀ.

    They are the likeliest with no variance below `floor` in any direction, so a step of EM that
    uses them still cannot lower the likelihood.
    """
    weights = np.maximum(weights, 1e-12)[..., None]
    means = sums / weights
    covariances = products / weights[..., None] - means[..., :, None] * means[..., None, :]
    variances, axes = np.linalg.eigh(covariances)
    return means, (axes * np.maximum(variances, floor)[..., None, :]) @ axes.swapaxes(-1, -2)
