"""A JPEG's or PNG's compressed pixels, without anything else that the file held."""

import io
import re
import zlib
from typing import BinaryIO

from PIL import Image

from objatlas.imaging.reader import needs_no_conversion

JPEG_START, PNG_START = b"\xff\xd8\xff", b"\x89PNG\r\n\x1a\n"

_MARKER = re.compile(rb"\xff[^\x00\xff\xd0-\xd7]")  # The others belong to the compressed data.
_SCAN, _END = 0xDA, 0xD9
# Tables, the restart interval, and the three kinds of frame that every decoder reads.
_NEEDED = {0xC4, 0xDB, 0xDD, 0xC0, 0xC1, 0xC2}
_METADATA = {*range(0xE0, 0xF0), 0xFE}
_PNG_DEPTH = 24


def plain_copy(file: BinaryIO) -> bytes | None:
    """None if the picture has to be decoded for every program to show it alike."""
    file.seek(0)
    if not file.read(len(PNG_START)).startswith((JPEG_START, PNG_START)):
        return None
    file.seek(0)
    if not needs_no_conversion(file):
        return None
    file.seek(0)
    return stripped(file.read())


def ends_with_its_pixels(jpeg: bytes) -> bool:
    """Whether a stripped JPEG is sure to have no stray bytes before its end marker.

    Only decoding finds where a scan really ends: without its last byte, it must break off.
    """
    if jpeg.count(bytes([0xFF, _SCAN])) != 1:  # Any of them could be followed by some.
        return False
    image = Image.open(io.BytesIO(jpeg[:-3]), formats=["JPEG"])
    image.draft("L", (1, 1))
    try:
        image.load()
    except OSError:
        return True
    return False


def stripped(data: bytes) -> bytes | None:
    """None if the file is too unusual to be passed on without decoding it."""
    return _stripped_jpeg(data) if data.startswith(JPEG_START) else _stripped_png(data)


def _stripped_jpeg(data: bytes) -> bytes | None:
    parts, position = [data[:2]], 2
    while found := _MARKER.search(data, position):
        start = found.start()
        marker = data[start + 1]
        if marker == _END:  # Phones append previews and films, with tags of their own.
            return b"".join([*parts, found[0]])
        position = start + 2 + int.from_bytes(data[start + 2 : start + 4])
        if marker == _SCAN and (following := _MARKER.search(data, position)):
            position = following.start()
        segment = data[start:position]
        if marker in _NEEDED or marker == _SCAN:
            parts.append(segment)
        elif marker not in _METADATA:
            return None
        # These two say how the channels are to be read. The first may also hold a thumbnail.
        elif marker == 0xE0 and segment[4:9] == b"JFIF\0" and len(segment) >= 18:
            parts.append(b"\xff\xe0\0\x10" + segment[4:16] + b"\0\0")
        elif marker == 0xEE and segment[4:9] == b"Adobe" and len(segment) >= 16:
            parts.append(b"\xff\xee\0\x0e" + segment[4:16])
    return None


def _stripped_png(data: bytes) -> bytes | None:
    parts, position = [PNG_START], len(PNG_START)
    while data[_PNG_DEPTH] == 8 and position + 12 <= len(data):
        start, kind = position, data[position + 4 : position + 8]
        position += 12 + int.from_bytes(data[start : start + 4])
        if kind in (b"IHDR", b"IDAT", b"IEND"):
            parts.append(chunk := data[start:position])
            if zlib.crc32(chunk[4:-4]) != int.from_bytes(chunk[-4:]):  # Only Pillow overlooks it.
                return None
        if kind == b"IEND":
            return b"".join(parts)
    return None
