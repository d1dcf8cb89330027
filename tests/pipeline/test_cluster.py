"""`--scheduler`, against a real scheduler and two workers."""

import json
import pickle
import shutil
import socket
import sys
from functools import partial
from importlib import import_module

import numpy as np
import pytest
from dask_processes import Dask
from emblems import EMBLEMS, write_emblems
from hypothesis import given
from hypothesis import strategies as st
from makers import coco, write_pictures, write_scenes, write_textures

import objatlas
from objatlas.cli import main
from objatlas.core.errors import ObjatlasError, UsageError
from objatlas.numeric import prototypes
from objatlas.pipeline import cluster, cluster_link, findings, ingest, words
from objatlas.pipeline.cluster_exchange import KnownContents
from objatlas.store.catalogue import Catalogue, open_catalogue


@pytest.fixture(scope="module")
def processes(tmp_path_factory):
    processes = Dask(tmp_path_factory.mktemp("dask"))
    yield processes
    processes.stop()


@pytest.fixture
def dask(processes, monkeypatch):
    monkeypatch.setattr(cluster, "FEWEST_PER_TASK", 3)
    processes.staff()
    return processes


def state(project):
    with open_catalogue(project.path) as catalogue:
        settings, shards = catalogue.settings(), catalogue.shards()
    del settings["revision"]
    # Nothing is left that the catalogue does not name.
    assert {path.name for path in project.path.glob("shards/*")} == {name for name, *_ in shards}
    assert not list(project.path.glob("exchange-*"))
    masks = [np.asarray(project.mask(one), bool).tobytes() for one in project.objects]
    drawn = {path.name: path.read_bytes() for path in project.path.rglob("*.jpg")}
    return project.items, project.objects, project.vectors().tobytes(), masks, drawn, settings


@pytest.fixture
def alike(dask, tmp_path, monkeypatch):
    """Runs discover here and on the cluster, and checks that the two projects are equal."""

    def run(source, **options):
        discover = partial(objatlas.discover, source, progress=False, **options)
        local = discover(tmp_path / "local.atlas")
        with monkeypatch.context() as patch:  # The client must do none of the stages itself.
            patch.delattr(ingest, "_store")
            patch.delattr(findings, "_store")
            patch.delattr("objatlas.pipeline.choosing.chosen_cuts")
            patch.delattr(words.WordShards, "_store")
            if options.get("recipe") == "bof":
                patch.setattr(prototypes, "tally_here", None)
            shared = discover(tmp_path / "shared.atlas", scheduler=dask.address)
        assert shared.last_run == local.last_run
        assert state(shared) == state(local)
        return shared

    return run


def test_pictures_are_shared_out_and_no_pixels_travel(dask, alike, source, model, monkeypatch):
    (source / "broken.png").write_bytes(b"no picture")
    shutil.copy(source / "red/red000.png", source / "copy.png")
    sent, submit = [], cluster_link.Link._submit

    def overheard(link, function, item, **where):
        sent.append((item, future := submit(link, function, item, **where)))
        return future

    monkeypatch.setattr(cluster_link.Link, "_submit", overheard)
    dask.pop("OPENED")
    assert alike(source, model=model, size=56).last_run.encoded == 60
    assert all(int(opened) >= 3 for opened in dask.pop("OPENED"))
    traffic = [pickle.dumps((item, future.result())) for item, future in sent]
    assert max(map(len, traffic)) < 3000  # One picture has 9,216 bytes, and a task up to eight.
    assert not any(b"JFIF" in message for message in traffic)


def test_a_rerun_encodes_only_what_is_new_with_the_model_loaded_once(dask, alike, source, model):
    def count_loads():
        encoder = import_module("objatlas.features.dinov2").Encoder
        load, encoder.loads = encoder.__init__, []
        encoder.__init__ = lambda *given: encoder.loads.append(1) or load(*given)

    dask.client.run(count_loads)
    alike(source, model=model, size=42)
    (source / "red").rename(source / "crimson")
    write_pictures(source, ["gold"])
    assert alike(source, model=model, size=42).last_run.encoded == 20
    loads = dask.client.run(lambda: import_module("objatlas.features.dinov2").Encoder.loads)
    assert list(loads.values()) == [[1], [1]]


def test_given_boxes(alike, model, tmp_path):
    truth = write_scenes(tmp_path / "scenes", range(9))
    (boxes := tmp_path / "boxes.json").write_text(json.dumps(coco(truth)))
    assert len(alike(tmp_path / "scenes", model=model, size=56, boxes=boxes).objects) == 18


def test_found_objects(alike, default_model, tmp_path):
    write_scenes(tmp_path / "scenes", range(6))
    assert len(alike(tmp_path / "scenes", objects=True, size=112).objects) >= 6


@pytest.mark.parametrize("codebook", ["som", "kmeans"])
def test_words_and_their_codebook(alike, tmp_path, monkeypatch, codebook):
    monkeypatch.setattr(prototypes, "SHARD_ROWS", 700)
    monkeypatch.setattr(words, "_PICTURES_PER_SHARD", 10)
    source = write_textures(tmp_path / "textures", seeds=range(8))
    options = {"recipe": "bof", "resolution": 128, "codebook": codebook, "words": 80}
    assert alike(source, categories=3, **options).histograms().shape == (24, 80)


def test_constellations(alike, tmp_path):
    for name in list(EMBLEMS)[:2]:
        write_emblems(tmp_path / "emblems" / name, name, range(5))
    options = {"recipe": "constellation", "parts": 3, "segments": "none"}
    assert len(alike(tmp_path / "emblems", **options).objects) == 10


@pytest.mark.parametrize(
    ("hidden", "message"),
    [
        ("photos", "cannot see the source"),
        ("out.atlas", "cannot write to the project"),
        ("model", "No such file.*model/config.json"),
    ],
)
def test_a_worker_that_cannot_see_is_named(
    dask, discover, source, model, tmp_path, hidden, message
):
    model = shutil.copytree(model, tmp_path / "model")
    with dask.hiding(tmp_path / hidden) as worker, pytest.raises(ObjatlasError) as raised:
        discover(source, model=model, scheduler=dask.address)
    raised.match(f"{worker} .*{message}")
    assert not list(tmp_path.glob("out.atlas/exchange-*"))


def test_a_model_folder_is_not_sought_on_the_hub(dask, discover, source, model, monkeypatch):
    shutil.copytree(model, source.parent / "private/model")
    monkeypatch.chdir(source.parent)
    begin = cluster.Cluster.begin
    monkeypatch.setattr(cluster.Cluster, "begin", lambda it: shutil.rmtree("private") or begin(it))
    with pytest.raises(ObjatlasError, match=r"worker .* no model folder /.*private/model"):
        discover(source, model="private/model", scheduler=dask.address)


def test_a_file_that_only_a_worker_cannot_read_is_not_skipped(dask, discover, source):
    dask.set("HIDDEN", source / "green/green003.png")
    try:
        with pytest.raises(ObjatlasError, match=r"worker cannot read 'green/green003\.png'"):
            discover(source, scheduler=dask.address)
    finally:
        dask.pop("HIDDEN")
    assert {item.status for item in discover(source, scheduler=dask.address).items} == {"ok"}


def test_another_version_is_refused(dask, discover, source, tmp_path, monkeypatch):
    (other := tmp_path / "site/objatlas-0.0.1.dist-info").mkdir(parents=True)
    (other / "METADATA").write_text("Name: objatlas\nVersion: 0.0.1\n")
    site = str(other.parent)
    dask.client.run(lambda: sys.path.insert(0, site))
    try:
        with pytest.raises(ObjatlasError, match=r"worker tcp\S+ has objatlas 0\.0\.1: install"):
            discover(source, scheduler=dask.address)
    finally:
        dask.client.run(lambda: sys.path.remove(site))
    assert not (tmp_path / "out.atlas").exists()
    # Every task checks too, for a worker that joins later or was started before an upgrade.
    monkeypatch.setattr("objatlas.pipeline.cluster_worker.VERSION", "99")
    with pytest.raises(ObjatlasError, match="install 99 there"):
        discover(source, scheduler=dask.address)


def test_an_interrupted_client_resumes_anywhere(dask, discover, source, tmp_path, monkeypatch):
    add_shard, left = Catalogue.add_shard, [2, 1, 0]

    def interrupted(*arguments):
        if not left.pop(0):
            raise KeyboardInterrupt
        add_shard(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Catalogue, "add_shard", interrupted)
        patch.setattr(shutil, "rmtree", lambda *_, **__: None)  # as after a kill
        discover(source, scheduler=dask.address)
    assert list(tmp_path.glob("out.atlas/exchange-*/*"))
    dask.until(
        lambda: not any(dask.client.run(lambda dask_worker: dask_worker.active_keys).values())
    )
    resumed = discover(source)
    assert 0 < resumed.last_run.encoded < 60
    assert state(resumed) == state(discover(source, out=tmp_path / "unbroken"))


def test_the_death_of_a_worker_of_all_and_of_the_scheduler(
    dask, alike, discover, source, model, caplog, monkeypatch
):
    dask.set("SHARDS_LEFT", 2, count=1)
    unbroken = alike(source, model=model, size=56)
    assert sorted(worker.poll() or 0 for worker in dask.workers) == [-9, 0]

    monkeypatch.setattr(cluster_link, "REPLACING_SECONDS", 0)
    monkeypatch.setattr(cluster_link, "STARTING_SECONDS", 0)
    dask.set("SHARDS_LEFT", 3)
    with pytest.raises(ObjatlasError, match=r"no workers left.*same command"):
        discover(source, scheduler=dask.address)
    with pytest.raises(ObjatlasError, match="has no workers: start some"):
        discover(source, scheduler=dask.address)

    monkeypatch.setattr(cluster_link, "REPLACING_SECONDS", 60)
    monkeypatch.setattr(cluster_link, "CONNECT_SECONDS", 1)
    monkeypatch.setattr(cluster_link.Link, "_await_workers", lambda _: ["gone"])
    wait = cluster_link.wait
    monkeypatch.setattr(cluster_link, "wait", lambda *given: dask.scheduler.kill() or wait(*given))
    dask.client.close()
    with pytest.raises(ObjatlasError, match="lost the scheduler"):
        discover(source, scheduler=dask.address)
    assert "Traceback" not in caplog.text

    resumed = discover(source)
    assert 0 < resumed.last_run.encoded < 60
    assert state(resumed) == state(unbroken)


@pytest.mark.parametrize("listening", [False, True])
def test_an_unreachable_scheduler_is_one_line(source, model, capsys, monkeypatch, listening):
    monkeypatch.setattr(cluster_link, "CONNECT_SECONDS", 0.3)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if listening:
            silent.listen()
        address, out = f"127.0.0.1:{silent.getsockname()[1]}", source.parent / "out.atlas"
        command = "discover", source, "--out", out, "--model", model, "--scheduler", address
        assert main([str(word) for word in command]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert f"cannot reach a Dask scheduler at {address}" in line
    assert not out.exists()


def test_what_needs_no_connection_is_refused_at_once(discover, source, tmp_path, monkeypatch):
    for address in ("", "localhost", 8786, "pigeon://127.0.0.1:1"):
        with pytest.raises(UsageError, match="address"):
            discover(source, scheduler=address)
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ObjatlasError, match=r"pip install 'objatlas\[cluster\]'"):
        discover(source, scheduler="127.0.0.1:1")
    np.save(tmp_path / "vectors.npy", np.eye(3))
    with pytest.raises(UsageError, match="holds vectors"):
        discover(tmp_path / "vectors.npy", scheduler="127.0.0.1:1")


# NumPy's strings drop trailing zeros, and compare bytes that may be negative as characters.
contents = st.lists(st.sampled_from([0, 1, 255]), min_size=4, max_size=4).map(
    lambda b: bytes(4 * b)
)


@given(st.sets(contents), st.sets(contents))
def test_known_contents_answer_as_a_set(tmp_path_factory, held, asked):
    known = KnownContents(KnownContents.publish(tmp_path_factory.mktemp("known"), held))
    assert {content for content in held | asked if content in known} == held
