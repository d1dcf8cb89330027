"""The examples and the manual's Python, on a part of the demo collection and with a tiny model."""

import re
import runpy
from pathlib import Path

import pytest

import objatlas
from objatlas.experiments import demo

ROOT = Path(__file__).parent.parent
EXAMPLES = sorted(ROOT.glob("examples/*.py"))


@pytest.fixture(scope="module")
def _after_the_demo(model, tmp_path_factory):
    real = objatlas.discover
    quicker = {
        "dino": {"model": model, "size": 56},
        "bof": {"resolution": 128},
        "constellation": {"segments": "none", "parts": 3},
    }

    def discover(*paths, recipe="dino", **options):
        return real(*paths, recipe=recipe, **quicker[recipe], **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("examples"))
        patch.setattr(objatlas, "discover", discover)
        patch.setattr(demo, "PER_CLASS", 7)
        patch.setattr(demo, "_CLASSES", {k: demo._CLASSES[k] for k in ("clock", "flower")})
        pictures, _ = demo.make_demo(Path("objatlas-demo"))
        discover(pictures, "objatlas-demo/pictures.atlas", categories=2)
        yield


@pytest.mark.usefixtures("_after_the_demo")
@pytest.mark.parametrize("script", EXAMPLES, ids=lambda script: script.stem)
def test_an_example_runs(script, capsys):
    runpy.run_path(script)
    assert capsys.readouterr().out


@pytest.mark.usefixtures("_after_the_demo")
def test_the_tour_runs(capsys):
    page = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    assert "http://127.0.0.1" in capsys.readouterr().out


def test_every_example_is_listed():
    listed = re.findall(r"\]\((\w+\.py)\)", (ROOT / "examples/README.md").read_text("utf-8"))
    assert sorted(listed) == [script.name for script in EXAMPLES]
