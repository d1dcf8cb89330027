"""Copying pictures, and crops of them, as files that every loader reads alike."""

import math
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO, TypeVar

from PIL import Image

from objatlas.core.boxes import whole_pixels
from objatlas.core.errors import ObjatlasError, UnreadableImageError
from objatlas.core.threads import map_ahead, thread_pool
from objatlas.core.types import Box
from objatlas.export.selection import Selection
from objatlas.export.stripping import JPEG_START, plain_copy
from objatlas.imaging import formats
from objatlas.imaging.reader import FULL_SIZE, PictureFile, decoder_settings
from objatlas.pipeline.progress import progress_bar
from objatlas.store.records import content_of, one_line

Done = TypeVar("Done")

_LARGEST_JPEG_SIDE = 65_500
_HUGE_PIXELS = 30_000_000  # Pictures beyond this take turns.


class Original:
    """A source file that is as it was discovered. Targets are given without their suffix."""

    def __init__(self, path: str, size: tuple[int, int], file: BinaryIO, max_pixels: int) -> None:
        self.path, self.size, self._file, self._max_pixels = path, size, file, max_pixels
        self._start = self._rewound().read(formats.HEADER_BYTES)

    def _rewound(self) -> BinaryIO:
        self._file.seek(0)
        return self._file

    def _open(self) -> PictureFile:
        return PictureFile(self._rewound(), FULL_SIZE, self._max_pixels)

    def copy(self, target: Path) -> Path:
        # Opening a picture that is too large refuses it.
        if math.prod(self.size) <= self._max_pixels and (data := plain_copy(self._file)):
            target = _prepared(target, ".jpg" if data.startswith(JPEG_START) else ".png")
            target.write_bytes(data)
            return target
        return self._save(self._open().read_image(), target)

    def crop(self, boxes: Mapping[Path, Box]) -> list[Path]:
        image = self._open().read_image()
        return [self._save(image.crop(whole_pixels(box)), to) for to, box in boxes.items()]

    def _save(self, image: Image.Image, target: Path) -> Path:
        lossy = self._start.startswith(JPEG_START) or formats.HEIC_SIGNATURE.match(self._start)
        if lossy and max(image.size) <= _LARGEST_JPEG_SIDE:
            image.save(target := _prepared(target, ".jpg"), quality=95, subsampling=0)
        else:
            image.save(target := _prepared(target, ".png"), compress_level=3)
        return target


def _prepared(target: Path, suffix: str) -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    return target.with_name(target.name + suffix)


@contextmanager
def working_on_originals(
    selection: Selection, paths: list[str], work: Callable[[Original], Done]
) -> Iterator[Iterator[Done]]:
    """Yields the results in order. No thread is still writing once the block is left."""
    stored, options = selection.stored, selection.options
    contents, turn = stored.result.contents, threading.Lock()
    sizes = stored.pictures.sizes([contents[path] for path in paths]).tolist()

    def one(place: int) -> Done:
        path, (width, height) = paths[place], sizes[place]
        source = stored.source / path
        with (
            _unchanged(source, contents[path]) as file,
            turn if width * height > _HUGE_PIXELS else nullcontext(),
        ):
            try:
                done = work(Original(path, (width, height), file, options.max_pixels))
            except UnreadableImageError as error:
                raise UnreadableImageError(f"{one_line(source)}: {error}") from error
        advance()
        return done

    with (
        decoder_settings(options.max_pixels),
        progress_bar("Writing pictures", len(paths), options.progress) as advance,
        thread_pool(options.threads) as pool,
    ):
        yield map_ahead(pool, one, range(len(paths)), 4 * options.threads)


@contextmanager
def _unchanged(source: Path, content: bytes) -> Iterator[BinaryIO]:
    def stale(what: str) -> ObjatlasError:
        return ObjatlasError(
            f"{one_line(source)} {what}: put it back, or run objatlas discover again"
        )

    try:
        if not source.is_file():  # Opening a pipe would wait for ever.
            raise stale("is gone")
        file = source.open("rb")
    except OSError as error:
        raise stale(f"cannot be read ({error.strerror})") from error
    with file:
        if content_of(file) != content:
            raise stale("has changed since it was discovered")
        yield file
