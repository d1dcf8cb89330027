"""One immutable file of vectors, thumbnails and regions: writing, checking and reading it."""

import json
import mmap
import os
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors.numpy import save

from objatlas.store.files import written_whole
from objatlas.store.records import Content, Encoded

SUFFIX = ".safetensors"
_CHECKED_AT_ONCE = 1 << 20  # bytes


class Written(NamedTuple):
    """A complete shard that the catalogue does not name yet."""

    path: Path
    checksum: int
    contents: list[Content]


def write_shard(folder: Path, items: Sequence[Encoded], precision: str) -> Written:
    contents = [item.content for item in items]
    ragged = {}
    for column in items[0].regions:
        parts = [item.regions[column] for item in items]
        ragged[column] = np.concatenate(parts)
        ragged["region_offsets"] = np.cumsum([0, *map(len, parts)])
    data = save(
        {
            "contents": np.frombuffer(b"".join(contents), np.uint8).reshape(len(items), -1),
            "vectors": np.array([item.vector for item in items], np.float32),
            "sizes": np.array([(item.width, item.height) for item in items], np.int64),
            "thumbnails": np.frombuffer(b"".join(item.thumbnail for item in items), np.uint8),
            "offsets": np.cumsum([0, *(len(item.thumbnail) for item in items)]),
            **ragged,
        },
        {"precision": precision},
    )
    name = os.urandom(8).hex() + SUFFIX
    with written_whole(folder / name) as partial:
        partial.write_bytes(data)
    return Written(folder / name, zlib.crc32(data), contents)


def is_intact(path: Path, checksum: int) -> bool:
    if not path.is_file():
        return False
    found = 0
    with path.open("rb", buffering=0) as file:
        while part := file.read(_CHECKED_AT_ONCE):
            found = zlib.crc32(part, found)
    return found == checksum


def map_shard(path: Path) -> dict[str, np.ndarray]:
    """Its arrays, read-only and in place. safetensors would copy all rows between those wanted."""
    with path.open("rb") as file:
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    start = 8 + int.from_bytes(data[:8], "little")
    return {
        name: np.ndarray(one["shape"], _dtype(one["dtype"]), data, start + one["data_offsets"][0])
        for name, one in json.loads(data[8:start]).items()
        if name != "__metadata__"
    }


def _dtype(name: str) -> str:
    """From one such as F32 or U8."""
    return "?" if name == "BOOL" else f"<{name[0].lower()}{int(name[1:]) // 8}"
