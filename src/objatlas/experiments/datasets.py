"""Finding and reading the data sets, in the layouts in which their authors publish them."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.io import loadmat

from objatlas.core.errors import ObjatlasError
from objatlas.core.paths import user_path
from objatlas.core.types import Floats
from objatlas.pipeline.scan import scan

# The 20 classes of Tuytelaars et al. (2010), by their number in Caltech-256.
CALTECH256_CLASSES = (
    *(2, 54, 55, 68, 70, 73, 77, 123, 124, 129),
    *(136, 145, 157, 174, 175, 222, 225, 250, 251, 253),
)
LANDSCAPES = ("forest", "glacier", "mountain", "sea")

CLUTTER = "BACKGROUND_Google"
_ANNOTATED_AS = {
    "airplanes": "Airplanes_Side_2",
    "Faces": "Faces_2",
    "Faces_easy": "Faces_3",
    "Motorbikes": "Motorbikes_16",
}
_SEARCH_DEPTH = 3


@dataclass(frozen=True)
class DataSet:
    """Pictures in class folders."""

    folder: Path
    paths: list[str]  # class/file, sorted

    @property
    def classes(self) -> list[str]:
        return [path.partition("/")[0] for path in self.paths]

    def sample(self, pictures: int | None, classes: int | None, seed: int) -> "DataSet":
        """At most so many classes, and so many pictures of each. None takes all."""
        rng = np.random.default_rng(seed)

        def some(items: list, count: int | None) -> list:
            return [items[i] for i in np.sort(rng.permutation(len(items))[:count])]

        members: dict[str, list[str]] = {}
        for name, path in zip(self.classes, self.paths, strict=True):
            members.setdefault(name, []).append(path)
        kept = some(list(members.values()), classes)
        return DataSet(self.folder, [path for paths in kept for path in some(paths, pictures)])


def find_folder(data: Path, is_it: Callable[[Path], bool], what: str) -> Path:
    """The shallowest such folder, from `data` itself down."""
    if not data.is_dir():
        raise ObjatlasError(f"{data} is not a folder: give --data the folder of data sets")
    folders = [data.resolve()]
    for _ in range(_SEARCH_DEPTH + 1):
        if found := next(filter(is_it, folders), None):
            return found
        folders = sorted(child for folder in folders for child in folder.glob("[!.]*/"))
    raise ObjatlasError(f"{data} does not hold {what}: unpack it there, or give another --data")


def _classes_in(folder: Path, wanted: Callable[[str], bool]) -> DataSet:
    paths = [file.path for file in scan(folder) if file.path.count("/") == 1]
    if not (paths := [path for path in paths if wanted(path.partition("/")[0])]):
        raise ObjatlasError(f"{folder} has no pictures in its class folders: unpack it again")
    return DataSet(folder, paths)


def caltech101(data: Path) -> DataSet:
    name = "101_ObjectCategories"
    folder = find_folder(data, lambda folder: folder.name == name, f"Caltech-101's {name}")
    return _classes_in(folder, lambda name: name != CLUTTER)


def caltech256_20(data: Path) -> DataSet:
    def wanted(name: str) -> bool:
        return bool(re.match(r"\d{3}\.", name)) and int(name[:3]) in CALTECH256_CLASSES

    def holds_them(folder: Path) -> bool:
        return any(wanted(child.name) for child in folder.glob("*/"))

    what = "Caltech-256's class folders, such as 002.american-flag"
    return _classes_in(find_folder(data, holds_them, what), wanted)


def landscapes(data: Path, own: Path | None = None) -> DataSet:
    """The user's own folder, or the natural scenes of the Intel image classification set."""
    if own:
        folder = user_path(own)
        return DataSet(folder, [file.path for file in scan(folder)])

    def holds_them(folder: Path) -> bool:
        return all((folder / kind).is_dir() for kind in LANDSCAPES)

    what = f"landscapes in folders named {', '.join(LANDSCAPES)} (or name some with --backgrounds)"
    return _classes_in(find_folder(data, holds_them, what), lambda name: name in LANDSCAPES)


def annotation_file(annotations: Path, path: str) -> Path:
    """Of a Caltech-101 picture, given as class/file."""
    name, number = path.partition("/")[0], Path(path).stem.rpartition("_")[2]
    return annotations / _ANNOTATED_AS.get(name, name) / f"annotation_{number}.mat"


def contours(pictures: DataSet, data: Path) -> dict[str, Floats]:
    """By path, the object's (n, 2) outline in Caltech-101. A few pictures have none."""

    def holds_them(folder: Path) -> bool:
        return folder.name == "Annotations" and any(folder.glob("*/annotation_*.mat"))

    beside = pictures.folder.with_name("Annotations")
    folder = (
        beside if holds_them(beside) else find_folder(data, holds_them, "Caltech-101's Annotations")
    )
    outlines = {}
    for path in pictures.paths:
        file = annotation_file(folder, path)
        try:
            annotation = loadmat(file)
            top, _, left, _ = annotation["box_coord"].ravel()
            # The outline is relative to the box, and MATLAB counts from 1.
            outline = annotation["obj_contour"].reshape(2, -1).T + np.array([left, top], float) - 1
        except Exception as error:  # SciPy answers a missing or damaged file in many ways.
            raise ObjatlasError(
                f"cannot read the outline of {path} from {file} ({error}): unpack Annotations again"
            ) from error
        if len(outline) >= 3 and np.ptp(outline, axis=0).min() >= 1:
            outlines[path] = outline
    return outlines
