import os
import shutil
import threading
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from makers import python
from PIL import Image, PngImagePlugin

from objatlas import segmentation
from objatlas.cli import main
from objatlas.core.errors import ObjatlasError, UsageError
from objatlas.pipeline import segment as files

segment = partial(files.segment, progress=False)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def calls(monkeypatch):
    """Puts a threshold in the default method's place, and lists the shapes that it is given."""
    shapes = []

    def threshold(pixels, **_):
        shapes.append(pixels.shape[:2])
        return (pixels[..., 0] > 128).astype(np.int32)

    monkeypatch.setattr(segmentation, "gmrf", threshold)
    return shapes


def save(path, width=48, **settings):
    """Its first 16 columns are bright."""
    pixels = np.random.default_rng(0).integers(0, 20, (32, width, 3), np.uint8)
    pixels[:, :16] += 200
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **settings)
    return Path(path)


def labels_in(path):
    with Image.open(path) as image:
        assert image.mode == "I;16"
        return np.asarray(image)


def contents(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def names(outcomes):
    return [one.labels.as_posix().removesuffix(".labels.png") for one in outcomes]


@pytest.mark.parametrize("method", segmentation.__all__)
def test_the_command_writes_what_the_function_returns(method, capsys):
    pixels = np.asarray(Image.open(save("in/sub/a.png")))
    assert main(["segment", "in", "--method", method, "--regions", "2", "--to", "out"]) == 0
    assert capsys.readouterr().out == "in/sub/a.png\t2 regions\tout/sub/a.labels.png\n"
    assert (labels_in("out/sub/a.labels.png") == getattr(segmentation, method)(pixels, 2)).all()
    assert Image.open("out/sub/a.overlay.jpg").size == (48, 32)


def test_the_command_needs_neither_torch_nor_scikit_learn():
    save("a.png")
    script = (
        "import sys; from objatlas.cli import main; assert 'numpy' not in sys.modules\n"
        "for method in 'gabor', 'gmrf', 'blobworld':\n"
        "    assert main(['segment', 'a.png', '--method', method]) == 0\n"
        "assert not {'torch', 'sklearn', 'skimage', 'matplotlib'} & set(sys.modules)"
    )
    done = python("-c", script)
    assert done.returncode == 0, done.stderr


def test_labels_are_upright_full_size_and_16_bit(monkeypatch, calls):
    exif = Image.Exif()
    exif[274] = 6
    [done] = segment(save("a.jpg", 2500, exif=exif), "out")
    labels = labels_in(done.labels)
    assert labels.shape == (2500, 32) and labels[:16].all() and not labels[16:].any()
    many = np.arange(32 * 48).reshape(32, 48)
    monkeypatch.setattr(segmentation, "gmrf", lambda *_, **__: many)
    assert (labels_in(segment(save("b.png"), "out")[0].labels) == many).all()


def test_the_overlay_tints_and_outlines(calls):
    overlay = np.asarray(Image.open(segment(save("a.png"), "out")[0].overlay), int)
    assert overlay[:, 16].mean() > 220 > overlay[:, 8].mean() > overlay[:, 30].mean() + 80
    assert np.ptp(overlay[:, 30].mean(0)) > 30


def test_equal_stems_get_their_own_files(calls):
    paths = ["x/a.jpg", "x/a.png", "x/b.png", "y/b.png", "x/c.png", "x/a.jpg.png", "x/C.PNG"]
    done = segment([*(save(p, 40 + n) for n, p in enumerate(paths)), "y/../x/b.png"], "out")
    assert names(done) == [
        f"out/{name}" for name in ("a.jpg-2", "a.png", "x/b", "y/b", "c.png", "a.jpg", "C.PNG-2")
    ]
    assert [labels_in(one.labels).shape[1] for one in done] == list(range(40, 47))
    assert segment(paths, "out") == done


@pytest.mark.parametrize("stems", [("é", "e\u0301"), ("ß", "SS"), ("\u0131", "I")])
def test_stems_that_some_disk_takes_for_one_are_told_apart(stems, calls):
    done = segment([save(f"{n}/{stem}.png", 40 + n) for n, stem in enumerate(stems)], "out")
    assert names(done) == [f"out/{n}/{stem}" for n, stem in enumerate(stems)]


def test_equal_stems_in_separate_runs(calls):
    first, second = save("x/a.png", 40), save("y/a.png", 41)
    for _ in range(2):
        assert names(segment(first, "out") + segment(second, "out")) == ["out/a", "out/a-2"]
    save("x/a.jpg")
    assert names(segment("x", "out")) == ["out/a.jpg", "out/a"]
    assert labels_in("out/a.labels.png").shape == (32, 40)


@pytest.mark.parametrize("to", ["in", "in/out"])
def test_results_are_never_taken_for_pictures(to, calls):
    first = segment(save("in/a.png").parent, to)
    shutil.copy(first[0].labels, "in/.0123.partial")
    before = contents()
    assert segment("in", to) == segment(sorted(Path("in").glob("*.*g")), to) == first
    assert contents() == before
    with pytest.raises(ObjatlasError, match="earlier results"):
        segment(first[0].overlay, to)


def test_only_what_has_changed_is_done_again(calls):
    save("in/a.png", 40), save("in/b.png", 41), save("in/c.png", 42)
    segment("in", "out")
    calls.clear()
    save("in/a.png", 50)
    Path("out/b.overlay.jpg").unlink()
    assert [one.regions for one in segment("in", "out", workers=1)] == [2, 2, 2]
    assert calls == [(32, 50), (32, 41)]
    segment("in", "out", regions=3)
    assert len(calls) == 5
    assert names(segment(Path("in").rename("moved"), "out")) == ["out/a", "out/b", "out/c"]


@pytest.mark.parametrize("name", ["a.labels.png", "a.overlay.jpg"])
def test_a_file_of_the_users_is_not_overwritten(name, calls):
    save("in/a.png"), save(f"in/{name}")
    before = contents()
    with pytest.raises(ObjatlasError, match=f"{name} exists"):
        segment("in", "in")
    assert contents() == before and not calls


def test_nor_is_a_result_that_was_painted_on(calls):
    [done] = segment(save("a.png"), "out")
    with Image.open(done.labels) as image:
        (kept := PngImagePlugin.PngInfo()).add_text("Comment", image.text["Comment"])
        image.putpixel((0, 0), 7)
        image.save(done.labels, pnginfo=kept)
    with pytest.raises(ObjatlasError, match="move it away"):
        segment("a.png", "out", paper=True)
    assert labels_in(done.labels)[0, 0] == 7


def test_odd_names(calls, capsys):
    odd = ["猫 [1].png", "a\nb.png", "-x.png", "...png", "bare", "é" * 125 + ".png"]
    odd += ["é" * 124 + "x.png", os.fsdecode(b"\xff.png")]
    for name in odd:
        save(Path("in", name), format="PNG")
    assert main(["segment", "in"]) == 0
    assert len(capsys.readouterr().out.splitlines()) == len(odd)
    assert len(list(Path("segmented").iterdir())) == 2 * len(odd)


def test_unreadable_files_are_reported_and_skipped(calls, capsys):
    Path("cut.jpg").write_bytes(save("good.jpg").read_bytes()[:700])
    Path("empty.png").touch(), Path("notes.txt").write_text("hello"), os.mkfifo("pipe.png")
    Path("gone.png").symlink_to("nowhere"), save("raw.nef", format="TIFF"), save("big.png", 99)
    bad = ["cut.jpg", "empty.png", "notes.txt", "pipe.png", "gone.png", "raw.nef", "big.png"]
    assert main(["segment", "good.jpg", *bad, "--max-pixels", "2000", "--no-progress"]) == 0
    out, err = capsys.readouterr()
    assert out.count("\n") == 1 and [line.split()[2][:-1] for line in err.splitlines()] == bad
    assert main(["segment", "empty.png", "--to", "none"]) == 1
    assert "the file is empty" in capsys.readouterr().err and not Path("none").exists()


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("", 2, "give a picture"),
        ("a.png --regions 0", 2, "regions must be"),
        ("a.png --method watershed", 2, "blobworld"),
        ("a.png --method gabor --neighbourhood 4", 2, "belongs to the gmrf"),
        ("a.png --neighbourhood 8", 2, "neighbourhood must be"),
        ("a.png --method gabor --explained 2", 2, "explained must be"),
        ("a.png b.png", 1, "b.png does not exist"),
        ("a.png --to a.png/out", 1, "not a folder"),
    ],
)
def test_mistakes_get_one_line(arguments, status, cause, capsys):
    before = {save("a.png")}
    assert main(["segment", *arguments.split()]) == status
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line and set(Path().iterdir()) == before


def test_python_refuses_a_wrong_method():
    with pytest.raises(UsageError, match="method must be"):
        segment("a.png", "out", method="images")


def test_an_interrupted_run_leaves_whole_files_and_resumes(calls, monkeypatch):
    for number in range(12):
        save(f"in/{number:02}.png")
    syncs, sync = iter(range(99)), os.fsync

    def interrupted(descriptor):
        if next(syncs) == 5:
            raise KeyboardInterrupt
        sync(descriptor)

    monkeypatch.setattr(os, "fsync", interrupted)
    assert main(["segment", "in", "--to", "out", "--workers", "1"]) == 1
    assert len(calls) < 12 and not list(Path("out").glob(".*"))
    segment("in", "out")
    assert len(calls) == 13
    segment("in", "whole")
    assert sorted(contents("out").values()) == sorted(contents("whole").values())


def test_threads_share_the_work_but_large_pictures_take_turns(monkeypatch):
    pair, met = threading.Barrier(2), []

    def waiting(pixels, **_):
        try:
            pair.wait(patience)
            met.append(True)
        except threading.BrokenBarrierError:
            met.append(False)
        return np.zeros(pixels.shape[:2], np.int32)

    monkeypatch.setattr(segmentation, "gmrf", waiting)
    pictures, patience = [save("a.png"), save("b.png")], 30
    segment(pictures, "together", workers=2)
    monkeypatch.setattr(files, "_PIXELS_AT_ONCE", 2000)
    patience = 0.2
    segment(pictures, "in turn", workers=2)
    assert met == [True, True, False, False]
