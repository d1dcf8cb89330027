import re
import shutil
import threading

import cv2
import numpy as np
import pytest
from asking import ask, get
from blob_scenes import project_of_panels
from makers import blobs, project_of_vectors
from PIL import Image

from objatlas.atlas.blobs import outline
from objatlas.pipeline import blob_indexing

QUERY = "red-green.png"


@pytest.fixture
def project(model, tmp_path):
    return project_of_panels(tmp_path, model)


def request(project, **more):
    return {"picture": project._result.contents[QUERY].hex(), **more}


def finished(atlas, body):
    while "indexing" in (answer := ask(atlas, "api/blobs", body)[1]):
        pass
    return answer


def test_an_outline_encloses_its_blob_and_not_its_holes():
    y, x = np.mgrid[:250, :500]
    ring = abs(np.hypot(x - 330, y - 120) - 70) < 30
    loops = [np.array(text.split(), int) for text in re.findall("M(.*?)Z", outline(ring))]
    drawn = cv2.fillPoly(np.zeros((1000, 1000), np.uint8), [p.reshape(-1, 2) for p in loops], 1)
    assert (drawn[2::4, 1::2] != ring).sum() < 0.04 * ring.sum()


def test_the_answers_agree_with_the_project(model, project, tmp_path):
    body = request(project, blobs=[0, 1], texture_weight=0.5)
    with project.serve(0) as atlas:
        shown = get(atlas, f"blobs/{body['picture']}.json")["blobs"]
        assert [blob["share"] for blob in shown] == [blob.share for blob in project.blobs(QUERY)]
        answer = finished(atlas, body)
        hits = project.search(QUERY, by="blobs", blobs=[0, 1], texture_weight=0.5)
        assert [(h["path"], h["score"], len(h["blobs"])) for h in answer["hits"]] == [
            (hit.path, hit.score, 2) for hit in hits
        ]
        assert {b["colour"] for b in answer["hits"][1]["blobs"]} == {b["colour"] for b in shown[:2]}
        shutil.copy(project.source / QUERY, project.source / "an identical file.png")
        project_of_panels(tmp_path, model, ["green-blue", "blue-red"])
        (project.source / "blue-red.png").unlink()
        answer = finished(atlas, body)
        assert len(answer["hits"]) == 7
        assert "blue-red.png: it has gone" in answer["notes"][0]


def test_indexing_holds_up_neither_edits_nor_the_end(model, tmp_path, monkeypatch):
    kinds = ("red", "green", "blue", "gold")
    project = project_of_panels(tmp_path, model, [f"{a}-{b}" for a in kinds for b in kinds])
    gate, calls, find_blobs = threading.Semaphore(3), [], blob_indexing.find_blobs
    limit = Image.MAX_IMAGE_PIXELS

    def gated(pixels):
        calls.append(pixels)
        assert gate.acquire(timeout=60)
        return find_blobs(pixels)

    monkeypatch.setattr(blob_indexing, "find_blobs", gated)
    with project.serve(0, workers=1) as atlas:
        body = request(project)
        while (progress := ask(atlas, "api/blobs", body)[1]["indexing"])["done"] < 3:
            pass
        assert progress == {"done": 3, "total": 16}
        assert ask(atlas, "api/edits", {"op": "name", "category": 0, "name": "cat"})[0] == 200
        assert get(atlas, f"previews/{body['picture']}.jpg")
        stop = atlas._session._finder._stop
        threading.Thread(target=lambda: stop.wait(60) and gate.release(100)).start()
    assert len(calls) < 10
    assert limit == Image.MAX_IMAGE_PIXELS
    project.search(QUERY, by="blobs", progress=False)
    assert len(calls) == 16  # All that the server had found was saved.


def test_a_failure_reaches_the_page_and_the_next_search_tries_again(project, monkeypatch):
    def fail(*_):
        raise OSError("the disk has failed")

    with project.serve(0) as atlas:
        with monkeypatch.context() as patch:
            patch.setattr(blob_indexing.Indexer, "complete", fail)
            assert finished(atlas, request(project)) == {"error": "the disk has failed"}
        assert len(finished(atlas, request(project))["hits"]) == 6


def test_bad_requests_are_refused(project, tmp_path):
    with project.serve(0) as atlas:
        wrongs = {"blobs": [99]}, {"blobs": "0"}, {"colour_weight": "1"}, {"match": []}
        for wrong in (*wrongs, {"picture": None}):
            assert ask(atlas, "api/blobs", request(project, **wrong))[0] == 400
        assert ask(atlas, "api/blobs", request(project, picture="00"))[0] == 404
        assert ask(atlas, "api/blobs/nothing.json")[0] == 404
        assert ask(atlas, "api/blobs", request(project), X_Objatlas="")[0] == 403
        (project.source / "gold-blue.png").unlink()
        gone = project._result.contents["gold-blue.png"].hex()
        assert "it has gone" in ask(atlas, f"api/blobs/{gone}.json")[1]["error"]
    with project_of_vectors(tmp_path, blobs([10, 10])[0]).serve(0) as atlas:
        assert "holds vectors" in ask(atlas, "api/blobs", {"picture": "00"})[1]["error"]
