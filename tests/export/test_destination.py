import os
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from makers import write_pictures

from objatlas import ObjatlasError
from objatlas.export.destination import replacing_folder


def tree(folder):
    return {p.relative_to(folder): p.is_file() and p.read_bytes() for p in folder.rglob("*")}


def test_an_export_repeats_exactly_holds_no_local_path_and_replaces_another(
    scenes, export, tmp_path
):
    for format in ("yolo", "coco", "label-studio", "folders"):
        replaced = tree(export(scenes, format, workers=1).path)
        assert replaced == tree(export(scenes, format, format, workers=4).path)
        assert not any(tmp_path.name.encode() in (data or b"") for data in replaced.values())
    assert not list(tmp_path.glob(".*"))


def test_without_a_flush_of_the_disk_every_file_and_folder_is_flushed(
    photos, tmp_path, monkeypatch
):
    flushed = set()
    monkeypatch.setattr("objatlas.export.manifest._flush_disk", lambda _: False)
    monkeypatch.setattr("os.fsync", lambda descriptor: flushed.add(os.fstat(descriptor).st_ino))
    photos.export("folders", tmp_path / "set", progress=False)
    assert flushed > {path.stat().st_ino for path in (tmp_path / "set").rglob("*")}


def test_the_source_and_the_project_are_refused(photos, export, tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "photos/source")
    before = tree(tmp_path / "photos")
    for to in ("source", "source/red/new", "p.atlas", "p.atlas/set", ".", "..", "../link/new"):
        with pytest.raises(ObjatlasError, match="overlaps"):
            export(photos, "folders", f"photos/{to}")
    assert tree(tmp_path / "photos") == before


def test_what_the_source_links_to_is_refused(photos, source, discover, export, tmp_path):
    (source / "more").symlink_to(write_pictures(tmp_path / "elsewhere", ["gold"], range(2)))
    (source / "one.png").symlink_to(export(photos, "folders").files["red/red000.png"])
    project = discover(source)
    for to in ("elsewhere/gold/set", "set"):
        with pytest.raises(ObjatlasError, match="overlaps the source"):
            export(project, "folders", to)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda to: (to / "labels/notes.txt").write_text("mine"), "'labels/notes.txt' .* added"),
        (lambda to: (to / "data.yaml").write_text("mine"), "'data.yaml' has been edited"),
        (lambda to: (to / "data.yaml").unlink(), "removed"),
        (lambda to: (to / "runs").symlink_to(to.parent), "added"),
        (lambda to: (to / ".objatlas-export.json").unlink(), "not an earlier export"),
        (lambda to: (to / ".objatlas-export.json").write_text("[1]"), "not an earlier export"),
    ],
)
def test_other_peoples_work_is_refused(scenes, export, change, message):
    change(to := export(scenes, "yolo").path)
    before = tree(to)
    with pytest.raises(ObjatlasError, match=message):
        export(scenes, "yolo")
    assert tree(to) == before


def test_an_empty_folder_and_one_with_only_caches_added_are_replaced(scenes, export, tmp_path):
    (tmp_path / "set").mkdir()
    (export(scenes, "yolo").path / "labels/train.cache").write_text("by Ultralytics")
    assert not (export(scenes, "coco").path / "labels").exists()


def test_a_file_and_the_working_folder_are_refused(scenes, export, tmp_path, monkeypatch):
    (tmp_path / "file").write_text("mine")
    for to in ("file", "file/set"):
        with pytest.raises(ObjatlasError, match="is not a folder"):
            export(scenes, "yolo", to)
    (tmp_path / "set").mkdir()
    monkeypatch.chdir(tmp_path / "set")
    with pytest.raises(ObjatlasError, match="working folder"):
        export(scenes, "yolo")


def test_a_file_that_arrives_during_an_export_is_kept(photos, tmp_path):
    (to := tmp_path / "set").mkdir()
    with pytest.raises(ObjatlasError, match="not empty"), replacing_folder(to, photos._stored):
        (to / "notes.txt").write_text("mine")
    assert tree(to) == {Path("notes.txt"): b"mine"} and not list(tmp_path.glob(".*"))


def test_an_interruption_between_the_renames_puts_the_earlier_export_back(
    scenes, export, tmp_path, monkeypatch
):
    to, rename = export(scenes, "yolo").path, Path.rename
    before = tree(tmp_path)

    def interrupted(path, target):
        if target == to and (path / "annotations").exists():
            raise KeyboardInterrupt
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        export(scenes, "coco")
    assert tree(tmp_path) == before


def test_parquet_replaces_only_its_own_table(photos, export, tmp_path):
    for _ in range(2):
        to = export(photos, "parquet").path
    pq.write_table(pq.read_table(to).append_column("mine", pa.array(range(60))), to)
    (tmp_path / "notes").write_text("mine")
    before = tree(tmp_path)
    for name in ("set", "notes"):
        with pytest.raises(ObjatlasError, match="not an earlier export"):
            export(photos, "parquet", name)
    assert tree(tmp_path) == before
