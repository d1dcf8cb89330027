import os
import signal
import subprocess
import sys
import tempfile
from functools import partial

import numpy as np
import psutil
import pytest
from makers import picture

from objatlas import ObjatlasError
from objatlas.core.options import Running
from objatlas.imaging.reader import View
from objatlas.pipeline import describers, encode, reading
from objatlas.pipeline.encode import read_file
from objatlas.store.records import content_of_bytes

pytestmark = pytest.mark.skipif(os.name != "posix", reason="only threads decode here")
NAMES = [f"{number}.jpg" for number in range(40)]


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "FEWEST_CORES", 2)
    monkeypatch.setattr(reading, "FEWEST_FILES", 1)
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield folder
    assert not list(folder.glob("objatlas-*"))


def read_all(read, known=(), hungry=True):
    return list(reading.read_ahead(read, NAMES, known, Running(workers=2), 4, hungry))


def test_processes_give_the_threads_project(source, discover, tmp_path, monkeypatch):
    picture("red", 99, (500, 375)).save(source / "photo.jpg")
    (source / "copy.jpg").write_bytes((source / "photo.jpg").read_bytes())
    (source / "cut.jpg").write_bytes((source / "photo.jpg").read_bytes()[:2000])
    picture("red", 98, (900, 900)).save(source / "large.jpg")
    options = {"workers": 3, "device": "cpu", "max_pixels": 500_000}
    threads = discover(source, **options)
    monkeypatch.setattr(describers, "model_threads", lambda *_: 1)  # as on a GPU
    monkeypatch.setattr(encode.PictureFile, "read", None)  # so that no thread can do the work
    processes = discover(source, out=tmp_path / "other.atlas", **options)
    np.testing.assert_array_equal(processes.vectors(), threads.vectors())
    for name, project in (("a.csv", threads), ("b.csv", processes)):
        project.export("csv", tmp_path / name)
    assert (tmp_path / "a.csv").read_text() == (tmp_path / "b.csv").read_text()


def test_known_pictures_are_not_decoded_and_threads_take_over(tmp_path, monkeypatch):
    for seed, name in enumerate(NAMES):
        picture("blue", seed).save(tmp_path / name)
    known = {content_of_bytes((tmp_path / name).read_bytes()) for name in NAMES[::3]}
    read, here = partial(read_file, tmp_path, view=View(28), max_pixels=10**6), os.getpid()

    def until_the_disk_is_full(path, known):
        if os.getpid() != here and path == "35.jpg":
            raise OSError("No space left on device")
        return *read(path, known=known), os.getpid() == here or "torch" in sys.modules

    found = read_all(until_the_disk_is_full, known)
    assert [is_here for *_, is_here in found] == [False] * 32 + [True] * 8
    expected = read_all(read, known, hungry=False)
    monkeypatch.setitem(sys.modules, "loky", None)  # Now no process can start.
    for outcomes in (found, read_all(read, known)):
        for (entry, got, *_), (wanted_entry, wanted) in zip(outcomes, expected, strict=True):
            assert entry == wanted_entry and (got is None) == (entry.content in known)
            if got:
                assert got.thumbnail == wanted.thumbnail and (got.pixels == wanted.pixels).all()


def test_a_file_that_crashes_its_decoder_is_named():
    def read(path, known):
        if path == "21.jpg":
            os._exit(1)

    with pytest.raises(ObjatlasError, match=r"^21\.jpg crashes its decoder"):
        read_all(read)


# It has no `if __name__` guard, so a process that ran it again would print twice.
SCRIPT = """
import time
from objatlas.core.options import Running
from objatlas.pipeline.reading import read_ahead
import objatlas.pipeline.reading as reading
reading.FEWEST_CORES = 2
slow = lambda path, known: time.sleep(0.005)
print("started")
try:
    for _ in read_ahead(slow, "x" * 10**4, (), Running(workers=2), 4, 1):
        print("read", flush=True)
except KeyboardInterrupt:
    pass
"""


@pytest.mark.parametrize("ending", ["Ctrl-C", "kill"])
def test_no_process_or_file_is_left_behind(tmp_path, scratch, ending):
    (script := tmp_path / "script.py").write_text(SCRIPT)
    with psutil.Popen(
        [sys.executable, script],
        env=os.environ | {"TMPDIR": str(scratch)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as parent:
        assert [parent.stdout.readline() for _ in range(2)] == ["started\n", "read\n"]
        children = parent.children()
        assert children and any(scratch.iterdir())
        if ending == "kill":
            parent.kill()
        else:
            os.killpg(parent.pid, signal.SIGINT)
        _, errors = parent.communicate(timeout=60)  # The pipes close with their last holder.
    assert "Traceback" not in errors
    assert ending == "kill" or (parent.returncode, errors) == (0, "")
