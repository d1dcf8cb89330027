"""From files to vectors. Decoding runs ahead of the model, and known content is not decoded."""

import json
import os
from collections.abc import Collection, Container, Generator, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import asdict
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from objatlas.core.bulk import in_bulk
from objatlas.core.errors import ObjatlasError, UnreadableImageError
from objatlas.core.options import (
    Encoding,
    Extraction,
    ObjectSource,
    Options,
    Pruning,
    Running,
    stage_key,
)
from objatlas.core.threads import map_ahead, serial_algebra, serial_kernels, thread_pool
from objatlas.features.weights import locate_model
from objatlas.imaging.reader import Picture, PictureFile, View, decoder_settings
from objatlas.pipeline.progress import progress_bar
from objatlas.pipeline.reading import read_ahead
from objatlas.store.records import Content, Encoded, Entry, content_of, printable

if TYPE_CHECKING:
    from objatlas.features.dinov2 import Encoder
    from objatlas.pipeline.describers import Describer

# Raise one when the same file would get another vector, other regions or another thumbnail.
_VERSIONS = {"dino": 1, "bof": 1, "found": 1, "given": 1, "parts": 1}
# Of the size option: the side at which a picture is searched for objects, and then each is seen.
_SURVEY_SIDE, _FOUND_SIDE = 3 / 2, 3 / 4
CANNOT_BE_READ = "cannot be read"


class Outcome(NamedTuple):
    entry: Entry
    encoded: Encoded | None = None  # only the first time that new content is seen


class PictureEncoder:
    """torch is imported only when a file has to be read, which keeps an unchanged rerun quick."""

    def __init__(self, options: Options, objects: ObjectSource | None = None) -> None:
        self.options, self.objects = options, objects
        self.model = locate_model(options.model) if options.recipe == "dino" else None
        more: dict[str, object] = {"version": _VERSIONS[objects or options.recipe]}
        more |= {"objects": objects} if objects else {}
        if self.model:
            self.key = stage_key(Encoding, options, model=self.model.digest(), **more)
        else:
            stage = Pruning if objects == "parts" else Extraction
            self.key = stage_key(stage, options, recipe=options.recipe, **more)

    @classmethod
    def of_project(cls, settings: Mapping[str, Any], model: str | None, running: Running) -> Self:
        """The one that made a project. `model` says where its model is now."""
        stored = json.loads(settings["encoding"])
        del stored["version"]
        objects = stored.pop("objects", None)
        if name := model or settings["model"]:
            stored["model"] = os.fsdecode(name)
        limits = {name: getattr(running, name) for name in asdict(Running())}
        encoder = cls(Options(**stored, **limits), objects)
        if encoder.key != settings["encoding"]:
            raise ObjatlasError(
                f"{encoder.model.name} is not the encoder that made this project: give that one as "
                "--model, or run objatlas discover again"
                if encoder.model
                else "another version of objatlas made this project: run objatlas discover again"
            )
        return encoder

    @in_bulk()
    def _load(self, precision: str) -> "Encoder":
        from objatlas.core.devices import choose_device
        from objatlas.features.dinov2 import Encoder

        assert self.model
        size = int(self.options.size * (_FOUND_SIDE if self.objects == "found" else 1))
        with serial_kernels():
            return Encoder(self.model, size, choose_device(self.options.device), precision)

    @cached_property
    def network(self) -> "Encoder":
        """The model, at the size at which it sees what is grouped."""
        return self._load(self.options.precision)

    @cached_property
    def surveyor(self) -> "Encoder":
        """The model that finds regions. They bear int8 better than a large model's vectors do."""
        from objatlas.core.devices import gains_from_int8

        network = self.network
        slow = self.options.precision == "auto" and network.precision == "float32"
        return self._load("int8") if slow and gains_from_int8(network.device) else network

    @cached_property
    @in_bulk()
    def describer(self) -> "Describer":
        from objatlas.core.devices import choose_device
        from objatlas.pipeline import describers

        options = self.options
        choose_device(options.device)  # so that a wrong one is refused before the long part
        if self.objects == "found":
            side = int(_SURVEY_SIDE * options.size)
            return describers.ProposalDescriber(self.surveyor, options, side)
        if self.objects == "given":
            return describers.GlanceDescriber(options)
        if self.objects == "parts":
            return describers.PartDescriber(options)
        if self.model:
            return describers.ModelDescriber(self.network, options)
        return describers.LocalDescriber(options)

    @property
    def precision(self) -> str:
        return self.surveyor.precision if self.objects == "found" else self.object_precision

    @property
    def object_precision(self) -> str:
        return self.network.precision if self.model else "float32"

    def outcomes(
        self, source: Path, paths: Collection[str], known: Container[Content]
    ) -> Generator[Outcome]:
        """One outcome per file, in no fixed order. Equal content is encoded once."""
        describer, options = self.describer, self.options
        read = partial(read_file, source, view=describer.view, max_pixels=options.max_pixels)
        hungry = describer.threads < options.threads  # A GPU leaves the cores to the decoders.
        with (
            decoder_settings(options.max_pixels),
            serial_algebra(),
            closing(read_ahead(read, paths, known, options, describer.batch_size, hungry)) as ready,
            thread_pool(describer.threads) as models,
            progress_bar("Reading pictures", len(paths), options.progress) as advance,
        ):
            for batch in map_ahead(
                models, self._encode, _batches(ready, describer.batch_size), 2 * describer.threads
            ):
                for outcome in batch:
                    yield outcome
                    advance()

    def _encode(self, batch: list[tuple[Entry, Picture | None]]) -> list[Outcome]:
        pictures = [picture for _, picture in batch if picture]
        described = iter(self.describer(pictures) if pictures else ())
        outcomes = []
        for entry, picture in batch:
            encoded = None
            if picture and entry.content:
                vector, regions = next(described)
                kept = picture.thumbnail, picture.width, picture.height
                encoded = Encoded(entry.content, vector, *kept, regions)
            outcomes.append(Outcome(entry, encoded))
        return outcomes


def read_file(
    source: Path, path: str, view: View, max_pixels: int, known: Container[Content] = ()
) -> tuple[Entry, Picture | None]:
    """Call it inside `decoder_settings`. A file that fails has a reason and no picture."""
    try:
        with (source / path).open("rb") as file:
            picture = PictureFile(file, view, max_pixels)
            position = file.tell()
            file.seek(0)
            content = content_of(file)
            file.seek(position)
            return Entry(path, content), None if content in known else picture.read()
    except OSError as error:
        return Entry(path, None, f"{CANNOT_BE_READ}: {error.strerror}"), None
    except UnreadableImageError as error:
        return Entry(path, None, printable(" ".join(str(error).split()))), None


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
