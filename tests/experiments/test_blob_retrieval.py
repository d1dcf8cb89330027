import numpy as np
import pytest
from PIL import Image

from objatlas.core.errors import ObjatlasError
from objatlas.core.options import Reproducing
from objatlas.experiments.blob_retrieval import blobworld_retrieval, precisions

THEMES = {
    "dinosaurs": (230, 230, 220),
    "elephants": (40, 60, 200),
    "flowers": (220, 30, 40),
    "horses": (40, 170, 50),
}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("data"), np.random.default_rng(0)
    for theme, colour in THEMES.items():
        (folder / "corel" / theme).mkdir(parents=True)
        for number in range(12):
            pixels = np.tile(np.uint8(rng.normal(colour, 2)), (16, 24, 1))
            Image.fromarray(pixels).save(folder / "corel" / theme / f"{number}.png")
    return folder


def test_themes_of_one_colour_are_retrieved_with_no_model(data, tmp_path):
    options = Reproducing(recipe="bof", model=str(tmp_path / "none"), progress=False)
    [report] = blobworld_retrieval(data, tmp_path / "out", options)
    assert [cell.x for cell in report.cells[:5]] == ["all", *THEMES]
    assert len(report.cells) == 8 * 5 and {cell.mean for cell in report.cells} == {1}
    assert [file.name for file in (tmp_path / "out").iterdir()] == [
        "blobworld-retrieval-examples.png"
    ]


def test_a_quick_run_adds_the_encoder_on_fewer_themes(data, model, tmp_path):
    options = Reproducing(quick=True, model=str(model), progress=False)
    [report] = blobworld_retrieval(data, tmp_path, options)
    encoder = [cell.mean for cell in report.cells if cell.series == "encoder"]
    assert len(encoder) == 1 + 3 and encoder[0] == pytest.approx(np.mean(encoder[1:]))
    assert "33 pictures" in report.markdown()


def test_a_query_is_not_its_own_hit_and_ties_favour_no_theme():
    themes = ["a"] * 6 + ["b"] * 6
    assert (precisions(np.equal.outer(themes, themes) + np.eye(12), themes) == 0.5).all()
    assert precisions(np.ones((200, 200)), ["a"] * 20 + ["b"] * 180)[:20].mean() < 0.4


def test_missing_data_is_refused_before_any_work(tmp_path):
    with pytest.raises(ObjatlasError, match="does not hold Corel"):
        blobworld_retrieval(tmp_path, tmp_path / "out", Reproducing())
    for theme in THEMES:
        (tmp_path / theme).mkdir()
    Image.new("RGB", (8, 8)).save(tmp_path / "horses/1.png")
    with pytest.raises(ObjatlasError, match="needs two themes"):
        blobworld_retrieval(tmp_path, tmp_path / "out", Reproducing())
    assert not (tmp_path / "out").exists()
