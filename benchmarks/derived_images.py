"""Seeded collections cut from the real images, to stand in for other fields.

Each maker yields (class name, picture). `materialise` writes them as class folders.
"""

import gzip
from collections.abc import Callable, Iterator
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from PIL import Image

Pictures = Iterator[tuple[str, Image.Image]]

# Where Debian's dataset-fashion-mnist package puts its files.
FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")


def voc_objects(data: Path) -> Pictures:
    """Cluttered, partly hidden objects, with one dominant class."""
    for annotation in sorted((data / "voc2007/Annotations").glob("*.xml")):
        photo = Image.open(data / "voc2007/JPEGImages" / f"{annotation.stem}.jpg")
        for item in ElementTree.parse(annotation).findall("object"):
            box = [int(item.findtext(f"bndbox/{k}")) for k in ("xmin", "ymin", "xmax", "ymax")]
            if item.findtext("difficult") == "0" and min(box[2] - box[0], box[3] - box[1]) >= 40:
                yield item.findtext("name"), photo.crop(box)


def tiny_caltech(data: Path) -> Pictures:
    """32-pixel pictures, whose classes overlap."""
    classes = sorted((data / "caltech101/101_ObjectCategories").iterdir())
    for index in np.random.default_rng(1).choice(len(classes), 24, replace=False):
        for path in sorted(classes[index].iterdir())[:50]:
            yield classes[index].name, Image.open(path).resize((32, 32), Image.Resampling.LANCZOS)


def random_crop(photo: Image.Image, share: float, rng: np.random.Generator) -> Image.Image:
    side = int(min(photo.size) * share)
    left, top = (rng.integers(length - side + 1) for length in photo.size)
    return photo.crop((left, top, left + side, top + side))


def steel_tiles(data: Path) -> Pictures:
    """Large texture classes."""
    rng = np.random.default_rng(2)
    for path in sorted((data / "steel-defects").glob("*/*")):
        for _ in range(3):
            yield path.parent.name, random_crop(Image.open(path), 0.7, rng)


def photo_views(data: Path) -> Pictures:
    """Each class is many views of one scene, as from a fixed camera or a turntable."""
    rng = np.random.default_rng(3)
    for path in sorted((data / "bsds500/images").iterdir())[:21]:
        for _ in range(50):
            yield path.stem, random_crop(Image.open(path), rng.uniform(0.4, 0.9), rng)


def fashion(data: Path) -> Pictures:
    """Large classes that touch: Fashion-MNIST (Xiao, Rasul, Vollgraf 2017)."""

    def read(name: str, header: int) -> np.ndarray:
        return np.frombuffer(gzip.decompress((FASHION_MNIST / name).read_bytes())[header:], "u1")

    images = read("t10k-images-idx3-ubyte.gz", 16).reshape(-1, 28, 28)
    labels = read("t10k-labels-idx1-ubyte.gz", 8)
    for label in range(10):
        for pixels in images[labels == label][: 800 if label == 8 else 250]:
            yield f"garment-{label}", Image.fromarray(pixels)


MAKERS: dict[str, Callable[[Path], Pictures]] = {
    "voc-objects": voc_objects,
    "tiny-caltech": tiny_caltech,
    "steel-tiles": steel_tiles,
    "photo-views": photo_views,
    "fashion": fashion,
}


def materialise(name: str, data: Path, work: Path) -> Path:
    folder = work / name
    if not folder.exists():
        partial = work / f"{name}.partial"
        for number, (label, picture) in enumerate(MAKERS[name](data)):
            (partial / label).mkdir(parents=True, exist_ok=True)
            picture.save(partial / label / f"{number:05}.png", compress_level=1)
        partial.rename(folder)
    return folder
