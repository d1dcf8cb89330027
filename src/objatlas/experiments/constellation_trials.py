"""Trials of constellation models: learn on half of a class and of clutter, test on the rest."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from objatlas.constellation.detector import Detector
from objatlas.constellation.regions import Scene
from objatlas.core.constellating import Learning
from objatlas.core.options import Reproducing
from objatlas.core.types import Floats, Pixels
from objatlas.experiments import single_classes
from objatlas.metrics.presence import Roc
from objatlas.pipeline import detection_pictures
from objatlas.pipeline.detecting import Source, detect, learn_detector, working
from objatlas.store.files import written_whole

_VERSION = 1  # Raise it when a trial would come out otherwise.
_QUICK_PICTURES = 28


@dataclass(frozen=True)
class Outcome:
    accuracies: list[float]  # at the equal-error point, for each start; the chosen one first
    at_threshold: float  # the mean of both kinds' accuracies, at the model's own threshold


class Trials:
    """Outcomes are kept in `to`, so that a second run does only what is left."""

    def __init__(self, data: Path, to: Path, options: Reproducing) -> None:
        self._to, self.options = to, options
        self.files = {
            name: single_classes.class_files(data, name) for name in single_classes.FOLDERS
        }
        if options.quick:
            step = {name: -(-len(files) // _QUICK_PICTURES) for name, files in self.files.items()}
            self.files = {name: files[:: step[name]] for name, files in self.files.items()}

    @cached_property
    def samples(self) -> dict[str, single_classes.Sample]:
        return {name: single_classes.load(files) for name, files in self.files.items()}

    @cached_property
    def digest(self) -> str:
        pictures = (pixels for sample in self.samples.values() for pixels in sample.pictures)
        return sha256(b"".join(pixels.tobytes() for pixels in pictures)).hexdigest()

    def run(
        self,
        name: str,
        split: int,
        shift: str = "",
        draw: str = "",
        every_start: bool = False,
        **design: Any,
    ) -> Outcome:
        """`shift` moves and rescales the "test" pictures, or "all". `draw` names a folder."""
        running = {"workers": self.options.workers, "progress": False}
        design = {"starts": 1, **design} if self.options.quick else design
        seed = self.options.seed + split
        options = Learning(**design, **running, seed=seed)  # type: ignore[arg-type]
        key = json.dumps([_VERSION, self.digest, name, shift, every_start, asdict(options.design)])
        kept = self._to / "work" / f"{sha256(key.encode()).hexdigest()[:16]}.json"
        if kept.exists() and (not draw or (self._to / draw).exists()):
            return Outcome(**json.loads(kept.read_bytes()))
        learning, testing = self._halves(name, seed, shift)
        learnt = learn_detector(Source(learning[0], options), Source(learning[1], options), options)
        scored = learnt[: None if every_start else 1]
        present, absent = (_scores(scored, some, options) for some in testing)
        threshold = learnt[0].threshold
        outcome = Outcome(
            [Roc.of(*both).equal_error_accuracy for both in zip(present, absent, strict=True)],
            float(np.mean(present[0] >= threshold) + np.mean(absent[0] < threshold)) / 2,
        )
        if draw:
            sources = [Source(some, options) for some in testing]
            found = [detect(learnt[0], source) for source in sources]
            detection_pictures.draw(
                self._to / draw, learnt[0], sources[0], found[0], found[1], every=False
            )
        kept.parent.mkdir(exist_ok=True)
        with written_whole(kept) as partial:
            partial.write_text(json.dumps(asdict(outcome)), encoding="utf-8")
        return outcome

    def _halves(self, name: str, seed: int, shift: str) -> list[list[list[Pixels]]]:
        """To learn from and to test on: the pictures with the object, and those without."""
        grounds = self.samples["clutter"].halves(seed)
        if name == "clutter":  # The control: one part of the clutter plays the object.
            order = np.random.default_rng(seed).permutation
            mixed = [[half[i] for i in order(len(half))] for half in grounds]
            return [[half[::2], half[1::2]] for half in mixed]
        halves = [list(pair) for pair in zip(self.samples[name].halves(seed), grounds, strict=True)]
        # The clutter is pasted in the same way, or the seam would give the object away.
        for side in {"": (), "test": (1,), "all": (0, 1)}[shift]:
            halves[side] = [
                single_classes.shifted(some, grounds[side], [seed, side, kind])
                for kind, some in enumerate(halves[side])
            ]
        return halves


def _scores(detectors: Sequence[Detector], pictures: list[Pixels], options: Learning) -> Floats:
    """(detectors, pictures). Fergus's starts share their regions."""

    def score(pixels: Pixels) -> list[float]:
        if detectors[0].design.model == "weber":
            return [detector.detect(pixels).score for detector in detectors]
        scene = Scene.of(pixels, detectors[0].design)
        seen = scene.regions(), scene.is_grey, (pixels.shape[1], pixels.shape[0])
        return [detector.detect_among(*seen).score for detector in detectors]

    with working(options) as pool:
        return np.array([*pool.map(score, pictures)]).T
