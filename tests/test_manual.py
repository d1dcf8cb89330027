import inspect
import re
from dataclasses import fields
from pathlib import Path

import pytest

import objatlas
from objatlas.metrics import segmentation as scores
from objatlas.pipeline.blob_query import Blob
from objatlas.pipeline.blob_search import BlobHit, Match
from objatlas.pipeline.detecting import Detection, Part
from objatlas.pipeline.evaluate import Evaluation
from objatlas.pipeline.items import Item, Object
from objatlas.pipeline.result import Category
from objatlas.pipeline.segment import Outcome
from objatlas.review.audit import Audit

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
REFERENCE = (ROOT / "docs/api.md").read_text(encoding="utf-8")


def section(heading):
    return REFERENCE.split(f"\n## {heading}\n")[1].split("\n## ")[0]


def as_written(name, function):
    """Without annotations, `self`, or a hook that only the package itself sets."""
    shown = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self" and not inspect.isfunction(parameter.default)
    ]
    return f"`{name}{inspect.Signature(shown)}`".replace("'", '"')


def public_members(owner):
    names = getattr(owner, "__all__", None) or dir(owner)
    members = {name: getattr(owner, name) for name in names if not name.startswith("_")}
    return {
        name: member
        for name, member in members.items()
        if getattr(member, "__module__", "objatlas").startswith("objatlas")
    }


@pytest.mark.parametrize(
    ("owner", "text"),
    [
        (objatlas, REFERENCE),
        (objatlas.Project, section("Project")),
        (objatlas.ConstellationModel, section("ConstellationModel")),
        (objatlas.segmentation, section("segmentation")),
        (objatlas.bof, section("bof")),
    ],
    ids=lambda value: getattr(value, "__name__", "page"),
)
def test_the_reference_has_every_public_name_and_signature(owner, text):
    for name, member in public_members(owner).items():
        if inspect.isroutine(member) or hasattr(member, "fit"):
            assert as_written(name, member) in text
        else:
            assert f"`{name}`" in text or f"\n## {name}\n" in text


def test_the_reference_has_the_estimators_methods_and_the_scores():
    for name in ("fit", "predict", "transform", "score", "quantization_error", "u_matrix"):
        assert as_written(name, getattr(objatlas.SOM, name)) in section("Estimators")
    for name in ("covering", "rand_index", "variation_of_information", "pixel_accuracy"):
        assert as_written(name, getattr(scores, name)) in section("metrics.segmentation")


def test_the_reference_has_every_field_of_a_result():
    results = Item, Object, Category, Match, Blob, Evaluation, Audit, Outcome, Detection, Part
    for name, result in ({one.__name__: one for one in results} | {"Hit": BlobHit}).items():
        row = section("Results").split(f"\n| `{name}` |")[1].splitlines()[0]
        assert {f.name for f in fields(result) if f.name[0] != "_"} <= set(
            re.findall(r"`(\w+)", row)
        )


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
