import os
import shutil

import numpy as np
import pytest
from makers import picture, placements, python, save_random_model, write_pictures

import objatlas
from objatlas import ObjatlasError


def test_an_unchanged_rerun_does_not_even_load_torch(source, discover, model):
    project = discover(source)
    call = (
        f"objatlas.discover({str(source)!r}, {str(project.path)!r}, model={str(model)!r}, size=56)"
    )
    run = python(
        "-c", f"import objatlas, sys; print({call}.last_run.encoded, 'torch' in sys.modules)"
    )
    assert run.stdout == "0 False\n"
    assert objatlas.open(project.path).items == project.items


def test_new_pictures_join_or_found_categories_and_old_ones_stay(source, discover):
    before = placements(discover(source))
    write_pictures(source, ["red"], range(20, 26))
    project = discover(write_pictures(source, ["gold"]))
    after = placements(project)
    assert (project.last_run.encoded, project.last_run.regrouped) == (26, False)
    assert before.items() <= after.items()
    assert {place[0] for path, place in after.items() if "gold" in path} == {3}
    assert project.evaluate(source).scores["matched_accuracy"] == 1
    assert (project.path / "sheets/category-003.jpg").exists()


def test_a_kind_that_trickles_in_gets_a_category(source, discover):
    discover(source)
    for start in range(0, 24, 2):
        project = discover(write_pictures(source, ["gold"], [start, start + 1]))
    assert len(project.categories) == 4
    assert {placements(project)[f"gold/gold{n:03}.png"][0] for n in range(16, 24)} == {3}


def test_the_map_grows_round_its_old_cells(discover, tmp_path):
    before = placements(discover(write_pictures(tmp_path / "few", ["red"], range(2))))
    project = discover(write_pictures(tmp_path / "few"))
    assert before.items() <= placements(project).items()
    assert len({place[1:] for place in placements(project).values()}) > 20
    assert "--regroup" in project.summary()


def test_another_card_in_the_same_slot_erases_nothing(source, discover, tmp_path):
    before = placements(discover(source))
    source.rename(tmp_path / "first card")
    project = discover(write_pictures(source, ["gold"]))
    assert [category.id for category in project.categories] == [3]
    assert "20 new; 60 gone" in project.summary()
    shutil.rmtree(source)
    assert placements(discover((tmp_path / "first card").rename(source))) == before


def test_a_fixed_count_holds_when_pictures_are_added(source, discover):
    discover(source, categories=3)
    assert len(discover(write_pictures(source, ["gold"]), categories=3).categories) == 3


def test_moved_changed_and_removed_files(source, discover):
    before = placements(discover(source))
    (source / "red/red000.png").rename(source / "moved.png")
    (source / "red/red001.png").unlink()
    picture("blue", 99).save(source / "red/red002.png")
    project = discover(source)
    after = placements(project)
    assert project.last_run.encoded == 1
    assert after.pop("moved.png") == before["red/red000.png"]
    assert after.pop("red/red002.png")[0] == before["blue/blue000.png"][0]
    assert len(after) == 57
    assert after.items() <= before.items()


def test_a_change_that_keeps_size_and_date_is_seen(source, discover):
    path = source / "x.bmp"
    picture("red", 50).save(path)
    before, status = placements(discover(source)), path.stat()
    picture("blue", 50).save(path)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert placements(discover(source))["x.bmp"][0] == before["blue/blue000.png"][0]


def test_a_folder_that_comes_back_finds_its_place_kept(source, discover, tmp_path):
    before = placements(discover(source))
    (source / "green").rename(tmp_path / "away")
    project = discover(source)
    assert len(project.categories) == len(list(project.path.glob("sheets/category-*"))) == 2
    discover(write_pictures(source, ["gold"]))
    (tmp_path / "away").rename(source / "green")
    project = discover(source)
    assert project.last_run.encoded == 0
    assert before.items() <= placements(project).items()
    assert project.evaluate(source).scores["matched_accuracy"] == 1


def test_regrouping_equals_a_fresh_run(source, discover, tmp_path):
    discover(source)
    discover(write_pictures(source, ["gold"], range(30)))
    project = discover(source, regroup=True)
    assert (project.last_run.encoded, project.last_run.regrouped) == (0, True)
    assert project.items == discover(source, out=tmp_path / "fresh").items


def test_a_missing_or_emptied_source_deletes_nothing(source, discover):
    project = discover(source)
    shutil.rmtree(source)
    for cause in ("does not exist", "no pictures"):
        with pytest.raises(ObjatlasError, match=cause):
            discover(source)
        source.mkdir(exist_ok=True)
    assert objatlas.open(project.path).items == project.items


def test_changed_parameters_never_reuse_results(source, discover, model, tmp_path):
    folder = shutil.copytree(model, tmp_path / "weights")
    first = discover(source).vectors()
    assert discover(source, model=folder).last_run.encoded == 0  # the same weights, elsewhere
    save_random_model(folder, seed=1)
    for change in ({"model": folder}, {"size": 70}, {"precision": "float16"}):
        project = discover(source, **change)
        assert project.last_run.encoded == 60
        assert not np.array_equal(project.vectors(), first)
    np.testing.assert_array_equal(discover(source).vectors(), first)
    picture("red", 77, (10, 10)).save(source / "small.png")
    assert "1 ok + 60 skipped" in discover(source, max_pixels=100).summary()


def test_predict_adds_nothing(source, discover, tmp_path):
    project = discover(source)
    category = {path.split("/")[0]: place[0] for path, place in placements(project).items()}
    new = write_pictures(tmp_path / "new", seeds=[0, 40, 41])
    write_pictures(new, ["gold"], [0])
    (new / "empty.png").touch()
    stored = {path: path.read_bytes() for path in project.path.rglob("*.*")}
    empty, *items = sorted(project.predict(new, progress=False), key=lambda i: i.status == "ok")
    assert empty.reason == "the file is empty"
    for item in items:
        kind = item.path.split("/")[0]
        assert item.outlier and item.unsure if kind == "gold" else item.category == category[kind]
    [alone] = project.predict(new / items[-1].path, progress=False)
    assert (alone.path, alone.category) == (items[-1].path.split("/")[1], items[-1].category)
    assert set(items) & set(project.items) == {i for i in project.items if "000" in i.path}
    assert {path: path.read_bytes() for path in project.path.rglob("*.*")} == stored


def test_predict_refuses_another_model(source, discover, tmp_path):
    save_random_model(tmp_path / "other", seed=1)
    with pytest.raises(ObjatlasError, match="not the encoder that made this project"):
        discover(source).predict(source, model=tmp_path / "other")
