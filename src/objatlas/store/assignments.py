"""Where all content belongs, as columns that can be looked up by content."""

import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import count
from typing import Self

import numpy as np

from objatlas.core.bulk import in_bulk
from objatlas.core.types import Ints
from objatlas.store.records import Assignment, Content
from objatlas.store.table import Table, column_of

_NAMES = "content", *Assignment._fields
_ROW = np.dtype({"names": _NAMES, "formats": ["O", "i8", "f8", "i8", "i8", "O", "?", "f8", "O"]})


class Assignments(Mapping[Content, Assignment]):
    """Looking many up is quick through `rows` and `table`, or after `as_dict`."""

    def __init__(self, table: Table) -> None:
        self.table = table

    @classmethod
    def of_rows(cls, rows: Iterable[tuple]) -> Self:
        """Each is a content and its assignment's values. An original of None is the content."""
        read = np.fromiter(rows, _ROW)
        table = Table(**{name: read[name].copy() for name in _NAMES})
        # Equal values share their memory.
        np.copyto(table["original"], table["content"], where=~table["original"].astype(bool))
        return cls(table.widened(levels=column_of(map(sys.intern, table["levels"]))))

    @classmethod
    def of(cls, assignments: Mapping[Content, Assignment]) -> Self:
        if isinstance(assignments, cls):
            return assignments
        return cls.of_rows((content, *values) for content, values in assignments.items())

    @cached_property
    def _rows(self) -> dict[Content, int]:
        return dict(zip(self.table["content"], count()))

    def rows(self, contents: Collection[Content]) -> Ints:
        return np.fromiter(map(self._rows.__getitem__, contents), np.int64, len(contents))

    def __or__(self, more: Mapping[Content, Assignment]) -> "Assignments":
        return Assignments(self.table.followed_by(self.of(more).table)) if more else self

    def __getitem__(self, content: Content) -> Assignment:
        row = self._rows[content]
        return Assignment(*(self.table[name].item(row) for name in Assignment._fields))

    def __contains__(self, content: object) -> bool:
        return content in self._rows

    def __iter__(self) -> Iterator[Content]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    @in_bulk()
    def as_dict(self) -> dict[Content, Assignment]:
        contents, *columns = (self.table[name].tolist() for name in _NAMES)
        return dict(zip(contents, map(Assignment, *columns), strict=True))
