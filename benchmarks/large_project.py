"""A project of very many pictures, without the hours that encoding them would take."""

from pathlib import Path
from unittest.mock import patch

import numpy as np
from large_inputs import Real

import objatlas
from objatlas.core.options import Options
from objatlas.pipeline.encode import PictureEncoder
from objatlas.store.folder import is_project, writing
from objatlas.store.records import Encoded, Entry, content_of_bytes


def project_paths(count: int, side: int, work: Path) -> tuple[Path, Path]:
    """The folder of composed pictures, and its project."""
    return work / f"composed-{count}-{side}", work / f"composed-{count}-{side}.atlas"


def large_project(real: Real, count: int, side: int, work: Path) -> Path:
    """Each picture is its own thumbnail, has a drawn vector, and counts as no copy. All else is the
    product's own."""
    drawn = real.drawn_file(count, work)[1]
    source, out = project_paths(count, side, work)
    if not source.exists():
        partial = source.with_suffix(".partial")
        for path, data in real.compose(drawn.parents, side):
            (partial / path).parent.mkdir(parents=True, exist_ok=True)
            (partial / path).write_bytes(data)
        partial.rename(source)

    def outcomes(self, source, paths, *_):
        for path in paths:
            content = content_of_bytes(data := (source / path).read_bytes())
            vector = drawn.vectors[int(Path(path).stem)]
            yield Entry(path, content), Encoded(content, vector, data, side, side)

    if is_project(out):
        _adopt_encoder(out)
    with (
        patch.object(PictureEncoder, "outcomes", outcomes),
        patch("objatlas.pipeline.group.originals_of", lambda keys, *_: np.arange(len(keys))),
    ):
        objatlas.discover(source, out, progress=False)
    return out


def _adopt_encoder(project: Path) -> None:
    """The drawn vectors serve any version of the encoder equally well."""
    key = PictureEncoder(Options()).key
    with writing(project) as catalogue, catalogue.transaction():
        for name, _, checksum in catalogue.shards():
            catalogue.drop_shard(name)
            catalogue.add_shard(name, key, checksum)
        catalogue.set(encoding=key)
