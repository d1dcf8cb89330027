import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from makers import clouds, texture
from PIL import Image
from scipy.io import savemat

import objatlas
from objatlas.cli import main
from objatlas.experiments import datasets, discovery_tables, neighbour_tables, workbench
from objatlas.experiments.protocol import Protocol
from objatlas.experiments.r_caltech import CANVAS, SIZES, SMALL_SIZES, randomise

CLASSES = {
    "Faces": ("Faces_2", "dots"),
    "ant": ("ant", "checks"),
    "yin_yang": ("yin_yang", "rings"),
}
LEFT, TOP = 30, 20


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """The original layouts in miniature. An object is a texture, on clutter."""
    root = tmp_path_factory.mktemp("data")

    def save(picture, path):
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        picture.save(root / path)

    for c, (name, (annotated, kind)) in enumerate(CLASSES.items()):
        (root / "caltech-101/Annotations" / annotated).mkdir(parents=True)
        for number in range(1, 7):
            picture = Image.fromarray(clouds(10 * c + number, 180))
            picture.paste(texture(kind, number), (LEFT, TOP))
            save(picture, f"caltech-101/101_ObjectCategories/{name}/image_{number:04}.jpg")
            outline = [[0, 119, 119, 0], [0, 0, 95, 95]] if (name, number) != ("ant", 6) else []
            box = np.array([[TOP + 1, TOP + 96, LEFT + 1, LEFT + 120]], np.uint8)
            file = root / f"caltech-101/Annotations/{annotated}/annotation_{number:04}.mat"
            savemat(file, {"box_coord": box, "obj_contour": np.array(outline, float)})
            folder = ("002.american-flag", "250.zebra", "001.ak47")[c]
            save(texture(kind, number), f"256_ObjectCategories/{folder}/{number}.jpg")
    save(texture("dots", 9), "caltech-101/101_ObjectCategories/BACKGROUND_Google/image_0001.jpg")
    for k, kind in enumerate((*datasets.LANDSCAPES, "street")):
        for number in range(8):
            ground = Image.fromarray(clouds(100 + 8 * k + number, 24))
            save(ground, f"intel/seg_train/{kind}/{number}.jpg")
    return root


def test_the_loaders_find_the_original_layouts(data):
    caltech = datasets.caltech101(data)
    assert set(caltech.classes) == set(CLASSES)
    assert datasets.caltech101(caltech.folder) == caltech
    outlines = datasets.contours(caltech, caltech.folder)
    assert set(caltech.paths) - set(outlines) == {"ant/image_0006.jpg"}
    assert outlines["Faces/image_0001.jpg"][[0, 2]].tolist() == [[30, 20], [149, 115]]
    assert set(datasets.caltech256_20(data).classes) == {"002.american-flag", "250.zebra"}
    assert len(datasets.landscapes(data).paths) == 32


@given(st.integers(0, 999), st.sampled_from([SIZES, SMALL_SIZES]))
def test_an_object_lands_whole_at_a_stated_size_and_angle(seed, sizes):
    picture = np.zeros((100, 300, 3), np.uint8)
    picture[30:70, 40:260] = 255, 0, 0
    outline = np.array([[50, 40], [250, 40], [250, 60], [50, 60]], float)
    ground = np.full((150, 150, 3), (0, 0, 255), np.uint8)
    scene, mask = randomise(picture, outline, ground, np.random.default_rng(seed), sizes)
    assert (scene[mask == 255] >= (240, 0, 0)).all()
    assert (scene[mask == 0] == (0, 0, 255)).all()
    y, x = np.nonzero(mask > 127)
    assert sizes[0] * CANVAS - 3 < np.ptp(x) < sizes[1] * CANVAS + 3
    assert abs(np.degrees(np.arctan(np.polyfit(x, y, 1)[0]))) < 20.5
    width, length = np.sqrt(np.linalg.eigvalsh(np.cov(x, y)))
    assert 8 < length / width < 10.5


@given(st.lists(st.integers(2, 70), min_size=2, max_size=6), st.integers(0, 9))
def test_no_draw_tests_on_what_the_codebook_saw(sizes, repeat):
    protocol = Protocol([f"c{c}" for c, size in enumerate(sizes) for _ in range(size)], 0)
    train, test = protocol.draw(len(sizes), repeat)
    assert set(protocol.always_training) <= set(train)
    assert len({*train, *test}) == len(train) + len(test)
    counts = zip(sizes, *(np.bincount(protocol.truth[part]) for part in (train, test)), strict=True)
    assert all((a, b) == (30, min(20, n - 30)) if n > 30 else a and b for n, a, b in counts)


def test_r_caltech_is_seeded_resumes_and_keeps_sets_apart(data, tmp_path):
    def files(name, **options):
        objatlas.reproduce("r-caltech", data, tmp_path / name, progress=False, **options)
        found = (tmp_path / name).glob("*/*/*")
        return {str(path.relative_to(tmp_path / name)): path.read_bytes() for path in found}

    first = files("a")
    assert len(first) == 4 * 17
    (tmp_path / "a/full/ant/image_0001.jpg").unlink()
    assert files("a") == first == files("b", workers=1)
    assert files("c", seed=1)["full/ant/image_0001.jpg"] != first["full/ant/image_0001.jpg"]
    with pytest.raises(objatlas.ObjatlasError, match="other data or options"):
        files("a", small=True)
    inside = np.asarray(Image.open(tmp_path / "a/masks/ant/image_0001.png")) > 127
    for condition, blank in (("foreground", ~inside), ("background", inside)):
        shown = np.asarray(Image.open(tmp_path / f"a/{condition}/ant/image_0001.jpg"))
        assert np.mean(np.abs(shown[blank] - 128.0) < 6) > 0.97 > np.mean(shown[~blank] == 128)


def test_the_whole_paper_and_then_again_from_what_was_kept(
    data, model, tmp_path, capsys, monkeypatch
):
    command = ["reproduce", "kinnunen", "--data", data, "--to", tmp_path / "out", "--quick"]
    command = [*map(str, command), "--model", str(model), "--no-progress"]
    assert main(command) == 0
    printed = capsys.readouterr().out
    for name in (
        "figure2",
        "figure3",
        "figure4",
        "figure5",
        "figure6",
        "figure10",
        "table2",
        "table3",
    ):
        assert np.asarray(Image.open(tmp_path / f"out/{name}.png")).std() > 10
    with (tmp_path / "out/table1.csv").open() as file:
        means = {(r["panel"], r["series"]): float(r["mean"]) for r in csv.DictReader(file)}
    for name in ("Caltech-101", "r-Caltech-101"):
        assert means[name, "foreground"] == 1
        assert (name, "dino, full") in means
    assert means["Caltech-101", "background"] < 1
    assert "| l2 | 0.000 ± 0.000 | 0.000 ± 0.000 (2.340) |" in printed

    monkeypatch.delattr(workbench, "learn_codebook")
    monkeypatch.delattr(neighbour_tables, "dot_products")
    monkeypatch.delattr(discovery_tables, "fit_book")
    assert (main(command), capsys.readouterr().out) == (0, printed)


def test_nothing_is_written_without_the_data_or_over_other_files(data, tmp_path):
    with pytest.raises(objatlas.ObjatlasError, match="Caltech-101's 101_ObjectCategories"):
        objatlas.reproduce("table1", data / "intel", tmp_path / "out")
    with pytest.raises(objatlas.ObjatlasError, match="landscapes"):
        objatlas.reproduce("table3", data / "caltech-101", tmp_path / "out")
    grounds = tmp_path / "grounds"
    grounds.mkdir()
    (grounds / "junk.jpg").write_text("junk")
    for name, cause in (("r-caltech", "junk.jpg: not a picture"), ("table1", "at least 20")):
        with pytest.raises(objatlas.ObjatlasError, match=cause):
            objatlas.reproduce(name, data, tmp_path / "out", backgrounds=grounds)
    with pytest.raises(ValueError, match="table1"):
        objatlas.reproduce("table9", data, tmp_path / "out")
    assert not (tmp_path / "out").exists()
    with pytest.raises(objatlas.ObjatlasError, match="not empty"):
        objatlas.reproduce("table2", data, data)
