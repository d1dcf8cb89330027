"""Unsupervised segmentation: `gabor`, `gmrf` and `blobworld` take an image and return labels."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from objatlas.segmentation.blob_regions import blobworld
    from objatlas.segmentation.gabor_textures import gabor
    from objatlas.segmentation.markov_regions import gmrf

__all__ = ["blobworld", "gabor", "gmrf"]

# Imported on first use, so that one method does not wait for another's libraries.
_MODULES = {"blobworld": "blob_regions", "gabor": "gabor_textures", "gmrf": "markov_regions"}


def __getattr__(name: str) -> object:
    if name in _MODULES:
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
