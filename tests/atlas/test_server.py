import io
import json
import signal
import socket
import threading
import weakref

import numpy as np
import pytest
from asking import ask, get
from makers import blobs, picture, project_of_vectors, write_pictures
from PIL import Image

import objatlas
from objatlas.atlas import server
from objatlas.atlas.session import Session
from objatlas.core.bulk import in_bulk
from objatlas.core.options import Running


@pytest.fixture
def project(source, discover):
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "SecretCamera"
    picture("red", 90).save(source / "turned.tif", exif=exif)
    (source / "copy of red.png").write_bytes((source / "red/red000.png").read_bytes())
    (source / "broken.png").write_bytes(b"no picture")
    return discover(source)


@pytest.fixture
def atlas(project):
    with project.serve(0) as running:
        yield running


def test_the_answers_agree_with_the_project(project, atlas):
    overview, layout = get(atlas, "overview.json"), get(atlas, "map.json")
    assert [overview["counts"][name] for name in ("members", "duplicates", "skipped")] == [61, 1, 1]
    assert (sum(layout["counts"]), len(layout["heights"])) == (61, np.prod(project.map_shape))
    for category in project.categories:
        expected = {member.path for member in category.members if not member.duplicate_of}
        for order in ("typical", "random", "doubtful", "similar"):
            page = get(atlas, f"lists/category-{category.id}-{order}/0.json")
            assert {member["path"] for member in page["members"]} == expected
    assert get(atlas, "lists/skipped/0.json")["members"][0]["note"] == "not a picture"
    mosaic = Image.open(io.BytesIO(get(atlas, f"mosaic/{layout['mosaic']}/0-0.jpg")))
    assert mosaic.size == (layout["tile"] * layout["cols"], layout["tile"] * layout["rows"])
    preview = get(atlas, f"previews/{project._result.contents['turned.tif'].hex()}.jpg")
    assert Image.open(io.BytesIO(preview)).size == (48, 64)
    assert b"SecretCamera" not in preview


def test_a_small_jpeg_is_its_own_preview_unless_it_is_turned_or_changed(source, discover):
    exif = Image.Exif()
    for name, orientation in {"plain.jpg": 1, "turned.jpg": 6, "changed.jpg": 1}.items():
        exif[0x0112], exif[0x010F] = orientation, f"SecretCamera {name}"
        picture("red", 90).resize((400, 300)).save(source / name, exif=exif, comment="SecretNote")
    project = discover(source)
    Image.new("RGB", (400, 300)).save(source / "changed.jpg")
    with project.serve(0) as atlas:
        previews = [
            get(atlas, f"previews/{project._result.contents[name].hex()}.jpg")
            for name in ("plain.jpg", "turned.jpg", "changed.jpg")
        ]
    assert not any(b"Secret" in preview for preview in previews)
    plain, turned, changed = (Image.open(io.BytesIO(preview)) for preview in previews)
    assert np.array_equal(plain, Image.open(source / "plain.jpg"))
    assert (turned.size, changed.size) == ((300, 400), (128, 96))  # The last is its thumbnail.


@pytest.mark.filterwarnings("error")
def test_a_preview_holds_no_stray_bytes_and_raises_no_warning(source, discover):
    kinds = {"plain": {}, "progressive": {"progressive": True}, "tags": {"exif": b"Exif\0\0II*\0"}}
    for name, settings in kinds.items():
        picture("red", 90).resize((400, 300)).save(packed := io.BytesIO(), "JPEG", **settings)
        data = packed.getvalue()
        (source / f"{name}.jpg").write_bytes(data[:-2] + b"SecretPlace 60N 24E" + data[-2:])
    with (project := discover(source)).serve(0) as atlas:
        for name in kinds:
            preview = get(atlas, f"previews/{project._result.contents[f'{name}.jpg'].hex()}.jpg")
            assert b"Secret" not in preview and Image.open(io.BytesIO(preview)).size == (400, 300)


def test_edits_from_the_page_python_and_discover_all_meet(project, atlas, source, discover):
    members = get(atlas, "lists/category-0-typical/0.json")["members"][:3]
    move = {"op": "move", "members": [member["id"] for member in members], "name": "<b>new</b>"}
    status, answer = ask(atlas, "api/edits", move)
    assert (status, answer["overview"]["counts"]["confirmed"]) == (200, 3)
    project.name(1, "from Python")
    write_pictures(source, ["gold"])
    assert {"<b>new</b>", "from Python"} < {
        category.name for category in discover(source).categories
    }
    overview = get(atlas, "overview.json")
    assert (overview["counts"]["members"], overview["undo"][:4]) == (81, "Name")
    assert ask(atlas, "api/edits", {"op": "undo"})[1]["overview"]["undo"].startswith("Move 3")


def test_a_replaced_board_is_freed_without_a_search_for_cycles(project, source, discover):
    session = Session(project.path, None, Running())
    with session.views() as views:
        board = weakref.ref(views.board)
    del views
    with in_bulk():
        discover(source)
        session.json("overview.json")
        assert board() is None


def test_search_by_a_member_a_box_and_an_upload(atlas, monkeypatch):
    first = get(atlas, "lists/category-1-typical/0.json")["members"][0]
    picture("blue", 99).save(upload := io.BytesIO(), "PNG")
    kind = first["path"].partition("/")[0]
    for query, expected in [
        ({"member": first["id"]}, kind),
        ({"picture": first["picture"], "box": [0, 0, 60, 45]}, kind),
        (upload.getvalue(), "blue"),
    ]:
        assert ask(atlas, "api/search", query)[1]["hits"][1]["path"].startswith(expected)
    status, answer = ask(atlas, "api/search", b"no picture")
    assert (status, "tmp" in answer["error"]) == (409, False)
    monkeypatch.setattr(server, "MOST_UPLOADED", 100)
    assert (
        ask(atlas, "api/search", bytes(101))[0]
        == ask(atlas, "api/search", iter([bytes(101)]))[0]
        == 413
    )


@pytest.mark.parametrize(
    "body",
    [
        b"[",
        {"op": "fly"},
        {"op": "name", "category": "0", "name": "x"},
        {"op": "move", "members": [7], "name": "x"},
        {"op": "move", "members": [], "category": 10**30},
        {"op": "merge", "categories": [[0], 1]},
        {"op": "split", "category": 0, "parts": "many"},
        {"op": "name", "category": 0, "name": "\ud800"},
    ],
)
def test_a_bad_request_gets_a_message(atlas, body):
    status, answer = ask(atlas, "api/edits", body)
    assert status in (400, 404)
    assert answer["error"]
    assert get(atlas, "overview.json")["undo"] is None


def test_only_its_own_page_on_loopback_is_served(atlas):
    assert atlas.url.startswith("http://127.0.0.1:")
    assert ask(atlas, "", Host="localhost:1")[0] == 200
    assert "default-src 'self'" in ask.headers["Content-Security-Policy"]
    for host in ("other.example", "localhost.other.example", "other.example@localhost"):
        assert ask(atlas, "api/overview.json", Host=host)[0] == 403
    edit = {"op": "name", "category": 0, "name": "x"}
    for headers in (
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "same-site"},
        {"X_Objatlas": ""},
    ):
        assert ask(atlas, "api/edits", edit, **headers)[0] == 403
    for path in (
        "../server.py",
        "%2e%2e/server.py",
        "api/previews/../../objatlas.sqlite",
        "api/thumbs/00.jpg",
    ):
        assert ask(atlas, path)[0] == 404
    assert get(atlas, "overview.json")["undo"] is None


def test_another_address_needs_its_token(project, monkeypatch):
    monkeypatch.setattr(server, "is_loopback", lambda _: False)  # so that nothing is really exposed
    with project.serve(0) as atlas:
        token = atlas.url.partition("?token=")[2]
        assert len(token) > 20
        assert ask(atlas, "api/overview.json")[0] == ask(atlas, "?token=wrong")[0] == 401
        assert (ask(atlas, f"?token={token}")[0], ask.headers["Location"]) == (303, "./")
        cookie = ask.headers["Set-Cookie"].partition(";")[0]
        assert ask(atlas, "api/overview.json", Cookie=cookie, Host="any.example")[0] == 200


def test_a_busy_port_and_a_proxys_name(project):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        with project.serve(port, allow_hosts=["hub.example"]) as atlas:
            assert atlas.port != port
            assert ask(atlas, "", Host="hub.example:443")[0] == 200


def test_warnings_on_folders_and_backgrounds(source, discover, tmp_path):
    def warnings(project):
        with project.serve(0) as atlas:
            return [category["warning"] for category in get(atlas, "overview.json")["categories"]]

    assert all("folder" in text and "background" in text for text in warnings(discover(source)))
    rng = np.random.default_rng(0)
    for number, file in enumerate(sorted(source.glob("*/*"))):
        framed = Image.fromarray(rng.integers(100, 140, (120, 150, 3), np.uint8))
        framed.paste(Image.open(file).resize((110, 88)), (20, 16))
        (tmp_path / f"mixed/{number % 2}").mkdir(parents=True, exist_ok=True)
        framed.save(tmp_path / f"mixed/{number % 2}/{file.name}")
    assert warnings(discover(tmp_path / "mixed", out=tmp_path / "mixed.atlas")) == [None] * 3


def test_a_project_of_vectors_has_no_pictures(tmp_path):
    with project_of_vectors(tmp_path, blobs([30, 30])[0]).serve(0) as atlas:
        face = get(atlas, "overview.json")["categories"][0]["faces"][0]
        assert ask(atlas, f"api/thumbs/{face}.jpg")[0] == 404
        assert ask(atlas, "api/search", {"member": face})[1]["hits"][0]["id"] == face


def test_the_static_site_gives_the_servers_answers_and_nothing_private(project, atlas, tmp_path):
    project.reject("blue/blue000.png")
    objatlas.open(project.path).export("site", site := tmp_path / "site", progress=False)
    files = {file.relative_to(site).as_posix(): file.read_bytes() for file in site.rglob("*.*")}
    assert json.loads(files["api/map.json"]) == get(atlas, "map.json")
    assert json.loads(files["api/lists/category-0-doubtful/0.json"]) == get(
        atlas, "lists/category-0-doubtful/0.json"
    )
    assert json.loads(files["api/overview.json"])["readonly"]
    assert sum(name.startswith("api/previews/") for name in files) == 60
    for private in (
        str(tmp_path),
        "SecretCamera",
        "blue000",
        project._result.contents["blue/blue000.png"].hex(),
    ):
        assert not [
            name for name, data in files.items() if private.encode() in name.encode() + data
        ]


def test_after_ctrl_c_closing_still_waits_for_the_server(atlas):
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # It may be ignored here.
    get(atlas, "version.json")
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.2, signal.pthread_kill, (threading.get_ident(), signal.SIGINT)).start()
        atlas.wait()
    signal.signal(signal.SIGINT, handler)
    assert atlas._thread.is_alive()
