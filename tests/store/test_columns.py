import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.numpy import load_file, save_file

from objatlas.core.errors import ObjatlasError
from objatlas.store.assignments import Assignments
from objatlas.store.folder import writing
from objatlas.store.records import Assignment, Encoded
from objatlas.store.shard_files import map_shard
from objatlas.store.shards import Shards

# Many end in zeros, which NumPy's own strings would drop.
CONTENTS = st.binary(max_size=2).map(lambda start: start.ljust(16, b"\0"))
WHOLE, REAL = st.integers(0, 2**48), st.floats(-9, 9)
ASSIGNMENTS = st.dictionaries(
    CONTENTS,
    st.builds(Assignment, WHOLE, REAL, WHOLE, WHOLE, CONTENTS, st.booleans(), REAL, st.just("{}")),
    max_size=6,
)


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(ASSIGNMENTS, ASSIGNMENTS)
def test_assignments_behave_like_a_dict(some, more):
    joined = Assignments.of(some) | more
    assert dict(joined) == joined.as_dict() == some | more
    assert b"absent" not in joined


def test_assignments_come_back_as_they_were_stored(tmp_path):
    first, copy = bytes(16), b"\1".ljust(16, b"\0")
    stored = {
        first: Assignment(3, 0.25, 1, 2, first, False, -1.5, '{"1": 7}'),
        copy: Assignment(4, 1.0, 0, 9, first, True),
    }
    with writing(tmp_path) as catalogue:
        assert not catalogue.assignments()
        catalogue.replace_assignments(stored)
        assert catalogue.assignments().as_dict() == stored


def test_a_mapped_shard_is_what_safetensors_reads(tmp_path):
    values = np.random.default_rng(0).integers(0, 99, (3, 5))
    arrays = {kind: values.astype(kind) for kind in "? u1 u2 i2 i4 i8 f2 f4 f8".split()}
    arrays |= {"no rows": np.zeros((0, 4), "u1"), "no columns": np.zeros((3, 0), "f4")}
    save_file(arrays, path := tmp_path / "shard", {"precision": "float32"})
    mapped, read = map_shard(path), load_file(path)
    assert mapped.keys() == read.keys()
    for name, array in read.items():
        np.testing.assert_array_equal(mapped[name], array, strict=True)


def test_rows_are_gathered_in_any_order_from_any_shards(tmp_path):
    rng = np.random.default_rng(0)
    contents, vectors = [rng.bytes(16) for _ in range(30)], rng.random((30, 4), np.float32)
    with writing(tmp_path) as catalogue:
        shards = Shards(tmp_path, catalogue, "key", repair=True)
        for part in np.split(np.arange(30), [1, 12]):
            shards.add([Encoded(contents[i], vectors[i], b"%d" % i) for i in part], "float32")
        reopened = Shards(tmp_path, catalogue, "key")
    for rows in ([29], [5, 2, 5], rng.integers(0, 30, 100)):
        wanted = [contents[row] for row in rows]
        for reader in (shards, reopened, pickle.loads(pickle.dumps(shards.excerpt(wanted)))):
            assert np.array_equal(reader.vectors(wanted), vectors[rows])
            assert reader.thumbnail(wanted[0]) == b"%d" % rows[0]
    with pytest.raises(ObjatlasError, match="damaged or missing"):
        shards.vectors([contents[0], bytes(16)])
