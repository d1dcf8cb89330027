"""Laying a file's boxes on a source's pictures."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from objatlas.core.boxes import clipped_box, scaled_box
from objatlas.core.errors import ObjatlasError
from objatlas.pipeline.box_files import BoxFile, Mark, Marked
from objatlas.pipeline.path_index import PathIndex, shared_folders
from objatlas.store.records import printable

_OVERRUN = 1.05


@dataclass(frozen=True)
class Marks:
    file: BoxFile
    by_path: dict[str, Marked]
    strays: list[str]  # names in the file that match no picture

    @classmethod
    def matched(cls, file: BoxFile, source: Path, paths: Iterable[str]) -> "Marks":
        index, strays = PathIndex(paths), []
        claims: list[tuple[str, Marked, int, bool]] = []
        for marked in file.pictures:
            options = [found for name in marked.names if (found := index.matches(printable(name)))]
            if not options:
                strays.append(marked.names[0])
            elif len(found := min(options, key=len)) > 1:
                raise ObjatlasError(
                    f"{file.path} names {marked.names[0]!r}, which could be {found[0]!r} or "
                    f"{found[1]!r}: give its whole path below the source folder"
                )
            else:
                shared, differs = shared_folders(str(source / found[0]), marked.names[0])
                claims.append((found[0], marked, shared - found[0].count("/"), differs))
        if not claims:
            example = f" (it names {strays[0]!r})" if strays else ""
            raise ObjatlasError(
                f"no picture in {file.path} is one of {source}{example}: paths must end as they "
                "do below the source folder"
            )
        # A file for many cameras has an IMG_0001 for each, and the source may be just one of them.
        # So a name whose folders differ from its picture's sooner than others' do is a stranger's.
        best = max(reach for _, _, reach, _ in claims)
        rivals: defaultdict[str, list[Marked]] = defaultdict(list)
        for path, marked, reach, differs in claims:
            if differs and reach < best:
                strays.append(marked.names[0])
            else:
                rivals[path].append(marked)
        by_path = {}
        for path, some in rivals.items():
            if len(names := sorted({marked.names[0] for marked in some})) > 1:
                raise ObjatlasError(
                    f"{file.path} has both {names[0]!r} and {names[1]!r}, and either could be "
                    f"{path!r}: keep one, or use the folder that its paths start from"
                )
            if seen := [marked for marked in some if not marked.failed]:
                by_path[path] = replace(seen[0], marks=[mark for m in seen for mark in m.marks])
        return cls(file, by_path, strays)

    def on(self, path: str, width: int, height: int) -> list[Mark]:
        """In pixels of the upright picture, and cut to it. Those wholly outside are left out."""
        marked = self.by_path[path]
        drawn_on = (1, 1) if marked.relative else marked.size or (width, height)
        if marked.marks and not marked.relative:
            self.refuse_other_shape(path, drawn_on, (width, height))
        boxes = (scaled_box(mark.box, drawn_on, (width, height)) for mark in marked.marks)
        rounded = ((_tidy(a), _tidy(b), _tidy(c), _tidy(d)) for a, b, c, d in boxes)
        return [
            replace(mark, box=inside)
            for mark, box in zip(marked.marks, rounded, strict=True)
            if (inside := clipped_box(box, width, height))
        ]

    def overrunning(self, path: str, width: int, height: int) -> int:
        """How many of its boxes reach well beyond the picture."""
        marked = self.by_path[path]
        across, down = (1, 1) if marked.relative else marked.size or (width, height)
        return sum(m.box[2] > _OVERRUN * across or m.box[3] > _OVERRUN * down for m in marked.marks)

    def refuse_other_shape(
        self, path: str, drawn_on: tuple[int, int], size: tuple[int, int]
    ) -> None:
        """A copy of another size is fine, if rounding explains the change in its proportions."""
        (a, b), (width, height), slack = drawn_on, size, max(sum(drawn_on), sum(size))
        if abs(a * height - b * width) > slack:
            turned = abs(a * width - b * height) <= slack
            cause = "before its EXIF rotation" if turned else "on another picture"
            raise ObjatlasError(
                f"{self.file.path} has {path!r} as {a} x {b} pixels, but it is {width} x {height}, "
                f"so it seems to be drawn {cause}: draw on the upright picture"
            )

    def stray_notes(self) -> list[str]:
        if not self.strays:
            return []
        count, first = len(self.strays), self.strays[0]
        return [f"pictures in {self.file.path.name} that match no file: {count}, first {first!r}"]


def _tidy(coordinate: float) -> float:
    """To a hundredth of a pixel; and a whole number stays one, in tables too."""
    rounded = round(coordinate, 2)
    return int(rounded) if rounded.is_integer() else rounded
