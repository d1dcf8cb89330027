"""What each format holds. test_loaders.py has the readers that need an environment of their own."""

import json
import re
from collections import Counter
from urllib.parse import parse_qs, urlsplit
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml
from hypothesis import example, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from makers import blobs, project_of_vectors, write_scenes
from PIL import Image
from pycocotools import mask as rle
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import objatlas
from objatlas import ObjatlasError
from objatlas.export import parquet
from objatlas.export.names import distinct_names
from objatlas.imaging.masks import coco_segmentation

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")


def objects_of(project):
    return sorted((one.path, one.name, *one.box) for one in project.objects)


def assert_same_objects(read, project):
    expected = objects_of(project)
    assert [row[:2] for row in sorted(read)] == [row[:2] for row in expected]
    np.testing.assert_allclose([r[2:] for r in sorted(read)], [r[2:] for r in expected], atol=1e-4)


def coco_annotations(exported):
    for split in ("train", "val"):
        data = COCO(exported.path / f"annotations/instances_{split}.json")
        for one in data.anns.values():
            image = data.imgs[one["image_id"]]
            file = f"images/{split}/{image['file_name']}"
            with Image.open(exported.path / file) as opened:
                assert opened.size == (image["width"], image["height"])
            yield data, exported.sources[file], one


def test_coco_is_read_and_scored_by_pycocotools(scenes, export, name_awkwardly):
    names = name_awkwardly(scenes)
    exported, read, ids = export(scenes, "coco"), [], []
    for data, path, one in coco_annotations(exported):
        x, y, width, height = one["bbox"]
        read.append((path, data.cats[one["category_id"]]["name"], x, y, x + width, y + height))
        ids.append(one["id"])
        assert (one["area"], one["iscrowd"], one["segmentation"]) == (width * height, 0, [])
        assert min(data.imgs) >= 1 and list(data.cats) == list(range(1, len(names) + 1))
    assert sorted(ids) == list(range(1, 61))
    assert_same_objects(read, scenes)
    truth = COCO(exported.path / "annotations/instances_train.json")
    keys = "image_id", "category_id", "bbox"
    guesses = [{key: one[key] for key in keys} | {"score": 1} for one in truth.anns.values()]
    scoring = COCOeval(truth, truth.loadRes(guesses), "bbox")
    scoring.evaluate(), scoring.accumulate(), scoring.summarize()
    assert scoring.stats[0] == pytest.approx(1)


def test_coco_has_the_masks_of_found_objects(default_model, export, tmp_path):
    write_scenes(tmp_path / "things", range(5))
    project = objatlas.discover(
        tmp_path / "things", tmp_path / "t.atlas", objects=True, progress=False
    )
    project.draw_box("00.png", (110, 0, 130, 10), "drawn")
    exported = export(project, "coco")
    objects = {(one.path, one.x1, one.y1): one for one in project.objects}
    assert len(objects) > 5
    for data, path, one in coco_annotations(exported):
        mask, ours = data.annToMask(one), objects.pop((path, *one["bbox"][:2]))
        assert one["area"] == mask.sum()
        assert rle.toBbox(data.annToRLE(one)).tolist() == one["bbox"]
        assert ours.name == "drawn" or np.array_equal(mask, project.mask(ours))
    assert not objects and "no mask have their box as one: 1" in exported.report


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=40)).filter(np.any))
@example(np.ones((3, 2), bool))
@example(np.pad(np.eye(50, dtype=bool), 700))
def test_run_lengths_are_those_of_pycocotools(mask):
    theirs = rle.encode(np.asfortranarray(mask, np.uint8))
    assert coco_segmentation(mask) == theirs | {"counts": theirs["counts"].decode()}


def test_yolo_rows_have_five_columns_and_names_stay_text(scenes, export, name_awkwardly):
    name_awkwardly(scenes)
    exported, read = export(scenes, "yolo"), []
    data = yaml.safe_load((exported.path / "data.yaml").read_text("utf-8"))
    assert (data["train"], data["val"], data.get("path")) == ("images/train", "images/val", None)
    for path, file in exported.files.items():
        labels = exported.path / "labels" / file.parent.name / f"{file.stem}.txt"
        for row in labels.read_text().splitlines():
            number, *numbers = row.split(" ")
            x, y, w, h = np.array(numbers, float) * (200, 100, 200, 100)
            box = x - w / 2, y - h / 2, x + w / 2, y + h / 2
            read.append((path, data["names"][int(number)], *box))
    assert_same_objects(read, scenes)
    assert "train only  'Alone'" in exported.report


def test_with_no_validation_yolo_still_names_a_set(scenes, export):
    exported = export(scenes, "yolo", validation=0)
    assert yaml.safe_load((exported.path / "data.yaml").read_text())["val"] == "images/train"
    assert "names the training pictures" in exported.report


@pytest.mark.parametrize("format", ["coco", "yolo", "label-studio"])
def test_no_object_that_was_left_out_becomes_background(scenes, export, format):
    objects = scenes.objects
    scenes.confirm([*objects[:9], objects[10]])
    scenes.reject(objects[11])  # which is then no object, and rightly background
    exported = export(scenes, format, confirmed_only=True)
    assert set(exported.files) == {one.path for one in [*objects[:8], objects[10]]}
    assert len(list(exported.path.glob("images/*/*"))) == 5
    for line in ("1 picture: no object", "49 objects: not confirmed", "1 picture: only some"):
        assert line in exported.report
    crops = export(scenes, "folders", "crops", confirmed_only=True, validation=0)
    assert len(crops.sources) == 10


def test_min_confidence_filters_guesses_only(export, tmp_path):
    project = project_of_vectors(tmp_path, blobs([60, 60], gap=0.25)[0], categories=2)
    doubted, *_ = ranked = sorted(project.items, key=lambda item: item.confidence)
    project.confirm(doubted)
    project.reject(ranked[-1])
    least = ranked[40].confidence
    exported = export(project, "parquet", min_confidence=least)
    expected = {item.path for item in ranked[:-1] if item.confidence >= least} | {doubted.path}
    assert set(pq.read_table(exported.path)["path"].to_pylist()) == expected
    assert len(expected) < 119 and "1 row: rejected" in exported.report


def test_crops_are_the_boxes_at_full_size(scenes, export):
    exported = export(scenes, "folders")
    assert len(exported.sources) == 60
    for one in (one for one in scenes.objects if one.path.endswith(".png")):
        [file] = exported.path.glob(f"*/{one.name}/{one.path[:2]}*_{one.number}.png")
        whole = np.asarray(Image.open(scenes.path.parent / "source" / one.path))
        box = whole[int(one.y1) : int(one.y2), int(one.x1) : int(one.x2)]
        assert np.array_equal(Image.open(file), box)


@pytest.mark.parametrize("format", ["folders", "yolo"])
def test_both_splits_have_the_same_folders(photos, export, name_awkwardly, format):
    names = name_awkwardly(photos)
    exported = export(photos, format)
    train, val = ({f.name for f in (exported.path / s).iterdir()} for s in ("train", "val"))
    assert train == val and len({name.lower() for name in train}) == len(names) - 1
    assert {"no", "_CON", "x_y", "X_y-2", "x_y-3"} <= train and exported.names["x_y"] == "x_y"
    for item in photos.items:
        split, folder, _ = exported.files[item.path].relative_to(exported.path).parts
        assert exported.names[folder] == item.name
        assert (split == "unsplit") == (item.name == "Alone")
    assert "unsplit     'Alone'" in exported.report


@given(st.lists(st.text("aAé\u0301/\\.: -2\n\0*") | st.text(), unique=True))
@example(["CON", "con.txt", "LPT1", "aux .x", "", "..", "猫" * 300, "猫" * 301, "a", "A", "a-2"])
def test_any_texts_give_distinct_and_portable_names(texts):
    names = distinct_names(texts)
    assert len({name.casefold() for name in names.values()}) == len(texts)
    assert names == distinct_names(reversed(texts))
    for name in names.values():
        assert 0 < len(name.encode()) < 120
        assert not re.search(r'[\0-\x1f<>:"/\\|?*]|^\.|[ .]$', name)
        assert name.split(".")[0].strip().upper() not in ("CON", "AUX", "NUL", "LPT1")


def label_studio(exported):
    config = ElementTree.parse(exported.path / "config.xml").getroot()
    image, control = config
    assert [label.get("value") for label in control] == list(exported.names)
    for task in json.loads((exported.path / "tasks.json").read_text()):
        [file] = parse_qs(urlsplit(task["data"][image.get("value")[1:]]).query)["d"]
        assert exported.sources[file] == task["data"]["path"]
        [kind] = task.keys() - {"data"}
        for result in task[kind][0]["result"]:
            wiring = result["from_name"], result["to_name"], result["type"]
            assert wiring == (control.get("name"), image.get("name"), control.tag.lower())
            [label] = result["value"][result["type"]]
            yield task["data"]["path"], exported.names[label], kind, result["value"]


def test_label_studio_has_boxes_in_percent(scenes, export, name_awkwardly):
    name_awkwardly(scenes)
    exported, read = export(scenes, "label-studio"), []
    for path, name, _, box in label_studio(exported):
        x, y = box["x"], box["y"]
        read.append((path, name, 2 * x, y, 2 * (x + box["width"]), y + box["height"]))
    assert_same_objects(read, scenes)
    assert not any("$" in label for label in exported.names)


def test_label_studio_has_choices_for_whole_pictures(photos, export):
    photos.confirm(photos.items[:3])
    read = [row[:3] for row in label_studio(export(photos, "label-studio"))]
    kinds = ["annotations"] * 3 + ["predictions"] * 57
    assert read == [(i.path, i.name, kind) for i, kind in zip(photos.items, kinds, strict=True)]


def test_parquet_has_objects_vectors_and_the_split_of_the_others(scenes, export, monkeypatch):
    monkeypatch.setattr(parquet, "_BATCH_BYTES", 10_000)
    scenes.draw_box(scenes.objects[0].path, (80, 0, 110, 30), "drawn")
    table = pq.read_table(export(scenes, "parquet", "set.parquet").path)
    rows = table.to_pylist()
    columns = "path", "name", "x1", "y1", "x2", "y2"
    assert_same_objects([tuple(row[c] for c in columns) for row in rows], scenes)
    assert table["vector"].type.value_type == pa.float32()
    assert np.array_equal(table["vector"].to_pylist(), scenes.vectors())
    files = export(scenes, "yolo").files
    assert all(files[row["path"]].parent.name == row["split"] for row in rows)


def test_a_project_of_vectors_fills_only_parquet(export, tmp_path):
    project = project_of_vectors(tmp_path, blobs([50, 30, 20])[0])
    rows = pq.read_table(export(project, "parquet").path).to_pylist()
    assert [row["path"] for row in rows] == [str(row) for row in range(100)]
    held_out = Counter(row["category"] for row in rows if row["split"] == "val")
    assert sorted(held_out.values()) == [4, 6, 10]
    with pytest.raises(ObjatlasError, match="use parquet"):
        export(project, "folders", "other")


def test_what_cannot_be_exported_is_refused(photos, export, tmp_path):
    with pytest.raises(ObjatlasError, match="--objects"):
        export(photos, "coco")
    with pytest.raises(ObjatlasError, match="60 pictures: not confirmed"):
        export(photos, "folders", confirmed_only=True)
    photos.confirm(photos.items[0])
    with pytest.raises(ObjatlasError, match="--validation 0"):
        export(photos, "folders", confirmed_only=True)
    assert [path.name for path in tmp_path.iterdir()] == ["photos"]
