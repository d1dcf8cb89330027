"""The paths that very many rows take, on few."""

import shutil

import pytest
from makers import blobs, placements, project_of_vectors
from PIL import Image
from sklearn.metrics import adjusted_rand_score

from objatlas import AutoCluster
from objatlas.categories import auto
from objatlas.categories.outliers import oddness
from objatlas.numeric.groups import unit_rows
from objatlas.pipeline import copies


def test_touching_classes_come_out_as_well_as_exactly(many_means):
    x, truth = blobs([500] * 12, gap=0.6)
    exact = adjusted_rand_score(truth, AutoCluster().fit_predict(x))
    many_means(1500)
    assert 0.8 < exact < 1
    assert adjusted_rand_score(truth, AutoCluster().fit_predict(x)) > exact - 0.02


def test_rare_categories_that_the_rules_pass_over_are_found(many_means, monkeypatch):
    many_means(4000)
    x, truth = blobs([400] * 25 + [15] * 4, gap=0.9)
    found = AutoCluster().fit_predict(x)
    assert found.max() == 28
    assert adjusted_rand_score(truth[-60:], found[-60:]) > 0.85
    assert adjusted_rand_score(truth, found) > 0.99
    monkeypatch.setattr(auto, "with_rare", lambda labels, *_: labels)
    assert AutoCluster().fit(x).n_clusters_ < 29


@pytest.mark.parametrize("dimensions", [2, 4, 48])
def test_the_fringe_of_a_cloud_is_no_rare_category(many_means, dimensions):
    many_means(1500)
    x, _ = blobs([4000, 4000], dimensions, gap=20)
    assert AutoCluster().fit(x).n_clusters_ == 2


def test_a_project_has_outliers_and_levels_and_grows(many_means, tmp_path):
    x, truth = blobs([1200, 700, 700, 700, 1, 1, 300], gap=2)
    exact = oddness(unit_rows(x[:-300])) > 3
    many_means(1000)
    project = project_of_vectors(tmp_path, x[:-300])
    assert {item.path for item in project.outliers[:2]} == {"3300", "3301"}
    assert (exact == [item.outlier for item in project.items]).mean() > 0.999
    finest, before = project.levels[max(project.levels)], placements(project)
    for level in project.levels.values():
        assert len({(finest[row], level[row]) for row in level}) == len(set(finest.values()))
    grown = project_of_vectors(tmp_path, x)
    assert before.items() <= placements(grown).items()
    assert adjusted_rand_score(truth, [item.category for item in grown.items]) > 0.99


def test_pictures_told_apart_are_not_compared_again(many_means, source, discover, monkeypatch):
    many_means(40)
    compared, same = [], copies.same_picture
    monkeypatch.setattr(copies, "same_picture", lambda *two: compared.append(two) or same(*two))
    discover(source)
    at_first = len(compared)
    compared.clear()
    shutil.copy(source / "red/red003.png", copy := source / "copy.png")
    Image.open(copy).save(copy, compress_level=0)
    pairs = {item.path: item.duplicate_of for item in discover(source).items if item.duplicate_of}
    assert [sorted(pair) for pair in pairs.items()] == [["copy.png", "red/red003.png"]]
    assert len(compared) < at_first / 5
