"""The seeded generator of large inputs: vectors drawn round real ones, and composed pictures."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from common import discover_cached
from PIL import Image, ImageOps

from objatlas.experiments import datasets
from objatlas.numeric.groups import group_means, group_members, squared_norms, unit_rows
from objatlas.numeric.nearest import neighbours

RARE_CLASSES, RARE_SHARE = 20, 0.0005
_MIXED, _CONCENTRATION = 6, 0.5
_OWN, _POOLED = 0.55, 0.55  # of a class's deviation
_BLOCK = 2000
_PER_FOLDER = 1000


@dataclass(frozen=True)
class Drawn:
    vectors: np.ndarray
    labels: np.ndarray
    parents: np.ndarray  # the real picture that each row owes most to
    rare: np.ndarray  # the classes that have RARE_SHARE of the rows each


@dataclass(frozen=True)
class Real:
    """Caltech-101's pictures, their vectors and their classes."""

    paths: list[Path]
    vectors: np.ndarray
    labels: np.ndarray

    @classmethod
    def load(cls, data: Path, work: Path) -> Self:
        caltech = datasets.caltech101(data)
        paths = [caltech.folder / path for path in caltech.paths]
        if not (cache := work / "caltech101.npy").exists():
            np.save(cache, discover_cached(paths, work).vectors())
        return cls(paths, np.load(cache), np.unique(caltech.classes, return_inverse=True)[1])

    def draw(self, count: int, seed: int = 0, rare_classes: int = RARE_CLASSES) -> Drawn:
        """Each row is a random mixture of a real vector and its neighbours, of whatever class, so
        that classes touch where they really do and none falls apart into its real pictures.

        Noise with the class's own covariance, and with that of all classes, gives back the variance
        that mixing takes away. It is larger for a remote picture, which keeps the heavy tails.
        """
        rng, x, classes = np.random.default_rng(seed), self.vectors, group_members(self.labels)
        rare = rng.permutation(len(classes))[:rare_classes]
        shares = np.bincount(self.labels).astype(float)
        shares[rare] = 0
        sizes = rng.multinomial(
            count - len(rare) * round(RARE_SHARE * count), shares / shares.sum()
        )
        sizes[rare] = round(RARE_SHARE * count)
        labels = rng.permutation(np.repeat(np.arange(len(classes)), sizes))

        residuals = x - group_means(x, self.labels)[self.labels]
        radii = np.sqrt(squared_norms(residuals))
        pooled = np.linalg.qr(unit_rows(residuals), "r") / len(x) ** 0.5
        company = np.column_stack([np.arange(len(x)), neighbours(x, _MIXED - 1)[0]])
        vectors, parents = np.empty((count, x.shape[1]), np.float32), np.empty(count, int)
        for members, rows in zip(classes, group_members(labels), strict=False):
            own = unit_rows(residuals[members]) / len(members) ** 0.5
            axes = np.concatenate([_OWN * own, _POOLED * pooled])
            for some in np.array_split(rows, len(rows) // _BLOCK + 1):
                parents[some] = chosen = rng.choice(members, len(some))
                weights = -np.sort(-rng.dirichlet([_CONCENTRATION] * _MIXED, len(some)))
                mixed = np.einsum("ik,ikj->ij", weights.astype(np.float32), x[company[chosen]])
                noise = rng.standard_normal((len(some), len(axes)), np.float32) @ axes
                vectors[some] = unit_rows(mixed + radii[chosen, None] * noise)
        return Drawn(vectors, labels, parents, rare)

    def drawn_file(self, count: int, work: Path) -> tuple[Path, Drawn]:
        """An .npy file of so many rows, which is made once."""
        rows, truth = work / f"drawn-{count}.npy", work / f"drawn-{count}.npz"
        if not truth.exists():
            drawn = self.draw(count)
            np.save(rows, drawn.vectors)
            np.savez(truth, labels=drawn.labels, parents=drawn.parents, rare=drawn.rare)
        return rows, Drawn(np.load(rows, "r"), **np.load(truth))

    def compose(self, parents: np.ndarray, side: int, seed: int = 0) -> Iterator[tuple[str, bytes]]:
        """Distinct, square JPEG files and their paths: part of each parent, with a random piece of
        another picture laid over it."""
        rng, piece = np.random.default_rng(seed), side // 3
        small = np.array([_small(path, side + piece) for path in self.paths])
        others = rng.integers(len(small), size=len(parents)).tolist()
        places = rng.integers(piece + 1, size=(len(parents), 6)).tolist()
        for number, (parent, other) in enumerate(zip(parents.tolist(), others, strict=True)):
            top, left, y, x, v, u = places[number]
            pixels = small[parent, top : top + side, left : left + side].copy()
            cut = small[other, 3 * v : 3 * v + piece, 3 * u : 3 * u + piece]
            pixels[2 * y : 2 * y + piece, 2 * x : 2 * x + piece] = cut
            # Two plain backgrounds could give the same pixels twice, but not the same comment.
            Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", comment=str(number))
            yield f"{number // _PER_FOLDER:04}/{number:07}.jpg", file.getvalue()


def _small(path: Path, side: int) -> np.ndarray:
    with Image.open(path) as picture:
        picture.draft("RGB", (side, side))
        return np.asarray(ImageOps.fit(picture.convert("RGB"), (side, side)))
