import sqlite3
from contextlib import closing

import pytest
from makers import python, write_pictures

import objatlas
from objatlas import ObjatlasError
from objatlas.store.folder import writing


def test_somebody_elses_folder_is_refused(source, discover, tmp_path):
    (tmp_path / "thesis").mkdir()
    (tmp_path / "thesis/map.jpg").write_text("mine")
    for out in (tmp_path / "thesis", tmp_path / "thesis/map.jpg", source):
        with pytest.raises(ObjatlasError, match="not an objatlas project"):
            discover(source, out=out)
    assert [path.read_text() for path in (tmp_path / "thesis").iterdir()] == ["mine"]


def test_another_source_is_refused_unless_it_moved(source, discover, tmp_path):
    project = discover(source)
    with pytest.raises(ObjatlasError, match="--moved"):
        discover(write_pictures(tmp_path / "other", ["gold"]))
    elsewhere = source.rename(tmp_path / "elsewhere")
    moved = discover(elsewhere, moved=True)
    assert (moved.items, moved.source, moved.last_run.encoded) == (project.items, elsewhere, 0)
    assert discover(elsewhere).items == project.items


def test_source_and_project_can_move_together(discover, tmp_path):
    project = discover(write_pictures(tmp_path / "a/photos"), out=tmp_path / "a/out")
    (tmp_path / "a").rename(tmp_path / "b")
    assert discover(tmp_path / "b/photos", out=tmp_path / "b/out").items == project.items


def test_a_second_writer_is_told_and_a_reader_is_not_stopped(source, discover, model):
    project = discover(source)
    with writing(project.path):
        run = python("-m", "objatlas", "discover", source, "--out", project.path, "--model", model)
        assert objatlas.open(project.path).items == project.items
    assert run.returncode == 1
    assert "another objatlas is writing" in run.stderr


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize("damage", [flip_a_bit, lambda p: p.write_bytes(b""), lambda p: p.unlink()])
def test_a_damaged_shard_is_noticed_and_recomputed(source, discover, damage):
    project = discover(source)
    vectors = project.vectors()
    damage(next(project.path.glob("shards/*")))
    with pytest.raises(ObjatlasError, match="damaged or missing"):
        project.vectors()
    repaired = discover(source)
    assert "1 damaged shard recomputed" in repaired.summary()
    assert repaired.items == project.items
    assert (repaired.vectors() == vectors).all()


def test_a_newer_format_is_refused_untouched(source, discover):
    catalogue = discover(source).path / "objatlas.sqlite"
    with closing(sqlite3.connect(catalogue)) as connection:
        connection.execute("PRAGMA user_version = 99")
    stored = catalogue.read_bytes()
    for use in (lambda: objatlas.open(catalogue.parent), lambda: discover(source)):
        with pytest.raises(ObjatlasError, match=r"version 99.*upgrade"):
            use()
    assert catalogue.read_bytes() == stored


@pytest.mark.parametrize(("content", "cause"), [(b"", "no result yet"), (b"x" * 999, "backup")])
def test_an_unusable_catalogue_is_named(tmp_path, content, cause):
    (tmp_path / "objatlas.sqlite").write_bytes(content)
    with pytest.raises(ObjatlasError, match=cause):
        objatlas.open(tmp_path)
