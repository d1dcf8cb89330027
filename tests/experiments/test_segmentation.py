import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from objatlas import segmentation as segmenters
from objatlas.core.errors import ObjatlasError
from objatlas.core.options import Reproducing
from objatlas.experiments.segmentation import segmentation
from objatlas.experiments.segmentation_data import bsds500, outex
from objatlas.experiments.segmentation_layouts import other_layouts
from objatlas.metrics.segmentation import covering

Y, X = np.indices((72, 72))
QUARTERS = X // 36 + Y // 36 * 2


def write_bsds(folder, split="", names="abc"):
    for part in ("images", "groundTruth"):
        (folder / part / split).mkdir(parents=True)
    people = np.empty((1, 2), object)
    people[0] = [{"Segmentation": (t[:48] + 1).astype(np.uint16)} for t in (X // 36, X // 18)]
    for seed, name in enumerate(names):
        noise = np.random.default_rng(seed).integers(0, 30, (48, 72, 3))
        pixels = noise + (X[:48, :, None] // 36) * [200, 90, 0]
        Image.fromarray(pixels.astype(np.uint8)).save(folder / "images" / split / f"{name}.jpg")
        savemat(folder / "groundTruth" / split / f"{name}.mat", {"groundTruth": people})


@pytest.fixture
def data(tmp_path):
    """Each of the eight textures is slanting stripes in a band of grey levels of its own."""
    write_bsds(tmp_path / "data/bsds500")
    (folder := tmp_path / "data/outex").mkdir()
    Image.fromarray((QUARTERS * 63).astype(np.uint8)).save(folder / "gt.png")
    for number in range(2):
        grey = 32 * (QUARTERS + 4 * number) + 8 * ((X + Y) % 4)
        Image.fromarray(grey.astype(np.uint8)).save(folder / f"{number:03}.png")
    return tmp_path / "data"


def test_both_layouts_of_bsds(data, tmp_path):
    pictures = bsds500(data)
    assert [one.name for one in pictures] == ["a", "b", "c"]
    assert [truth.max() for truth in pictures[0].truths] == [1, 3]
    for split, names in {"train": "d", "test": "ef"}.items():
        write_bsds(tmp_path / "original/BSR/BSDS500/data", split, names)
    assert [one.name for one in bsds500(tmp_path / "original")] == ["e", "f"]


def test_layouts_are_filled_with_seamless_distinct_textures(data):
    layouts = other_layouts(outex(data))
    assert len({(one.name[3:], one.regions) for one in layouts}) == 24
    assert {one.regions for one in layouts} == set(range(2, 8))
    for one in layouts:
        grey, [truth] = one.pixels[..., 0], one.truths
        pairs = set(zip(truth.flat, (grey // 32).flat, strict=True))
        assert len(pairs) == len(np.unique(grey // 32)) == one.regions
        for region in range(one.regions):  # The stripes run on, unturned and in phase.
            assert len(np.unique((grey // 8 - X - Y)[truth == region] % 4)) == 1


def test_layouts_follow_the_seed(data):
    first, again, other = (other_layouts(outex(data), 2, seed)[1].pixels for seed in (0, 0, 1))
    assert (first == again).all() and (first != other).any()


def test_the_tables_and_the_sheet(data, tmp_path):
    reports = segmentation(data, tmp_path / "out", Reproducing(quick=True, progress=False))
    photos, textures = ({(c.series, c.panel, c.x): c.mean for c in r.cells} for r in reports)
    assert (len(photos), len(textures)) == (7 * 3 + 8, 6 * 4 + 7 * 2)
    assert photos["one region", "Scores", "covering"] == pytest.approx((1 / 2 + 1 / 4) / 2)
    assert photos["truth", "Regions found", "BSDS500"] == 3
    own = [covering(segmenters.gabor(p.pixels, paper=True), p.truths) for p in bsds500(data, 2)]
    assert photos["gabor, paper's form", "Scores", "covering"] == pytest.approx(np.mean(own))
    assert textures["gmrf", "Outex", "count given"] > 0.9
    assert Image.open(tmp_path / "out/segmentation-examples.png").width > 7 * 256


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        ("outex/gt.png", "does not hold the Outex"),
        ("bsds500/groundTruth/b.mat", r"b\.mat"),
        ("bsds500/images", "does not hold BSDS500"),
    ],
)
def test_missing_data_is_refused_before_any_work(data, tmp_path, file, cause):
    (data / file).rename(tmp_path / "elsewhere")
    with pytest.raises(ObjatlasError, match=cause):
        segmentation(data, tmp_path / "out", Reproducing(progress=False))
    assert not (tmp_path / "out").exists()


def test_a_truth_of_another_size_is_refused(data):
    Image.new("L", (8, 8)).save(data / "outex/gt.png")
    with pytest.raises(ObjatlasError, match="not the size"):
        outex(data)
