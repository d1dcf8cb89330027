"""The Python interface to constellation models of one object."""

import os
from typing import Any, Self

from objatlas.constellation.detector import Detector
from objatlas.constellation.packing import MOST_BYTES, pack_detector, unpack_detector
from objatlas.core.constellating import Design, Detecting, Learning
from objatlas.core.errors import ObjatlasError, UsageError
from objatlas.core.paths import PathLike, user_path
from objatlas.core.types import Floats
from objatlas.pipeline.detecting import (
    Detection,
    Pictures,
    Source,
    detect,
    learn_detector,
)
from objatlas.store.files import written_whole

_LEAST_PRESENCE = 0.1


class ConstellationModel:
    """An object's parts and their arrangement. `learn` and `load` make one.

    Pictures are a folder, one file, or a list of files or arrays.
    """

    def __init__(self, detector: Detector) -> None:
        if not isinstance(detector, Detector):
            raise UsageError("a model comes from ConstellationModel.learn or .load")
        self._detector = detector

    @classmethod
    def learn(cls, pictures: Pictures, background: Pictures | None = None, **options: Any) -> Self:
        """From pictures that all hold the object, and if possible some that do not.

        `options` are the command's: model, paper, parts, detector, regions, resolution, appearance,
        dimensions, colour, modes, occlusion, shape, starts, seed, workers, max_pixels and progress.
        """
        chosen = Learning(**options)
        sources = (
            Source(pictures, chosen),
            None if background is None else Source(background, chosen),
        )
        model = cls(learn_detector(*sources, chosen)[0])
        if (model.presence < _LEAST_PRESENCE).all():
            raise ObjatlasError(
                "no part recurs in these pictures: give pictures of one kind of object, and leave "
                "--appearance and --shape as they are"
            )
        return model

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """From a file that `save`, or the constellation learn command, wrote."""
        if not (path := user_path(path)).is_file() or path.stat().st_size > MOST_BYTES:
            raise ObjatlasError(
                f"{path} is not a model file: objatlas constellation learn makes one"
            )
        try:
            return cls(unpack_detector(path.read_bytes()))
        except ObjatlasError as error:
            raise ObjatlasError(f"cannot use {path}: {error}") from error

    @classmethod
    def check_destination(cls, path: PathLike) -> None:
        """Raises unless `save` would write there. Only an earlier model is overwritten."""
        above = next(folder for folder in user_path(path).resolve().parents if folder.exists())
        if not above.is_dir() or not os.access(above, os.W_OK):
            raise ObjatlasError(f"cannot write into {above}: give --to another path")
        try:  # Unlike lexists, exists raises on a name that is too long.
            if user_path(path).exists() or os.path.lexists(user_path(path)):
                cls.load(path)
        except ObjatlasError as error:
            raise ObjatlasError(
                f"{path} exists and is not an earlier model: use another name, or delete it"
            ) from error

    def save(self, path: PathLike) -> None:
        """As one file, whole or not at all. Only an earlier model is overwritten."""
        self.check_destination(path)
        (path := user_path(path).resolve()).parent.mkdir(parents=True, exist_ok=True)
        with written_whole(path) as partial:
            partial.write_bytes(pack_detector(self._detector))

    @property
    def options(self) -> Design:
        """What it was learnt with, every default filled in."""
        return self._detector.design

    @property
    def threshold(self) -> float:
        """The least score at which the object counts as present."""
        return self._detector.threshold

    @property
    def presence(self) -> Floats:
        """For each part, the share of the object's pictures in which it is found."""
        return self._detector.constellation.presence

    def detect(
        self,
        pictures: Pictures,
        to: PathLike | None = None,
        *,
        background: Pictures | None = None,
        **running: Any,
    ) -> list[Detection]:
        """One detection for each readable picture. `running` is workers, max_pixels and progress.

        `to` is a folder for pictures of the shape, the parts and the detections; and with
        `background`, which lacks the object while all `pictures` hold it, of the ROC curve.
        """
        chosen = Detecting(**running)
        source = Source(pictures, chosen)
        if to is None:
            if background is not None:
                raise UsageError("background is for drawing the ROC curve: give --to as well")
            return detect(self._detector, source)
        from objatlas.pipeline.detection_pictures import claim, draw  # It imports Matplotlib.

        grounds = None if background is None else Source(background, chosen)
        claim(user_path(to), source, grounds)
        detections = detect(self._detector, source)
        draw(
            user_path(to),
            self._detector,
            source,
            detections,
            detect(self._detector, grounds) if grounds else (),
        )
        return detections

    def __repr__(self) -> str:
        return f"<ConstellationModel: {self.options.model}, {len(self.presence)} parts>"
