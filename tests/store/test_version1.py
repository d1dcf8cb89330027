"""A project that format version 1's first release wrote, of seeded pictures and a random model."""

import io
import json
import shutil
from pathlib import Path

import pytest
from makers import placements, write_pictures

import objatlas
from objatlas.core.boxes import box_around
from objatlas.features.weights import ModelFiles
from objatlas.store.catalogue import open_catalogue

STORED = Path(__file__).parent / "version1"


@pytest.fixture
def folder(tmp_path):
    return Path(shutil.copytree(STORED / "project", tmp_path / "photos.atlas"))


def test_it_opens_whole(folder):
    project, exported = objatlas.open(folder), io.StringIO()
    project.export("csv", exported)
    assert exported.getvalue().splitlines() == (STORED / "photos.csv").read_text().splitlines()
    assert project.vectors().shape == (12, 48)
    truth = {item.path: item.path.partition("/")[0] for item in project.items}
    assert project.evaluate(truth).scores["nearest_neighbour_accuracy"] == 1


def test_running_it_again_keeps_its_categories(folder, model, monkeypatch):
    with open_catalogue(folder) as catalogue:
        digest = json.loads(catalogue.settings()["encoding"])["model"]
    monkeypatch.setattr(ModelFiles, "digest", lambda _: digest)
    before = placements(objatlas.open(folder))
    source = write_pictures(folder.with_name("photos"), ("red", "blue"), range(6))
    options = {"model": model, "size": 56, "categories": 2, "method": "kmeans", "progress": False}
    project = objatlas.discover(source, folder, **options)
    assert not project.last_run.regrouped
    assert [cell[0] for cell in placements(project).values()] == [c[0] for c in before.values()]


def test_one_with_objects_and_edits_opens_whole(tmp_path):
    folder = shutil.copytree(STORED / "objects/project", tmp_path / "scenes.atlas")
    project, exported = objatlas.open(folder), io.StringIO()
    project.export("objects-csv", exported)
    expected = (STORED / "objects/objects.csv").read_text(encoding="utf-8")
    assert exported.getvalue().splitlines() == expected.splitlines()
    found = next(one for one in project.objects if one.label_source == "machine")
    assert box_around(project.mask(found)) == found.box
    assert project.redo() == "Redo: Name moved as undone"
