"""Search by blobs: building the index, and queries through the command, Python and the atlas.

The baseline is the simplest search by colour: one OpenCV histogram a picture, with the same bins
and threads. Blobs do not depend on the recipe, so the projects are made at the smallest size.
"""

import hashlib
import logging
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
from atlas import ask
from common import folders, link_folder, run_process

import objatlas
from objatlas.core.options import Running
from objatlas.pipeline.blob_shards import BlobShards
from objatlas.store.folder import writing
from objatlas.store.records import Encoded, Entry
from objatlas.store.shards import Shards

QUERIES, LARGE = 20, 100_000


def milliseconds(function, *arguments, **options) -> float:
    start = time.perf_counter()
    function(*arguments, **options)
    return 1000 * (time.perf_counter() - start)


def copy_of(project: Path, name: str) -> Path:
    shutil.rmtree(copy := project.with_name(f"{name}.atlas"), ignore_errors=True)
    return shutil.copytree(project, copy)


def unindexed(paths: list[Path], work: Path) -> Path:
    if not (out := work / f"{len(paths)}.atlas").exists():
        source = link_folder(paths, work / str(len(paths)))
        objatlas.discover(source, out, size=28, categories=10, progress=False)
    return out


def baseline(paths: list[Path]) -> None:
    def histogram(path: Path) -> np.ndarray:
        lab = cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2Lab)
        counts = cv2.calcHist([lab], [0, 1, 2], None, [5, 10, 10], [0, 256, 28, 228, 28, 228])
        return np.sqrt(counts.ravel() / counts.sum())

    start = time.perf_counter()
    with ThreadPoolExecutor(Running().threads) as pool:
        rows = np.array(list(pool.map(histogram, paths)))
    rate = len(paths) / (time.perf_counter() - start)
    times = [milliseconds(lambda p: np.argsort(-rows @ histogram(p)), p) for p in paths[:QUERIES]]
    print(f"  baseline: {rate:.0f} pictures/s, then {np.median(times):.1f} ms a query")


def command(project: Path, picture: str) -> float:
    return run_process("-m", "objatlas", "search", project, picture, "--by", "blobs").seconds


def size_of(project: Path) -> int:
    return sum(file.stat().st_size for file in (project / "shards").iterdir())


def indexing(project: Path, count: int) -> None:
    before, seconds = size_of(project), command(project, "000000.jpg")
    rate, each = count / seconds, (size_of(project) - before) / count / 1000
    print(f"  the command that indexes: {seconds:.1f} s, {rate:.1f} pictures/s, {each:.1f} KB each")


def atlas_query(url: str, picture: bytes, **choice) -> None:
    while "indexing" in ask(f"{url}api/blobs", {"picture": picture.hex(), **choice})[1]:
        pass


def queries(folder: Path, outside: Path) -> None:
    print(f"  a later command: {command(folder, '000001.jpg'):.2f} s")
    project = objatlas.open(folder)
    contents = dict(list(project._result.contents.items())[:QUERIES])

    def report(name, query, pictures):
        first = milliseconds(query, pictures[0])
        whole, one = (
            np.median([milliseconds(query, picture, **choice) for picture in pictures])
            for choice in ({}, {"blobs": [0]})
        )
        print(f"  {name}: first {first:.0f} ms, then {whole:.0f} ms, or {one:.0f} ms by one blob")

    def search(picture, **choice):
        return project.search(picture, by="blobs", **choice)

    report("Python, 10 hits", search, list(contents))
    print(f"  by an outside picture: {min(milliseconds(search, outside) for _ in range(3)):.0f} ms")
    with objatlas.open(folder).serve(0) as atlas:
        pictures = list(contents.values())
        report("atlas, 60 hits", lambda p, **choice: atlas_query(atlas.url, p, **choice), pictures)


def edits_while_indexing(folder: Path) -> None:
    project = objatlas.open(folder)
    search = {"picture": project._result.contents["000000.jpg"].hex()}
    with project.serve(0) as atlas:

        def edits(word: str) -> str:
            names = ({"op": "name", "category": 0, "name": f"{word} {n}"} for n in range(40))
            times = [ask(f"{atlas.url}api/edits", name)[0] for name in names]
            return f"median {np.median(times):.0f} ms, slowest {max(times):.0f} ms"

        print(f"  an edit in an idle atlas: {edits('idle')}")
        ask(f"{atlas.url}api/blobs", search)
        print(f"  an edit while it indexes: {edits('busy')}")
        assert "indexing" in ask(f"{atlas.url}api/blobs", search)[1]
        print(f"  stopping it then: {milliseconds(atlas.close):.0f} ms")


def repeated(indexed: Path) -> Path:
    """Finding so many pictures' blobs would take an hour, so those of a few are repeated."""
    project = objatlas.open(copy_of(indexed, "repeated"))
    shards, entries = BlobShards(project.path), list(project._result.entries)
    records, assignments = [shards[e.content] for e in entries], dict(project._result.assignments)
    for number in range(len(entries), LARGE):
        content = hashlib.sha256(b"%d" % number).digest()[:16]
        like = records[number % len(records)]
        shards.keep(like._replace(content=content))
        entries.append(Entry(f"{number:06}.jpg", content))
        assignments[content] = assignments[like.content]._replace(original=content)
        if len(shards.unsaved) >= max(25, number / 100):  # as often as indexing saves
            shards.save()
    shards.save()
    with writing(project.path) as catalogue, catalogue.transaction():
        thumbnail = project._stored.thumbnail(entries[0].content)
        Shards(project.path, catalogue, project._result.settings["encoding"]).add(
            [Encoded(e.content, np.zeros(1), thumbnail, 1, 1) for e in entries[len(records) :]], ""
        )
        catalogue.replace_entries(entries)
        catalogue.replace_assignments(assignments)
    return project.path


if __name__ == "__main__":
    parser = folders(__doc__)
    parser.add_argument("--most", type=int, default=2000, help="pictures of Caltech-101")
    parser.add_argument("--large", action="store_true", help=f"also query {LARGE} pictures")
    arguments = parser.parse_args()
    corel, caltech = (sorted((arguments.data / n).rglob("*.jpg")) for n in ("corel", "caltech101"))
    work = arguments.work / "blobs"
    fresh = unindexed(corel, work)
    objatlas.open(fresh).blobs(corel[0])  # Its kernels are compiled once, and then cached.
    for paths, outside in ((caltech[: arguments.most], corel[0]), (corel, caltech[0])):
        print(f"{len(paths)} pictures")
        baseline(paths)
        indexing(indexed := copy_of(unindexed(paths, work), "indexed"), len(paths))
        queries(indexed, outside)
    edits_while_indexing(copy_of(fresh, "edited"))
    if arguments.large:
        print(f"{LARGE} pictures")
        logging.disable()  # Most of its hits have no file.
        queries(repeated(indexed), caltech[0])
