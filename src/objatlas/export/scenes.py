"""Whole pictures under images/, which the formats that list their labels apart have in common."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from objatlas.export.copying import Original, working_on_originals
from objatlas.export.selection import Selection, by_picture
from objatlas.pipeline.items import Member

Labels = TypeVar("Labels")
Size = tuple[int, int]


class Scene(NamedTuple, Generic[Labels]):
    path: str
    split: str
    file: Path
    size: Size
    labels: Labels


@contextmanager
def writing_scenes(
    selection: Selection, folder: Path, label: Callable[[list[Member], Size], Labels]
) -> Iterator[Iterator[Scene[Labels]]]:
    """Yields the pictures as they are written. `label` runs in the threads that write them."""
    pictures = by_picture(selection.members)

    def write(original: Original) -> Scene[Labels]:
        path, size, split = original.path, original.size, selection.split_of(original.path)
        file = original.copy(folder / "images" / split / selection.stems[path])
        return Scene(path, split, file, size, label(pictures[path], size))

    with working_on_originals(selection, list(pictures), write) as scenes:
        yield scenes
