import csv
import io
import json

import pytest
from makers import coco, python

from objatlas.cli import main

COLUMNS = (
    "path status reason category name confidence unsure map_row map_col duplicate_of label_source "
    "outlier"
)


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: (main(list(map(str, arguments))), *capsys.readouterr())


def test_every_command_in_turn(run, source, model, tmp_path):
    status, out, err = run("discover", source, "--model", model, "--size", 56)
    assert (status, out.split()[:2]) == (0, ["3", "categories"])
    assert "Reading pictures" in err

    status, exported, _ = run("export", "photos.atlas", "--format", "csv")
    rows = list(csv.DictReader(io.StringIO(exported)))
    assert (status, len(rows), list(rows[0])) == (0, 60, COLUMNS.split())
    for _ in range(2):  # An earlier export may be replaced.
        assert run("predict", "photos.atlas", source, "--to", "new/p.csv")[0] == 0
    assert (tmp_path / "new/p.csv").read_bytes().decode() == exported

    assert "did you mean photos.atlas?" in run("export", source)[2]
    assert "give --format parquet" in run("export", "photos.atlas", "--to", "all.parquet")[2]
    assert not (tmp_path / "all.parquet").exists()

    status, out, _ = run("evaluate", "photos.atlas", "--truth", source, "--json")
    assert (status, json.loads(out)["matched_accuracy"]) == (0, 1)
    assert (tmp_path / "photos.atlas/confusion.png").exists()

    query = "search", "photos.atlas", source / "red/red000.png", "--box", "-5,0,64,48", "--top", 3
    status, out, _ = run(*query, "--by", "dino", "--json")
    hits = json.loads(out)
    assert (status, len(hits), list(hits[0])) == (0, 3, ["path", "score", "box"])
    assert run(*query)[1].split()[2::3] == [hit["path"] for hit in hits]


def test_the_commands_on_boxes(run, source, model, tmp_path):
    truth = {f"{kind}000.png": ([kind], [(4, 2, 40, 30)]) for kind in ("red", "blue")}
    (tmp_path / "b.json").write_text(json.dumps(coco(truth, (64, 48))))
    assert run("discover", source, "--model", model, "--size", 56, "--boxes", "b.json")[0] == 0
    exported = run("export", "photos.atlas", "--format", "objects-csv")[1]
    assert exported.splitlines()[1].startswith("blue/blue000.png,4,2,40,30,1.0,0,")
    predict = "predict", "photos.atlas", source, "--format", "objects-csv"
    assert run(*predict, "--boxes", "b.json")[1] == exported
    assert run(*predict)[0] == 2
    assert "CorLoc 1.000" in " ".join(
        run("evaluate", "photos.atlas", "--truth", "b.json")[1].split()
    )


@pytest.mark.parametrize(
    ("arguments", "expected", "cause"),
    [
        ("discover", 2, "SOURCE"),
        ("sort photos", 2, "sort"),
        ("discover photos --categories 0", 2, "categories"),
        ("discover photos --categories many", 2, "many"),
        ("discover photos --method magic", 2, "magic"),
        ("discover photos --model MODEL --device abacus", 2, "unknown device"),
        ("discover photos --model MODEL --device cuda:99", 1, "--device cpu"),
        ("discover photos --model MODEL --out photos/red/red000.png/p", 1, "check the path"),
        ("discover photos --column species", 2, "add --labels"),
        ("discover photos photos.atlas", 2, "See objatlas discover --help"),
        ("constellation learn", 2, "See objatlas constellation learn --help"),
        ("discover missing", 1, "does not exist"),
        ("export photos", 1, "not an objatlas project"),
        ("demo --to photos", 1, "not empty"),
        ("demo --to photos/red/red000.png", 1, "not a folder"),
    ],
)
def test_a_failure_is_one_line(run, source, model, arguments, expected, cause):
    status, out, err = run(*(model if word == "MODEL" else word for word in arguments.split()))
    assert (status, out) == (expected, "")
    assert cause in err.splitlines()[-1]
    assert err.count("objatlas:") == 1


def test_help_imports_nothing_heavy():
    heavy = {"numpy", "torch", "sklearn", "scipy", "PIL", "huggingface_hub"}
    code = "import sys; from objatlas.cli import main; main(['--help'])"
    code += f"; print({heavy} & set(sys.modules))"
    out = python("-c", code).stdout
    assert "discover" in out
    assert out.endswith("set()\n")


def test_the_demo_with_the_real_model(run, default_model):
    status, out, _ = run("demo")
    assert status == 0
    assert "synthetic" in out
    assert "7 categories" in out
    assert float(out.split("matched accuracy")[1].split()[0]) > 0.97
