"""How well scores tell pictures that hold an object from those that do not."""

from typing import NamedTuple

import numpy as np

from objatlas.core.types import Floats


class Roc(NamedTuple):
    """A picture counts as holding the object if it scores at least the threshold."""

    thresholds: Floats  # falling, from infinity
    false_alarms: Floats
    hits: Floats

    @classmethod
    def of(cls, present: Floats, absent: Floats) -> "Roc":
        thresholds = np.append(np.inf, np.unique(np.concatenate([present, absent]))[::-1])
        rates = (1 - np.searchsorted(np.sort(s), thresholds) / len(s) for s in (absent, present))
        return cls(thresholds, *rates)

    @property
    def equal_error_accuracy(self) -> float:
        """Where the curve misses as often as it raises a false alarm."""
        return float(np.interp(1, self.hits + self.false_alarms, self.hits))

    @property
    def equal_error_threshold(self) -> float:
        """Half-way across the gap between scores in which that point lies."""
        steps = np.concatenate(
            [self.thresholds[1:2] + 1, self.thresholds[1:], self.thresholds[-1:]]
        )
        return float(np.interp(1, self.hits + self.false_alarms, (steps[:-1] + steps[1:]) / 2))
