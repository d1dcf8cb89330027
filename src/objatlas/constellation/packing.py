"""Detectors and sorters as bytes: safetensors, with the format's version and the options as JSON.

The search reads arrays without bounds checks, so every shape is checked on the way in.
"""

import json
from dataclasses import asdict

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from objatlas.constellation.appearance import Modes
from objatlas.constellation.clutter import SIZE_BINS, Clutter
from objatlas.constellation.detector import Detector
from objatlas.constellation.mixture import Mixture
from objatlas.constellation.model import Constellation
from objatlas.constellation.projection import Projection
from objatlas.constellation.regions import PATCH_SIDE, descriptor_length
from objatlas.constellation.shape import Shape
from objatlas.constellation.sorting import RECIPE, Sorter
from objatlas.core.constellating import Design, Learning
from objatlas.core.errors import ObjatlasError

VERSION = 1
MOST_BYTES = 16 << 20  # far beyond the largest model
_FORMAT = "objatlas constellation"

Arrays = dict[str, np.ndarray]


def pack_detector(detector: Detector) -> bytes:
    arrays = _common(detector) | _of_constellation("model", detector.constellation)
    arrays |= {"templates": detector.templates, "threshold": np.array([detector.threshold])}
    return _packed(arrays, detector.design)


def pack_sorter(sorter: Sorter) -> bytes:
    arrays = _common(sorter) | _named("gist", sorter.gist) | {"shares": sorter.mixture.shares}
    for number, member in enumerate(sorter.mixture.members):
        arrays |= _of_constellation(f"model{number}", member)
    return _packed(arrays, RECIPE)


def unpack_detector(data: bytes) -> Detector:
    try:
        reader = _Reader(data)
        templates = reader.take("templates", None, PATCH_SIDE**2).astype(np.float32)
        projection, clutter = reader.common(max(len(templates), 1))
        model, threshold = reader.constellation("model", clutter), reader.take("threshold", 1)
        return Detector(reader.design, templates, projection, clutter, model, float(threshold[0]))
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise ObjatlasError(
            f"it is not a constellation model, or is damaged ({error}): learn it again"
        ) from error


def unpack_sorter(data: bytes) -> Sorter:
    reader = _Reader(data)
    (projection, clutter), shares = reader.common(1), reader.take("shares", None)
    members = tuple(reader.constellation(f"model{k}", clutter) for k in range(len(shares)))
    gist = reader.projection("gist", clutter.looks.means.size)
    return Sorter(projection, clutter, gist, Mixture(members, shares))


def _packed(arrays: Arrays, design: Design) -> bytes:
    header = {"format": _FORMAT, "version": VERSION, "design": asdict(design)}
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    return save({name: np.ascontiguousarray(array) for name, array in arrays.items()})


def _named(prefix: str, holder: Projection | Modes) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in vars(holder).items()}


def _common(holder: Detector | Sorter) -> Arrays:
    clutter = holder.clutter
    return {
        **_named("projection", holder.projection),
        **_named("clutter.looks", clutter.looks),
        "clutter.rates": clutter.rates,
        "clutter.sizes": clutter.sizes,
        "clutter.adaptive": np.array([clutter.adaptive]),
    }


def _of_constellation(prefix: str, model: Constellation) -> Arrays:
    own = {"kinds": model.kinds, "occurrence": model.occurrence, "apart": np.array([model.apart])}
    own |= {name: getattr(model.shape, name) for name in ("mean", "covariance", "gauge")}
    for part, look in enumerate(model.looks):
        own |= _named(f"looks{part}", look)
    return {f"{prefix}.{name}": array for name, array in own.items()}


class _Reader:
    def __init__(self, data: bytes) -> None:
        self._arrays = load(data)
        header = json.loads(self._arrays["header"].tobytes())
        if header["format"] != _FORMAT:
            raise ValueError("another format")
        if header["version"] > VERSION:
            raise ObjatlasError(f"it has format {header['version']}: upgrade objatlas to read it")
        self.design = Design(**header["design"])
        Learning(**header["design"] | {"model": "fergus"})  # It checks the values.

    def take(self, name: str, *shape: int | None, positive: bool = False) -> np.ndarray:
        array = self._arrays[name]
        fits = all(n in (None, m) for n, m in zip(shape, array.shape, strict=True))
        if not fits or not np.isfinite(array).all() or (positive and not (array > 0).all()):
            raise ValueError(f"{name} is wrong")
        return array

    def projection(self, prefix: str, length: int) -> Projection:
        return Projection(
            self.take(f"{prefix}.mean", length), self.take(f"{prefix}.axes", length, None)
        )

    def modes(self, prefix: str, dimensions: int) -> Modes:
        shares = self.take(f"{prefix}.shares", None, positive=True)
        means = self.take(f"{prefix}.means", max(len(shares), 1), dimensions)
        return Modes(shares, means, self.take(f"{prefix}.variances", *means.shape, positive=True))

    def common(self, kinds: int) -> tuple[Projection, Clutter]:
        projection = self.projection("projection", descriptor_length(self.design))
        return projection, Clutter(
            self.take("clutter.rates", kinds, positive=True),
            self.modes("clutter.looks", projection.axes.shape[1]),
            self.take("clutter.sizes", SIZE_BINS, positive=True),
            bool(self.take("clutter.adaptive", 1)[0]),
        )

    def constellation(self, prefix: str, clutter: Clutter) -> Constellation:
        design, kinds = self.design, self.take(f"{prefix}.kinds", None)
        parts, dimensions = len(kinds), clutter.looks.means.shape[1]
        if not 1 <= parts <= 10:
            raise ValueError(f"{parts} parts")
        mean, gauge = (
            self.take(f"{prefix}.{n}", parts, 3).astype(float) for n in ("mean", "gauge")
        )
        covariance = self.take(f"{prefix}.covariance", 3 * parts, 3 * parts)
        np.linalg.cholesky(covariance)  # It raises a ValueError unless this is one.
        return Constellation(
            kinds,
            tuple(self.modes(f"{prefix}.looks{part}", dimensions) for part in range(parts)),
            Shape(mean, covariance, gauge, design.shape, design.model == "fergus"),
            self.take(f"{prefix}.occurrence", 1 << parts).astype(float).clip(0),
            design.occlusion == "joint",
            float(self.take(f"{prefix}.apart", 1)[0]),
        )
