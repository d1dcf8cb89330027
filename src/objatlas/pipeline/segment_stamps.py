"""The comment in each file of `segment` that says what it was made from.

It tells results from pictures, and untouched results, which may be replaced, from all else.
"""

import hashlib
import re
import zlib
from pathlib import Path
from typing import NamedTuple

_PNG_START = b"\x89PNG"
# Where a comment goes: after a PNG's header chunk, or a JPEG's JFIF segment.
_PNG_PLACE, _JPEG_PLACE = 33, 20
_START_BYTES = 256
_TEXT = re.compile(rb"objatlas segment (\w{16}) (\w{16}) (\w{16}) (\d{1,5}) \w{16}")


class Stamp(NamedTuple):
    """Digests, so that a result that is passed on gives no path away."""

    place: str  # of the source, from the output folder
    content: str
    settings: str
    regions: int


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def stamped(picture: bytes, stamp: Stamp) -> bytes:
    """A PNG or JPEG as Pillow wrote it, with the stamp and the digest of the rest."""
    text = " ".join(["objatlas segment", *map(str, stamp), digest(picture)]).encode()
    if picture.startswith(_PNG_START):
        place, chunk = _PNG_PLACE, b"tEXtComment\0" + text
        comment = (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4)
    else:
        place, comment = _JPEG_PLACE, b"\xff\xfe" + (len(text) + 2).to_bytes(2) + text
    return picture[:place] + comment + picture[place:]


def read_stamp(path: Path) -> Stamp | None:
    """None for whatever is not a readable file with a stamp."""
    try:
        if not path.is_file():  # Opening a pipe would wait for ever.
            return None
        with path.open("rb") as file:
            found = _TEXT.search(file.read(_START_BYTES))
    except OSError:
        return None
    if not found:
        return None
    place, content, settings, regions = map(bytes.decode, found.groups())
    return Stamp(place, content, settings, int(regions))


def is_untouched(path: Path, stamp: Stamp) -> bool:
    """Editors keep comments, so only the digest shows that nobody has painted on a result."""
    data = path.read_bytes()
    place = _PNG_PLACE if data.startswith(_PNG_START) else _JPEG_PLACE
    length = len(stamped(data[:place], stamp)) - place
    return stamped(data[:place] + data[place + length :], stamp) == data
