"""Reading boxes as other programs write them: COCO, MegaDetector and Pascal VOC."""

import json
import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from objatlas.core.errors import ObjatlasError
from objatlas.core.types import Box

_DETECTOR_THRESHOLD = 0.2  # MegaDetector's usual one. Its files list guesses down to 0.005.
_ROUNDING_SLACK = 1.05


@dataclass(frozen=True)
class Mark:
    box: Box
    label: str = ""
    score: float = 1.0
    ignored: bool = False
    crowd: bool = False
    segmentation: Any = None


@dataclass(frozen=True)
class Marked:
    """One picture's marks."""

    names: tuple[str, ...]  # what its file may be called, likeliest first
    size: tuple[int, int] | None = None  # of the image that the boxes were drawn on
    relative: bool = False  # whether the boxes are shares of the width and height
    marks: list[Mark] = field(default_factory=list)
    failed: bool = False  # whether the detector could not read it


@dataclass(frozen=True)
class BoxFile:
    path: Path
    pictures: list[Marked]
    usual_threshold: float = -math.inf

    def __post_init__(self) -> None:
        boxes = [mark.box for one in self.pictures if not one.relative for mark in one.marks]
        if boxes and max(map(max, boxes)) <= _ROUNDING_SLACK:
            raise ObjatlasError(
                f"the boxes in {self.path} seem to be shares of the picture, but this format's are "
                "in pixels: multiply them by each picture's width and height"
            )


def holds_boxes(path: Path) -> bool:
    if path.is_dir():
        return any(_xml_files(path))
    return path.suffix.lower() in (".json", ".xml")


def read_box_file(path: Path) -> BoxFile:
    """`path` is a JSON file, an XML file, or a folder with XML files below it."""
    if not path.exists():
        raise ObjatlasError(f"{path} does not exist: check the path")
    if path.is_dir():
        if not (files := _xml_files(path)):
            raise ObjatlasError(
                f"{path} holds no Pascal VOC XML: give a folder that does, a COCO file, or "
                "MegaDetector's output"
            )
        return BoxFile(path, [_voc(file, file.relative_to(path)) for file in files])
    if path.suffix.lower() == ".xml":
        return BoxFile(path, [_voc(path, Path(path.name))])
    try:
        data = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ObjatlasError(f"{path} is not valid JSON ({error}): export it again") from None
    if not isinstance(data, dict) or not isinstance(data.get("images"), list):
        raise ObjatlasError(
            f"{path} has no list of images: give a whole COCO file, or MegaDetector's output"
        )
    with _reading(path, "the list of categories"):
        if any(isinstance(image, dict) and "file" in image for image in data["images"]):
            return BoxFile(path, list(_megadetector(path, data)), _DETECTOR_THRESHOLD)
        return BoxFile(path, _coco(path, data))


@contextmanager
def _reading(path: Path, place: str) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise ObjatlasError(f"{place} of {path} lacks {error}: put it right") from None
    except (
        TypeError,
        ValueError,
        AttributeError,
        OverflowError,
        LookupError,
        SyntaxError,
    ) as error:
        raise ObjatlasError(f"{place} of {path} is wrong ({error}): put it right") from None


def _number(value: Any) -> float:
    if value is None or not math.isfinite(number := float(value)):
        raise ValueError(f"{value} is no finite number")
    return number


def _corners(values: Iterable[Any]) -> Box:
    """From x, y, width and height. Some tools give a box dragged leftwards a negative width."""
    numbers = [_number(value) for value in values]
    if isinstance(values, str) or len(numbers) != 4:
        raise ValueError("a bbox is a list of x, y, width and height")
    x, y, width, height = numbers
    return min(x, x + width), min(y, y + height), max(x, x + width), max(y, y + height)


def _size(width: Any, height: Any) -> tuple[int, int] | None:
    size = round(_number(width or 0)), round(_number(height or 0))
    return size if min(size) > 0 else None


def _coco(path: Path, data: dict[str, Any]) -> list[Marked]:
    labels = {
        str(c["id"]): str(c.get("name") or c["id"]).strip() for c in data.get("categories") or []
    }
    pictures: dict[str, Marked] = {}
    for number, image in enumerate(data["images"], 1):
        with _reading(path, f"image {number}"):
            marked = Marked((str(image["file_name"]),), _size(*map(image.get, ("width", "height"))))
            if pictures.setdefault(str(image["id"]), marked).names != marked.names:
                raise ValueError(f"another image has the id {image['id']} too")
    with _reading(path, "the top level"):
        annotations = list(data["annotations"])
    for number, entry in enumerate(annotations, 1):
        with _reading(path, f"annotation {number}"):
            if not entry.get("bbox"):  # Camera-trap files label whole pictures too.
                continue
            if str(entry["image_id"]) not in pictures:
                raise ValueError(f"no image has the id {entry['image_id']}")
            category, score = str(entry.get("category_id", "")), entry.get("score")
            crowd, ignored = (bool(int(entry.get(flag) or 0)) for flag in ("iscrowd", "ignore"))
            pictures[str(entry["image_id"])].marks.append(
                Mark(
                    _corners(entry["bbox"]),
                    labels.get(category, category),
                    1.0 if score is None else _number(score),
                    crowd or ignored,
                    crowd,
                    entry.get("segmentation"),
                )
            )
    return list(pictures.values())


def _megadetector(path: Path, data: dict[str, Any]) -> Iterator[Marked]:
    labels = dict(data.get("detection_categories") or {})
    for number, image in enumerate(data["images"], 1):
        with _reading(path, f"image {number}"):
            marked = Marked((str(image["file"]),), relative=True, failed=bool(image.get("failure")))
            for entry in [] if marked.failed else image["detections"] or []:
                box, category = _corners(entry["bbox"]), str(entry.get("category", ""))
                if max(box) > 2:
                    raise ValueError("its boxes are in pixels, and MegaDetector's run from 0 to 1")
                label = str(labels.get(category, category))
                marked.marks.append(Mark(box, label, _number(entry.get("conf", 1))))
        yield marked


def _xml_files(folder: Path) -> list[Path]:
    """Other programs leave XML beside pictures too."""
    files = sorted(file for file in folder.rglob("[!.]*.[xX][mM][lL]") if file.is_file())
    return [file for file in files if b"<annotation" in file.read_bytes().replace(b"\0", b"")]


def _voc(path: Path, relative: Path) -> Marked:
    with _reading(path, "the annotation"):
        root = ElementTree.parse(path).getroot()
        if root.tag != "annotation":
            raise ValueError(f"it starts with <{root.tag}>, and Pascal VOC with <annotation>")
        # The name inside goes stale when a picture and its annotation are renamed together.
        names = relative.with_suffix("").as_posix(), path.stem, root.findtext("filename") or ""
        size = _size(root.findtext("size/width"), root.findtext("size/height"))
        marked = Marked(tuple(filter(None, names)), size)
        for entry in root.findall("object"):
            sides = {child.tag: child.text for child in entry.findall("bndbox/*")}
            x1, y1, x2, y2 = (_number(sides[side]) for side in ("xmin", "ymin", "xmax", "ymax"))
            difficult = (entry.findtext("difficult") or "").strip().lower() in ("1", "true")
            label = (entry.findtext("name") or "").strip()
            # VOC counts pixels from 1, and includes the last.
            marked.marks.append(Mark((x1 - 1, y1 - 1, x2, y2), label, ignored=difficult))
    return marked
