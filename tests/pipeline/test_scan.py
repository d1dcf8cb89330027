import os

import pytest
from makers import picture

from objatlas import ObjatlasError
from objatlas.pipeline.scan import scan


def put(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        picture("red", 0).save(folder / name, "PNG")


def listing(folder):
    return {file.path: file.reason for file in scan(folder)}


def test_pictures_are_known_by_name_or_by_content(tmp_path):
    pictures = ["A.JPG", "deep/er/b.TiFf", "no extension", "wrong.dat", ".dotted.png"]
    put(
        tmp_path, *pictures, "._A.JPG", ".cache/c.png", "@eaDir/d.png", "p.atlas/map.jpg", "raw.NEF"
    )
    (tmp_path / "p.atlas/objatlas.sqlite").touch()
    (tmp_path / "notes.txt").write_text("BMW, P1 and other words")
    found = listing(tmp_path)
    assert "not supported" in found.pop("raw.NEF")
    assert found == dict.fromkeys(pictures, "")


def test_links_are_followed_once_and_never_upwards(tmp_path):
    source = tmp_path / "in/photos"
    put(tmp_path, "in/photos/real/a.png", "in/beside.png", "elsewhere/b.png")
    links = {
        "alias": "real",
        "real/loop": "..",
        "up": "..",
        "more": "../../elsewhere",
        "file.png": "real/a.png",
        "dangling.png": "gone",
        "self.png": "self.png",
        "unplugged": "gone",
    }
    for name, target in links.items():
        (source / name).symlink_to(target)
    os.mkfifo(source / "pipe.png")
    assert listing(source) == {
        "real/a.png": "",
        "more/b.png": "",
        "file.png": "",
        "dangling.png": "a link that leads nowhere",
        "self.png": "a link that leads nowhere",
        "unplugged": "a link that leads nowhere",
        "pipe.png": "not a regular file",
    }


def test_a_locked_folder_is_reported(tmp_path, monkeypatch):
    put(tmp_path, "a.png", "locked/b.png")
    scandir = os.scandir

    def refusing(folder):  # File modes would not stop a test that runs as root.
        if folder.name == "locked":
            raise PermissionError(13, "Permission denied")
        return scandir(folder)

    monkeypatch.setattr(os, "scandir", refusing)
    assert listing(tmp_path) == {
        "a.png": "",
        "locked/": "cannot open the folder: Permission denied",
    }


@pytest.mark.parametrize(
    ("name", "cause"), [("", "no pictures"), ("gone", "not exist"), ("f", "not a folder")]
)
def test_no_pictures_is_an_error(tmp_path, name, cause):
    (tmp_path / "f").touch()
    with pytest.raises(ObjatlasError, match=cause):
        scan(tmp_path / name)
