"""Files and their objects, as users see them."""

from dataclasses import dataclass, fields
from typing import Literal, TypeVar

from objatlas.core.bulk import in_bulk
from objatlas.core.types import Box
from objatlas.store.table import Table


@dataclass(frozen=True, slots=True)
class Item:
    """One file, or one row of vectors. A skipped file has only a path and a reason.

    Where objects are grouped, a picture has the category of its best one, or none and the reason
    "no object". One that a person has rejected has none either, and the reason "rejected".
    """

    path: str
    status: Literal["ok", "skipped"]
    reason: str = ""
    category: int | None = None
    name: str | None = None
    confidence: float | None = None
    unsure: bool | None = None
    map_row: int | None = None
    map_col: int | None = None
    duplicate_of: str | None = None
    label_source: Literal["machine", "human"] | None = None
    outlier: bool | None = None

    @property
    def id(self) -> str:
        return self.path


@dataclass(frozen=True, slots=True)
class Object:
    """One object, with its box in pixels of the full-size, upright picture."""

    path: str
    x1: float
    y1: float
    x2: float
    y2: float
    score: float  # that this is an object
    category: int
    name: str
    confidence: float  # in the category
    label_source: Literal["machine", "human"]
    unsure: bool  # of either
    number: int  # among its picture's objects, from 0 for the best
    map_row: int
    map_col: int
    duplicate_of: str | None
    outlier: bool

    @property
    def id(self) -> str:
        return f"{self.path}#{self.number}"

    @property
    def box(self) -> Box:
        return self.x1, self.y1, self.x2, self.y2


Member = Item | Object  # whichever is grouped
Kind = TypeVar("Kind", Item, Object)


def field_names(kind: type[Member]) -> list[str]:
    return [field.name for field in fields(kind)]


@in_bulk()
def records(kind: type[Kind], table: Table) -> list[Kind]:
    return list(map(kind, *(table[name].tolist() for name in field_names(kind))))
