"""Real signals and a real write limit, at points all through a run."""

import signal

import pytest
from makers import python, write_pictures

import objatlas

# Runs the command with a checkpoint after every file, and signals itself as the named function is
# entered for the given time. For "limit", no file may grow past that many bytes instead.
SABOTEUR = """
import os, resource, signal, sys, threading
import objatlas.pipeline.ingest
from objatlas.cli import main

signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits it ignored.
objatlas.pipeline.ingest.CHECKPOINT_SECONDS = 0
name, times, number = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])

def watch(frame, event, function):
    global times
    called = function.__name__ if event == "c_call" else frame.f_code.co_name
    if event in ("call", "c_call") and called == name and "objatlas" in frame.f_globals["__name__"]:
        times -= 1
        if times == 0:
            os.kill(os.getpid(), number)

if name == "limit":
    resource.setrlimit(resource.RLIMIT_FSIZE, (times, times))
else:
    import objatlas.pipeline.group, objatlas.features.dinov2
    sys.setprofile(watch)
    threading.setprofile(watch)
sys.exit(main(sys.argv[4:]))
"""

KILL, CTRL_C = signal.SIGKILL, signal.SIGINT


@pytest.fixture
def interrupt(source, model, tmp_path):
    def run(name, times, number):
        command = [
            "discover",
            source,
            "--out",
            tmp_path / "out.atlas",
            "--model",
            model,
            "--size",
            56,
        ]
        run = python("-B", "-c", SABOTEUR, name, times, int(number), *command)
        assert run.returncode == (-KILL if number == KILL else 1)
        assert "Traceback" not in run.stderr
        return run.stderr

    return run


def state(project):
    pictures = {path.name: path.read_bytes() for path in project.path.rglob("*.jpg")}
    litter = list(project.path.rglob(".*"))
    return project.items, project.levels, project.vectors().tobytes(), pictures, litter


@pytest.mark.parametrize(
    ("name", "times", "number", "most_redone"),
    [
        ("open_catalogue", 1, KILL, 60),
        ("executescript", 1, KILL, 60),
        ("outcomes", 1, KILL, 60),
        ("fsync", 11, KILL, 50),
        ("add_shard", 21, KILL, 40),
        ("add_hashes", 31, KILL, 29),
        ("find_categories", 1, KILL, 0),
        ("replace_entries", 1, KILL, 0),
        ("record_source", 1, KILL, 0),
        ("draw_mosaic", 1, KILL, 0),
        ("fsync", 62, KILL, 0),
        ("add_shard", 21, CTRL_C, 40),
        ("train_map", 1, CTRL_C, 0),
        ("replace_entries", 1, CTRL_C, 0),
        ("limit", 2_000, 0, 60),
        ("limit", 50_000, 0, 60),
    ],
)
def test_the_same_command_finishes_as_if_unbroken(
    source, discover, interrupt, tmp_path, name, times, number, most_redone
):
    message = interrupt(name, times, number)
    assert number == KILL or "same command" in message
    resumed = discover(source)
    assert resumed.last_run.encoded <= most_redone
    assert state(resumed) == state(discover(source, out=tmp_path / "unbroken"))


@pytest.mark.parametrize("name", ["add_shard", "replace_entries", "record_source"])
def test_a_killed_update_leaves_the_old_result_whole(source, discover, interrupt, tmp_path, name):
    before = discover(source).items
    discover(source, out=tmp_path / "unbroken")
    write_pictures(source, ["gold"])
    interrupt(name, 1, KILL)
    assert objatlas.open(tmp_path / "out.atlas").items == before
    assert state(discover(source)) == state(discover(source, out=tmp_path / "unbroken"))
