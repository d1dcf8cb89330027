import csv

import cv2
import numpy as np
import pytest
from emblems import emblems, write_emblems
from PIL import Image, ImageOps

import objatlas
from objatlas.core.options import Reproducing
from objatlas.experiments import constellation_tables, constellation_trials, single_classes


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root = tmp_path_factory.mktemp("data")
    for folder, name in {"Motorbikes": "cart", "airplanes": "mast", "cars-rear": "none"}.items():
        write_emblems(root / folder, name, range(16))
    write_emblems(root / "Faces", "face", range(10, 170, 10), "image_")
    write_emblems(root / "BACKGROUND_Google", "none", range(100, 128))
    return root


def test_twins_and_one_persons_faces_stay_on_one_side(tmp_path):
    faces = write_emblems(tmp_path / "Faces", "face", [1, 21, 22, 41, 42], "image_")
    assert single_classes.load(sorted(faces.iterdir())).groups.tolist() == [0, 0, 1, 1, 2]
    cars = write_emblems(tmp_path / "cars", "none", range(9))
    busy = cv2.resize(np.random.default_rng(0).integers(0, 200, (20, 30, 3), np.uint8), (300, 200))
    Image.fromarray(busy).save(cars / "0000.png")
    twin = ImageOps.expand(Image.fromarray(busy).resize((450, 300)), 40, "white")
    twin.save(cars / "twin.png")
    sample = single_classes.load(sorted(cars.iterdir()))
    assert {pixels.shape for pixels in sample.pictures} == {(170, 256, 3)}
    assert not (sample.pictures[-1] == 255).all(2).any()
    for seed in range(5):
        halves = [{id(pixels) for pixels in half} for half in sample.halves(seed)]
        assert sorted(map(len, halves)) in ([5, 5], [4, 6])
        assert any({id(sample.pictures[0]), id(sample.pictures[-1])} <= half for half in halves)


def test_video_frames_stay_together_when_the_camera_comes_closer(tmp_path):
    cars = write_emblems(tmp_path / "cars-rear", "none", range(3))
    scene = cv2.resize(np.random.default_rng(0).integers(0, 255, (30, 45), np.uint8), (450, 300))
    for name, frame in {"a.png": scene, "b.png": scene[30:270, 60:420]}.items():
        Image.fromarray(frame).save(cars / name)
    assert single_classes.load(sorted(cars.iterdir())).groups.tolist() == [0, 1, 2, 3, 3]


def test_the_tables_and_pictures_and_a_second_run(data, tmp_path, monkeypatch):
    monkeypatch.setattr(constellation_tables, "_FERGUS_CHANGES", {})
    reports = objatlas.reproduce("fergus", data, tmp_path, quick=True, progress=False)
    with (tmp_path / "fergus.csv").open() as file:
        rows = {
            (r["panel"], r["series"], r["class"]): float(r["mean"]) for r in csv.DictReader(file)
        }
    assert rows["", "Default", "motorbikes"] > 0.85 > rows["", "Default", "clutter"]
    for name in ("fergus.png", "fergus-parts.png", "fergus-motorbikes/roc.png"):
        assert np.asarray(Image.open(tmp_path / name)).std() > 10
    monkeypatch.delattr(constellation_trials, "learn_detector")
    assert objatlas.reproduce("fergus", data, tmp_path, quick=True, progress=False) == reports


def test_a_control_in_which_nothing_recurs_is_scored(data, tmp_path, monkeypatch):
    clutter = emblems("none", range(7)), emblems("none", range(7, 14))
    design = {"model": "weber", "paper": True, "starts": 1}
    with pytest.raises(objatlas.ObjatlasError, match="no part recurs"):
        objatlas.ConstellationModel.learn(*clutter, **design, progress=False)
    trials = constellation_trials.Trials(data, tmp_path, Reproducing(quick=True))
    unseen = emblems("none", range(14, 34)), emblems("none", range(34, 54))
    monkeypatch.setattr(trials, "_halves", lambda *_: (clutter, unseen))
    assert trials.run("clutter", 0, **design).accuracies == [pytest.approx(0.5, abs=0.25)]


def test_the_mixed_folder(data, tmp_path):
    [report] = objatlas.reproduce("audet", data, tmp_path, quick=True, progress=False)
    cells = {(cell.series, cell.x): cell.mean for cell in report.cells}
    assert cells["With segments", "count given"] > 0.6  # One class is only clutter.
    assert (
        cells["With segments", "hypotheses scored"] < cells["Without segments", "hypotheses scored"]
    )


def test_missing_data_is_refused_before_any_work(tmp_path):
    with pytest.raises(objatlas.ObjatlasError, match="Motorbikes"):
        objatlas.reproduce("weber", tmp_path, tmp_path / "out")
    assert not (tmp_path / "out").exists()
