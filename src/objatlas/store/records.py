"""The rows that a project keeps."""

import hashlib
import os
from collections.abc import Mapping
from io import BufferedReader
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from objatlas.core.types import Box, Floats

Content = bytes  # the start of the SHA-256 of a file or of a vector, or an object's id
CONTENT_BYTES = 16
Columns = Mapping[str, np.ndarray]  # arrays that each have a row per region of one picture


class Entry(NamedTuple):
    """A file or a row that the source holds. It has either content or a reason for skipping."""

    path: str  # relative to the source, with forward slashes
    content: Content | None
    reason: str = ""


class Encoded(NamedTuple):
    """What is kept of one picture. A row of the user's own vectors has no thumbnail or size."""

    content: Content
    vector: Floats
    thumbnail: bytes = b""
    width: int = 0
    height: int = 0
    regions: Columns = MappingProxyType({})


class Assignment(NamedTuple):
    """Where some content belongs. It outlives its file, so that a file can come back."""

    category: int
    confidence: float
    map_row: int
    map_col: int
    original: Content  # the content that this one nearly copies, or itself
    joined_later: bool = False  # whether its category was there before it
    oddness: float = 0.0
    levels: str = "{}"  # JSON: level to label


class Sighting(NamedTuple):
    """One object in a picture. Its id takes the place of a picture's content in grouping."""

    object: Content
    box: Box
    score: float
    path: str | None = None  # A user's box is for one file, not for all that have its content.


class Findings(NamedTuple):
    """What a picture holds, best first. Like an assignment, it outlives its file."""

    original: Content  # the picture that this one nearly copies, or itself
    sightings: tuple[Sighting, ...]
    examined: bool = True  # False if the user's box file has nothing on it


def printable(path: str) -> str:
    """A path as valid text: a byte that is not UTF-8 is spelt \\xNN."""
    return path if path.isascii() else os.fsencode(path).decode("utf-8", "backslashreplace")


def one_line(path: object) -> str:
    """A name cannot break the line, or send commands to the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in printable(str(path)))


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count} {one if count == 1 else many or one + 's'}"


def content_of_bytes(data: bytes | memoryview) -> Content:
    return hashlib.sha256(data).digest()[:CONTENT_BYTES]


def content_of(file: BufferedReader) -> Content:
    """From its present position to its end."""
    return hashlib.file_digest(file, "sha256").digest()[:CONTENT_BYTES]
