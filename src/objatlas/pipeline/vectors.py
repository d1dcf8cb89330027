"""The user's own vectors, from an .npy file."""

from itertools import islice
from pathlib import Path

import numpy as np

from objatlas.core.bulk import in_bulk
from objatlas.core.errors import ObjatlasError
from objatlas.core.types import Floats
from objatlas.store.records import Encoded, Entry, content_of_bytes
from objatlas.store.shards import Shards

VECTORS_KEY = '{"recipe": "vectors", "version": 1}'

# Rows this long are embeddings, which are compared by direction. Shorter ones are coordinates.
_EMBEDDING_DIMENSIONS = 32
_LARGEST_VALUE = 1e15  # Its square still fits a float32.
_MOST_DIMENSIONS = 16_384
_CHECKED_AT_ONCE = 256  # rows, which then stay in the cache
_SHARD_BYTES = 16 << 20


def is_vector_file(source: Path) -> bool:
    return source.suffix.lower() == ".npy" and not source.is_dir()


def load_array(path: Path) -> np.ndarray:
    try:
        return np.lib.format.open_memmap(path, "r")
    except FileNotFoundError:
        raise ObjatlasError(f"{path} does not exist: check the path") from None
    except Exception as error:  # NumPy's header parser lets several kinds through.
        raise ObjatlasError(
            f"{path} is not a whole .npy file of plain values ({error}): write it with "
            "numpy.save(path, numpy.stack(rows))"
        ) from error


def read_vectors(path: Path) -> Floats:
    """(n, d) float32 rows. Axes of length one, as a network's pooling leaves them, are dropped."""
    array = load_array(path)
    shape = (
        array.shape if array.ndim < 3 else tuple(length for length in array.shape if length != 1)
    )
    if len(shape) != 2 or 0 in shape or shape[1] > _MOST_DIMENSIONS:
        raise ObjatlasError(
            f"{path} has shape {array.shape}: it needs one row per item, (items, dimensions), "
            f"with at most {_MOST_DIMENSIONS} dimensions"
        )
    return checked_rows(array.reshape(shape), str(path))


def checked_rows(array: np.ndarray, name: str, normalise: bool = True) -> Floats:
    if array.dtype.kind not in "biuf":
        raise ObjatlasError(f"{name} holds {array.dtype} values: it needs real numbers")
    rows = np.empty(array.shape, np.float32)
    for start in range(0, len(array), _CHECKED_AT_ONCE):
        block = np.array(array[start : start + _CHECKED_AT_ONCE], np.float64, order="C")
        if not (usable := np.abs(block) <= _LARGEST_VALUE).all():
            row, col = np.argwhere(~usable)[0]
            value = "NaN" if np.isnan(block[row, col]) else block[row, col]
            raise ObjatlasError(
                f"{name} has {value} in row {start + row}, column {col}: drop or fill such rows, "
                f"as values must be finite and within {_LARGEST_VALUE:g}"
            )
        if normalise and array.shape[1] >= _EMBEDDING_DIMENSIONS:
            block /= np.linalg.norm(block, axis=1, keepdims=True).clip(1e-300)
        rows[start : start + len(block)] = block + 0.0  # -0.0 becomes 0.0, with the same hash
    return rows


def vector_entries(rows: Floats) -> list[Entry]:
    return [Entry(str(i), content_of_bytes(row.data)) for i, row in enumerate(rows)]


@in_bulk()
def ingest_vectors(rows: Floats, shards: Shards) -> tuple[list[Entry], int]:
    """An entry for every row, and how many distinct rows were new."""
    entries = vector_entries(rows)
    new = {e.content: i for i, e in enumerate(entries) if e.content and e.content not in shards}
    items = (Encoded(content, rows[i]) for content, i in new.items())
    while some := list(islice(items, _SHARD_BYTES // rows[0].nbytes)):
        shards.add(some, "float32")
    return entries, len(new)
