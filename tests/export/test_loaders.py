"""Exports in the loaders that train on them. OBJATLAS_LOADERS names a Python that has those."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

PYTHON = os.environ.get("OBJATLAS_LOADERS", sys.executable)


@pytest.fixture
def load(request, tmp_path):
    """Reads a folder with the parameter's package, from another working folder."""
    probe = f"import importlib.util as u; exit(not u.find_spec({request.param!r}))"
    if subprocess.run([PYTHON, "-c", probe]).returncode:
        pytest.skip(f"{request.param} is not installed: set OBJATLAS_LOADERS to a Python with it")

    def run(folder):
        (elsewhere := tmp_path / f"reading-{folder.name}").mkdir()
        command = PYTHON, Path(__file__).with_name("loaders.py"), request.param, folder, "read.json"
        subprocess.run(command, cwd=elsewhere, check=True, timeout=300)
        return json.loads((elsewhere / "read.json").read_text())

    return run


def reading_with(package):
    return pytest.mark.parametrize("load", [package], indirect=True)


@reading_with("torchvision")
def test_image_folder_numbers_both_splits_alike(load, scenes, export, name_awkwardly):
    name_awkwardly(scenes)
    exported = export(scenes, "folders")
    rows = load(exported.path)
    assert len(rows) == 59  # One is alone in its category.
    assert len({(Path(file).parent.name, label) for file, label in rows}) == len(exported.names) - 1


@reading_with("ultralytics")
def test_ultralytics_reads_every_box_after_a_move(load, scenes, export, name_awkwardly, tmp_path):
    name_awkwardly(scenes)
    exported = export(scenes, "yolo")
    moved = exported.path.rename(tmp_path / "moved")
    read = sorted(
        (exported.sources[Path(file).relative_to(moved).as_posix()], name, x - w / 2, y + h / 2)
        for file, name, x, y, w, h in load(moved)
    )
    expected = sorted((one.path, one.name, one.x1, one.y2) for one in scenes.objects)
    assert [row[:2] for row in read] == [row[:2] for row in expected]
    np.testing.assert_allclose([r[2:] for r in read], [r[2:] for r in expected], atol=1e-3)
    export(scenes, "yolo", moved)  # What it has cached there is no obstacle.


@reading_with("ultralytics")
def test_ultralytics_classifies_whole_pictures(load, photos, export, name_awkwardly):
    name_awkwardly(photos)
    exported = export(photos, "yolo")
    read = {Path(file): exported.names[label] for file, label in load(exported.path)}
    assert read == {exported.files[i.path]: i.name for i in photos.items if i.name != "Alone"}
    export(photos, "yolo")


@reading_with("label_studio_sdk")
def test_label_studio_accepts_the_config_and_tasks(load, photos, scenes, export, name_awkwardly):
    for name, project in {"choices": photos, "rectangles": scenes}.items():
        name_awkwardly(project)
        project.undo(), project.undo()  # which leaves guesses among the confirmed
        exported = export(project, "label-studio", name)
        assert load(exported.path) == list(exported.names)
