"""One table: a row per picture, object or row of vectors, with its split and its vector."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from objatlas.core.errors import ObjatlasError
from objatlas.export.destination import replacing_export
from objatlas.export.selection import SPLITS, Selection
from objatlas.store.records import printable
from objatlas.store.table import column_of

_START, _MARK = b"PAR1", b"objatlas"
_BATCH_BYTES = 64 << 20
_COLUMNS = {
    "id": "string",
    "path": "string",
    "split": "string",
    "category": "int64",
    "name": "string",
    "confidence": "float64",
    "label_source": "string",
    "unsure": "bool",
    "outlier": "bool",
    "duplicate_of": "string",
    "map_row": "int64",
    "map_col": "int64",
}
_OBJECT_COLUMNS = dict.fromkeys(("x1", "y1", "x2", "y2", "score"), "float64")


def write_parquet(selection: Selection, to: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    stored, splits = selection.stored, column_of(SPLITS)[selection.held_out.astype(int)]
    members = selection.table.widened(split=splits)
    keys = members["key"].tolist()
    length = stored.vectors(keys[:1]).shape[1]
    columns = _COLUMNS | (_OBJECT_COLUMNS if stored.result.object_source else {})
    schema = pa.schema([*columns.items(), ("vector", pa.list_(pa.float32(), length))])

    def cells(name: str, values: np.ndarray) -> pa.Array:
        texts = columns[name] == "string"
        return pa.array([v and printable(v) for v in values] if texts else values, columns[name])

    _refuse_other_tables(to)
    step = max(1, _BATCH_BYTES // (4 * length))
    with (
        replacing_export(to, _START) as target,
        target.open("wb") as file,
        pq.ParquetWriter(file, schema, use_dictionary=list(columns)) as writer,
    ):
        for start in range(0, len(members), step):
            some = slice(start, start + step)
            table = {name: cells(name, members[name][some]) for name in columns}
            flat = pa.array(stored.vectors(keys[some]).ravel(), pa.float32())
            table["vector"] = pa.FixedSizeListArray.from_arrays(flat, length)
            writer.write_table(pa.table(table, schema))
        # Unlike the schema's metadata, this is not passed on to a table that a user derives.
        writer.add_key_value_metadata({_MARK: b"1"})


def _refuse_other_tables(to: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    if not to.is_file() or not to.stat().st_size:
        return
    with to.open("rb") as file, suppress(pa.ArrowException, OSError):
        if _MARK in (pq.read_metadata(file).metadata or {}):
            return
    raise ObjatlasError(f"{to} exists and is not an earlier export: use another name, or delete it")
