"""Each stage's parameters. They give the command's options, their help and the stage's key."""

import json
import os
from dataclasses import dataclass, fields
from typing import Literal, get_args, get_origin

from objatlas.core.errors import UsageError

DEFAULT_MODEL = "facebook/dinov2-with-registers-small"

_RANGES = {
    "size": (28, 1036),
    "categories": (1, 2**31),
    "seed": (0, 2**63),
    "workers": (1, 1024),
    "max_pixels": (1, 2**63),
}


@dataclass(frozen=True, kw_only=True)
class _Checked:
    def __post_init__(self) -> None:
        for field in fields(self):
            name, value = field.name, getattr(self, field.name)
            if get_origin(field.type) is Literal and value not in get_args(field.type):
                raise UsageError(
                    f"{name} must be one of {', '.join(get_args(field.type))}, not {value!r}"
                )
            if name in _RANGES and not (value is None and field.default is None):
                low, high = _RANGES[name]
                if not hasattr(value, "__index__") or not low <= value <= high:
                    bounds = f"from {low} to {high}" if high < 2**31 else f"of at least {low}"
                    raise UsageError(f"{name} must be a whole number {bounds}, not {value!r}")
                object.__setattr__(self, name, int(value))


@dataclass(frozen=True, kw_only=True)
class Encoding(_Checked):
    """How pictures become vectors."""

    recipe: Literal["dino"] = "dino"
    """How pictures are described."""
    model: str = DEFAULT_MODEL
    """A DINOv2 on the Hugging Face hub, or a folder with config.json and model.safetensors."""
    size: int = 168
    """The side in pixels at which the model sees each picture. Time grows with its square."""
    precision: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    """The model's arithmetic; auto takes the fastest that the hardware has."""


@dataclass(frozen=True, kw_only=True)
class Categorising(_Checked):
    """How vectors become categories."""

    method: Literal["auto", "kmeans"] = "auto"
    """How categories are found. Without a count, kmeans takes the one that auto finds."""
    categories: int | None = None
    """Find exactly this many categories, instead of choosing their number."""
    seed: int = 0
    """Seeds kmeans. The auto method has no randomness."""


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
class Options(Running, Categorising, Encoding):
    """All that `discover` takes."""


def stage_key(stage: type[_Checked], options: _Checked, **more: object) -> str:
    """Text that differs whenever the stage's result could: its parameters, and `more`."""
    values = {field.name: getattr(options, field.name) for field in fields(stage)}
    return json.dumps(values | more, sort_keys=True)
