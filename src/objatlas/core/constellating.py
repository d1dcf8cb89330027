"""The options of constellation models."""

from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal

from objatlas.core.errors import UsageError
from objatlas.core.options import Running

Invariance = Literal["none", "translation", "scale", "affine"]
Appearance = Literal["none", "patch", "sift"]
Occlusion = Literal["independent", "joint"]
RegionDetector = Literal["hessian-laplace", "kadir-brady", "harris-laplace", "dog"]

_MOST_REGIONS, _FINEST_RESOLUTION = 1000, 512


@dataclass(frozen=True, kw_only=True)
class Design:
    """A model's options, with none left open. The defaults are those of Fergus's model."""

    model: Literal["fergus", "weber"] = "fergus"
    paper: bool = False
    parts: int = 6
    detector: RegionDetector = "hessian-laplace"
    regions: int = 200
    resolution: int = 200
    appearance: Appearance = "sift"
    dimensions: int = 32
    colour: bool = True
    modes: int = 2
    occlusion: Occlusion = "independent"
    shape: Invariance = "scale"
    starts: int = 4
    seed: int = 0


_WEBER = Design(model="weber", parts=5, resolution=100, shape="translation", starts=3)
_AS_PAPERS: dict[str, Any] = {"paper": True, "colour": False, "modes": 1}
_DESIGNS = {
    ("fergus", False): Design(),
    ("fergus", True): Design(
        detector="kadir-brady", regions=30, appearance="patch", dimensions=15, **_AS_PAPERS
    ),
    ("weber", False): _WEBER,
    ("weber", True): replace(_WEBER, resolution=70, appearance="none", starts=4, **_AS_PAPERS),
}


@dataclass(frozen=True, kw_only=True)
class Detecting(Running):
    """All that `constellation detect` takes."""

    workers: int | None = None
    """Threads that read pictures and search them; by default one per core."""
    device: str = field(default="cpu", init=False)


@dataclass(frozen=True, kw_only=True)
class Learning(Detecting):
    """All that `constellation learn` takes. Whatever is left out is as the model has it."""

    model: Literal["fergus", "weber"] = "fergus"
    """Fergus's parts are regions with a size; Weber's are patches from a vocabulary."""
    paper: bool = False
    """Take the paper's own features and terms, instead of those that work best."""
    parts: int | None = None
    """From 2 to 10; by default 6, or 5 for weber."""
    detector: RegionDetector | None = None
    """For fergus; by default hessian-laplace, or the paper's kadir-brady."""
    regions: int | None = None
    """For fergus: how many of a picture's may be parts; by default 200, or the paper's 30."""
    resolution: int | None = None
    """Pictures get the area of this side squared; by default 200, or for weber 100 (paper: 70)."""
    appearance: Appearance | None = None
    """What describes a part's look; by default sift. The papers have patch, and weber none."""
    dimensions: int | None = None
    """How many principal components of that are kept; by default 32, or the paper's 15."""
    colour: bool | None = None
    """Whether a part's colours count; by default they do, unless most pictures are grey."""
    modes: int | None = None
    """How many looks each part may have; by default 2, or the papers' 1."""
    occlusion: Occlusion = "independent"
    """joint learns which parts go missing together."""
    shape: Invariance | None = None
    """What the shape is invariant to; by default scale, or translation for weber.

    Each includes the ones before it. With none, the parts' positions do not count.
    """
    starts: int | None = None
    """How many models are learnt, of which the best is kept; by default 4, or 3 for weber."""
    seed: int = 0
    """Seeds the starts."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("detector", "regions") if self.model == "weber" else ():
            if getattr(self, name) is not None:
                raise UsageError(f"{name} belongs to the fergus model: leave it out")
        for name, most in (("regions", _MOST_REGIONS), ("resolution", _FINEST_RESOLUTION)):
            if getattr(self.design, name) > most:
                raise UsageError(f"{name} must be at most {most}, not {getattr(self, name)}")
        if self.design.regions < self.design.parts:
            raise UsageError("there cannot be more parts than regions: raise --regions")

    @property
    def design(self) -> Design:
        given = {name.name: getattr(self, name.name) for name in fields(Design)}
        usual = _DESIGNS[self.model, bool(self.paper)]
        return replace(usual, **{name: value for name, value in given.items() if value is not None})
