"""CUDA against the CPU, within the tolerances of docs/gpu.md."""

from unittest.mock import Mock

import numpy as np
import pytest
import torch
from makers import blobs, write_scenes, write_textures
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

import objatlas
from objatlas.core.boxes import box_overlaps
from objatlas.core.devices import choose_device
from objatlas.numeric import prototypes
from objatlas.numeric.map_quality import quantisation_error
from objatlas.pipeline import reading

needs_card = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA card")
DEVICES = "cpu", "cuda"


def test_a_card_that_torch_counts_but_cannot_use_is_passed_over(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(
        torch, "ones", Mock(side_effect=RuntimeError("the driver is too old\nMore"))
    )
    assert choose_device() == torch.device("cpu")
    with pytest.raises(
        objatlas.ObjatlasError, match=r"\(the driver is too old\): use --device cpu"
    ):
        choose_device("cuda")


@needs_card
def test_nearest_is_exact():
    x, _ = blobs([500] * 8, dimensions=50)
    _, distances = objatlas.nearest(x[300:], x[:300], 3, "cuda")
    expected = np.sort(cdist(x[300:], x[:300], "sqeuclidean"))[:, :3]
    np.testing.assert_allclose(distances, expected, rtol=1e-4)
    x[7, 7] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        objatlas.nearest(x, x[10:20], 1, "cuda")


TRAINERS = {
    "som": lambda x, device: objatlas.SOM((12, 12), device=device).fit(x).cluster_centers_,
    "gas": lambda x, device: objatlas.NeuralGas(60, device=device).fit(x).cluster_centers_,
    "kmeans": lambda x, device: objatlas.kmeans(x, 60, device=device).centres,
}


@needs_card
@pytest.mark.parametrize("name", TRAINERS)
def test_prototypes_are_as_close_and_repeatable(name, monkeypatch):
    monkeypatch.setattr(prototypes, "_WORTH_FUSING", 0)
    monkeypatch.setattr(prototypes, "SHARD_ROWS", 1500)
    x, _ = blobs([400] * 10, dimensions=40, gap=1)
    cpu, cuda = (TRAINERS[name](x, device) for device in DEVICES)
    assert quantisation_error(x, cuda) == pytest.approx(quantisation_error(x, cpu), 0.005)
    np.testing.assert_array_equal(TRAINERS[name](x, "cuda"), cuda)


@needs_card
@pytest.mark.parametrize("recipe", ["dino", "bof"])
def test_categories_are_the_same(recipe, default_model, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "FEWEST_FILES", 1)
    source = write_textures(tmp_path / "textures")
    options = {"recipe": recipe, "workers": reading.FEWEST_CORES, "progress": False}
    options |= {"categories": 3, "words": 100} if recipe == "bof" else {}
    cpu, cuda = (objatlas.discover(source, tmp_path / d, device=d, **options) for d in DEVICES)
    assert adjusted_rand_score(*([item.category for item in p.items] for p in (cpu, cuda))) > 0.9
    if recipe == "dino":
        assert (cpu.vectors() * cuda.vectors()).sum(1).mean() > 0.99


@needs_card
def test_objects_are_the_same(default_model, tmp_path):
    write_scenes(source := tmp_path / "scenes", range(6))
    options = {"objects": True, "size": 112, "progress": False}
    cpu, cuda = (objatlas.discover(source, tmp_path / d, device=d, **options) for d in DEVICES)
    ours, theirs = ([one.box for one in project.objects] for project in (cpu, cuda))
    assert np.median(box_overlaps(np.array(ours), np.array(theirs)).max(1)) > 0.9
