"""Pictures of a constellation model at work: its shape, its parts, detections and the ROC curve."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from objatlas.constellation.detector import Detector
from objatlas.core.errors import ObjatlasError
from objatlas.figures import constellations as figures
from objatlas.figures.grid import draw_grid
from objatlas.imaging.reader import Picture
from objatlas.metrics.presence import Roc
from objatlas.pipeline.detecting import Detection, Source
from objatlas.store.files import claim_folder, written_whole
from objatlas.store.records import Content

_MARK = "CONSTELLATION.txt"
_SIDE, _EXAMPLES, _LONGEST_NAME = 480, 12, 250


def claim(to: Path, *sources: Source | None) -> None:
    """Pictures among the sources would be taken for sources the next time."""
    for source in sources:
        if source and source.is_scanned(to):
            raise ObjatlasError(f"{to} lies among the pictures: give --to a folder outside them")
    claim_folder(to, _MARK, "Pictures from objatlas constellation. They may be deleted.\n")


def draw(
    to: Path,
    detector: Detector,
    source: Source,
    detections: Sequence[Detection],
    absent: Sequence[Detection] = (),
    every: bool = True,
) -> None:
    """Into a claimed folder. `every` draws each detection, and not only a sheet of examples."""
    by_path, model = {one.path: one for one in detections}, detector.constellation
    ranked = sorted(detections, key=lambda one: -one.score)
    examples = [
        ranked[i].path for i in np.unique(np.linspace(0, len(ranked) - 1, _EXAMPLES).astype(int))
    ]
    sampled = [one.path for one in ranked[: max(_EXAMPLES, len(ranked) // 2)]]
    sampled = sampled[:: max(1, len(sampled) // _EXAMPLES)][:_EXAMPLES]
    numbers = {file.path: number for number, file in enumerate(source.files)}
    drawn: dict[str, Image.Image] = {}
    patches: dict[str, list[Image.Image | None]] = {}

    def one(path: str, content: Content, picture: Picture) -> None:
        if not (found := by_path.get(path)):
            return
        circles = np.array([(p.x, p.y, p.radius) for p in found.parts]).reshape(-1, 3)
        seen = np.array([part.found for part in found.parts], bool)
        if path in sampled and found.parts:
            patches[path] = figures.part_patches(picture.pixels, found.size, circles, seen)
        image = figures.draw_detection(picture.pixels, found.size, circles, seen, _caption(found))
        if path in examples:
            drawn[path] = image
        if every:
            fits = source.folder and len(os.fsencode(Path(path).name)) <= _LONGEST_NAME
            _save(image, to / "detections" / f"{path if fits else numbers[path]}.jpg")

    list((source if every else source.only({*examples, *sampled})).map("Drawing", _SIDE, one))
    _save(draw_grid([drawn[p] for p in examples if p in drawn], 4, (400, 280)), to / "examples.jpg")
    columns = [patches[path] for path in sampled if path in patches]
    _save(figures.draw_parts(columns, len(model)), to / "parts.png")
    _save(
        figures.draw_shape(model.shape.mean, model.shape.spreads(), model.presence),
        to / "shape.png",
    )
    if absent:
        roc = roc_of(detections, absent)
        _save(
            figures.draw_roc(roc.false_alarms, roc.hits, roc.equal_error_accuracy), to / "roc.png"
        )
    else:
        (to / "roc.png").unlink(missing_ok=True)


def roc_of(present: Sequence[Detection], absent: Sequence[Detection]) -> Roc:
    return Roc.of(*(np.array([one.score for one in some]) for some in (present, absent)))


def _caption(found: Detection) -> str:
    return f"{'present' if found.present else 'absent'}: {found.score:.1f}"


def _save(image: Image.Image, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with written_whole(path) as partial:
        image.save(partial, "PNG" if path.suffix == ".png" else "JPEG", quality=90)
