import shutil
from itertools import permutations

import numpy as np
import pytest
from emblems import EMBLEMS, emblem, write_emblems
from PIL import Image

import objatlas
from objatlas.constellation.pruning import count_hypotheses, prune
from objatlas.pipeline import parts

OPTIONS = {"recipe": "constellation", "parts": 4, "progress": False}


def write_mixed(folder, seeds):
    for name in EMBLEMS:
        write_emblems(folder / name, name, seeds)
    return folder


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    root = tmp_path_factory.mktemp("mixed")
    objatlas.discover(write_mixed(root / "pictures", range(20)), root / "p.atlas", **OPTIONS)
    return root


@pytest.fixture
def root(made, tmp_path):
    root = shutil.copytree(made, tmp_path / "copy")
    objatlas.discover(root / "pictures", root / "p.atlas", moved=True, **OPTIONS)
    return root


def boxes(project):
    return [(one.path, one.box, one.category) for one in project.objects]


def test_it_finds_the_classes_their_number_and_their_boxes(made):
    project = objatlas.open(made / "p.atlas")
    assert len(project.categories) == 3
    assert project.evaluate(made / "pictures").scores["matched_accuracy"] > 0.9
    inside = []
    for one in project.objects:
        x, y = emblem(one.path.split("/")[0], int(one.path[-8:-4]))[1]
        inside.append(one.x1 < x < one.x2 and one.y1 < y < one.y2 and one.x2 - one.x1 < 160)
    assert len(inside) == 60
    assert np.mean(inside) > 0.85


def test_it_is_an_ordinary_project(root):
    project = objatlas.open(root / "p.atlas")
    new = write_mixed(root / "new", range(100, 104))
    usual = {max(c.members, key=lambda m: m.score).path[:4]: c.id for c in project.categories}
    assert (
        np.mean([i.category == usual[i.path[:4]] for i in project.predict(new, progress=False)])
        > 0.8
    )
    x, y = emblem("cart", 100)[1]
    for box in (None, (x - 55, y - 45, x + 55, y + 45)):
        assert {hit.path[:4] for hit in project.search(new / "cart/0100.png", box, 5)} == {"cart"}
    project.draw_box("face/0000.png", (0, 0, 12, 12), usual["cart"])
    assert len(project.vectors()) == 61
    project.export("coco", root / "coco", progress=False)
    assert any((root / "coco").rglob("*.json"))


def test_later_pictures_use_the_stored_constellations(root, monkeypatch):
    before = boxes(objatlas.open(root / "p.atlas"))
    monkeypatch.delattr(parts, "learn_sorter")
    write_mixed(root / "pictures", range(20, 22))
    Image.new("L", (30, 20)).save(root / "pictures/blank.png")
    project = objatlas.discover(root / "pictures", root / "p.atlas", **OPTIONS)
    assert set(before) < set(boxes(project))
    [blank] = [one for one in project.objects if one.path == "blank.png"]
    assert (blank.box, blank.unsure) == ((0, 0, 30, 20), True)


def test_edits_outlast_new_constellations(root):
    project = objatlas.open(root / "p.atlas")
    named, rejected, _ = project.categories
    project.confirm(named.members)
    project.name(named, "kept")
    project.reject(rejected.members)
    with pytest.raises(objatlas.ObjatlasError, match="no region"):
        project.search("face/0000.png", (0, 0, 2, 2))
    again = objatlas.discover(root / "pictures", root / "p.atlas", **OPTIONS | {"parts": 2})
    assert sorted(one.path for one in again.objects) == sorted(one.path for one in project.objects)
    assert {one.id for one in again.objects if one.name == "kept"} >= {m.id for m in named.members}


def test_workers_change_nothing_and_a_count_is_kept_to(root):
    before = boxes(objatlas.open(root / "p.atlas"))
    again = objatlas.discover(
        root / "pictures", root / "p.atlas", regroup=True, workers=1, **OPTIONS
    )
    assert boxes(again) == before
    for count in (2, 9):
        project = objatlas.discover(
            root / "pictures", root / "p.atlas", categories=count, **OPTIONS
        )
        assert len(project.categories) == count


@pytest.mark.parametrize(("count", "segments"), [(1, "none"), (2, "gabor"), (7, "blobworld")])
def test_a_few_pictures_make_one_category(tmp_path, count, segments):
    source = write_emblems(tmp_path / "few", "face", range(count))
    project = objatlas.discover(source, tmp_path / "p.atlas", **OPTIONS, segments=segments)
    assert [category.size for category in project.categories] == [count]


def test_what_cannot_work_is_refused(tmp_path):
    Image.new("L", (30, 20)).save(tmp_path / "blank.png")
    np.save(tmp_path / "v.npy", np.eye(3))
    for source, options, cause in [
        (tmp_path, OPTIONS, "too plain"),
        (tmp_path / "v.npy", OPTIONS, "needs pictures"),
        (tmp_path, OPTIONS | {"objects": True}, "belongs to the dino"),
        (tmp_path, {"parts": 3}, "belongs to the constellation"),
    ]:
        with pytest.raises(objatlas.ObjatlasError, match=cause):
            objatlas.discover(source, tmp_path / "p.atlas", **options)


def test_segments_rule_out_the_ground_and_far_partners():
    labels = np.zeros((100, 100), int)
    labels[20:80, 10:30], labels[20:80, 30:50], labels[20:80, 70:90] = 1, 2, 3
    places = np.array([(x, y, -2.0) for y in (0.7, 9.3, 5) for x in (2, 4, 8)])
    kept, segments = prune(places, labels)
    assert kept[6]
    assert not kept[4:6].any()
    assert kept.mean() < 0.6
    assert [bool(segments[n, 0] & segments[6, 1]) for n in (7, 8)] == [True, False]
    allowed = [h for h in permutations(range(9), 3) if all(segments[h[0], 1] & segments[h[1:], 0])]
    assert count_hypotheses(segments, 3) == len(allowed) < 9 * 8 * 7
