import json
import shutil
from pathlib import Path

import pytest
from makers import coco, picture, write_pictures
from PIL import Image

import objatlas

SIZE, BOXES = (200, 100), [(10, 20, 74, 68), (120.5, 40.25, 200, 100)]
KINDS = ("red", "green", "blue")
AWKWARD = [
    *("../x", "CON", "no", "nul.txt", ".", "1e3", "a: b #c", "é" * 60, "é" * 61),
    *("<b>&\"'\\", "$image", "猫 🐈", "x/y", "x_y", "X:y"),
]


@pytest.fixture(scope="session")
def made(tmp_path_factory, model):
    """Two projects beside their sources, to be copied."""
    root = tmp_path_factory.mktemp("made")
    settings = {"model": model, "size": 56, "categories": 3, "progress": False}
    photos = write_pictures(root / "photos/source")
    objatlas.discover(photos, root / "photos/p.atlas", **settings)
    (scenes := root / "scenes/source").mkdir(parents=True)
    truth = {}
    for seed in range(31):
        image, kinds = Image.new("RGB", SIZE, "grey"), (KINDS[seed % 3], KINDS[(seed + 1) % 3])
        for kind, box in zip(kinds, BOXES, strict=True):
            image.paste(picture(kind, seed), (int(box[0]), int(box[1])))
        name = f"{seed // 2:02}.{'jpg' if seed % 2 else 'png'}"  # so that stems collide
        image.save(scenes / name, quality=95)
        truth[name] = (kinds, BOXES) if seed < 30 else ((), ())
    (root / "boxes.json").write_text(json.dumps(coco(truth, SIZE)))
    objatlas.discover(scenes, root / "scenes/p.atlas", boxes=root / "boxes.json", **settings)
    for source in (photos, scenes):  # A copy of a project then looks for its source beside it.
        source.parent.rename(source.parent.with_suffix(".kept"))
    return root


def _copy(made, name, tmp_path):
    return objatlas.open(shutil.copytree(made / f"{name}.kept", tmp_path / name) / "p.atlas")


@pytest.fixture
def photos(made, tmp_path):
    """Three categories of 20 whole pictures."""
    return _copy(made, "photos", tmp_path)


@pytest.fixture
def scenes(made, tmp_path):
    """30 pictures of 200 by 100 with two given boxes each, and one with none."""
    return _copy(made, "scenes", tmp_path)


@pytest.fixture
def name_awkwardly():
    """Spreads a project's members over categories with awkward names, and one with one member."""

    def rename(project):
        alone, *members = project.objects or project.items
        for place, name in enumerate(AWKWARD):
            project.move(members[place :: len(AWKWARD)], name)
        project.move(alone, "Alone")
        return [*AWKWARD, "Alone"]

    return rename


class Exported:
    def __init__(self, path: Path, report: str):
        self.path, self.report = path, report
        if path.is_dir():
            contents = json.loads((path / "contents.json").read_text())
            self.sources = contents["sources"]
            self.names = {one["label"]: one["name"] for one in contents["categories"]}
            self.files = {source: path / file for file, source in self.sources.items()}


@pytest.fixture
def export(tmp_path):
    def run(project, format, to="set", **options):
        report = project.export(format, tmp_path / to, progress=False, **options)
        return Exported(tmp_path / to, report)

    return run
