"""Boxes that the user has, and truth files of boxes."""

import json
from copy import deepcopy

import numpy as np
import pytest
from makers import coco, picture
from PIL import Image

from objatlas import ObjatlasError

SIZE, BOXES = (200, 100), [(10, 20, 74, 68), (120, 40, 184, 88)]
KINDS = ("red", "green", "blue")


@pytest.fixture
def pairs(tmp_path):
    (folder := tmp_path / "camera/one").mkdir(parents=True)
    truth = {}
    for seed in range(24):
        image, kinds = Image.new("RGB", SIZE, "grey"), (KINDS[seed % 3], KINDS[(seed + 1) % 3])
        for kind, box in zip(kinds, BOXES, strict=True):
            image.paste(picture(kind, seed), box)
        image.save(folder / f"{seed:02}.png")
        truth[f"{seed:02}.png"] = kinds, BOXES
    return folder, coco(truth, SIZE)


@pytest.fixture
def save(tmp_path):
    def write(data, encoding="utf-8", name="boxes.json"):
        (tmp_path / name).write_text(json.dumps(data), encoding)
        return tmp_path / name

    return write


def megadetector(data, prefix=""):
    return {
        "images": [
            {
                "file": prefix + image["file_name"],
                "detections": [
                    {"category": "1", "conf": 1, "bbox": np.divide(a["bbox"], SIZE * 2).tolist()}
                    for a in data["annotations"]
                    if a["image_id"] == image["id"]
                ],
            }
            for image in data["images"]
        ]
    }


def write_voc(data, folder):
    folder.mkdir()
    for image in data["images"]:
        objects = "".join(
            f"<object><name>{a['category_id']}</name><bndbox><xmin>{x + 1}</xmin><ymin>{y + 1}"
            f"</ymin><xmax>{x + w}</xmax><ymax>{y + h}</ymax></bndbox></object>"
            for a in data["annotations"]
            if a["image_id"] == image["id"]
            for x, y, w, h in [a["bbox"]]
        )
        text = f"<annotation><filename>stale.png</filename>{objects}</annotation>"
        (folder / image["file_name"]).with_suffix(".xml").write_text(text)
    return folder


def test_given_boxes_are_kept_exactly_and_grouped_without_their_labels(
    pairs, discover, save, tmp_path
):
    source, data = pairs
    unlabelled = data | {"annotations": [a | {"category_id": 1} for a in data["annotations"]]}
    project = discover(source, boxes=save(unlabelled))
    assert [one.box for one in project.objects] == BOXES * 24
    assert project.mask(project.objects[0]) is None
    for truth in (save(data), write_voc(data, tmp_path / "voc")):
        scores = project.evaluate(truth).scores
        assert [scores[name] for name in ("corloc", "ap50", "matched_accuracy")] == [1, 1, 1]
    assert project.predict_objects(source, boxes=save(data), progress=False) == project.objects
    assert project.search(source / "00.png", BOXES[1], top=1)[0].box == BOXES[1]


def test_every_form_gives_the_clean_result(pairs, discover, save, tmp_path):
    source, data = pairs
    clean = discover(source, boxes=save(data)).objects
    doubled, texts, backwards = (deepcopy(data) for _ in range(3))
    for image in doubled["images"]:
        image |= {"width": 400, "height": 200, "file_name": f"C:\\data\\{image['file_name']}"}
    for a, b, c in zip(*(d["annotations"] for d in (doubled, texts, backwards)), strict=True):
        x, y, w, h = a["bbox"]
        a["bbox"], c["bbox"] = [2 * x, 2 * y, 2 * w, 2 * h], [x + w, y, -w, h]
        b |= {"bbox": list(map(str, b["bbox"])), "image_id": str(b["image_id"]), "iscrowd": "0"}
    cameras = megadetector(data, "one/")
    cameras["images"] += [{"file": "two/00.png", "detections": [{"bbox": [0, 0, 1, 1]}]}]
    for form in (doubled, texts, backwards, megadetector(data), cameras):
        assert discover(source, boxes=save(form)).objects == clean
    for encoding in ("utf-8-sig", "utf-16"):
        assert discover(source, boxes=save(data, encoding)).objects == clean
    assert discover(source, boxes=write_voc(data, tmp_path / "voc")).objects == clean


def test_what_is_left_out_is_reported(pairs, discover, save):
    source, data = pairs
    data = megadetector(data)
    first, second, third, fourth = data["images"][:4]
    first["detections"][0]["conf"] = 0.05
    second["detections"] = [{"bbox": [0.9, 0.5, 0.3, 0.2]}, {"bbox": [1.2, 0, 0.1, 0.1]}]
    third |= {"failure": "Failure image access", "detections": None}
    fourth["file"] = "elsewhere.png"
    project = discover(source, boxes=save(data))
    assert [one.box for one in project.objects[:2]] == [BOXES[1], (180, 50, 200, 70)]
    assert [item.reason for item in project.items[1:5]] == [
        "",
        *["not covered by the box file"] * 2,
        "",
    ]
    assert project.items[2].unsure
    for note in ("under 0.2", "no area", "has nothing on: 2", "elsewhere.png", "cut to their"):
        assert note in project.summary()
    more = discover(source, boxes=save(data), min_score=0)
    assert (more.objects[1].box, more.objects[1].score) == (BOXES[0], 0.05)
    assert [o.category for o in more.objects[2:]] == [o.category for o in project.objects[1:]]


def test_another_cameras_boxes_never_land_on_this_ones_pictures(pairs, discover, save, tmp_path):
    source, data = pairs
    cameras = megadetector(data, "D:/trip/one/")
    cameras["images"] = cameras["images"][1:] + megadetector(data, "D:/trip/two/")["images"]
    (tree := tmp_path / "tree").mkdir()
    (write_voc(data, tree / "one") / "00.xml").unlink()
    write_voc(data, tree / "two")
    (tree / "one/01.png.aux.xml").write_text("<PAMDataset/>")
    for boxes in (save(cameras), tree):
        assert [item.category is None for item in discover(source, boxes=boxes).items] == [True] + [
            False
        ] * 23


def test_boxes_that_were_only_adjusted_keep_their_categories(pairs, discover, save):
    source, data = pairs
    before = discover(source, boxes=save(data), categories=3).objects
    for annotation in data["annotations"][1:]:
        annotation["bbox"][0] += 1
    after = discover(source, boxes=save(data), categories=3).objects
    assert [one.category for one in after] == [one.category for one in before]


def test_identical_files_keep_their_own_boxes(pairs, discover, save):
    source, data = pairs
    (source / "01.png").write_bytes((source / "00.png").read_bytes())
    del data["annotations"][2]
    objects = discover(source, boxes=save(data)).objects[:3]
    assert [(o.id, o.duplicate_of) for o in objects] == [
        ("00.png#0", None),
        ("00.png#1", None),
        ("01.png#0", "00.png#1"),
    ]


def test_a_small_box_in_a_huge_picture_keeps_its_detail(discover, save, tmp_path):
    (source := tmp_path / "two").mkdir()
    stripes = Image.fromarray(np.tile(np.repeat(np.uint8([0, 255]), 2), (56, 14)))
    for name, size in {"a.png": (100, 100), "b.png": (6000, 3000)}.items():
        image = Image.new("L", size)
        image.paste(stripes, (10, 10))
        image.save(source / name)
    data = coco(dict.fromkeys(["a.png", "b.png"], (["x"], [(10, 10, 66, 66)])), (0, 0))
    np.testing.assert_array_equal(*discover(source, boxes=save(data)).vectors())


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda d: d["annotations"][2].update(bbox=[1, 2, 3]), "annotation 3 .* x, y, width"),
        (lambda d: d["annotations"][0].update(bbox=[1, 2, 3, float("nan")]), "finite"),
        (lambda d: d["annotations"][0].update(image_id=99), "no image has the id 99"),
        (lambda d: d["images"][1].update(id=1), "another image has the id"),
        (lambda d: d["images"][0].pop("file_name"), "image 1 .* lacks 'file_name'"),
        (lambda d: d["images"][0].update(width=100, height=200), "EXIF rotation"),
        (lambda d: d["images"][0].update(width=90), "another picture"),
        (lambda d: [a.update(bbox=[0.1, 0.1, 0.5, 0.5]) for a in d["annotations"]], "shares"),
        (lambda d: [i.update(file_name="x" + i["file_name"]) for i in d["images"]], "no picture"),
        (lambda d: [d["images"][i].update(file_name=f"{i}/00.png") for i in (0, 1)], "either"),
        (
            lambda d: d.update(images=[{"file": "00.png", "detections": [{"bbox": [5] * 4}]}]),
            "pixels",
        ),
        (lambda d: d.pop("images"), "no list of images"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(pairs, discover, save, spoil, cause):
    source, data = pairs
    spoil(data)
    with pytest.raises(ObjatlasError, match=cause):
        discover(source, boxes=save(data))


def test_objects_are_refused_where_there_can_be_none(pairs, discover, save, tmp_path):
    source, data = pairs
    whole = discover(source)
    for attempt in (
        lambda: whole.export("objects-csv", tmp_path / "o.csv"),
        lambda: whole.evaluate(save(data)),
    ):
        with pytest.raises(ObjatlasError, match="--objects"):
            attempt()
    np.save(tmp_path / "v.npy", np.eye(4))
    with pytest.raises(ObjatlasError, match="holds vectors"):
        discover(tmp_path / "v.npy", objects=True)
    assert discover(source, boxes=save(data)).last_run.regrouped
    assert discover(source).items == whole.items
