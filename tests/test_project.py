"""What newcomers pass to a `Project`, where the manual shows something else."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from makers import blobs, coco, project_of_vectors, write_pictures

import objatlas
from objatlas.core.errors import UsageError


@pytest.fixture(scope="module")
def made(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("boxed")
    source = write_pictures(folder / "photos", ("red", "blue"), range(3))
    boxes = {file.name: (["thing"], [(4, 2, 40, 30)]) for file in source.glob("*/*")}
    (folder / "boxes.json").write_text(json.dumps(coco(boxes, (64, 48))))
    options = {"boxes": folder / "boxes.json", "categories": 2, "model": model, "size": 56}
    return objatlas.discover(source, folder / "made.atlas", progress=False, **options)


@pytest.fixture
def project(made, tmp_path):
    return objatlas.open(shutil.copytree(made.path, tmp_path / "copy.atlas"))


@pytest.mark.parametrize(
    ("slip", "cause"),
    [
        (lambda p: p.move(p.objects[0], None), "its id or its name"),
        (lambda p: p.move(p.objects[0], 1.0), "its id or its name"),
        (lambda p: p.name(0, None), "is text"),
        (lambda p: p.merge("ab"), "a list of categories"),
        (lambda p: p.merge(p.categories[0]), "a list of categories"),
        (lambda p: p.reject(p.categories[0]), "items, objects or paths"),
        (lambda p: p.mask(p.items[0]), "one of the project's objects"),
        (lambda p: objatlas.discover(p.vectors()), "AutoCluster"),
    ],
)
def test_a_slip_is_named_and_changes_nothing(project, slip, cause):
    project.name(0, "a"), project.name(1, "b")
    before = project.objects
    with pytest.raises(UsageError, match=cause):
        slip(project)
    assert objatlas.open(project.path).objects == before


def test_an_item_or_a_path_object_stands_for_its_path(project):
    project.move(Path("red", "red001.png"), "moved")
    project.draw_box(project.items[0], (44, 30, 60, 46), "drawn")
    decided = {(one.path, one.name) for one in project.objects if one.label_source == "human"}
    assert decided == {("red/red001.png", "moved"), ("blue/blue000.png", "drawn")}


def test_a_member_is_a_query_whatever_lies_in_the_working_folder(project, tmp_path, monkeypatch):
    item, one = project.items[0], project.objects[0]
    by_box = project.search(one.path, one.box)
    by_path, its_blobs = project.search(item.path), project.blobs(item.path)
    monkeypatch.chdir(tmp_path)
    Path(item.path).parent.mkdir()
    shutil.copy(project.source / "red/red000.png", item.path)
    assert project.search(one) == by_box
    assert project.search(item) == by_path != project.search(item.path)
    assert project.blobs(item) == its_blobs


def test_a_tilde_is_the_home_folder(project, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    project.evaluate(project.source).save_picture("~/confusion.png")
    assert (tmp_path / "confusion.png").exists()


def test_a_row_of_vectors_goes_by_its_number(tmp_path):
    project = project_of_vectors(tmp_path, blobs([12, 12])[0])
    assert project.search(project.items[5], top=1)[0].path == "5"
    project.reject(3)
    project.reject(np.array([4, 7]))
    assert [item.path for item in project.items if item.reason] == ["3", "4", "7"]
