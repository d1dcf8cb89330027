"""Unsupervised object discovery: a folder of pictures in, its categories out."""

from importlib import import_module
from typing import TYPE_CHECKING

from objatlas.core.bulk import in_bulk
from objatlas.core.errors import ObjatlasError

if TYPE_CHECKING:
    from objatlas import bof, segmentation
    from objatlas.constellation_model import ConstellationModel
    from objatlas.estimators import SOM, AutoCluster, NeuralGas
    from objatlas.experiments.reproduce import reproduce
    from objatlas.numeric.nearest import nearest
    from objatlas.numeric.prototypes import kmeans
    from objatlas.pipeline.segment import segment
    from objatlas.project import Project, discover, open

__all__ = [
    "SOM",
    "AutoCluster",
    "ConstellationModel",
    "NeuralGas",
    "ObjatlasError",
    "Project",
    "bof",
    "discover",
    "kmeans",
    "nearest",
    "open",
    "reproduce",
    "segment",
    "segmentation",
]

# Imported on first use, because torch and scikit-learn take seconds.
_HOMES = {
    "SOM": "estimators",
    "AutoCluster": "estimators",
    "NeuralGas": "estimators",
    "nearest": "numeric.nearest",
    "kmeans": "numeric.prototypes",
    "Project": "project",
    "discover": "project",
    "open": "project",
    "reproduce": "experiments.reproduce",
    "segment": "pipeline.segment",
    "ConstellationModel": "constellation_model",
}


def __getattr__(name: str) -> object:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name in ("bof", "segmentation"):
        return import_module(f"objatlas.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'objatlas' has no attribute {name!r}")
    with in_bulk():
        return getattr(import_module(f"objatlas.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
