import numpy as np
import pytest
from makers import blobs, placements, project_of_vectors

import objatlas
from objatlas import ObjatlasError

VECTORS, LABELS = blobs([30, 25, 20])


@pytest.mark.parametrize(
    "form",
    [
        VECTORS,
        VECTORS.astype(">f8"),
        VECTORS.astype(np.float16),
        np.asfortranarray(VECTORS),
        VECTORS[:, None],
        VECTORS[:, :, None, None],
        VECTORS * np.geomspace(0.01, 100, 75)[:, None],
        (VECTORS * 10).astype(np.int8),
    ],
    ids=range(8),
)
def test_every_form_gives_the_clean_result(tmp_path, form):
    project = project_of_vectors(tmp_path, form)
    assert [(item.path, item.category) for item in project.items] == [
        (str(i), c) for i, c in enumerate(LABELS)
    ]
    assert project.map_picture.exists()


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        (np.where(np.arange(75)[:, None] == 7, np.nan, VECTORS), "NaN in row 7"),
        (VECTORS.astype(float) * 1e200, "finite and within"),
        (VECTORS[0], r"shape \(48,\)"),
        (VECTORS[:0], r"shape \(0, 48\)"),
        (VECTORS.reshape(75, 6, 8), r"shape \(75, 6, 8\)"),
        (VECTORS.astype(str), "real numbers"),
        (VECTORS.astype(object), "plain values"),
    ],
    ids=range(7),
)
def test_a_bad_array_is_named(tmp_path, form, cause):
    with pytest.raises(ObjatlasError, match=cause):
        project_of_vectors(tmp_path, form)
    assert not (tmp_path / "v.atlas").exists()


def test_a_cut_off_file_is_named(tmp_path):
    np.save(tmp_path / "v.npy", VECTORS)
    (tmp_path / "v.npy").write_bytes((tmp_path / "v.npy").read_bytes()[:999])
    with pytest.raises(ObjatlasError, match="not a whole"):
        objatlas.discover(tmp_path / "v.npy", tmp_path / "out")


def test_appended_rows_and_predictions(tmp_path):
    before = placements(project_of_vectors(tmp_path, VECTORS[:70]))
    np.save(tmp_path / "new.npy", VECTORS[70:])
    predicted = objatlas.open(tmp_path / "v.atlas").predict(tmp_path / "new.npy")
    assert [item.category for item in predicted] == [2] * 5
    project = project_of_vectors(tmp_path, np.concatenate([VECTORS, VECTORS[:1]]))
    assert project.last_run.encoded == 5
    assert before.items() <= placements(project).items()
    assert project.items[-1].duplicate_of == "0"


def test_predicting_again_fits_nothing_until_an_edit(tmp_path, monkeypatch):
    project = project_of_vectors(tmp_path, VECTORS[:70])
    np.save(new := tmp_path / "new.npy", VECTORS[70:])
    first = project.predict(new)
    with monkeypatch.context() as patch:
        patch.delattr("objatlas.pipeline.predict._Fitted")
        assert project.predict(new) == first
    project.merge([0, 2])
    assert [item.category for item in project.predict(new)] == [0] * 5


def test_vectors_of_another_width_start_afresh(tmp_path):
    project = project_of_vectors(tmp_path, VECTORS)
    np.save(tmp_path / "narrow.npy", VECTORS[:, :40])
    with pytest.raises(ObjatlasError, match="40 dimensions, and the project 48"):
        project.predict(tmp_path / "narrow.npy")
    assert project_of_vectors(tmp_path, VECTORS[:, :40]).vectors().shape == (75, 40)


def test_labels_as_an_array_or_by_row_number(tmp_path):
    project = project_of_vectors(tmp_path, VECTORS)
    np.save(tmp_path / "labels.npy", LABELS)
    (tmp_path / "labels.csv").write_text("".join(f"{c},{i}\n" for i, c in enumerate(LABELS)))
    (tmp_path / "indexed.csv").write_text(
        ",y\n" + "".join(f"{i},{c}\n" for i, c in enumerate(LABELS))
    )
    for name in ("labels.npy", "labels.csv", "indexed.csv"):
        scores = project.evaluate(tmp_path / name).scores
        assert (scores["images"], scores["matched_accuracy"]) == (75, 1)


def test_rows_numbered_from_one_are_named(tmp_path):
    with pytest.raises(ObjatlasError, match="from 1"):
        project_of_vectors(tmp_path, VECTORS).evaluate({str(i): c for i, c in enumerate(LABELS, 1)})
