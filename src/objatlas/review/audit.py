"""A category's precision, from a judged random sample."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from objatlas.core.errors import UsageError
from objatlas.core.types import Ints

_Z = 1.959963984540054  # for 95%


@dataclass(frozen=True)
class Audit:
    right: int
    judged: int
    precision: float
    low: float  # Wilson's 95% interval
    high: float

    @classmethod
    def of(cls, right: int, judged: int) -> Self:
        centre = (right + _Z**2 / 2) / (judged + _Z**2)
        reach = _Z * math.sqrt(right * (judged - right) / judged + _Z**2 / 4) / (judged + _Z**2)
        return cls(right, judged, right / judged, max(centre - reach, 0), min(centre + reach, 1))

    def __str__(self) -> str:
        return (
            f"{self.right} of {self.judged} right (95% interval: {self.low:.0%} to {self.high:.0%})"
        )


def sample(rows: Ints, size: int, seed: int | None = None) -> Ints:
    if size < 1:
        raise UsageError(f"a sample has at least one member, not {size}")
    return np.random.default_rng(seed).permutation(rows)[:size]
