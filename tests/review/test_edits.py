import json
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from makers import (
    blobs,
    coco,
    project_of_vectors,
    python,
    save_random_model,
    write_pictures,
)
from PIL import ImageFile
from scipy.stats import binomtest

import objatlas
from objatlas import ObjatlasError
from objatlas.pipeline import pictures
from objatlas.review.audit import Audit
from objatlas.review.board import Board


def labels(project):
    return {item.path: (item.name, item.label_source) for item in project.items}


def category_of(project, path):
    return next(item.category for item in project.items if item.path == path)


def names_in(project, folder):
    return {item.name for item in project.items if item.path.startswith(folder)}


@pytest.fixture
def project(source, discover):
    return discover(source)


def test_edits_undo_and_redo_survive_reopening(project):
    red, green, blue = (category_of(project, f"{k}/{k}000.png") for k in ("red", "green", "blue"))
    states = [labels(project)]
    for edit in (
        lambda: project.name(red, "  Red   things "),
        lambda: project.move(["green/green001.png", "blue/blue001.png"], "red things"),
        lambda: project.merge([green, blue]),
        lambda: project.split(green),
        lambda: project.reject("red/red002.png"),
        lambda: project.confirm_category("Red things"),
        lambda: project.discard(green),
    ):
        edit()
        states.append(labels(project))
        assert states[-1] != states[-2]
    assert states[2]["blue/blue001.png"] == ("Red things", "human")
    assert states[2]["red/red001.png"] == ("Red things", "machine")
    assert len({states[4][f"{k}/{k}00{n}.png"] for k in ("green", "blue") for n in (0, 2, 3)}) == 2
    assert (states[5]["red/red002.png"], project.items[42].reason) == ((None, "human"), "rejected")
    assert len(project.vectors()) == 60
    for way, order in (("undo", states[-2::-1]), ("redo", states[1:])):
        for expected in order:
            getattr(objatlas.open(project.path), way)()
            assert labels(objatlas.open(project.path)) == expected
        with pytest.raises(ObjatlasError, match=f"nothing to {way}"):
            getattr(project, way)()


def test_decisions_survive_additions_moves_regrouping_and_another_model(
    project, source, discover, tmp_path
):
    red, green, blue = (category_of(project, f"{k}/{k}000.png") for k in ("red", "green", "blue"))
    project.name(project.merge([green, blue]), "cool")
    project.name(red, "../warm")
    project.move("red/red000.png", "cool")
    project.reject("red/red001.png")
    write_pictures(source, ["red", "blue", "gold"], range(20, 32))
    (source / "red/red000.png").rename(source / "moved.png")
    (source / "red/red001.png").rename(source / "out.png")
    save_random_model(tmp_path / "other", seed=1)
    for options in ({}, {"regroup": True}, {"model": tmp_path / "other"}, {}):
        again = discover(source, **options)
        assert (names_in(again, "red/"), names_in(again, "blue/") | names_in(again, "green/")) == (
            {"../warm"},
            {"cool"},
        )
        assert names_in(again, "gold/").isdisjoint({"cool", "../warm"})
        assert (labels(again)["moved.png"], labels(again)["out.png"]) == (
            ("cool", "human"),
            (None, "human"),
        )
    assert all(
        sheet.name.startswith(("category-", "outliers")) for sheet in again.path.glob("sheets/*")
    )
    write_pictures(tmp_path / "new", ["green"], [77])
    assert again.predict(tmp_path / "new", progress=False)[0].name == "cool"


def test_a_few_confirmed_members_improve_the_other_guesses(tmp_path):
    rows, truth = blobs([60, 60, 60])
    project = project_of_vectors(tmp_path, rows, categories=2)
    found = np.array([item.category for item in project.items])
    hidden = next(k for k in range(3) if (found == found[truth == k][0]).sum() > 60)
    with pytest.raises(ObjatlasError, match="confirm some"):
        project.grow(0)
    project.move([str(row) for row in np.flatnonzero(truth == hidden)[:5]], "third")
    for learn in (lambda: project.grow("third"), project.update_guesses):
        learn()
        assert [item.name == "third" for item in project.items] == (truth == hidden).tolist()
        assert sum(item.label_source == "human" for item in project.items) == 5
        project.undo()
    project.regroup_rest()
    assert project.evaluate(dict(enumerate(truth))).scores["purity"] == 1
    assert next(c.size for c in project.categories if c.name == "third") == 5


def test_one_stray_does_not_drag_its_cluster_along(project, source, discover):
    project.move("red/red000.png", "odd one")
    for after in (discover(source, regroup=True), project):
        assert [item.name for item in after.items].count("odd one") == 1
    project.move("blue/blue000.png", category_of(project, "green/green000.png"))
    project.update_guesses()
    assert [item.name for item in project.items[:20]].count(project.items[20].name) <= 3


def test_labels_name_their_categories_and_never_overrule_a_later_decision(
    source, discover, tmp_path
):
    (file := tmp_path / "labels.csv").write_text(
        "path;label\nred000.png;no\nred001;no\ngreen/green000.png;no\nblue/blue000.png;sky\nx.png;y\n"
    )
    project = discover(source, labels=file)
    assert [names_in(project, k) for k in ("red", "green", "blue")] == [{"no"}, {"no"}, {"sky"}]
    assert sum(item.label_source == "human" for item in project.items) == 4
    assert "match no file: 1" in project.summary()
    project.move("red/red000.png", "sky")
    again = discover(source, labels=file)
    assert labels(again) == labels(project)
    again.name("sky", "heaven")
    assert names_in(discover(source, labels=file), "blue") == {"heaven"}
    again.undo()
    assert "Move" in again.undo()
    assert names_in(discover(source, regroup=True), "green") == {"no"}
    again.confirm("blue/blue001.png")
    file.write_text("blue001.png,sea\n")
    assert "overrules: 1" in discover(source, labels=file).summary()
    file.write_text("red000.png,a\nred000.png,b\n")
    with pytest.raises(ObjatlasError, match=r"line 2 of labels\.csv"):
        discover(source, labels=file)


@pytest.fixture
def boxed(source, discover, tmp_path):
    def run(box=(4, 2, 40, 30), **options):
        truth = {path.name: (["x"], [box]) for path in source.glob("*/*")}
        (tmp_path / "boxes.json").write_text(json.dumps(coco(truth, (64, 48))))
        return discover(source, boxes=tmp_path / "boxes.json", **options)

    return run


def boxes_on(project, path):
    return [(one.box, one.name, one.label_source) for one in project.objects if one.path == path]


def test_sheets_of_drawn_boxes_leave_pillows_settings_as_they_were(boxed, monkeypatch):
    (project := boxed()).draw_box("blue/blue000.png", (42, 30, 60, 46), "corner")
    draw_sheet, between_boxes = pictures.draw_sheet, set()

    def watched(*arguments):
        between_boxes.add(ImageFile.LOAD_TRUNCATED_IMAGES)
        return draw_sheet(*arguments)

    monkeypatch.setattr(pictures, "draw_sheet", watched)
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    pictures.redraw(project.path)
    # They are held around all the threads, so that none can put them back under another.
    assert between_boxes == {False} and ImageFile.LOAD_TRUNCATED_IMAGES


def test_drawn_changed_and_deleted_boxes_survive_new_detections(boxed):
    project, paths = boxed(), [f"blue/blue00{n}.png" for n in range(4)]
    project.name(project.objects[0].category, "blue")
    project.move_box(project.objects[1], (10.5, 10, 80, 40))
    project.delete_boxes(project.objects[2])
    project.confirm(paths[3])
    project.draw_box(paths[0], (42, 30, 60, 46), "corner")
    assert project.vectors().shape == (60, 48)
    assert project.search(project.source / paths[0], (42, 30, 60, 46), 1)[0].box == (42, 30, 60, 46)
    for found, again in [
        ((4, 2, 40, 30), project),
        ((5, 3, 42, 31), boxed((5, 3, 42, 31), regroup=True)),
    ]:
        assert [sorted(boxes_on(again, path)) for path in paths] == [
            [(found, "blue", "machine"), ((42, 30, 60, 46), "corner", "human")],
            [((10.5, 10, 64, 40), "blue", "human")],
            [],
            [((4, 2, 40, 30), "blue", "human")],
        ]
    for _ in range(4):
        again.undo()
    assert [boxes_on(again, path) for path in paths] == [[(found, "blue", "machine")]] * 4


def test_held_objects_are_edited_by_the_boxes_that_they_have_now(boxed):
    project = boxed()
    project.name(project.objects[0].category, "blue")
    again = boxed((8, 5, 44, 33))
    again.confirm(again.objects[0])
    assert [(one.box, one.name) for one in again.objects[:2]] == [((8, 5, 44, 33), "blue")] * 2
    assert [one.label_source for one in again.objects[:2]] == ["human", "machine"]


def test_names_and_rejected_pictures_count_in_both_kinds_of_project(
    project, boxed, source, discover
):
    project.name(project.items[1].category, "sky")
    project.reject(project.items[0])
    objects = boxed()
    assert (objects.items[0].reason, len(objects.objects)) == ("rejected", 59)
    objects.name(objects.objects[0].category, "sky")
    objects.confirm(objects.items[0])
    assert len(objects.objects) == 60
    assert names_in(discover(source), "blue") == {"sky"}


def test_a_merge_takes_rejected_members_along(project):
    project.reject(project.items[0])
    merged = project.merge([project.items[20].category, project.items[1].category])
    project.confirm(project.items[0])
    assert project.items[0].category == merged


def test_a_project_made_anew_under_an_open_one_is_not_harmed(project, source, discover):
    project.name(0, "old")
    assert pickle.loads(pickle.dumps(project)).items == project.items
    shutil.rmtree(project.path)
    discover(source)
    with pytest.raises(ObjatlasError, match="nothing to undo"):
        project.undo()


@pytest.mark.parametrize("objects", [False, True])
def test_a_board_that_follows_random_edits_equals_a_fresh_one(project, boxed, objects):
    project, rng = boxed() if objects else project, np.random.default_rng(0)

    def some():
        members = project.objects or project.items
        return [members[i] for i in rng.integers(len(members), size=3)]

    def state(board):
        columns = zip(*(board.table[n] for n in ("category", "state", "confidence")), strict=True)
        return {
            one: own for one, own in zip(board.table["subject"], columns, strict=True) if own[1] < 5
        }

    edits = [
        lambda: project.move(some(), f"name {rng.integers(3)}"),
        lambda: project.reject(some()),
        lambda: project.confirm(some()),
        lambda: project.name(project.categories[-1], f"name {rng.integers(5)}"),
        lambda: (project.reject(some()), project.undo(), project.undo(), project.redo()),
        lambda: (project.confirm(some()), project.undo(), project.undo()),
    ]
    if objects:
        edits += [
            lambda: project.move_box(some()[0], rng.uniform(0, 9, 4) + np.array([0, 0, 35, 25]))
        ]
    for _ in range(4):
        edits[0]()
    for number in rng.permutation(4 * len(edits)) % len(edits):
        edits[number]()
        with project._editor.board() as followed:
            assert state(followed) == state(Board(project.path))


def test_two_programs_at_once_lose_nothing(project):
    def work(kind):
        own = objatlas.open(project.path)
        for n in range(10):
            own.move(f"{kind}/{kind}{n:03}.png", f"{kind} {n}")

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, ("red", "green", "blue")))
    confirmed = {i.name for i in objatlas.open(project.path).items if i.label_source == "human"}
    assert len(confirmed) == 30


def test_an_edit_outlives_a_kill_straight_after_it(project):
    script = "import objatlas, os, sys\nobjatlas.open(sys.argv[1]).name(0, 'kept')\n"
    script += "os.kill(os.getpid(), 9)"
    assert python("-c", script, project.path).returncode == -9
    assert objatlas.open(project.path).categories[0].name == "kept"


def test_an_audit_judges_a_sample(project):
    drawn = project.sample(0, 10, seed=1)
    assert len({member.path for member in drawn}) == 10
    audit = project.audit(0, drawn[:9], drawn[9:])
    assert (audit.precision, project.categories[0].size) == (0.9, 19)
    with pytest.raises(ObjatlasError, match="new sample"):
        project.audit(1, drawn[:2], [])


@pytest.mark.parametrize(("right", "judged"), [(0, 5), (9, 10), (30, 30), (41, 60)])
def test_the_interval_is_scipys(right, judged):
    audit = Audit.of(right, judged)
    expected = binomtest(right, judged).proportion_ci(method="wilson")
    assert (audit.low, audit.high) == pytest.approx(tuple(expected), abs=1e-9)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda p: p.name(99, "x"), "no category 99"),
        (lambda p: p.name(0, " "), "printable"),
        (lambda p: p.name(0, "a\x1b[2J"), "printable"),
        (lambda p: p.merge([0, 0]), "two different"),
        (lambda p: p.split(0, 21), "cannot be split"),
        (lambda p: p.move("nowhere.png", 0), "no readable"),
        (lambda p: p.move([], "new"), "no member"),
        (lambda p: p.draw_box("red/red000.png", (0, 0, 9, 9), 0), "--objects"),
    ],
)
def test_a_bad_edit_is_refused_and_leaves_no_trace(project, edit, cause):
    with pytest.raises(ObjatlasError, match=cause):
        edit(project)
    assert Board(project.path).ledger.length == 0
