"""Learning a detector from folders or arrays, and running it over them."""

import logging
import os
from collections.abc import Callable, Container, Iterable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from objatlas.constellation.detector import Detector
from objatlas.constellation.learning import LEAST_PICTURES, learn
from objatlas.constellation.regions import Scene
from objatlas.core.constellating import Detecting, Learning
from objatlas.core.errors import ObjatlasError, UsageError
from objatlas.core.paths import PathLike, user_path
from objatlas.core.threads import map_ahead, serial_filters, thread_pool
from objatlas.core.types import Box, Floats
from objatlas.imaging.reader import Picture, View, decoder_settings
from objatlas.metrics.presence import Roc
from objatlas.pipeline.encode import read_file
from objatlas.pipeline.progress import progress_bar
from objatlas.pipeline.scan import Found, scan
from objatlas.segmentation.images import checked_pixels
from objatlas.store.records import Content, content_of_bytes, counted, one_line

Pictures = PathLike | Iterable[PathLike | ArrayLike]  # a folder, one file, or a list
Result = TypeVar("Result")

MOST_PICTURES = 500  # to learn from, of either kind
_MARGIN = 1.0
_log = logging.getLogger("objatlas")


@dataclass(frozen=True)
class Part:
    """A circle in pixels of the full-size, upright picture."""

    x: float
    y: float
    radius: float
    found: bool  # If not, this is where the other parts suggest that it is.


@dataclass(frozen=True)
class Detection:
    path: str  # below the folder, or as listed; for an array, its number
    score: float  # the log of how much likelier the picture is with the object than without
    present: bool
    parts: list[Part]  # of the best hypothesis, even if the object is absent; none if none is found
    box: Box | None
    size: tuple[int, int]


class Source:
    """Pictures by name, read on demand."""

    def __init__(self, pictures: Pictures, options: Detecting) -> None:
        self._options, self._whole_folder = options, False
        self._listed: dict[str, PathLike | ArrayLike] = {}
        self.folder: Path | None = None
        if not isinstance(pictures, str | os.PathLike):
            several = isinstance(pictures, Iterable) and getattr(pictures, "ndim", 4) == 4
            if not several or not (pictures := list(pictures)):
                raise UsageError("give a folder, or a list of one or more files or images")
            for number, one in enumerate(pictures):
                self._listed[str(one if isinstance(one, str | os.PathLike) else number)] = one
            self.files = [Found(name) for name in self._listed]
        elif (path := user_path(pictures)).is_file():
            self.folder, self.files = path.parent, [Found(path.name)]
        else:
            self.folder, self.files, self._whole_folder = path, scan(path), True

    def is_scanned(self, folder: Path) -> bool:
        """Whether pictures written to that folder would be among these."""
        ours = self.folder.resolve() if self.folder and self._whole_folder else None
        return ours in (folder.resolve(), *folder.resolve().parents)

    def only(self, paths: Container[str]) -> "Source":
        some = copy(self)
        some.files = [file for file in self.files if file.path in paths]
        return some

    def read(self, file: Found, side: int) -> tuple[Content, Picture] | str:
        """Or the reason why it cannot be read."""
        if not isinstance(listed := self._listed.get(file.path, ""), str | os.PathLike):
            pixels = checked_pixels(listed)
            return content_of_bytes(pixels.tobytes()), Picture(pixels, b"", *pixels.shape[1::-1])
        if file.reason:
            return file.reason
        view = View(side, square=False)
        entry, picture = read_file(self.folder or Path(), file.path, view, self._options.max_pixels)
        return (entry.content, picture) if entry.content and picture else entry.reason

    def map(
        self, title: str, side: int, work: Callable[[str, Content, Picture], Result]
    ) -> Iterator[Result]:
        """In the order of the files. Those that cannot be read are reported and left out."""

        def one(file: Found) -> tuple[Result] | str:
            read = self.read(file, side)
            return read if isinstance(read, str) else (work(file.path, *read),)

        skipped, options = [], self._options
        with (
            decoder_settings(options.max_pixels),
            working(options) as pool,
            progress_bar(title, len(self.files), options.progress) as advance,
        ):
            outcomes = map_ahead(pool, one, self.files, 4 * options.threads)
            for file, outcome in zip(self.files, outcomes, strict=True):
                if isinstance(outcome, str):
                    skipped.append(f"{one_line(file.path)}: {outcome}")
                else:
                    yield outcome[0]
                advance()
        if len(skipped) == len(self.files):
            raise ObjatlasError(f"no picture of {len(skipped)} can be read ({skipped[0]})")
        for note in skipped:
            _log.warning("skipped %s", note)


@contextmanager
def working(options: Detecting) -> Iterator[Executor]:
    with serial_filters(), thread_pool(options.threads) as pool:
        yield pool


def learn_detector(
    pictures: Source, background: Source | None, options: Learning
) -> list[Detector]:
    """The result depends on the pictures' content alone, and copies count once."""
    # Either folder may lie inside the other, which then has the more files.
    if background and len(background.files) < len(pictures.files):
        grounds, seen = _scenes(background, options)
        scenes, _ = _scenes(pictures, options, seen)
    else:
        scenes, seen = _scenes(pictures, options)
        grounds = _scenes(background, options, seen)[0] if background else {}
    for some, what in [(scenes, "picture"), *[(grounds, "other background")] * bool(background)]:
        if len(some) < LEAST_PICTURES:
            raise ObjatlasError(
                f"cannot learn from {counted(len(some), 'distinct ' + what)}: give at least "
                f"{LEAST_PICTURES}, and if possible 50 or more"
            )
    present, absent = ([some[content] for content in sorted(some)] for some in (scenes, grounds))
    # Otherwise, being grey or not would be learnt as the mark of the object.
    greys = [np.mean([scene.is_grey for scene in some]) for some in (present, absent) if some]
    if options.colour is None and max(greys) > 0.5:
        design = replace(options.design, colour=False)
        present, absent = ([Scene(s.pixels, design) for s in some] for some in (present, absent))
    with working(options) as pool, progress_bar("Learning parts", 1, options.progress) as advance:
        # Scrambled pictures keep all their looks, and would set the threshold far too high.
        learnt = learn(present, absent, _threshold if absent else lambda *_: 0.0, pool.map)
        advance()
    if (found := len(learnt[0].constellation)) < options.design.parts:
        _log.warning("the pictures have room for only %s", counted(found, "distinct part"))
    return learnt


def _threshold(present: Floats, absent: Floats) -> float:
    """New pictures score far below those learnt from, so a wide gap is not halved."""
    return min(Roc.of(present, absent).equal_error_threshold, max(absent.max(), 0) + _MARGIN)


def _scenes(
    source: Source, options: Learning, excluded: Container[Content] = ()
) -> tuple[dict[Content, Scene], set[Content]]:
    """A sample, and all the content that there is."""
    design = options.design

    def scene(path: str, content: Content, picture: Picture) -> tuple[Content, Scene]:
        return content, Scene.of(picture.pixels, design, (picture.width, picture.height))

    scenes: dict[Content, Scene] = {}
    seen = set()
    for content, one in source.map("Reading pictures", design.resolution, scene):
        seen.add(content)
        if content not in excluded:
            scenes[content] = one
        if len(scenes) > MOST_PICTURES:
            del scenes[max(scenes)]
    return scenes, seen


def detect(detector: Detector, pictures: Source) -> list[Detection]:
    def one(path: str, content: Content, picture: Picture) -> Detection:
        size = picture.width, picture.height
        score, found, circles, box = detector.detect(picture.pixels, size)
        rows = zip(circles.round(1).tolist(), found.tolist(), strict=True)
        parts = [Part(x, y, radius, seen) for (x, y, radius), seen in rows if found.any()]
        present = bool(parts) and score >= detector.threshold
        return Detection(path, round(score, 4), present, parts, box, size)

    return list(pictures.map("Detecting", detector.design.resolution, one))
