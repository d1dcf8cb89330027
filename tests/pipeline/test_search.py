import numpy as np
import pytest
from makers import blobs, picture, project_of_vectors, texture, write_textures
from sklearn.neighbors import NearestNeighbors

import objatlas
from objatlas import ObjatlasError


@pytest.mark.parametrize(("dimensions", "metric"), [(48, "cosine"), (3, "euclidean")])
def test_vectors_are_ranked_as_scikit_learn_does(tmp_path, dimensions, metric):
    rows = blobs([40, 40], dimensions)[0] + (1000 if metric == "euclidean" else 0)
    project, query = project_of_vectors(tmp_path, rows), rows[:2].mean(0)
    peer = NearestNeighbors(metric=metric).fit(rows.astype(float))
    np.save(tmp_path / "query.npy", query[None])
    for given, vector in [(query, query), (tmp_path / "query.npy", query), (7, rows[7])]:
        hits = project.search(given, top=12)
        assert [int(hit.path) for hit in hits] == peer.kneighbors([vector], 12)[1][0].tolist()
    assert (hits[0].score, hits[0].box) == (1, None)
    assert len(project.search("7", top=500)) == 80
    for wrong, cause in [(query[:2], "one vector of"), (80, "no row"), (query * np.nan, "NaN")]:
        with pytest.raises(ObjatlasError, match=cause):
            project.search(wrong)


def test_by_a_picture_inside_or_outside_even_after_the_source_has_gone(source, discover, tmp_path):
    project = discover(source)
    picture("blue", 99).save(outside := tmp_path / "outside.png")
    hits = project.search("red/red003.png")
    assert (hits[0].path, hits[0].score) == ("red/red003.png", 1)
    assert all(hit.path.startswith("red/") for hit in hits)
    before = project.search(outside, locate=False)
    assert {(hit.path[:4], hit.box) for hit in before} == {("blue", (0, 0, 64, 48))}
    source.rename(tmp_path / "gone")
    assert project.search(outside) == before


def test_a_bag_of_features_is_searched_by_its_words(tmp_path):
    source = write_textures(tmp_path / "textures", seeds=range(8))
    project = objatlas.discover(
        source, tmp_path / "p.atlas", recipe="bof", words=30, progress=False
    )
    both = texture("dots", 50, (240, 96))
    both.paste(texture("rings", 50), (120, 0))
    both.save(query := tmp_path / "query.png")
    for kind, box in {"dots": (0, 0, 120, 96), "rings": (120, 0, 240, 96)}.items():
        assert {hit.path.partition("/")[0] for hit in project.search(query, box, 5)} == {kind}


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("red/red000.png", {"box": (1, 2, 3)}, "four numbers"),
        ("red/red000.png", {"box": (30, 2, 10, 20)}, "X1 < X2"),
        ("red/red000.png", {"box": (0.1, 0.1, 0.6, 0.6)}, "in pixels"),
        ("red/red000.png", {"box": (70, 0, 90, 20)}, "64 x 48"),
        ("red/red000.png", {"top": 0}, "at least 1"),
        ("red", {}, "not a file"),
        ("missing.png", {}, "No such file"),
    ],
)
def test_a_bad_query_is_refused_with_its_cause(source, discover, name, options, cause):
    with pytest.raises(ObjatlasError, match=cause):
        discover(source).search(source / name, **options)
