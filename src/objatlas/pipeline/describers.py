"""What each recipe keeps of a decoded picture. Importing this loads the recipe's libraries."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from PIL import Image

from objatlas.core.options import Options
from objatlas.core.types import Floats
from objatlas.features.dinov2 import Encoder
from objatlas.imaging.reader import THUMBNAIL_SIDE, Picture, View
from objatlas.numeric.groups import unit_rows
from objatlas.objects.crops import squeezed
from objatlas.store.records import Columns

_GLANCE_SIDE = 16


class Describer(Protocol):
    view: View
    batch_size: int
    threads: int

    def __call__(self, pictures: Sequence[Picture]) -> list[tuple[Floats, Columns]]: ...


def model_threads(encoder: Encoder, options: Options) -> int:
    return options.threads if encoder.device.type == "cpu" else 1


class ModelDescriber:
    """The model's vector."""

    def __init__(self, encoder: Encoder, options: Options) -> None:
        self._encoder, self.view = encoder, View(encoder.size)
        self.batch_size, self.threads = encoder.batch_size, model_threads(encoder, options)

    def __call__(self, pictures: Sequence[Picture]) -> list[tuple[Floats, Columns]]:
        return [(vector, {}) for vector in self._encoder.encode([p.pixels for p in pictures])]


class ProposalDescriber:
    """Regions that may be objects. The vector is the picture's figure, then its ground."""

    batch_size = 1

    def __init__(self, encoder: Encoder, options: Options, side: int) -> None:
        self._encoder, self._side, self.threads = encoder, side, options.threads
        self.view = View(4 * side // 3, square=False)  # so that fitting whole patches blurs little

    def __call__(self, pictures: Sequence[Picture]) -> list[tuple[Floats, Columns]]:
        from objatlas.objects.proposals import propose

        described: list[tuple[Floats, Columns]] = []
        for picture in pictures:
            size = self._encoder.survey_size(picture.width, picture.height, self._side)
            pixels = squeezed(Image.fromarray(picture.pixels), *size)
            halves, proposals = propose(
                self._encoder.survey(pixels), pixels, self._encoder.patch_count(self._side)
            )
            described.append((unit_rows(halves.reshape(1, -1))[0], vars(proposals)))
        return described


class GlanceDescriber:
    """Only a glance at the picture, by which copies are sought."""

    view, batch_size = View(THUMBNAIL_SIDE), 1

    def __init__(self, options: Options) -> None:
        self.threads = options.threads

    def __call__(self, pictures: Sequence[Picture]) -> list[tuple[Floats, Columns]]:
        return [(_glance(picture), {}) for picture in pictures]


class LocalDescriber:
    """Local features, and a glance."""

    batch_size = 1

    def __init__(self, options: Options) -> None:
        self._options = options
        self.view, self.threads = View(options.resolution, square=False), options.threads

    def __call__(self, pictures: Sequence[Picture]) -> list[tuple[Floats, Columns]]:
        from objatlas.features.local import extract  # The default recipe needs no OpenCV.

        described: list[tuple[Floats, Columns]] = []
        for picture in pictures:
            found = extract(picture.pixels, self._options, (picture.width, picture.height))
            columns = {"descriptors": found.descriptors, **vars(found.frames)}
            described.append((_glance(picture), columns))
        return described


class PartDescriber:
    """Regions that may be an object's parts, and a glance."""

    batch_size = 1

    def __init__(self, options: Options) -> None:
        from objatlas.constellation.sorting import RECIPE

        self._segments, self.threads = options.segments, options.threads
        self.view = View(RECIPE.resolution, square=False)

    def __call__(self, pictures: Sequence[Picture]) -> list[tuple[Floats, Columns]]:
        from objatlas.pipeline.parts import part_columns

        return [
            (_glance(p), part_columns(p.pixels, (p.width, p.height), self._segments))
            for p in pictures
        ]


def _glance(picture: Picture) -> Floats:
    grey = Image.fromarray(picture.pixels).convert("L")
    levels = np.asarray(grey.resize((_GLANCE_SIDE,) * 2, Image.Resampling.BOX), np.float32)
    return unit_rows(levels.reshape(1, -1) - levels.mean())[0]
