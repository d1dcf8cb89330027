"""The page, end to end: a real browser and server, with the outcome read through Python."""

import json
import shutil
from contextlib import ExitStack

import pytest
from blob_scenes import project_of_panels
from browser import Tab, chromium, plain_host
from makers import blobs, coco, picture, project_of_vectors, write_pictures
from PIL import Image

import objatlas

expect = pytest.importorskip("playwright.sync_api").expect

SIZE, BOXES = (200, 100), [(10, 20, 74, 68), (120, 40, 184, 88)]
KINDS = ("red", "green", "blue")
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def originals(browser, model, tmp_path_factory):
    """A project of pictures (70 red, 20 green, 12 blue), and one of objects, to be copied."""
    folder = tmp_path_factory.mktemp("originals")
    for kind, count in zip(KINDS, (70, 20, 12), strict=True):
        write_pictures(folder / "photos", [kind], range(count))
    shutil.copy(folder / "photos/blue/blue000.png", folder / "photos/copy.png")
    (folder / "photos/broken.png").write_bytes(b"no picture")
    (folder / "pairs").mkdir()
    truth = {}
    for seed in range(13):
        image, kinds = Image.new("RGB", SIZE, "grey"), (KINDS[seed % 3], KINDS[(seed + 1) % 3])
        truth[f"{seed:02}.png"] = (kinds, BOXES) if seed < 12 else ((), ())
        for kind, box in zip(*truth[f"{seed:02}.png"], strict=True):
            image.paste(picture(kind, seed), box)
        image.save(folder / f"pairs/{seed:02}.png")
    (boxes := folder / "boxes.json").write_text(json.dumps(coco(truth, SIZE)))
    options = {"model": model, "size": 56, "categories": 3, "progress": False}
    objatlas.discover(folder / "photos", folder / "pictures.atlas", **options)
    objatlas.discover(folder / "pairs", folder / "objects.atlas", boxes=boxes, **options)
    return folder


@pytest.fixture
def pictures(originals, tmp_path):
    return shutil.copytree(originals / "pictures.atlas", tmp_path / "pictures.atlas")


@pytest.fixture
def objects(originals, tmp_path):
    return shutil.copytree(originals / "objects.atlas", tmp_path / "objects.atlas")


@pytest.fixture
def visit(browser):
    """Opens a tab on a project or a URL. Any error in its console fails the test."""
    tabs, urls = [], {}

    def open_tab(where, address=""):
        if not isinstance(where, str) and where not in urls:
            urls[where] = servers.enter_context(objatlas.open(where).serve(port=0)).url
        tabs.append(Tab(browser, urls.get(where, where) + address))
        return tabs[-1]

    with ExitStack() as servers:
        yield open_tab
        errors = [error for tab in tabs for error in tab.errors]
        for tab in tabs:
            tab.page.close()
    assert not errors


def members(project):
    return {c.name: {m.path for m in c.members} for c in objatlas.open(project).categories}


def confirmed(project):
    return {i.path for i in objatlas.open(project).items if i.label_source == "human" and i.name}


def rejected(project):
    return {item.path for item in objatlas.open(project).items if item.reason == "rejected"}


def boxes_in(project, path):
    return {o.box: o.name for o in objatlas.open(project).objects if o.path == path}


def test_the_map_zooms_and_a_cell_opens_into_its_members(pictures, visit):
    tab = visit(pictures)

    def painting():
        tab.page.evaluate("new Promise(requestAnimationFrame)")
        expect(tab("canvas")).to_have_attribute("aria-busy", "false")
        return tab("canvas").evaluate("canvas => canvas.toDataURL()")

    paintings = [painting()]
    for key in ("u", "+", "Shift+ArrowDown"):
        tab.press(key)
        paintings.append(painting())
    tab.drag("canvas", (0.5, 0.5), (0.6, 0.6))
    paintings.append(painting())
    tab.page.mouse.wheel(0, -200)
    paintings.append(painting())
    assert (len(set(paintings)), tab.address) == (6, "")
    project = objatlas.open(pictures)
    (rows, cols), item = project.map_shape, next(i for i in project.items if "green" in i.path)
    tab.press("0", "ArrowUp", *["ArrowUp"] * rows, *["ArrowLeft"] * cols)
    tab.press(*["ArrowDown"] * item.map_row, *["ArrowRight"] * item.map_col)
    expect(tab(".tip")).to_contain_text(item.name)
    tab.press("Enter")
    cell = item.map_row, item.map_col
    assert set(tab.paths()) == {i.path for i in project.items if (i.map_row, i.map_col) == cell}
    tab.page.go_back()
    expect(tab(".cell")).to_be_hidden()


def test_pages_tabs_and_lists_survive_reloading_and_going_back(pictures, visit):
    tab = visit(pictures)
    tab.press("n", "3")
    first = tab.paths()
    tab.press("]")
    second = tab.paths()
    assert (len(first), set(first + second)) == (60, members(pictures)["category-000"])
    tab.page.reload()
    expect(tab(".tile")).to_have_count(len(second))
    tab.press("n")
    assert tab.address == "#/category/1?tab=doubtful"
    tab.page.go_back()
    expect(tab(".tile")).to_have_count(len(second))
    tab.press("Enter", "ArrowLeft")  # The picture before a page's first is on the page before.
    expect(tab(".viewer h1")).to_have_text(first[-1])
    tab.press("Escape", "/")
    tab.enter("skip")
    broken = next(item for item in objatlas.open(pictures).items if item.status == "skipped")
    assert tab(".file span").all_inner_texts() == [broken.path, broken.reason]
    tab.click("a[href='#/duplicates']")
    expect(tab(".caption")).to_contain_text("copy of")


def test_members_are_corrected_and_restored_by_keyboard(pictures, visit):
    tab, before = visit(pictures, "#/category/1"), members(pictures)
    shown = tab.paths()
    tab.press("Space", "ArrowRight", "ArrowRight", "Space", "m")
    tab.enter("moss")
    assert members(pictures)["moss"] == confirmed(pictures) == {shown[0], shown[2]}
    assert not tab.selected
    shown = tab.paths()
    tab.press("Home", "m")
    tab.enter("MO")  # The type-ahead completes it.
    assert shown[0] in members(pictures)["moss"]
    tab.press("m")
    tab.enter("mo", "Shift+Enter")
    assert members(pictures)["mo"] == {shown[1]}
    tab.press("Shift+ArrowRight", "x")
    assert rejected(pictures) == set(shown[2:4])
    tab.press("a", "c")
    assert confirmed(pictures) == before["category-001"] - rejected(pictures)
    after = members(pictures)
    tab.press("z", "Control+z", "z", "z", "z")
    assert (members(pictures), confirmed(pictures)) == (before, set())
    expect(tab(".undo")).to_be_disabled()
    tab.press("Z", "Control+Shift+z", "Z", "Z", "Z")
    assert members(pictures) == after
    expect(tab(".undo")).to_have_text("Confirm 14 pictures")


def test_categories_are_named_split_merged_and_discarded(pictures, visit):
    tab, (red, green, blue) = visit(pictures, "#/category/0"), members(pictures).values()
    tab.press("s", "r")
    assert len(members(pictures)) == 4
    tab.enter("red")
    tab.press("n", "r")  # The other half comes next, whatever its size.
    tab.enter("red")
    assert members(pictures)["red"] == red
    expect(tab("input.title")).to_have_value("red")
    tab.press("C", "g", "i", "n")
    assert (confirmed(pictures), set(tab.paths())) == (red, green)
    tab.press("X")
    assert rejected(pictures) == green
    assert tab.address.startswith("#/category/2")
    tab.press("o")
    tab.click(".card .tick", 1)
    tab.click(".card", 0)
    tab.press("m")
    assert members(pictures) == {"red": red | blue}


def test_a_finer_group_is_adopted(visit, tmp_path):
    """In a project of vectors, which has no pictures to ask for."""
    project = project_of_vectors(tmp_path, blobs([60, 50, 40, 30])[0]).path
    tab, before = visit(project), members(project)
    tab.press("o", "+", "End", "Enter")
    group = set(tab.paths())
    assert group not in before.values()
    tab.press("d")
    assert group in members(project).values()
    assert set(tab(".tile .path").all_inner_texts()) == group
    tab.press("R")
    assert sorted(map(len, members(project).values())) == [30, 40, 50, 60]
    assert not [request for request in tab.requests if request.url.endswith(".jpg")]


def test_two_tabs_follow_each_other_and_lose_nothing(pictures, visit):
    one, other = visit(pictures, "#/category/1"), visit(pictures, "#/category/1")
    shown = one.paths()
    one.click(".tile", 1)
    one.click(".tile", 5, modifiers=["Shift"])
    one.click(".tile", 3)
    assert one.selected == [*shown[1:3], *shown[4:6]]
    other.click(".tile", 5)
    other.press("x", "r")
    other.enter("leaves")
    expect(one("input.title")).to_have_value("leaves")
    expect(one(".tile")).to_have_count(19)
    assert one.selected == [*shown[1:3], shown[4]]
    one.press("c")
    other.page.evaluate("dispatchEvent(new Event('focus'))")
    assert (confirmed(pictures), rejected(pictures)) == ({*shown[1:3], shown[4]}, {shown[5]})
    expect(other(".badge.confirmed")).to_have_count(3)


def test_an_edit_shows_only_once_acknowledged_and_a_refusal_as_it_is(pictures, visit):
    tab, held = visit(pictures, "#/category/1"), []
    tab.page.route("**/api/edits", lambda route: held.append(route), times=1)
    tab.press("a")
    with tab.page.expect_request("**/api/edits"):
        tab.page.keyboard.press("x")
    expect(tab(".tile[aria-selected=true]")).to_have_count(20)
    expect(tab(".notice.done")).to_have_count(0)
    held[0].fulfill(status=409, json={"error": "the disk is full"})
    expect(tab(".notice.error")).to_have_text("the disk is full")
    assert (len(tab.selected), rejected(pictures)) == (20, set())
    assert "409" in tab.errors.pop()


def test_a_name_stays_text(pictures, visit):
    tab = visit(pictures, "#/category/1")
    tab.press("r")
    tab.enter(MARKUP)
    assert MARKUP in members(pictures)
    for keys, place in {
        "": ".notice, .undo, #sidebar [aria-current]",
        "Enter": ".viewer h2",
        "Escape Space m": ".picker li:first-child",
        "Escape o": ".card:nth-child(2)",
    }.items():
        tab.press(*keys.split())
        assert all(MARKUP in text for text in tab(place).all_inner_texts() or [""])
        expect(tab("[onerror]")).to_have_count(0)


def test_an_audit_gives_the_precision_and_its_interval(pictures, visit):
    tab = visit(pictures, "#/category/1")
    tab.press("A")
    sample = tab.paths()
    tab.click(".tile", 0)
    tab.click(".tile", 7)
    tab.press("C")
    expect(tab(".verdict")).to_contain_text("18 of 20 were right")
    expect(tab(".verdict")).to_contain_text("70% to 97%")
    assert rejected(pictures) == {sample[0], sample[7]} == set(sample) - confirmed(pictures)


def test_an_outside_picture_or_a_member_finds_its_like(pictures, visit, tmp_path):
    tab = visit(pictures)
    picture("green", 500).save(outside := tmp_path / "outside.png")
    with tab.page.expect_file_chooser() as chooser:
        tab.settle()  # A round trip, by which the browser knows to hand its dialogue over.
        tab.press("F")
    chooser.value.set_files(outside)
    expect(tab(".tile").first).to_be_visible()
    assert tab.paths()[:5] == [hit.path for hit in objatlas.open(pictures).search(outside)][:5]
    drop = """bytes => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([new Uint8Array(bytes)], "dropped.png"));
        document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
    }"""
    picture("blue", 500).save(outside)
    tab.page.evaluate(drop, list(outside.read_bytes()))
    tab.settle()
    tab.press("Space", "f")
    assert tab.address.startswith("#/similar/")
    assert all("blue" in path or path == "copy.png" for path in tab.paths()[:8])
    tab.press("Space", "c")
    expect(tab(".tile").first.locator(".badge.confirmed")).to_be_visible()


def test_boxes_are_drawn_moved_resized_and_deleted(objects, visit):
    tab = visit(objects, "#/empty")
    tab.click(".tile")
    tab.drag(".frame", (0.6, 0.7), (0.2, 0.1))
    assert not boxes_in(objects, "12.png")
    tab.press("Enter")
    tab.enter("stone")
    assert boxes_in(objects, "12.png") == {(40, 10, 120, 70): "stone"}
    tab.drag(".frame", (0.4, 0.4), (0.5, 0.9))  # It stops at the picture's edge.
    assert boxes_in(objects, "12.png") == {(60, 40, 140, 100): "stone"}
    tab.drag(".frame", (0.3, 0.4), (0.1, 0.2))
    assert boxes_in(objects, "12.png") == {(20, 20, 140, 100): "stone"}
    tab.press("e", "ArrowUp", "Shift+ArrowRight", "Enter")
    assert boxes_in(objects, "12.png") == {(20, 18, 142, 98): "stone"}
    tab.press("b", "Enter")
    tab.enter("st")
    assert boxes_in(objects, "12.png")[67, 33, 133, 67] == "stone"
    tab.press("Delete")
    assert boxes_in(objects, "12.png") == {(20, 18, 142, 98): "stone"}
    expect(tab(".box")).to_have_count(1)


def test_a_drawn_box_finds_objects_like_it(objects, visit):
    tab = visit(objects, "#/category/0")
    tab(".tile").first.dblclick()
    expect(tab(".box")).to_have_count(2)
    path = tab(".viewer h1").inner_text()
    tab.page.keyboard.down("Shift")  # Draws even over the chosen box.
    tab.drag(".frame", (0.6, 0.4), (0.92, 0.88))
    tab.page.keyboard.up("Shift")
    tab.press("f")
    project = objatlas.open(objects)
    hits = project.search(project.source / path, BOXES[1], top=5)
    assert tab.paths()[:5] == [hit.path for hit in hits]


def test_clicked_blobs_are_searched_for_and_their_matches_shown(model, visit, tmp_path):
    project, query = project_of_panels(tmp_path, model), "red-green.png"
    red, green = (blob.number for blob in sorted(project.blobs(query)[:2], key=lambda b: b.box))

    def check(**options):
        hits = project.search(query, by="blobs", progress=False, **options)
        tab.settle()
        assert tab.paths() == [hit.path for hit in hits]
        scores = [float(text) for text in tab(".tile .count").all_inner_texts()]
        assert scores == pytest.approx([hit.score for hit in hits], abs=0.0051)
        return hits

    tab = visit(project.path, f"#/map?picture={project._result.contents[query].hex()}")
    tab.press("B")
    tab.drag(".frame", (0.25, 0.5), (0.25, 0.5))
    expect(tab("button.blob[aria-pressed=true] .name")).to_have_text(f"Blob {red}")
    tab.press("f")
    expect(tab(".tile")).to_have_count(6)
    hits = check(blobs=[red])
    outlined = tab(".tile [data-blob]").evaluate_all("all => all.map(one => +one.dataset.blob)")
    assert outlined == [hit.matches[0].blob for hit in hits]
    tab.drag(".query", (0.75, 0.5), (0.75, 0.5))
    tab("input[name=colour]").fill("0.3")
    check(blobs=[red, green], colour_weight=0.3)
    tab("button", "Any of them").click()
    tab.page.reload()
    expect(tab(".tile")).to_have_count(6)
    hits = check(blobs=[red, green], colour_weight=0.3, match="any")
    tab(".tile").nth(2).dblclick()
    expect(tab(".viewer .chosen[data-blob]")).to_have_attribute(
        "data-blob", str(hits[2].matches[0].blob)
    )


def test_blobs_are_chosen_by_keys_in_a_project_of_objects(objects, visit):
    tab = visit(objects, "#/category/0")
    tab.press("Enter", "B", "ArrowDown", "ArrowDown", "Space", "x")
    path = tab(".viewer h1").inner_text()
    tab.press("Enter")
    expect(tab(".tile")).to_have_count(13)
    hits = objatlas.open(objects).search(path, by="blobs", blobs=[1], top=13, progress=False)
    assert tab.paths() == [hit.path for hit in hits]
    assert not rejected(objects)  # Its boxes were out of sight.


def test_the_static_site_is_read_only_and_works_under_any_path(objects, visit, tmp_path):
    (host := tmp_path / "host/some").mkdir(parents=True)
    objatlas.open(objects).export("site", host / "where")
    with plain_host(tmp_path / "host") as root:
        tab = visit(url := f"{root}some/where/")
        tab.press("o", "Enter", "2")
        assert set(tab.paths()) == members(objects)["category-000"]
        tab.press("a", "x", "C", "z", "i", "f", "?")
        expect(tab("dialog")).not_to_contain_text("Undo")
        tab.press("Escape")
        expect(tab("button", "Confirm")).to_have_count(0)
        tab.click(".tile")
        expect(tab(".box")).to_have_count(2)
        expect(tab(".frame > img")).to_have_js_property("naturalWidth", SIZE[0])
        tab.press("B")
        expect(tab("button", "Blobs")).to_have_count(0)
        tab.page.evaluate("dispatchEvent(new Event('focus'))")
        tab.press("Escape")
        tab.page.close()
    for request in tab.requests:
        assert request.method == "GET" and request.url.startswith(url)
        assert not any(part in request.url for part in ("?", "version", "api/blobs"))


def test_one_key_names_a_category_and_goes_on_to_name_the_next(visit, pictures):
    tab = visit(pictures)
    tab.press("n", "r")
    for name in ("warm", "cool", "cool"):
        expect(tab("input.title")).to_be_focused()
        tab.enter(name, "Shift+Enter")
    assert [(c.name, c.size) for c in objatlas.open(pictures).categories] == [
        ("warm", 70),
        ("cool", 33),
    ]
