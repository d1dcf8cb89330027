"""From regions of pictures to objects, each with a mask, a thumbnail and a vector."""

import struct
from collections import defaultdict
from collections.abc import Generator, Iterator
from itertools import chain, groupby, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from objatlas.core.boxes import whole_pixels
from objatlas.core.threads import map_ahead, serial_algebra, thread_pool
from objatlas.core.types import Box, Floats, Mask, Pixels
from objatlas.imaging.masks import mask_box, pack_mask
from objatlas.imaging.reader import THUMBNAIL_SIDE, Picture, View, decoder_settings, pack_thumbnail
from objatlas.objects.crops import crop, sharp_size, squeezed
from objatlas.pipeline.encode import PictureEncoder, read_file
from objatlas.pipeline.progress import progress_bar
from objatlas.store.records import Content, Encoded, Entry, content_of_bytes

_VERSION = 1  # Raise it when the same cut would give another mask, thumbnail or vector.
_NO_VECTOR = np.empty(0, np.float32)


class Cut(NamedTuple):
    """A region to cut out: a box, or patches whose outline is still to be traced."""

    score: float
    box: Box | None = None
    membership: Floats | None = None
    path: str | None = None
    vector: Floats = _NO_VECTOR  # With one, the object need not go to a model.

    def object_id(self, picture: Content, piece: int = 0) -> Content:
        """It leaves the score out, so that a region which is chosen again is not cut again."""
        region = np.asarray(self.box or self.membership, "<f8")
        identity = picture + struct.pack("<I", piece) + region.tobytes() + self.vector.tobytes()
        return content_of_bytes(identity)

    def extent(self, size: tuple[int, int]) -> Box:
        if self.box:
            return self.box
        assert self.membership is not None
        return mask_box(self.membership >= self.membership.max() / 2, size)


class Job(NamedTuple):
    entry: Entry
    size: tuple[int, int]
    cuts: list[Cut]


class _Piece(NamedTuple):
    """An object on its way to the model, or with neither of these, a file that failed."""

    entry: Entry
    encoded: Encoded | None = None
    pixels: Pixels | None = None


def objects_key(encoding: str) -> str:
    """Of the shards that hold the objects of the pictures under that key."""
    return f"objects {_VERSION} of {encoding}"


def cut_out(
    source: Path, jobs: list[Job], encoder: PictureEncoder
) -> Generator[tuple[Entry, list[Encoded]]]:
    """Each job's objects, in order. A file that fails comes with a reason and with none."""
    from objatlas.pipeline.describers import model_threads

    network, threads = encoder.network if encoder.model else None, encoder.options.threads
    streams, size = (
        (model_threads(network, encoder.options), network.batch_size) if network else (1, 1)
    )

    def encode(batch: list[_Piece]) -> list[_Piece]:
        if not network:
            return batch
        crops = [piece.pixels for piece in batch if piece.pixels is not None]
        vectors = iter(network.encode(crops) if crops else ())
        return [_Piece(e, new and new._replace(vector=next(vectors))) for e, new, _ in batch]

    with (
        decoder_settings(encoder.options.max_pixels),
        serial_algebra(),
        thread_pool(threads) as readers,
        thread_pool(streams) as models,
        progress_bar("Cutting objects out", len(jobs), encoder.options.progress) as advance,
    ):
        read = map_ahead(readers, lambda job: _read(source, job, encoder), jobs, 2 * threads)
        waiting = chain.from_iterable(read)
        batches = iter(lambda: list(islice(waiting, size)), [])
        done = chain.from_iterable(map_ahead(models, encode, batches, 2 * streams))
        for entry, pieces in groupby(done, lambda piece: piece.entry):
            yield entry, [piece.encoded for piece in pieces if piece.encoded]
            advance()


def _read(source: Path, job: Job, encoder: PictureEncoder) -> list[_Piece]:
    # A cut's view depends on that cut alone, or its neighbours would affect its vector.
    by_view: defaultdict[View, list[Cut]] = defaultdict(list)
    side, pieces = encoder.network.size if encoder.model else THUMBNAIL_SIDE, []
    for cut in job.cuts:
        size = sharp_size(cut.extent(job.size), job.size, side, encoder.describer.view.size)
        by_view[View(size, square=False, detailed=True)].append(cut)
    for view, cuts in by_view.items():
        entry, picture = read_file(source, job.entry.path, view, encoder.options.max_pixels)
        if picture is None:
            return [_Piece(entry)]
        if entry != job.entry or not entry.content:
            return [_Piece(Entry(entry.path, None, "it changed while it was read: run again"))]
        for cut, number, box, mask in _regions(picture, cuts):
            left, top, right, bottom = whole_pixels(box)
            image, shape = crop(picture.pixels, job.size, box), (right - left, bottom - top)
            columns = {} if mask is None else {"mask": pack_mask(mask)}
            id, thumbnail = cut.object_id(entry.content, number), pack_thumbnail(image, *shape)
            encoded = Encoded(id, cut.vector, thumbnail, *shape, columns)
            pieces.append(_Piece(entry, encoded, squeezed(image, side, side)))
    return pieces


def _regions(picture: Picture, cuts: list[Cut]) -> Iterator[tuple[Cut, int, Box, Mask | None]]:
    """Every piece of every cut, with its number there."""
    tracer = None
    for cut in cuts:
        if cut.box:
            yield cut, 0, cut.box, None
        elif cut.membership is not None:
            from objatlas.objects.outline import Tracer  # Boxes need no Numba.

            tracer = tracer or Tracer(Image.fromarray(picture.pixels), cut.membership.shape)
            for number, mask in enumerate(tracer.trace(cut.membership)):
                yield cut, number, mask_box(mask, (picture.width, picture.height)), mask
