"""The constellation recipe's steps: from a picture to its candidates, and on to its object."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from scipy.special import expit

from objatlas import segmentation
from objatlas.constellation.candidates import EVERYWHERE
from objatlas.constellation.founding import TEMPERATURE
from objatlas.constellation.packing import pack_sorter, unpack_sorter
from objatlas.constellation.pruning import prune
from objatlas.constellation.regions import SIFT_LENGTH, Regions, Scene, unit_length
from objatlas.constellation.sorting import RECIPE, Pruned, learn_sorter
from objatlas.core.options import Options
from objatlas.core.threads import serial_algebra, thread_pool
from objatlas.core.types import Box, Floats, Mask, Pixels
from objatlas.pipeline.cutting import Cut
from objatlas.pipeline.progress import progress_bar
from objatlas.store.catalogue import Catalogue
from objatlas.store.ledger import Ledger
from objatlas.store.records import Columns, Content
from objatlas.store.shards import Shards

COLUMNS = "places", "descriptors", "segments"
MOST_EXAMPLES = 1000


def part_columns(pixels: Pixels, size: tuple[int, int], segments: str) -> Columns:
    scene = Scene.of(pixels, RECIPE, size)
    places, descriptors, _ = scene.regions()
    kept, sets = np.ones(len(places), bool), np.full((len(places), 2), EVERYWHERE)
    if segments != "none":
        kept, sets = prune(places, getattr(segmentation, segments)(scene.pixels))
    columns = places.astype(np.float32), np.rint(descriptors * SIFT_LENGTH).astype(np.uint8), sets
    return {name: column[kept] for name, column in zip(COLUMNS, columns, strict=True)}


def pruned(columns: Columns) -> Pruned:
    places, descriptors, segments = (columns[name] for name in COLUMNS)
    kinds = np.zeros(len(places), np.int64)
    return Pruned(Regions(places, descriptors / SIFT_LENGTH, kinds), segments)


def learn_constellations(pictures: Shards, contents: Iterable[Content], options: Options) -> bytes:
    """From a sample that depends on content alone."""
    sample = [pruned(pictures.regions(c, *COLUMNS)) for c in sorted(set(contents))[:MOST_EXAMPLES]]
    design = replace(RECIPE, parts=options.parts, seed=options.seed)
    with (
        serial_algebra(),
        thread_pool(options.threads) as pool,
        progress_bar("Learning classes", 1, options.progress) as advance,
    ):
        sorter = learn_sorter(sample, design, options.categories, pool.map)
        advance()
    return pack_sorter(sorter)


def edited_boxes(catalogue: Catalogue) -> dict[Content, Box]:
    """Edits are about boxes, and new constellations would move these too far to be recognised."""
    edited = Ledger(catalogue.steps()).boxes
    findings = catalogue.findings() if edited else {}
    return {
        c: held.sightings[0].box for c, held in findings.items() if c in edited and held.sightings
    }


class PartChooser:
    """Gives each picture one object, from the constellation that suits it best."""

    columns = COLUMNS

    def __init__(self, constellations: bytes) -> None:
        self._sorter = unpack_sorter(constellations)

    def cuts(self, content: Content, columns: Columns, size: tuple[int, int]) -> list[Cut]:
        """A picture in which no part is found is boxed whole, with a low score."""
        [(sighted, vector, _)] = self._sorter.sort([pruned(columns)], [size])
        score = float(expit(sighted.score / TEMPERATURE))
        return [Cut(score, sighted.box or (0, 0, *size), vector=vector)]

    @staticmethod
    def inside(columns: Columns, size: tuple[int, int], box: Box) -> Mask:
        centres = columns["places"][:, :2] * unit_length(size)
        return np.logical_and.reduce((centres >= box[:2]) & (centres <= box[2:]), 1)

    def vector(self, columns: Columns, size: tuple[int, int], box: Box) -> Floats:
        """From the candidates inside the box."""
        within = {name: columns[name][self.inside(columns, size, box)] for name in COLUMNS}
        return self._sorter.sort([pruned(within)], [size])[0].vector
