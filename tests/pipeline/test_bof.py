import shutil
import socket
from functools import partial

import numpy as np
import pytest
from makers import TEXTURES, placements, texture, write_textures
from PIL import Image

import objatlas
from objatlas import bof
from objatlas.cli import main
from objatlas.features import codebook
from objatlas.pipeline import words


@pytest.fixture
def source(tmp_path):
    return write_textures(tmp_path / "textures")


@pytest.fixture
def discover(tmp_path):
    options = {"recipe": "bof", "resolution": 128, "categories": 3, "progress": False}
    return partial(objatlas.discover, out=tmp_path / "out.atlas", **options)


def accuracy(project):
    return project.evaluate(project.source).scores["matched_accuracy"]


def test_the_command_needs_no_model_and_no_option(source, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(socket.socket, "__init__", None)
    monkeypatch.delattr("objatlas.pipeline.encode.locate_model")
    assert main(["discover", str(source), "--out", str(tmp_path / "p"), "--recipe", "bof"]) == 0
    assert capsys.readouterr().out.startswith("3 categories")
    assert accuracy(objatlas.open(tmp_path / "p")) == 1
    assert len(list((tmp_path / "p/sheets").glob("category-*"))) == 3


@pytest.mark.parametrize(
    "options",
    [
        {"detector": "dog+mser", "oriented": True, "root_sift": True},
        {"detector": "dense", "codebook": "kmeans", "words": 20, "method": "auto"},
        {"words": "auto", "pyramid": 2, "normalise": "l1", "method": "ncuts"},
        {"normalise": "binary", "method": "kernel-pca"},
        {"normalise": "tfidf", "method": "neural-gas", "drop_static": True},
        {"normalise": "pca", "method": "kmeans"},
    ],
    ids=str,
)
def test_every_stage_can_be_chosen_and_predicts_alike(discover, source, tmp_path, options):
    project = discover(source, **options)
    assert accuracy(project) == 1
    kinds = {item.path.partition("/")[0]: item.category for item in project.items}
    new = project.predict(write_textures(tmp_path / "new", seeds=range(50, 53)), progress=False)
    assert [item.category for item in new] == [kinds[i.path.partition("/")[0]] for i in new]


def test_the_stages_alone_give_the_projects_histograms(discover, source):
    project = discover(source, words=30, pyramid=1, normalise="tfidf")
    found = [bof.extract(source / item.path, resolution=128) for item in project.items]
    assert project.codebook().shape == (30, 128)
    expected = bof.normalise(bof.histograms(found, project.codebook(), pyramid=1), "tfidf")
    np.testing.assert_allclose(project.histograms().toarray(), expected.toarray(), 1e-6)


def test_names_order_and_workers_do_not_matter(discover, source, tmp_path):
    first = placements(discover(source, workers=1))
    (tmp_path / "flat").mkdir()
    for number, path in enumerate(reversed(first)):
        shutil.copy(source / path, tmp_path / f"flat/{number:03}.png")
    second = placements(discover(tmp_path / "flat", out=tmp_path / "flat.atlas", workers=3))
    assert list(second.values()) == list(reversed(first.values()))


def test_only_the_stages_that_an_option_touches_run_again(discover, source, monkeypatch):
    before = discover(source).codebook()
    with monkeypatch.context() as patch:
        patch.setattr(codebook, "learn_codebook", None)
        patch.delattr(codebook, "bags_of")
        assert not discover(source).last_run.regrouped
        project = discover(source, normalise="l1", method="ncuts")
    assert (project.last_run.encoded, project.last_run.regrouped) == (0, True)
    np.testing.assert_allclose(project.histograms().sum(1), 1, 1e-5)
    np.testing.assert_array_equal(project.codebook(), before)
    project = discover(source, words=25)
    assert (project.last_run.encoded, len(project.codebook())) == (0, 25)
    assert discover(source, detector="dog").last_run.encoded == 45


def test_added_pictures_leave_the_old_ones_and_the_words_alone(discover, source):
    first = discover(source, normalise="tfidf")
    before, vectors = placements(first), first.vectors()
    write_textures(source, seeds=range(15, 20))
    grown = discover(source, normalise="tfidf")
    assert before.items() <= placements(grown).items()
    assert accuracy(grown) == 1
    old = [item.path in before for item in grown.items]
    np.testing.assert_array_equal(grown.vectors()[old], vectors)
    afresh = discover(source, normalise="tfidf", regroup=True)
    assert afresh.codebook().tolist() != first.codebook().tolist()


def test_an_interrupted_run_keeps_the_last_result_and_then_finishes(
    discover, source, tmp_path, monkeypatch
):
    before = placements(discover(source))
    with monkeypatch.context() as patch:
        patch.setattr(words.Vocabulary, "fit", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            discover(source, words=25)
    kept = objatlas.open(tmp_path / "out.atlas")
    assert (placements(kept), len(kept.vectors())) == (before, 45)
    unbroken = discover(source, out=tmp_path / "other.atlas", words=25)
    assert placements(discover(source, words=25)) == placements(unbroken)


def test_lost_shards_are_computed_again(discover, source):
    project = discover(source)
    before = project.vectors()
    shutil.rmtree(project.path / "shards")
    repaired = discover(source)
    assert repaired.last_run.repaired_shards >= 2
    np.testing.assert_array_equal(repaired.vectors(), before)


def test_copies_are_marked_and_blank_pictures_placed(discover, source):
    texture("dots", 0).resize((240, 192), Image.Resampling.BICUBIC).save(source / "large.png")
    Image.new("L", (50, 50), 9).save(source / "blank.png")
    items = {item.path: item for item in discover(source).items}
    assert {p: i.duplicate_of for p, i in items.items() if i.duplicate_of} == {
        "dots/dots000.png": "large.png"
    }
    assert items["blank.png"].category is not None
    Image.new("L", (50, 50), 200).save(source / "new blank.png")
    predicted = objatlas.open(source.with_name("out.atlas")).predict(source, progress=False)
    assert [item.path for item in predicted if item.confidence == 0] == [
        "blank.png",
        "new blank.png",
    ]


@pytest.mark.parametrize("replaced", [False, True])
def test_words_from_a_few_pictures_are_learnt_again_for_many(discover, tmp_path, replaced):
    source = write_textures(tmp_path / "grown", TEXTURES[:1], range(50, 52))
    small = discover(source, categories=None)
    before, few_words = placements(small), len(small.codebook())
    if replaced:
        shutil.rmtree(source)
    grown = discover(write_textures(source), categories=None)
    assert len(grown.codebook()) > 10 * few_words
    assert (accuracy(grown), grown.last_run.regrouped) == (1, False)
    back = discover(write_textures(source, TEXTURES[:1], range(50, 52)), categories=None)
    assert before.items() <= placements(back).items()
    assert len({cell[1:] for cell in placements(back).values()}) > 10


@pytest.mark.parametrize("count", [1, 2, 4])
def test_a_handful_of_pictures(discover, tmp_path, count):
    source = write_textures(tmp_path / "few", TEXTURES[:1], range(count))
    assert len(discover(source, categories=None, words="auto").categories) == 1


def test_switching_recipes_in_one_project(discover, source, model, tmp_path):
    assert discover(source).histograms().shape[0] == 45
    project = objatlas.discover(
        source, tmp_path / "out.atlas", model=model, size=56, progress=False
    )
    assert project.vectors().shape == (45, 48)
    with pytest.raises(objatlas.ObjatlasError, match="only the bof recipe"):
        project.histograms()
    assert discover(source).last_run.encoded == 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"words": 10_001}, "from 2 to 10000"),
        ({"words": "many"}, "auto or a whole number"),
        ({"words": 9000, "regions": 5}, "9000 words of 225 regions"),
        ({"detector": "dog+sift"}, "not 'sift'"),
        ({"size": 224}, "size belongs to the dino recipe"),
        ({"recipe": "dino"}, "resolution belongs to the bof recipe"),
    ],
)
def test_a_bad_option_is_named(discover, source, options, cause):
    with pytest.raises(objatlas.ObjatlasError, match=cause):
        discover(source, **options)


def test_sources_without_regions_are_refused(discover, tmp_path):
    (tmp_path / "blank").mkdir()
    for shade in range(4):
        Image.new("L", (50, 50), 40 * shade).save(tmp_path / f"blank/{shade}.png")
    with pytest.raises(objatlas.ObjatlasError, match="no regions"):
        discover(tmp_path / "blank")
    np.save(tmp_path / "v.npy", np.eye(4))
    with pytest.raises(objatlas.ObjatlasError, match="needs pictures"):
        discover(tmp_path / "v.npy")
