import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from emblems import SIZE, emblem, emblems, write_emblems
from PIL import Image
from safetensors.numpy import load, save

from objatlas import ConstellationModel, ObjatlasError
from objatlas.cli import main
from objatlas.metrics.presence import Roc
from objatlas.pipeline import detecting

QUICK = {"parts": 4, "starts": 1, "progress": False}
STORED = Path(__file__).parent / "store/version1/face.constellation"


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("emblems")
    return [write_emblems(root / name, name, range(24)) for name in ("face", "none")]


@pytest.fixture(scope="module")
def face(folders):
    return ConstellationModel.learn(*folders, **QUICK)


def accuracy(model):
    found = (
        model.detect(emblems(name, range(100, 120)), progress=False) for name in ("face", "none")
    )
    return Roc.of(*(np.array([one.score for one in some]) for some in found)).equal_error_accuracy


def assert_finds_faces(model):
    for seed in range(100, 105):
        pixels, (x, y) = emblem("face", seed)
        here, other = model.detect([pixels, emblem("none", seed)[0]], progress=False)
        assert (here.present, other.present) == (True, False)
        x1, y1, x2, y2 = here.box
        assert x1 < x < x2
        assert y1 < y < y2
        assert all(np.hypot(part.x - x, part.y - y) < 55 for part in here.parts)


def test_it_says_whether_and_where(face):
    assert_finds_faces(face)


def test_a_model_of_format_1_still_detects():
    assert_finds_faces(ConstellationModel.load(STORED))


@pytest.mark.parametrize(
    "options",
    [
        {"paper": True},
        {"model": "weber"},
        {"model": "weber", "paper": True, "resolution": 90},
        {"colour": False, "occlusion": "joint", "shape": "affine", "detector": "dog", "modes": 3},
        {"appearance": "patch", "shape": "none", "detector": "harris-laplace"},
    ],
    ids=str,
)
def test_every_form_learns_and_is_saved_whole(folders, tmp_path, options):
    model = ConstellationModel.learn(*folders, **QUICK | options)
    assert accuracy(model) >= 0.85
    model.save(tmp_path / "model")
    loaded, some = ConstellationModel.load(tmp_path / "model"), emblems("face", range(3))
    assert loaded.detect(some, progress=False) == model.detect(some, progress=False)
    assert loaded.options == model.options


def test_grey_is_no_evidence(folders, face):
    greys = [pixels.mean(2).astype(np.uint8) for pixels in emblems("face", range(100, 108))]
    assert face.options.colour
    assert all(one.present for one in face.detect(greys, progress=False))
    assert not ConstellationModel.learn(greys, folders[1], **QUICK).options.colour


def test_it_learns_without_backgrounds(folders):
    model = ConstellationModel.learn(folders[0], **QUICK)
    assert accuracy(model) >= 0.9
    assert all(one.present for one in model.detect(emblems("face", range(100, 105))))


def test_a_sample_never_takes_nested_backgrounds_for_the_object(folders, tmp_path, monkeypatch):
    monkeypatch.setattr(detecting, "MOST_PICTURES", 10)
    inner = shutil.copytree(folders[1], shutil.copytree(folders[0], tmp_path / "all") / "inner")
    for name, sources in {"a": (inner.parent, inner), "b": folders}.items():
        ConstellationModel.learn(*sources, **QUICK).save(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_names_copies_workers_and_nesting_change_nothing(folders, face, tmp_path):
    for number, file in enumerate(sorted(folders[0].iterdir(), reverse=True) * 2):
        shutil.copy(file, tmp_path / f"{number}.png")
    inner = shutil.copytree(folders[1], tmp_path / "background")
    ConstellationModel.learn(tmp_path, inner, **QUICK, workers=1).save(tmp_path / "a")
    face.save(tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_places_are_in_the_full_size_upright_picture(face, tmp_path):
    small = Image.fromarray(emblem("face", 100)[0])
    small.save(tmp_path / "a.png")
    (exif := Image.Exif())[274] = 6
    large = small.resize((6 * SIZE[0], 6 * SIZE[1])).rotate(90, expand=True)
    large.save(tmp_path / "b.jpg", exif=exif, quality=95)
    a, b = face.detect(tmp_path, progress=False)
    assert face.detect([tmp_path / "b.jpg"], tmp_path / "out", progress=False)[0].box == b.box
    assert [file.name for file in (tmp_path / "out/detections").iterdir()] == ["0.jpg"]
    assert np.array(b.box) / 6 == pytest.approx(a.box, abs=4)


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (900, 2, 3), (60, 60)])
def test_plain_and_odd_pictures_hold_nothing(face, shape):
    [found] = face.detect([np.full(shape, 80, np.uint8)], progress=False)
    assert (found.present, found.parts, found.box) == (False, [], None)


@pytest.mark.parametrize(
    ("pictures", "options", "cause"),
    [
        (emblems("face", range(3)), {}, "3 distinct pictures"),
        (emblems("face", [0] * 9), {}, "1 distinct picture"),
        ([np.full((50, 50), v, np.uint8) for v in range(9)], {}, "too plain"),
        ([np.full((50, 50), v, np.uint8) for v in range(9)], {"model": "weber"}, "too plain"),
        (emblem("face", 0)[0], {}, "a list"),
        ([], {}, "a list"),
        (Image.new("L", (50, 50)), {}, "a list"),
        (iter(emblems("face", range(3))), {}, "3 distinct pictures"),
        ("nowhere", {}, "does not exist"),
        ("nowhere", {"parts": 11}, "from 2 to 10"),
        ("nowhere", {"regions": 4}, "more parts than regions"),
        ("nowhere", {"resolution": 2000}, "at most"),
        ("nowhere", {"model": "weber", "regions": 9}, "belongs to the fergus"),
    ],
)
def test_bad_input_names_its_cause(pictures, options, cause):
    with pytest.raises(ObjatlasError, match=cause):
        ConstellationModel.learn(pictures, **options, progress=False)


def test_the_constructor_points_to_load():
    with pytest.raises(ObjatlasError, match=r"learn or \.load"):
        ConstellationModel("face.constellation")


def test_the_same_pictures_cannot_be_their_own_background(folders):
    with pytest.raises(ObjatlasError, match="0 distinct other backgrounds"):
        ConstellationModel.learn(folders[0], folders[0], **QUICK)


def test_damaged_and_newer_files_are_refused(tmp_path):
    data, file = STORED.read_bytes(), tmp_path / "model"
    arrays = load(data)
    damaged = [b"", data[:-9], b"\x80\x04N.", save({"other": np.zeros(1)})]
    damaged += [save(arrays | {name: a[:-1]}) for name, a in arrays.items() if len(a)]
    damaged.append(save(arrays | {"model.mean": arrays["model.mean"] * np.nan}))
    for content in damaged:
        file.write_bytes(content)
        with pytest.raises(ObjatlasError, match="damaged"):
            ConstellationModel.load(file)
    newer = arrays["header"].tobytes().replace(b'"version": 1', b'"version": 2')
    file.write_bytes(save(arrays | {"header": np.frombuffer(newer, np.uint8)}))
    with pytest.raises(ObjatlasError, match="upgrade objatlas"):
        ConstellationModel.load(file)


def test_the_commands(folders, tmp_path, capsys, caplog, monkeypatch):
    def run(*arguments):
        return main(["constellation", *map(str, arguments)]), *capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    learn = "learn", folders[0], "--background", folders[1], "--parts", 3, "--starts", 1
    assert run(*learn)[1].startswith("3 parts")
    new = write_emblems(tmp_path / "new/deep", "face", range(100, 104)).parent
    (new / "broken.jpg").write_text("not a picture")
    detect = "detect", "face.constellation", new
    status, out, _ = run(*detect, "--json", "--to", "drawn", "--background", folders[1])
    rows = json.loads(out)
    assert (status, list(rows[0])[:4]) == (0, ["path", "score", "present", "parts"])
    assert [(row["path"], row["present"]) for row in rows] == [
        (f"deep/010{n}.png", True) for n in range(4)
    ]
    assert "skipped broken.jpg" in caplog.text
    for name in (
        "shape.png",
        "parts.png",
        "roc.png",
        "examples.jpg",
        "detections/deep/0103.png.jpg",
    ):
        assert np.asarray(Image.open(tmp_path / "drawn" / name)).std() > 10
    assert run(*detect[:2], new / "deep/0100.png")[1].split()[1::2] == ["present", "0100.png"]

    before = (new / "deep/0100.png").read_bytes()
    for arguments, cause in [
        ((*learn, "--to", new / "deep/0100.png"), "not an earlier model"),
        ((*learn, "--to", new / "deep/0100.png/model"), "cannot write into"),
        ((*detect, "--to", new / "drawn"), "among the pictures"),
        ((*detect, "--to", folders[1]), "not empty"),
        (("detect", new / "deep/0100.png", new), "not a constellation model"),
    ]:
        status, _, err = run(*arguments)
        assert (status, cause in err) == (1, True)
    assert (new / "deep/0100.png").read_bytes() == before
