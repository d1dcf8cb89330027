"""Bringing the store up to date with a folder, in steps that survive a kill."""

import time
from contextlib import closing
from pathlib import Path

from objatlas.pipeline.encode import PictureEncoder
from objatlas.pipeline.progress import progress_bar
from objatlas.pipeline.scan import Found
from objatlas.store.catalogue import Catalogue
from objatlas.store.records import Content, Encoded, Entry
from objatlas.store.shards import Shards

# The most work that a kill can lose.
CHECKPOINT_SECONDS = 2.0


def ingest_pictures(
    source: Path, files: list[Found], encoder: PictureEncoder, catalogue: Catalogue, shards: Shards
) -> tuple[list[Entry], int]:
    """An entry for every file, and how many pictures had to be encoded.

    Skipped files are tried again every time, since their cause may have been put right.
    """
    hashes = catalogue.hashes()
    entries: dict[str, Entry] = {}
    signatures: dict[str, str] = {}
    for file in files:
        # A file that passed another pixel limit has to pass this one too.
        signature = f"{file.signature} {encoder.options.max_pixels}"
        signature_then, content = hashes.get(file.path, (None, None))
        if file.reason:
            entries[file.path] = Entry(file.path, None, file.reason)
        elif signature == signature_then and content in shards:
            entries[file.path] = Entry(file.path, content)
        else:
            signatures[file.path] = signature

    encoded_count = 0
    unsaved: list[Encoded] = []
    unsaved_hashes: list[tuple[str, str, Content]] = []

    def checkpoint() -> None:
        if unsaved:
            shards.add(unsaved, encoder.precision)
        with catalogue.transaction():
            catalogue.add_hashes(unsaved_hashes)
        unsaved.clear()
        unsaved_hashes.clear()

    if signatures:
        with (
            progress_bar("Reading pictures", len(signatures), encoder.options.progress) as advance,
            closing(encoder.outcomes(source, list(signatures), shards)) as outcomes,
        ):
            due = time.monotonic() + CHECKPOINT_SECONDS
            for entry, encoded in outcomes:
                entries[entry.path] = entry
                if entry.content:
                    unsaved_hashes.append((entry.path, signatures[entry.path], entry.content))
                if encoded:
                    unsaved.append(encoded)
                    encoded_count += 1
                if time.monotonic() > due:
                    checkpoint()
                    due = time.monotonic() + CHECKPOINT_SECONDS
                advance()
        checkpoint()
    return [entries[file.path] for file in files], encoded_count
