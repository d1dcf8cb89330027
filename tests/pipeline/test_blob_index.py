"""The index of blobs: built once, beside other writers, whatever happens to the files."""

import errno
import shutil
import signal

import pytest
from blob_scenes import PAIRS, panels, project_of_panels
from makers import python

import objatlas
from objatlas import ObjatlasError
from objatlas.pipeline import blob_indexing, blob_shards
from objatlas.store.folder import writing

QUERY = "red-green.png"
# Searches with a save after every picture, and is signalled as the fourth is counted as done.
INTERRUPTED = """
import contextlib, itertools, os, signal, sys
from objatlas.cli import main
from objatlas.pipeline import blob_indexing, ingest

signal.signal(signal.SIGINT, signal.default_int_handler)
ingest.CHECKPOINT_SECONDS, steps = float(sys.argv[2]), itertools.count(1)

def advance():
    if next(steps) == 4:
        assert "torch" not in sys.modules
        os.kill(os.getpid(), int(sys.argv[1]))

blob_indexing.progress_bar = lambda *_: contextlib.nullcontext(advance)
sys.exit(main(sys.argv[3:]))
"""


@pytest.fixture
def project(model, tmp_path):
    return project_of_panels(tmp_path, model)


@pytest.fixture
def search(project, monkeypatch, caplog):
    """As a new program would. Gives the hits, how many pictures it segmented, and its warnings."""
    calls, find_blobs = [], blob_indexing.find_blobs
    monkeypatch.setattr(blob_indexing, "find_blobs", lambda p: calls.append(p) or find_blobs(p))
    monkeypatch.setattr(blob_indexing, "PATIENCE", 0)

    def run(opened=None, picture=QUERY):
        calls.clear()
        caplog.clear()
        hits = (opened or objatlas.open(project.path)).search(picture, by="blobs", progress=False)
        return hits, len(calls), " ".join(caplog.messages)

    return run


def test_only_new_content_is_indexed_whatever_discover_does(project, search, model, tmp_path):
    hits, found, warnings = search()
    assert (len(hits), found, warnings) == (6, 6, "")
    project_of_panels(tmp_path, model, regroup=True, size=70)
    assert search() == (hits, 0, "")

    (project.source / "gold-blue.png").unlink()
    (project.source / "red-blue.png").rename(project.source / "renamed.png")
    shutil.copy(project.source / QUERY, project.source / "copy.png")
    project = project_of_panels(tmp_path, model, ["green-blue"])
    hits, found, warnings = search()
    assert ({hit.path for hit in hits}, found, warnings) == ({i.path for i in project.items}, 1, "")


def test_another_version_of_the_index_is_not_used(search, monkeypatch):
    hits, _, _ = search()
    monkeypatch.setattr(blob_shards, "KEY", "another")
    assert search() == (hits, 6, "")


@pytest.mark.parametrize(("number", "seconds"), [(signal.SIGKILL, 0), (signal.SIGINT, 100)])
def test_an_interrupted_index_is_carried_on(project, search, tmp_path, number, seconds):
    unbroken = objatlas.open(shutil.copytree(project.path, tmp_path / "unbroken.atlas"))
    command = "search", project.path, QUERY, "--by", "blobs", "--workers", 1
    run = python("-c", INTERRUPTED, int(number), seconds, *command)
    assert run.returncode == (1 if seconds else -number)
    assert "Traceback" not in run.stderr
    hits, found, _ = search()
    assert found <= 3
    assert search(unbroken) == (hits, 6, "")


def test_a_damaged_shard_is_made_again(project, search):
    before = set((project.path / "shards").iterdir())
    hits, _, _ = search()
    for shard in set((project.path / "shards").iterdir()) - before:
        shard.write_bytes(shard.read_bytes()[:-1] + b"?")
    assert objatlas.open(project.path).vectors().any()
    assert search() == (hits, 6, "")
    assert search() == (hits, 0, "")


def test_beside_another_writer_it_answers_and_saves_later(project, search):
    with writing(project.path):
        hits, _, warnings = search(project)
    assert len(hits) == 6
    assert "6 pictures could not be saved (another objatlas is writing" in warnings
    assert search(project) == (hits, 0, "")
    with writing(project.path):
        assert search() == (hits, 0, "")


def test_a_read_only_project_is_searched_from_memory(project, search, monkeypatch):
    def refuse(*_):  # Permissions would not stop root.
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr(blob_shards, "writing", refuse)
    hits, found, warnings = search(project)
    assert (len(hits), found) == (6, 6)
    assert "could not be saved (Read-only file system)" in warnings
    assert search(project) == (hits, 0, warnings)


def test_files_that_went_before_the_index_are_left_out_until_they_return(project, search, tmp_path):
    kept = shutil.copytree(project.source, tmp_path / "kept")
    (project.source / "gold-blue.png").unlink()
    panels("red-green", 1).save(project.source / "blue-gold.png")
    hits, _, warnings = search(project)
    assert {hit.path[:-4] for hit in hits} == set(PAIRS[:4])
    assert "leaves out 2 pictures" in warnings and "blue-gold.png: it has changed" in warnings
    shutil.copytree(kept, project.source, dirs_exist_ok=True)
    hits, found, warnings = search(project)
    assert (len(hits), found, warnings) == (6, 2, "")


def test_files_that_went_after_the_index_are_named(project, search, tmp_path):
    hits, _, _ = search(project)
    panels("blue-gold", 1).save(project.source / "green-red.png")
    assert "1 hit matched a file that has since gone or changed (first green-red" in search()[2]
    project.source.rename(tmp_path / "gone")
    again, _, warnings = search(project)
    assert again == hits and "6 hits" in warnings


def test_with_no_source_and_no_index_it_says_so(project, search, tmp_path):
    gone = project.source.rename(tmp_path / "gone")
    panels("red-green", 1).save(gone / "outside.png")
    with pytest.raises(ObjatlasError, match=r"no picture could be read.*it has gone"):
        search(picture=gone / "outside.png")
