"""The options of `segment`."""

from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, Literal

from objatlas.core.errors import UsageError
from objatlas.core.options import Running

Segmenter = Literal["gabor", "gmrf", "blobworld"]
MOST_REGIONS = 65_536  # what a 16-bit label image holds

_OWNERS = {"neighbourhood": "gmrf", "explained": "gabor"}


def checked_regions(regions: int | None) -> int | None:
    """None leaves the number to the method."""
    if regions is None:
        return None
    whole = isinstance(regions, Integral) and not isinstance(regions, bool)
    if not whole or not 1 <= regions <= MOST_REGIONS:
        raise UsageError(
            f"regions must be a whole number from 1 to {MOST_REGIONS}, not {regions!r}"
        )
    return int(regions)


@dataclass(frozen=True, kw_only=True)
class Segmenting(Running):
    """All that `segment` takes."""

    method: Segmenter = "gmrf"
    """Colour Markov fields, Gabor filters for textures, or Blobworld's few large blobs."""
    regions: int | None = None
    """Find this many regions, instead of choosing their number for each picture."""
    paper: bool = False
    """Follow the method's paper, where the default departs from it."""
    neighbourhood: int | None = None
    """For gmrf: the field's order, from 1 (4 neighbours) to 5 (24); by default 2 (8)."""
    explained: float | None = None
    """For gabor: keep only the filters that explain this share of the picture's variance."""
    seed: int = 0
    """Seeds gabor and blobworld. The gmrf method has no randomness."""
    workers: int | None = None
    """Pictures that are segmented at once; by default one per core."""
    device: str = field(default="cpu", init=False)

    def __post_init__(self) -> None:
        checked_regions(self.regions)
        super().__post_init__()
        for name, owner in _OWNERS.items():
            if getattr(self, name) is not None and self.method != owner:
                raise UsageError(
                    f"{name} belongs to the {owner} method: leave it out, or use --method {owner}"
                )
        if self.neighbourhood not in (None, *range(1, 6)):
            raise UsageError(f"neighbourhood must be from 1 to 5, not {self.neighbourhood!r}")
        if self.explained is not None and not 0 < self.explained <= 1:
            raise UsageError(f"explained must be over 0 and at most 1, not {self.explained!r}")

    @property
    def arguments(self) -> dict[str, Any]:
        """The keywords for the method's function."""
        names = ["regions", "paper", *_OWNERS, *["seed"] * (self.method != "gmrf")]
        return {name: value for name in names if (value := getattr(self, name)) is not None}
