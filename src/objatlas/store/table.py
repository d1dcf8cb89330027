"""Records as columns, since a million Python objects take seconds to make or to go through."""

from collections.abc import Collection, Iterable
from typing import Any, overload

import numpy as np

from objatlas.core.types import Ints, Mask


def column_of(values: Iterable[object]) -> np.ndarray:
    """The values themselves. `np.array` would pad strings, and drop the zeros that end bytes."""
    return np.fromiter(values, object)


class Table:
    """Arrays of one length, indexed like a structured array. Its columns would be far slower."""

    def __init__(self, **columns: np.ndarray) -> None:
        self.columns = columns

    @classmethod
    def of_rows(cls, names: Iterable[str], rows: Collection[tuple]) -> "Table":
        return cls(**{name: column_of(row[i] for row in rows) for i, name in enumerate(names)})

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    @overload
    def __getitem__(self, chosen: str) -> np.ndarray: ...
    @overload
    def __getitem__(self, chosen: Ints | Mask | slice) -> "Table": ...
    def __getitem__(self, chosen: Any) -> Any:
        if isinstance(chosen, str):
            return self.columns[chosen]
        return Table(**{name: column[chosen] for name, column in self.columns.items()})

    def __setitem__(self, rows: Ints | Mask, other: "Table") -> None:
        """From a table that has at least the same columns."""
        for name, column in self.columns.items():
            column[rows] = other[name]

    def widened(self, **columns: np.ndarray) -> "Table":
        """With these columns added, or in place of its own."""
        return Table(**self.columns | columns)

    def followed_by(self, other: "Table") -> "Table":
        return Table(**{name: np.append(own, other[name]) for name, own in self.columns.items()})
