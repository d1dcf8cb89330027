"""The classes on which constellations are tried, made fair: one size, no borders, no leaks."""

from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from scipy.sparse.csgraph import connected_components

from objatlas.core.errors import ObjatlasError
from objatlas.core.threads import serial_filters
from objatlas.core.types import Ints, Mask, Pixels
from objatlas.experiments.datasets import CLUTTER, find_folder
from objatlas.imaging.reader import decoder_settings, read_picture, zoomed
from objatlas.numeric.groups import unit_rows
from objatlas.pipeline.scan import scan

SIZE = 256, 170
FOLDERS = {
    "motorbikes": ("Motorbikes",),
    "faces": ("Faces",),
    "airplanes": ("airplanes",),
    "cars": ("cars-rear", "cars_brad"),
    "clutter": (CLUTTER,),
}
_MOST = 200
# The numbers at which Caltech-101's Faces turn to another person. Model-labelled.
_NEW_FACES = (22, 42, 47, 69, 90, 113, 133, 138, 159, 164, 169, 174, 194)
_BLANK, _MARGIN = 12, 0.02  # a border's range of grey levels; what is cut beyond it
_TWINS = 0.6  # the correlation of two small grey copies
_SHARED_POINTS = 12
_SCALES = 0.55, 1.0  # of a shifted picture
_CANVAS = 1.25  # times the size


@dataclass(frozen=True)
class Sample:
    pictures: list[Pixels]
    groups: Ints  # Pictures with one number stay on one side of a split.

    def halves(self, seed: int) -> tuple[list[Pixels], list[Pixels]]:
        """To learn from, and to test on."""
        rng, sizes = np.random.default_rng(seed), np.bincount(self.groups)
        sides, counts = np.zeros(len(sizes), int), [0, 0]
        for group in np.argsort(-sizes * rng.uniform(0.5, 1.5, len(sizes))):
            sides[group] = side = int(counts[1] < counts[0])
            counts[side] += sizes[group]
        learn, test = (np.flatnonzero(sides[self.groups] == side) for side in (0, 1))
        return [self.pictures[i] for i in learn], [self.pictures[i] for i in test]


def class_files(data: Path, name: str) -> list[Path]:
    folders = FOLDERS[name]
    folder = find_folder(data, lambda folder: folder.name in folders, f"a folder {folders[0]}")
    return [folder / file.path for file in scan(folder)][:_MOST]


@serial_filters()
def load(files: list[Path]) -> Sample:
    with decoder_settings():
        images = [Image.fromarray(read_picture(file).pixels) for file in files]
    images = [image.resize(SIZE, Image.Resampling.BICUBIC, _inside(image)) for image in images]
    small = np.array([image.convert("L").resize((32, 24)) for image in images], np.float32)
    # Plain backgrounds would make unrelated pictures look alike, so only detail is compared.
    detail = np.hstack([np.diff(small, axis=axis).reshape(len(small), -1) for axis in (1, 2)])
    twins = unit_rows(detail) @ unit_rows(detail).T > _TWINS
    if files[0].parent.name == "Faces":
        people = np.searchsorted(_NEW_FACES, [int(file.stem[-4:]) for file in files], "right")
        twins |= people[:, None] == people
    if files[0].parent.name in FOLDERS["cars"]:
        twins |= _share_a_scene([np.asarray(image) for image in images])
    groups = connected_components(twins)[1]
    if not groups.any():
        raise ObjatlasError(f"{files[0].parent} has too few distinct pictures: unpack it again")
    return Sample([np.asarray(image) for image in images], groups)


def _share_a_scene(frames: list[Pixels]) -> Mask:
    """Frames of one video also match where the camera has come closer."""
    points, descriptors = [], []
    for pixels in frames:
        found, described = cv2.SIFT.create(250).detectAndCompute(pixels, None)
        points.append(np.array([point.pt for point in found], np.float32))
        descriptors.append(unit_rows(described) if len(found) > 1 else np.zeros((2, 128)))
    shared = np.zeros((len(frames),) * 2, bool)
    for a, b in combinations(range(len(frames)), 2):
        gaps = 1 - descriptors[a] @ descriptors[b].T
        best, (least, second) = gaps.argmin(1), np.partition(gaps, 1, 1)[:, :2].T
        sure = (least < 0.6 * second) & (gaps.argmin(0)[best] == np.arange(len(best)))
        if sure.sum() >= _SHARED_POINTS:
            inliers = cv2.estimateAffinePartial2D(points[a][sure], points[b][best[sure]])[1]
            shared[a, b] = inliers.sum() >= _SHARED_POINTS
    return shared


def _inside(image: Image.Image) -> tuple[float, float, float, float]:
    grey = np.asarray(image.convert("L"))
    box = []
    for axis in (0, 1):
        low, high = np.percentile(grey, [1, 99], axis)
        busy = np.flatnonzero(high - low > _BLANK)
        start, stop = (busy[0], busy[-1] + 1) if len(busy) else (0, len(low))
        box.append((start + _MARGIN * (stop - start), stop - _MARGIN * (stop - start)))
    return box[0][0], box[1][0], box[0][1], box[1][1]


def shifted(pictures: list[Pixels], grounds: list[Pixels], seed: list[int]) -> list[Pixels]:
    """Each at a random scale and place on a larger picture of clutter."""
    rng, scenes = np.random.default_rng(seed), []
    for pixels, ground in zip(
        pictures, rng.integers(len(grounds), size=len(pictures)), strict=True
    ):
        scene = Image.fromarray(grounds[ground]).resize(zoomed(*SIZE, _CANVAS))
        inset = Image.fromarray(pixels).resize(zoomed(*SIZE, rng.uniform(*_SCALES)))
        left, top = rng.integers(np.subtract(scene.size, inset.size) + 1).tolist()
        scene.paste(inset, (left, top))
        scenes.append(np.asarray(scene))
    return scenes
