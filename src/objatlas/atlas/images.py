"""The atlas's pictures: thumbnails, previews, masks and blocks of the map."""

import io
from contextlib import suppress
from functools import lru_cache, partial

import numpy as np
from PIL import Image, ImageOps

from objatlas.core.errors import NotFoundError, UnreadableImageError
from objatlas.core.types import Ints
from objatlas.export.stripping import JPEG_START, ends_with_its_pixels, plain_copy
from objatlas.figures.style import BACKGROUND
from objatlas.imaging.reader import View, decoder_settings, unpack_thumbnail
from objatlas.review.board import Board
from objatlas.store.records import content_of_bytes

BLOCK, TILE = 16, 48
_PREVIEW_SIDE = 2048
_PREVIEW, _FULL = View(1400, square=False), View(8192, square=False, detailed=True)
_LEAN_BYTES_PER_PIXEL = 0.4  # A preview would be little smaller.


class Images:
    def __init__(self, board: Board) -> None:
        self._board, self._stored = board, board.stored
        # A method here would make a cycle, which would keep a replaced board in memory.
        self._block = lru_cache(64)(partial(_draw_block, board))

    def thumbnail(self, row: int) -> bytes:
        return self._stored.thumbnail(self._board.row(row).key)

    def preview(self, path: str, full: bool) -> bytes:
        if as_it_is := self._small_jpeg(path):
            return as_it_is
        image = Image.fromarray(self._stored.pixels(path, _FULL if full else _PREVIEW))
        image.thumbnail((65_000 if full else _PREVIEW_SIDE,) * 2)  # the most that a JPEG holds
        return _encoded(image, "JPEG", quality=88)

    def _small_jpeg(self, path: str) -> bytes | None:
        """The file without its metadata, if it is unchanged and can serve as its own preview."""
        (width, height), file = self._stored.size(path), self._stored.source / path
        if width * height > _PREVIEW.size**2 or max(width, height) > _PREVIEW_SIDE:
            return None
        with suppress(OSError, UnreadableImageError), decoder_settings():
            if file.is_file() and file.stat().st_size <= _LEAN_BYTES_PER_PIXEL * width * height:
                data, content = file.read_bytes(), self._board.result.contents[path]
                if data.startswith(JPEG_START) and content_of_bytes(data) == content:
                    plain = plain_copy(io.BytesIO(data))
                    return plain if plain and ends_with_its_pixels(plain) else None
        return None

    def mask(self, row: int) -> bytes:
        if not self._stored.is_traced(key := self._board.row(row).key):
            raise NotFoundError("that member has no mask")
        alpha = Image.fromarray(self._stored.small_mask(key)).convert("L")
        return _encoded(Image.merge("LA", (Image.new("L", alpha.size, 255), alpha)), "PNG")

    def block(self, faces: Ints, down: int, across: int) -> bytes:
        """`faces` has the row that each cell of the map shows, or -1."""
        own = faces[down * BLOCK :, across * BLOCK :][:BLOCK, :BLOCK]
        return self._block(tuple(map(tuple, own.tolist())))


def _draw_block(board: Board, rows: tuple[tuple[int, ...], ...]) -> bytes:
    """Keyed by its faces, so that an edit leaves most blocks as they were."""
    if not (faces := np.array(rows, int)).size:
        raise NotFoundError("that block is off the map")
    image = Image.new("RGB", (TILE * faces.shape[1], TILE * faces.shape[0]), BACKGROUND)
    for (row, col), face in np.ndenumerate(faces):
        if face >= 0:
            thumbnail = unpack_thumbnail(board.stored.thumbnail(board.row(face).key))
            thumbnail.draft("RGB", (TILE, TILE))
            tile = ImageOps.fit(thumbnail, (TILE, TILE), Image.Resampling.BILINEAR)
            image.paste(tile, (col * TILE, row * TILE))
    return _encoded(image, "JPEG", quality=80)


def _encoded(image: Image.Image, format: str, **settings: int) -> bytes:
    image.save(packed := io.BytesIO(), format, **settings)
    return packed.getvalue()
