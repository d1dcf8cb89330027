import csv
import io
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from makers import picture, placements, python, write_pictures
from PIL import Image
from saved_forms import colour_forms

import objatlas
from objatlas import ObjatlasError


def rows(project):
    text = io.StringIO(newline="")
    project.export("csv", text)
    return list(csv.DictReader(io.StringIO(text.getvalue().encode().decode(), newline="")))


def test_a_folder_in_its_categories_out(source, discover):
    project = discover(source)
    assert project.evaluate(source).scores["matched_accuracy"] == 1
    assert [category.size for category in project.categories] == [20, 20, 20]
    assert project.vectors().shape == (60, 48)
    assert project.levels[0] == {item.path: item.category for item in project.items}
    assert len(set(project.levels[1].values())) == 6
    height, width = project.map_shape
    cells = set(placements(project).values())
    assert all(0 <= row < height and 0 <= col < width for _, row, col in cells)
    assert len(cells) == len({cell[1:] for cell in cells}) > 0.8 * height * width
    assert objatlas.open(project.path).items == project.items


def test_the_pictures_show_the_categories(source, discover):
    project = discover(source)
    mosaic = np.asarray(Image.open(project.map_picture), float)
    side = len(mosaic) // project.map_shape[0]
    for item in project.items:
        channel = ["red", "green", "blue"].index(item.path.split("/")[0])
        shown = mosaic[int((item.map_row + 0.6) * side), int((item.map_col + 0.6) * side)]
        sheet = np.asarray(Image.open(project.path / "sheets" / f"{item.name}.jpg"))
        assert shown.argmax() == sheet.mean((0, 1)).argmax() == channel


def test_names_order_and_workers_change_nothing(source, discover, tmp_path):
    first = discover(source, workers=1)
    flat, names = tmp_path / "flat", {}
    flat.mkdir()
    for number, item in zip(np.random.default_rng(0).permutation(60), first.items, strict=True):
        names[item.path] = shutil.copy(source / item.path, flat / f"{number}.png").name
    second = discover(flat, out=tmp_path / "second", workers=3)
    assert {names[path]: place for path, place in placements(first).items()} == placements(second)
    assert sorted(map(bytes, first.vectors())) == sorted(map(bytes, second.vectors()))


@pytest.mark.parametrize("method", ["auto", "kmeans"])
def test_a_fixed_count(source, discover, method):
    assert len(discover(source, method=method).categories) == 3
    project = discover(source, method=method, categories=5)
    assert len(project.categories) == 5
    assert project.evaluate(source).scores["purity"] == 1
    with pytest.raises(ObjatlasError, match="61 categories of 60"):
        discover(source, method=method, categories=61)
    assert objatlas.open(project.path).items == project.items


@pytest.mark.parametrize(("count", "distinct"), [(1, 1), (2, 2), (5, 5), (50, 1)])
def test_the_smallest_collections(tmp_path, discover, count, distinct):
    (tmp_path / "few").mkdir()
    for number in range(count):
        picture("red", number % distinct).save(tmp_path / "few" / f"{number}.png")
    items = discover(tmp_path / "few").items
    assert [item.category for item in items] == [0] * count
    assert all(0 <= item.confidence <= 1 for item in items)
    assert sum(item.duplicate_of == "0.png" for item in items) == count - distinct


def test_broken_files_are_skipped_and_counted(source, discover, monkeypatch):
    (source / "empty.png").touch()
    (source / "text.jpg").write_text("hello")
    (source / "half.jpg").write_bytes(colour_forms()["JPEG"][:1500])
    picture("gold", 0).save(source / "locked.png")
    plain_open = Path.open

    def refusing(path, *arguments, **settings):
        if path.name == "locked.png":
            raise PermissionError(13, "Permission denied")
        return plain_open(path, *arguments, **settings)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", refusing)
        project = discover(source)
    assert "64 found = 60 ok + 4 skipped" in project.summary()
    skipped = {row["path"]: row for row in rows(project) if row["status"] == "skipped"}
    assert set(skipped) == {"empty.png", "text.jpg", "half.jpg", "locked.png"}
    assert all(row["reason"] and not row["category"] for row in skipped.values())
    assert "64 found = 61 ok + 3 skipped" in discover(source).summary()


def test_only_broken_files_is_an_error(tmp_path, discover):
    (tmp_path / "bad").mkdir()
    (tmp_path / "bad/a.jpg").touch()
    with pytest.raises(ObjatlasError, match=r"a\.jpg: the file is empty"):
        discover(tmp_path / "bad")


def test_any_name_survives_as_text(tmp_path, discover):
    names = [
        "a b, (1) [2].png",
        "#1 100%.png",
        "🐈 猫.png",
        'q"\n\r.png',
        "x/same.png",
        "y/same.png",
    ]
    formulas = ["=1+1.png", "-2.png", "@x.png", "+3.png"]
    source = tmp_path / "<b>#?% 猫"
    for number, name in enumerate([*names, *formulas, os.fsdecode(b"caf\xe9.png")]):
        (source / name).parent.mkdir(exist_ok=True)
        picture("red", number).save(source / name)
    project = discover(source, out=tmp_path / os.fsdecode(b"out #?%\xff"))
    assert all((source / item.path).exists() and item.status == "ok" for item in project.items)
    assert {row["path"] for row in rows(project)} == {
        *names,
        *(f"./{n}" for n in formulas),
        r"caf\xe9.png",
    }
    assert "<b>" not in project._repr_html_()
    project.export("csv", tmp_path / "out.csv")
    assert project.evaluate(tmp_path / "out.csv").scores["images"] == 11


def test_copies_are_marked_and_form_no_category(source, discover, tmp_path):
    picture("red", 0, (256, 192)).save(source / "red/red000.png")
    before = placements(discover(source))
    for number in range(30):
        picture("red", 0, (120 + 4 * number, 90 + 3 * number)).save(
            source / f"near{number}.jpg", quality=90
        )
        shutil.copy(source / "blue/blue001.png", source / f"blue/blue001 copy {number}.png")
    project = discover(source, out=tmp_path / "second")
    after = placements(project)
    assert before.items() <= after.items()
    copies = {item.path: item.duplicate_of for item in project.items if item.duplicate_of}
    assert len(copies) == 60
    assert set(copies.values()) == {"red/red000.png", "blue/blue001.png"}
    assert all(after[copy] == after[original] for copy, original in copies.items())


def test_a_stranger_is_the_first_outlier(source, discover):
    project = discover(write_pictures(source, ["gold"], [0]))
    assert project.outliers[0].path == "gold/gold000.png"
    assert project.outliers[0].confidence == min(item.confidence for item in project.items)
    assert (project.path / "sheets/outliers.jpg").exists()


def test_the_source_is_left_untouched(source, discover, tmp_path):
    def state():
        return {
            p: (p.stat().st_ctime_ns, p.is_file() and p.read_bytes())
            for p in [source, *source.rglob("*")]
        }

    for path in [*source.rglob("*"), source]:
        path.chmod(0o555)
    before = state()
    project = discover(source)
    project.predict(source, progress=False)
    with pytest.raises(ObjatlasError, match="not an earlier export"):
        project.export("csv", source / "red/red000.png")
    assert state() == before


def test_a_project_inside_its_source_is_not_read_back(source, discover, monkeypatch):
    monkeypatch.chdir(source)
    assert discover(".", out=None).path == source / "photos.atlas"
    assert len(discover(".", out=None).items) == 60


def test_a_script_with_no_main_guard_and_a_running_event_loop(source, model, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import asyncio, objatlas\n"
        "async def cell():\n"
        f"    return objatlas.discover({str(source)!r}, model={str(model)!r}, workers=2)\n"
        "print(asyncio.run(cell()))\n"
    )
    run = python(script, cwd=tmp_path)
    assert run.stdout.count("60 items, 3 categories") == 1
    assert "left:" in run.stderr
