import json
import shutil

import numpy as np
import pytest
from blob_scenes import IN_LEFT, IN_RIGHT, LEFT, PAIRS, RIGHT, is_near, panels, project_of_panels
from makers import blobs, coco, project_of_vectors
from PIL import Image

import objatlas
from objatlas import ObjatlasError
from objatlas.cli import main
from objatlas.core.errors import UsageError
from objatlas.segmentation.blob_matching import BlobIndex
from objatlas.segmentation.blobs import find_blobs

QUERY = "red-green.png"


@pytest.fixture(scope="module")
def project(model, tmp_path_factory):
    return project_of_panels(tmp_path_factory.mktemp("panels"), model)


def search(project, picture=QUERY, **options):
    return project.search(picture, by="blobs", progress=False, **options)


def names(hits):
    return {hit.path.removesuffix(".png") for hit in hits}


def test_a_blob_is_found_wherever_it_lies(project):
    hits = search(project, points=[IN_LEFT])
    assert (hits[0].path, hits[0].score) == (QUERY, 1)
    assert names(hits[:3]) == {"red-green", "green-red", "red-blue"}
    assert hits[2].score > hits[3].score + 0.2
    assert all(is_near(h.box, LEFT if h.path.startswith("red") else RIGHT) for h in hits[:3])
    [number] = [match.query for match in hits[0].matches]
    assert search(project, blobs=[number]) == hits
    assert search(project, box=(-5, 0, 55, 60)) == hits  # It mostly covers no other.
    assert search(project, box=(10, 10, 20, 20)) == hits  # It lies within it.


def test_several_blobs_must_all_match_or_any(project):
    every = search(project, points=[IN_LEFT, IN_RIGHT])
    assert names(every[:2]) == names(search(project, top=2)) == {"red-green", "green-red"}
    assert all(hit.score == min(match.score for match in hit.matches) for hit in every)
    assert search(project, points=[IN_RIGHT], box=LEFT) == every
    either = search(project, points=[IN_LEFT, IN_RIGHT], match="any")
    assert names(either[4:]) == {"blue-gold", "gold-blue"}
    assert is_near(next(hit.box for hit in either if hit.path == "gold-green.png"), RIGHT)


def test_the_weights_choose_between_colour_and_texture(model, tmp_path):
    project = project_of_panels(tmp_path, model, ["red-gold", "Green-gold", "blue-gold"])
    panels("Red-blue", 1).save(query := tmp_path / "outside.png")
    for off, best in {"texture_weight": "red-gold", "colour_weight": "Green-gold"}.items():
        assert names(search(project, query, points=[IN_LEFT], top=1, **{off: 0})) == {best}


@pytest.mark.parametrize("chosen", [None, [1], [0, 1]])
def test_the_stored_index_ranks_as_the_arrays_do(project, chosen):
    paths = [item.path for item in project.items]
    found = [find_blobs(np.asarray(Image.open(project.source / path))) for path in paths]
    expected = BlobIndex.of(found).match(found[paths.index(QUERY)], chosen, "all", 0.5, 2)
    search(project)
    hits = search(objatlas.open(project.path), blobs=chosen, colour_weight=0.5, texture_weight=2)
    assert [hit.path for hit in hits] == [paths[i] for i in expected.best(10)]
    assert [hit.score for hit in hits] == pytest.approx(np.sort(expected.scores)[::-1], abs=1e-4)


def test_blobs_are_in_full_size_upright_pixels(project, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned clockwise, which puts the left panel on top
    large = panels("blue-gold").resize((1920, 960), Image.Resampling.NEAREST)
    large.save(file := tmp_path / "turned.jpg", exif=exif)
    upper, lower = sorted(project.blobs(file)[:2], key=lambda blob: blob.box[1])
    assert is_near(upper.box, (0, 0, 960, 960), 60) and is_near(lower.box, (0, 960, 960, 1920), 60)
    assert upper.mask().shape == (1920, 960)
    assert upper.mask().mean() == pytest.approx(upper.share, abs=0.01)
    for blob in (upper, lower):
        assert blob.mask()[blob.point[::-1]]
        assert search(project, file, points=[blob.point])[0].matches[0].query == blob.number
    assert all("blue" in name for name in names(search(project, file, points=[upper.point], top=3)))


@pytest.mark.parametrize("kind", ["bof", "boxes"])
def test_any_project_of_pictures_serves(project, model, tmp_path, kind):
    (boxes := tmp_path / "b.json").write_text(json.dumps(coco({QUERY: ("a", [LEFT])}, (96, 48))))
    options = {
        "bof": {"recipe": "bof", "detector": "dense", "words": 8, "resolution": 64},
        "boxes": {"model": model, "size": 56, "boxes": boxes},
    }[kind]
    other = objatlas.discover(project.source, tmp_path / "other.atlas", progress=False, **options)
    assert search(other) == search(project)


def test_odd_pictures_and_copies_are_all_found(model, tmp_path):
    (source := tmp_path / "panels").mkdir()
    for name, size in {"dot": (1, 1), "line": (3000, 1), "flat": (40, 30)}.items():
        Image.new("L", size, 90).save(source / f"{name}.png")
    shutil.copy(source / "flat.png", source / "copy.png")
    (source / "broken.png").write_bytes(b"no picture")
    hits = search(project_of_panels(tmp_path, model, PAIRS[:1]), "flat.png")
    assert {hit.path[:-4]: hit.box[2:] for hit in hits[:4]} == {
        "dot": (1, 1),
        "line": (3000, 1),
        "flat": (40, 30),
        "copy": (40, 30),
    }
    assert len(hits) == 5


def test_vectors_have_no_blobs(tmp_path):
    with pytest.raises(ObjatlasError, match="holds vectors"):
        search(project_of_vectors(tmp_path, blobs([10, 10])[0]), "3")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"points": [(96, 5)]}, "96 x 48"),
        ({"points": [(np.nan, 5)]}, "outside"),
        ({"points": (20, 5)}, "each of the points"),
        ({"points": [(0.2, 0.5)]}, "in pixels"),
        ({"blobs": [40]}, "no blob 40"),
        ({"blobs": [-1]}, "no blob -1"),
        ({"blobs": [0.5]}, "whole numbers"),
        ({"box": (100, 0, 120, 20)}, "96 x 48"),
        ({"match": "any"}, "chosen blobs"),
        ({"blobs": [0], "match": "most"}, "all or any"),
        ({"colour_weight": -1}, "colour_weight"),
        ({"texture_weight": np.nan}, "texture_weight"),
        ({"colour_weight": 0, "texture_weight": 0}, "both be 0"),
        ({"top": 0}, "at least 1"),
        ({"locate": False}, "no-locate"),
        ({"model": "another"}, "--model"),
        ({"device": "cuda"}, "--device"),
        ({"picture": np.zeros(48)}, "picture's file"),
    ],
)
def test_a_bad_query_is_refused_before_any_indexing(project, monkeypatch, options, cause):
    monkeypatch.setattr("objatlas.pipeline.blob_indexing.Indexer.complete", None)
    with pytest.raises(UsageError, match=cause):
        search(objatlas.open(project.path), **options)


def test_the_command(project, capsys):
    def run(*options):
        return main(["search", str(project.path), QUERY, *options]), *capsys.readouterr()

    listed = json.loads(run("--list-blobs", "--json")[1])
    assert [tuple(blob["box"]) for blob in listed] == [blob.box for blob in project.blobs(QUERY)]
    number, _, point, _ = run("--list-blobs")[1].splitlines()[2].split()
    options = "--by", "blobs", "--match", "any", "--texture-weight", "0.5", "--top", "4", "--json"
    status, out, _ = run(*options, "--point", point, "--blob", "0")
    hits = search(project, blobs=[0, int(number)], match="any", texture_weight=0.5, top=4)
    assert (status, list(json.loads(out)[0])) == (0, ["path", "score", "box", "matches"])
    assert [(row["path"], row["score"], tuple(row["box"])) for row in json.loads(out)] == [
        (hit.path, hit.score, hit.box) for hit in hits
    ]
    for wrong, cause in {
        "--point 3,4": "add --by blobs",
        "--by dino --colour-weight 2": "add --by blobs",
        "--by blobs --point 3": "X,Y",
        "--list-blobs --blob 0": "makes no search",
    }.items():
        status, out, err = run(*wrong.split())
        assert (status, out, cause in err) == (2, "", True)
