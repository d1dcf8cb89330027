"""Scoring a project's objects against true boxes and masks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

import numpy as np

from objatlas.core.errors import ObjatlasError
from objatlas.core.types import Mask
from objatlas.imaging.mask_files import read_mask
from objatlas.imaging.masks import coco_mask
from objatlas.imaging.reader import decoder_settings
from objatlas.metrics.detection import Comparison, detection_scores, mask_overlap
from objatlas.pipeline.box_files import BoxFile, Marked, read_box_file
from objatlas.pipeline.items import Object
from objatlas.pipeline.marks import Marks
from objatlas.pipeline.scan import scan
from objatlas.pipeline.stored import Stored


class ObjectJudge:
    """Each truth that it is shown adds to its scores and notes."""

    def __init__(self, stored: Stored) -> None:
        stored.result.require_objects()
        self._stored, self._result = stored, stored.result
        self._objects: defaultdict[str, list[Object]] = defaultdict(list)
        for one in self._result.objects:
            self._objects[one.path].append(one)
        self.scores: dict[str, float] = {}
        self.notes: list[str] = []

    def _match(self, file: BoxFile) -> tuple[Marks, list[str]]:
        """Also the readable pictures that the truth covers."""
        marks = Marks.matched(file, self._result.source, (e.path for e in self._result.entries))
        paths = [path for path in self._result.contents if path in marks.by_path]
        if not paths:
            raise ObjatlasError(f"{file.path} covers no readable image of the project")
        self.notes += marks.stray_notes()
        if missing := len(self._result.contents) - len(paths):
            self.notes.append(
                f"images that {file.path.name} has nothing on are left out: {missing}"
            )
        self.scores |= {
            "images": len(paths),
            "images_without_truth": missing,
            "truth_without_image": len(marks.strays),
        }
        return marks, paths

    def boxes(self, truth: Path, with_masks: bool) -> list[tuple[Object, str]]:
        """Returns each object that matches a true box, with that box's class."""
        marks, paths = self._match(read_box_file(truth))
        comparisons, matched = [], []
        if marks.file.usual_threshold > 0:
            self.notes.append(f"a detector's boxes count as true from {marks.file.usual_threshold}")
        for path in paths:
            found, true = self._objects[path], marks.on(path, *self._stored.size(path))
            true = [mark for mark in true if mark.score >= marks.file.usual_threshold]
            comparison = Comparison(
                np.array([one.box for one in found], float).reshape(-1, 4),
                np.array([one.score for one in found]),
                np.array([mark.box for mark in true], float).reshape(-1, 4),
                np.array([mark.ignored for mark in true], bool),
                np.array([mark.crowd for mark in true], bool),
            )
            comparisons.append(comparison)
            hits = np.flatnonzero(comparison.hits)
            matched += [(found[hit], true[comparison.matches[hit]].label) for hit in hits]
        if all(comparison.ignored.all() for comparison in comparisons):
            raise ObjatlasError(f"{truth} has no box to find in the project's images")
        self.scores |= detection_scores(comparisons)
        if with_masks and self._result.object_source == "found":
            self._score_masks(self._outlined(marks, paths))
        return matched

    def _outlined(self, marks: Marks, paths: list[str]) -> Iterator[tuple[str, Mask]]:
        for path in paths:
            marked = marks.by_path[path]
            if marked.marks and all(
                mark.segmentation and any(mark.segmentation) for mark in marked.marks
            ):
                size = marked.size or self._stored.size(path)
                union = np.zeros(size[::-1], bool)
                try:
                    for mark in marked.marks:
                        union |= coco_mask(mark.segmentation, *size)
                except (KeyError, TypeError, ValueError, OverflowError) as error:
                    raise ObjatlasError(
                        f"a segmentation of {path!r} in {marks.file.path} is wrong ({error}): put "
                        "it right"
                    ) from None
                yield path, union

    def masks(self, folder: Path) -> None:
        """The folder has a picture for each image, named like it, that is black off the objects."""
        if self._result.object_source != "found":
            raise ObjatlasError("given boxes have no masks: score a project made with --objects")
        if not folder.is_dir():
            raise ObjatlasError(f"{folder} is not a folder: give a folder of masks")
        names = [
            (file.path, str(PurePosixPath(file.path).with_suffix(""))) for file in scan(folder)
        ]
        marks, paths = self._match(BoxFile(folder, [Marked(both) for both in names]))

        def read(path: str) -> Mask:
            file = folder / marks.by_path[path].names[0]
            if file.resolve() == (self._stored.source / path).resolve():
                raise ObjatlasError(
                    f"{folder} holds the pictures themselves: give their masks or classes"
                )
            mask = read_mask(file)
            marks.refuse_other_shape(path, (len(mask[0]), len(mask)), self._stored.size(path))
            return mask

        with decoder_settings():
            self._score_masks((path, read(path)) for path in paths)

    def _score_masks(self, truths: Iterable[tuple[str, Mask]]) -> None:
        overlaps = [
            mask_overlap(self._stored.mask(self._objects[path], (len(true[0]), len(true))), true)
            for path, true in truths
        ]
        if overlaps:
            self.scores |= {
                "images_with_masks": len(overlaps),
                "mask_iou": float(np.mean(overlaps)),
            }
