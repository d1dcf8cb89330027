"""Finding objects, with the default model: an untrained one sees none."""

import csv
import io
import json
import shutil
from functools import partial

import numpy as np
import pytest
from makers import coco, scene, write_scenes
from PIL import Image

import objatlas
from objatlas.core.boxes import box_around, box_overlaps
from objatlas.pipeline import findings, ingest

find = partial(objatlas.discover, objects=True, size=112, progress=False)


@pytest.fixture(scope="module")
def made(default_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("objects")
    truth = write_scenes(folder / "scenes", range(18))
    Image.new("RGB", (240, 180), "silver").save(folder / "scenes/blank.png")
    (folder / "scenes/broken.png").write_bytes(b"no picture")
    return find(folder / "scenes", folder / "p.atlas"), truth


@pytest.fixture
def copy(made, tmp_path):
    shutil.copytree(made[0].path.parent, tmp_path / "copy")
    return tmp_path / "copy/scenes", tmp_path / "copy/p.atlas"


def overlap(box, boxes):
    return box_overlaps(np.array([box], float), np.asarray(boxes, float))[0]


def state(project):
    masks = [project.mask(one).tobytes() for one in project.objects]
    return project.objects, project.items, project.vectors().tobytes(), masks


def test_objects_are_boxed_outlined_and_grouped(made, tmp_path):
    project, truth = made
    (tmp_path / "truth.json").write_text(json.dumps(coco(truth)))
    (tmp_path / "masks").mkdir()
    for name, (_, _, mask) in truth.items():
        Image.fromarray(mask).save(tmp_path / "masks" / name)
    scores = project.evaluate(tmp_path / "truth.json", masks=tmp_path / "masks").scores
    assert (scores["corloc"], scores["true_objects"], scores["found_categories"]) == (1, 36, 3)
    assert min(scores[name] for name in ("ap50", "recall", "matched_accuracy")) > 0.95
    assert scores["mask_iou"] == project.evaluate(tmp_path / "masks").scores["mask_iou"] > 0.85
    assert all(box_around(project.mask(one)) == one.box for one in project.objects)
    assert len(project.vectors()) == len(project.objects) == len(project.levels[0])
    assert sum(category.size for category in project.categories) == len(project.objects)
    assert len(list(project.path.glob("sheets/*.jpg"))) >= 4


def test_no_object_is_neither_unsure_nor_unreadable(made):
    project, _ = made
    blank, broken = project.items[-2:]
    assert (blank.status, blank.reason, blank.category, blank.unsure) == (
        "ok",
        "no object",
        None,
        False,
    )
    assert (broken.status, broken.unsure) == ("skipped", None)
    project.export("objects-csv", text := io.StringIO())
    rows = list(csv.DictReader(io.StringIO(text.getvalue())))
    assert " ".join(rows[0]).startswith(
        "path x1 y1 x2 y2 score category name confidence label_source"
    )
    assert [(row["path"], int(row["x2"])) for row in rows] == [
        (o.path, o.x2) for o in project.objects
    ]
    assert "1 with no object" in project.summary()


@pytest.mark.parametrize("kind", ["ball", "house"])
def test_five_of_a_kind_are_five_objects(made, tmp_path, kind):
    image, boxes, _ = scene([kind] * 5, 1)
    image.save(tmp_path / "five.png")
    found = made[0].predict_objects(tmp_path, progress=False)
    assert sorted(overlap(one.box, boxes).argmax() for one in found) == [0, 1, 2, 3, 4]
    assert min(overlap(one.box, boxes).max() for one in found) > 0.7
    assert len({one.category for one in found}) == 1


def test_boxes_are_in_the_full_size_upright_picture(made, tmp_path):
    image, boxes, _ = scene(["ball"], 2, (3200, 2400))
    exif = Image.Exif()
    exif[0x0112] = 6
    image.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "turned.jpg", exif=exif)
    assert overlap(made[0].predict_objects(tmp_path, progress=False)[0].box, boxes) > 0.8


def test_names_workers_and_interruptions_change_nothing(made, copy, monkeypatch):
    source, out = copy
    shutil.rmtree(out)
    monkeypatch.setattr(ingest, "CHECKPOINT_SECONDS", 0)
    cut_out = findings.cut_out

    def interrupted(*arguments):
        outcomes = cut_out(*arguments)
        yield from (next(outcomes) for _ in range(7))
        outcomes.close()
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(findings, "cut_out", interrupted)
        find(source, out, workers=3)
    resumed = find(source, out, workers=1)
    assert resumed.last_run.encoded == 0
    assert state(resumed) == state(made[0])


def test_added_pictures_leave_old_objects_alone_until_a_regrouping(made, copy, tmp_path):
    source, out = copy
    write_scenes(source, range(18, 24))
    (source / "00.png").rename(source / "moved.png")
    grown = find(source, out)

    def known(project):
        return sorted(
            (o.box, o.score, o.category, o.confidence, o.map_row, o.map_col)
            for o in project.objects
            if not "18.png" <= o.path <= "23.png"
        )

    assert known(grown) == known(made[0])
    assert len(grown.objects) >= len(made[0].objects) + 12
    assert state(find(source, out, regroup=True)) == state(find(source, tmp_path / "fresh.atlas"))


def test_lost_shards_are_made_again(made, copy):
    source, out = copy
    for shard in (out / "shards").iterdir():
        if b'"mask"' in shard.read_bytes()[:2000]:
            shard.write_bytes(b"")
    repaired = find(source, out)
    assert repaired.last_run.repaired_shards
    assert state(repaired) == state(made[0])


def test_a_file_that_changes_between_its_readings_is_skipped(default_model, tmp_path, monkeypatch):
    write_scenes(source := tmp_path / "scenes", range(2))
    cut_out = findings.cut_out

    def changing(*arguments):
        scene(["ball"], 9)[0].save(source / "00.png")
        return cut_out(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(findings, "cut_out", changing)
        project = find(source, tmp_path / "p.atlas")
    assert "changed" in project.items[0].reason
    assert {one.path for one in project.objects} == {"01.png"}
    assert {one.path for one in find(source, project.path).objects} == {"00.png", "01.png"}


def test_a_folder_with_no_object_and_pictures_of_any_shape(default_model, tmp_path):
    (source := tmp_path / "plain").mkdir()
    for number, size in enumerate([(1, 1), (300, 2), (3, 900), (64, 48)]):
        Image.new("L", size, 60 * number).save(source / f"{number}.png")
    project = find(source, tmp_path / "p.atlas")
    assert [item.reason for item in project.items] == ["no object"] * 4
    assert project.categories == project.search(source / "3.png") == []
    write_scenes(source, [0])
    assert len(find(source, project.path).objects) == 2


@pytest.mark.parametrize("objects", [True, False])
def test_search_by_a_box_finds_that_kind_where_it_is(made, tmp_path, objects):
    project, truth = made
    if not objects:
        project = objatlas.discover(project.source, tmp_path / "whole.atlas", progress=False)
    image, boxes, _ = scene(["house", "ball"], 99)
    image.save(query := tmp_path / "query.png")
    for kind, box in zip(["house", "ball"], boxes, strict=True):
        hits = project.search(query, box, top=4)
        assert len({hit.path for hit in hits}) == 4
        assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
        for hit in hits:
            kinds, true, _ = truth[hit.path]
            assert overlap(hit.box, true)[kinds.index(kind)] > 0.5


def test_search_without_a_box_takes_the_best_object(made, tmp_path):
    project, truth = made
    best = project.search("03.png", top=1)[0]
    assert (best.path, best.score) == ("03.png", 1)
    assert best.box == next(one.box for one in project.objects if one.path == "03.png")
    scene(["flower"], 7)[0].save(tmp_path / "query.png")
    for hit in project.search(tmp_path / "query.png", top=5):
        kinds, true, _ = truth[hit.path]
        assert kinds[overlap(hit.box, true).argmax()] == "flower"
