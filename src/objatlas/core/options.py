"""Each stage's parameters. They give the command's options, their help and the stage's key."""

import json
import os
import re
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from objatlas.core.errors import UsageError
from objatlas.core.paths import user_path

DEFAULT_MODEL = "facebook/dinov2-with-registers-small"
DETECTORS = (
    "harris-laplace",
    "hessian-laplace",
    "harris-affine",
    "hessian-affine",
    "mser",
    "dense",
    "dog",
    "surf",
)
DEFAULT_PORT = 8642
MOST_WORDS = 10_000
_LARGEST_SURVEY = 448  # Attention between all patches takes memory with the side's fourth power.

Method = Literal["auto", "som", "kmeans", "neural-gas", "ncuts", "kernel-pca"]
Table = Literal["csv", "objects-csv"]
Format = Literal["csv", "objects-csv", "parquet", "folders", "coco", "yolo", "label-studio", "site"]
ObjectSource = Literal["found", "given", "parts"]
Normalisation = Literal["none", "l1", "l2", "binary", "tfidf", "pca"]

_RANGES = {
    "size": (28, 1036),
    "resolution": (32, 2048),
    "regions": (1, 100_000),
    "words": (2, MOST_WORDS),
    "pyramid": (0, 2),
    "parts": (2, 10),
    "dimensions": (1, 121),
    "modes": (1, 8),
    "starts": (1, 100),
    "categories": (1, 2**31),
    "seed": (0, 2**63),
    "workers": (1, 1024),
    "max_pixels": (1, 2**63),
}


def _choices(annotation: object) -> tuple[str, ...]:
    """The values of a Literal, which may be one side of a union."""
    parts = (annotation, *get_args(annotation))
    return next((get_args(part) for part in parts if get_origin(part) is Literal), ())


@dataclass(frozen=True, kw_only=True)
class _Checked:
    def __post_init__(self) -> None:
        for field in fields(self):
            name, value = field.name, getattr(self, field.name)
            choices = _choices(field.type)
            if (value is None and field.default is None) or value in choices:
                continue
            if choices and name not in _RANGES:
                raise UsageError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
            if name in _RANGES:
                low, high = _RANGES[name]
                if not hasattr(value, "__index__") or not low <= value <= high:
                    bounds = f"from {low} to {high}" if high < 2**31 else f"of at least {low}"
                    allowed = " or ".join([*choices, f"a whole number {bounds}"])
                    raise UsageError(f"{name} must be {allowed}, not {value!r}")
                object.__setattr__(self, name, int(value))

    @property
    def given(self) -> dict[str, Any]:
        """The keywords that would make these options again."""
        return {field.name: getattr(self, field.name) for field in fields(self) if field.init}


@dataclass(frozen=True, kw_only=True)
class Encoding(_Checked):
    """How pictures become vectors."""

    recipe: Literal["dino", "bof", "constellation"] = "dino"
    """How pictures are described: by a DINOv2 model, as bags of local features, or by parts."""
    model: str = DEFAULT_MODEL
    """A DINOv2 on the Hugging Face hub, or a folder with config.json and model.safetensors."""
    size: int = 168
    """The side in pixels at which the model sees each picture. Time grows with its square."""
    precision: Literal["auto", "float32", "bfloat16", "float16", "int8"] = "auto"
    """The model's arithmetic; auto takes the fastest that keeps the accuracy."""


@dataclass(frozen=True, kw_only=True)
class Boxing(_Checked):
    """Boxes that the user already has."""

    boxes: Path | None = None
    """Group these boxes instead of finding objects: COCO or MegaDetector JSON, or VOC XML."""
    min_score: float | None = None
    """Leave out the given boxes that score less; by default 0.2 for MegaDetector, else none."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.boxes is not None:
            object.__setattr__(self, "boxes", user_path(self.boxes))
        if self.min_score is not None and self.boxes is None:
            raise UsageError("min_score applies to given boxes: add --boxes, or leave it out")
        if self.min_score is not None and not 0 <= self.min_score <= 1:
            raise UsageError(f"min_score must be from 0 to 1, not {self.min_score!r}")


@dataclass(frozen=True, kw_only=True)
class Finding(Boxing):
    """Whether objects are grouped, instead of whole pictures."""

    objects: bool = False
    """Find the objects in each picture, with boxes and masks, and group those."""

    @property
    def object_source(self) -> ObjectSource | None:
        return "given" if self.boxes else "found" if self.objects else None


@dataclass(frozen=True, kw_only=True)
class Extraction(_Checked):
    """How a picture becomes local features, in the bof recipe."""

    detector: str = "hessian-affine"
    """harris-laplace, hessian-laplace, harris-affine, hessian-affine, mser, dense, dog or surf.

    Join several with +.
    """
    resolution: int = 384
    """Each picture is scaled to the area of a square of this side."""
    regions: int = 500
    """Each detector keeps at most this many of a picture's regions, the strongest."""
    oriented: bool = False
    """Turn regions to their dominant gradient, for pictures that have no up."""
    root_sift: bool = False
    """Take the descriptors' square roots."""

    def __post_init__(self) -> None:
        super().__post_init__()
        given = [self.detector] if isinstance(self.detector, str) else self.detector
        names = {name.strip() for name in re.split("[+,]", "+".join(given))}
        if unknown := names.difference(DETECTORS):
            raise UsageError(f"detector must be among {', '.join(DETECTORS)}, not {min(unknown)!r}")
        object.__setattr__(self, "detector", "+".join(sorted(names)))


@dataclass(frozen=True, kw_only=True)
class Coding(_Checked):
    """How local features become visual words."""

    codebook: Literal["som", "kmeans"] = "som"
    """A ring-shaped self-organising map, or k-means."""
    words: int | Literal["auto"] | None = None
    """The codebook's size, up to 10000, or auto to choose it without labels.

    By default 2000, or fewer for a small collection.
    """


@dataclass(frozen=True, kw_only=True)
class Counting(_Checked):
    """How visual words become a histogram."""

    pyramid: int = 0
    """Also count words in each quarter of the picture (1), and in each sixteenth (2)."""
    drop_static: bool = False
    """Leave out regions that recur in the same place in several pictures: a fixed backdrop."""
    normalise: Normalisation = "l2"
    """What is done to the counts."""


@dataclass(frozen=True, kw_only=True)
class Pruning(_Checked):
    """Which regions may be parts, in the constellation recipe."""

    segments: Literal["gmrf", "blobworld", "gabor", "none"] = "gmrf"
    """The segmentation that rules out regions of the background, and parts that lie apart."""


@dataclass(frozen=True, kw_only=True)
class Assembling(_Checked):
    """How regions become constellations."""

    parts: int = 6
    """Of each class's constellation, from 2 to 10."""


@dataclass(frozen=True, kw_only=True)
class Categorising(_Checked):
    """How vectors become categories."""

    method: Method | None = None
    """How categories are found; by default auto, or som for the bof recipe.

    Without a count, the others take the one that auto finds.
    """
    categories: int | None = None
    """Find exactly this many categories, instead of choosing their number."""
    seed: int = 0
    """Seeds codebooks, constellations and the category methods. The auto method needs none."""


@dataclass(frozen=True, kw_only=True)
class Running(_Checked):
    """What a run may use. No stored result is keyed by these."""

    device: str = "auto"
    """auto, cpu, cuda, cuda:N or mps; auto takes a GPU if there is one."""
    workers: int | None = None
    """Threads that read and encode pictures; by default one per core."""
    max_pixels: int = 300_000_000
    """Skip pictures with more pixels than this."""
    progress: bool = True
    """Show progress bars on stderr."""

    @property
    def threads(self) -> int:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return self.workers or cores or 1


@dataclass(frozen=True, kw_only=True)
class Distributing(Running):
    """What a run may use besides this machine. No stored result is keyed by it either."""

    scheduler: str | None = None
    """A Dask scheduler, like tcp://HOST:8786, whose workers see the same files and do the work."""

    def __post_init__(self) -> None:
        super().__post_init__()
        address = self.scheduler
        if address is not None and not (
            isinstance(address, str) and re.fullmatch(r"\S+:\d+/?|\w+://\S+", address)
        ):
            raise UsageError(f"scheduler must be an address like tcp://HOST:8786, not {address!r}")


@dataclass(frozen=True, kw_only=True)
class Options(
    Distributing, Categorising, Assembling, Pruning, Counting, Coding, Extraction, Finding, Encoding
):
    """All that `discover` takes."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.method is None:
            object.__setattr__(self, "method", "som" if self.recipe == "bof" else "auto")
        for recipe, stages in _RECIPE_STAGES.items():
            for field in (field for stage in stages for field in fields(stage)):
                changed = field.name != "recipe" and getattr(self, field.name) != field.default
                if changed and recipe != self.recipe:
                    raise UsageError(
                        f"{field.name} belongs to the {recipe} recipe: leave it out, or use "
                        f"--recipe {recipe}"
                    )
        if self.object_source == "found" and self.size > _LARGEST_SURVEY:
            raise UsageError(f"size must be at most {_LARGEST_SURVEY} for finding objects")

    @property
    def object_source(self) -> ObjectSource | None:
        return "parts" if self.recipe == "constellation" else super().object_source

    @property
    def grouping_stages(self) -> tuple[type[_Checked], ...]:
        """The recipe's own stages that come after its pictures are described."""
        return () if self.recipe == "dino" else _RECIPE_STAGES[self.recipe][1:]


@dataclass(frozen=True, kw_only=True)
class Predicting(Running, Boxing):
    """All that `predict` takes."""


@dataclass(frozen=True, kw_only=True)
class Exporting(Running):
    """What goes into a training set."""

    validation: float = 0.2
    """The share of each category that is set aside for validation."""
    seed: int = 0
    """Seeds the split."""
    confirmed_only: bool = False
    """Only what a person has confirmed."""
    min_confidence: float = 0.0
    """Leave out guesses that are less confident."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.validation < 1:
            raise UsageError(f"validation must be from 0 to under 1, not {self.validation!r}")
        if not 0 <= self.min_confidence <= 1:
            raise UsageError(f"min_confidence must be from 0 to 1, not {self.min_confidence!r}")

    @property
    def is_selective(self) -> bool:
        return (
            self.confirmed_only
            or self.min_confidence > 0
            or self.validation != Exporting.validation
        )


@dataclass(frozen=True, kw_only=True)
class Reproducing(Running):
    """All that `reproduce` takes."""

    quick: bool = False
    """Run on a few pictures with small codebooks, only to see that it works."""
    recipe: Literal["dino", "bof"] | None = None
    """Fill only this recipe's rows. With bof, nothing is downloaded."""
    model: str = DEFAULT_MODEL
    """The dino recipe's model."""
    backgrounds: Path | None = None
    """Any folder of pictures, as the backgrounds of r-Caltech-101."""
    small: bool = False
    """For r-caltech: objects of 25 to 45% of the canvas, instead of 50 to 90%."""
    seed: int = 0
    """Seeds the scenes, the draws and the methods."""


_RECIPE_STAGES: dict[str, tuple[type[_Checked], ...]] = {
    "dino": (Encoding, Finding),
    "bof": (Extraction, Coding, Counting),
    "constellation": (Pruning, Assembling),
}


def stage_key(stage: type[_Checked], options: _Checked, **more: object) -> str:
    """Text that differs whenever the stage's result could: its parameters, and `more`."""
    values = {field.name: getattr(options, field.name) for field in fields(stage)}
    return json.dumps(values | more, sort_keys=True)
