"""Segmenting files: a label image and an overlay for each."""

import io
import json
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from objatlas import segmentation
from objatlas.core.errors import ObjatlasError, UnreadableImageError, UsageError
from objatlas.core.paths import PathLike, user_path
from objatlas.core.segmenting import Segmenting
from objatlas.core.threads import serial_filters, thread_pool
from objatlas.core.types import Pixels
from objatlas.figures.segments import draw_segments
from objatlas.imaging.decoders import read_header
from objatlas.imaging.reader import FULL_SIZE, PictureFile, decoder_settings
from objatlas.pipeline.progress import progress_bar
from objatlas.pipeline.segment_plan import Job, content_digest, list_sources, plan
from objatlas.pipeline.segment_stamps import Stamp, digest, read_stamp, stamped
from objatlas.store.files import written_whole
from objatlas.store.records import counted, one_line

_PIXELS_AT_ONCE = 100_000_000  # over all threads, however many cores there are
_LARGEST_JPEG_SIDE = 65_500


@dataclass(frozen=True)
class Outcome:
    """What became of one file. One that was skipped has only its reason."""

    source: Path
    labels: Path | None = None
    overlay: Path | None = None
    regions: int = 0
    reason: str = ""


def segment(paths: PathLike | Iterable[PathLike], to: PathLike, **options: Any) -> list[Outcome]:
    """Write `<stem>.labels.png` and `<stem>.overlay.jpg` into `to`, for files and folders.

    `options` are the command's. Calling again does only what is left or has changed.
    """
    chosen = Segmenting(**options)
    given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not given:
        raise UsageError("there is nothing to segment: give a picture or a folder")
    sources = list_sources([user_path(path) for path in given])
    jobs = plan([source for source in sources if not source.reason], user_path(to))
    outcomes = {source.path: Outcome(source.path, reason=source.reason) for source in sources}
    method = getattr(segmentation, chosen.method)
    key = json.dumps([version("objatlas"), chosen.method, chosen.arguments], default=str)

    def work(job: Job) -> Outcome:
        try:
            stamp = _segment_file(job, method, chosen, digest(key.encode()))
        except UnreadableImageError as error:
            return Outcome(job.source, reason=str(error))
        return Outcome(job.source, job.labels, job.overlay, stamp.regions)

    with (
        decoder_settings(chosen.max_pixels),
        serial_filters(),
        progress_bar("Segmenting", len(jobs), chosen.progress) as advance,
        thread_pool(chosen.threads) as pool,
    ):
        for outcome in _within_memory(pool, work, jobs, 4 * chosen.threads):
            outcomes[outcome.source] = outcome
            advance()
    done = list(outcomes.values())
    if all(outcome.reason for outcome in done):
        raise ObjatlasError(
            f"no picture could be read, of {counted(len(done), 'file')} "
            f"({one_line(done[0].source)}: {done[0].reason})"
        )
    return done


def _within_memory(
    pool: Executor, work: Callable[[Job], Outcome], jobs: list[Job], ahead: int
) -> Iterator[Outcome]:
    """A job waits until its pixels fit beside those of the running ones, or it can run alone."""
    running: deque[tuple[Future[Outcome], int]] = deque()
    for job in jobs:
        pixels = _pixels_in(job.source)
        while running and (
            len(running) >= ahead or pixels + sum(size for _, size in running) > _PIXELS_AT_ONCE
        ):
            yield running.popleft()[0].result()
        running.append((pool.submit(work, job), pixels))
    yield from (future.result() for future, _ in running)


def _pixels_in(path: Path) -> int:
    with suppress(Exception), path.open("rb") as file:  # The reader will say what is wrong.
        header = read_header(file, FULL_SIZE.size)
        return header.width * header.height
    return 0


def _segment_file(job: Job, method: Callable, options: Segmenting, settings: str) -> Stamp:
    try:
        content = content_digest(job.source)
        done = read_stamp(job.labels)
        if done and done[:3] == (job.place, content, settings) and done == read_stamp(job.overlay):
            return done
        pixels = _read(job.source, options.max_pixels)
    except OSError as error:
        raise UnreadableImageError(f"cannot be read: {error.strerror}") from error
    labels = method(pixels, **options.arguments)
    stamp = Stamp(job.place, content, settings, int(labels.max()) + 1)
    overlay = draw_segments(pixels, labels)
    overlay.thumbnail((_LARGEST_JPEG_SIDE, _LARGEST_JPEG_SIDE))
    _write(job.overlay, overlay, stamp, format="JPEG", quality=90)
    del overlay, pixels
    _write(job.labels, Image.fromarray(labels.astype(np.uint16)), stamp, format="PNG")
    return stamp


def _read(path: Path, max_pixels: int) -> Pixels:
    with path.open("rb") as file:
        return np.asarray(PictureFile(file, FULL_SIZE, max_pixels).read_image())


def _write(path: Path, image: Image.Image, stamp: Stamp, **encoding: Any) -> None:
    image.save(encoded := io.BytesIO(), **encoding)
    path.parent.mkdir(parents=True, exist_ok=True)
    with written_whole(path) as partial:
        partial.write_bytes(stamped(encoded.getvalue(), stamp))
