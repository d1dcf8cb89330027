"""From files to vectors. Decoding runs ahead of the model, and known content is not decoded."""

import hashlib
from collections.abc import Container, Generator, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from objatlas.core.errors import UnreadableImageError
from objatlas.core.options import Encoding, Options, stage_key
from objatlas.core.threads import map_ahead, serial_kernels, thread_pool
from objatlas.features.weights import locate_model
from objatlas.imaging.reader import Picture, PictureFile, decoder_settings
from objatlas.store.records import CONTENT_BYTES, Content, Encoded, Entry, printable

if TYPE_CHECKING:
    from objatlas.features.dinov2 import Encoder

# Raise it when the same file would get another vector or thumbnail.
_VERSION = 1


class Outcome(NamedTuple):
    entry: Entry
    encoded: Encoded | None = None  # only the first time that new content is seen


class PictureEncoder:
    """torch is imported only when a file has to be read, which keeps an unchanged rerun quick."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.model = locate_model(options.model)
        self.key = stage_key(Encoding, options, model=self.model.digest(), version=_VERSION)

    @cached_property
    def _encoder(self) -> "Encoder":
        from objatlas.core.devices import choose_device
        from objatlas.features.dinov2 import Encoder

        options = self.options
        return Encoder(self.model, options.size, choose_device(options.device), options.precision)

    @property
    def precision(self) -> str:
        return self._encoder.precision

    def outcomes(
        self, source: Path, paths: Iterable[str], known: Container[Content]
    ) -> Generator[Outcome]:
        """One outcome per file, in no fixed order. Equal content is encoded once."""
        with serial_kernels():
            encoder = self._encoder
        threads = self.options.threads
        model_threads = threads if encoder.device.type == "cpu" else 1
        with (
            decoder_settings(self.options.max_pixels),
            serial_kernels(),
            thread_pool(threads) as readers,
            thread_pool(model_threads) as models,
        ):
            read = map_ahead(
                readers,
                lambda path: self._read(source, path, known),
                paths,
                2 * max(threads, encoder.batch_size),
            )
            for batch in map_ahead(
                models, self._encode, _batches(read, encoder.batch_size), 2 * model_threads
            ):
                yield from batch

    def _read(
        self, source: Path, path: str, known: Container[Content]
    ) -> tuple[Entry, Picture | None]:
        try:
            with (source / path).open("rb") as file:
                picture = PictureFile(file, self._encoder.size, self.options.max_pixels)
                position = file.tell()
                file.seek(0)
                content = hashlib.file_digest(file, "sha256").digest()[:CONTENT_BYTES]
                file.seek(position)
                return Entry(path, content), None if content in known else picture.read()
        except OSError as error:
            return Entry(path, None, f"cannot be read: {error.strerror}"), None
        except UnreadableImageError as error:
            return Entry(path, None, printable(" ".join(str(error).split()))), None

    def _encode(self, batch: list[tuple[Entry, Picture | None]]) -> list[Outcome]:
        pixels = [picture.pixels for _, picture in batch if picture]
        vectors = iter(self._encoder.encode(pixels) if pixels else ())
        outcomes = []
        for entry, picture in batch:
            encoded = None
            if picture and entry.content:
                kept = picture.thumbnail, picture.width, picture.height
                encoded = Encoded(entry.content, next(vectors), *kept)
            outcomes.append(Outcome(entry, encoded))
        return outcomes


def _batches(
    read: Iterable[tuple[Entry, Picture | None]], size: int
) -> Iterator[list[tuple[Entry, Picture | None]]]:
    """Full batches of new pictures. Files that need no model pass through one by one."""
    seen: set[Content | None] = set()
    batch: list[tuple[Entry, Picture | None]] = []
    for entry, picture in read:
        if picture is None or entry.content in seen:
            yield [(entry, None)]
            continue
        seen.add(entry.content)
        batch.append((entry, picture))
        if len(batch) == size:
            yield batch
            batch = []
    yield batch
