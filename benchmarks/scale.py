"""Up to a million rows on one machine: time, memory, recall, accuracy and rare categories."""

import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing import get_context
from pathlib import Path
from resource import RUSAGE_SELF, getrusage
from unittest.mock import patch

import numpy as np
from common import Measured, ask, folders, megabytes, run_process
from large_inputs import Drawn, Real
from large_project import large_project, project_paths
from speed import show

import objatlas
from objatlas.categories.space import Space
from objatlas.core.threads import serial_algebra
from objatlas.metrics.clustering import clustering_scores
from objatlas.numeric.approximate import near, near_neighbours
from objatlas.numeric.blocks import spread_rows
from objatlas.numeric.nearest import neighbours

SIZES = [30_000, 100_000, 300_000, 1_000_000]
MOST_EXACT = 100_000
SIDE = 48  # pixels, so that a million pictures take little disk
COMMAND = "-m", "objatlas"
SCAN = "import sys, pathlib, objatlas.pipeline.scan as s; s.scan(pathlib.Path(sys.argv[1]))"
FIT = "import sys, numpy, objatlas; objatlas.AutoCluster().fit(numpy.load(sys.argv[1]))"


def scores(drawn: Drawn, found: np.ndarray) -> str:
    """A rare class is found if some category holds most of it, and is mostly of it."""
    sizes, rare = np.bincount(found), 0
    for label in drawn.rare:
        shared = np.bincount(found[drawn.labels == label], minlength=1)
        rare += 2 * shared.max() > max(shared.sum(), sizes[shared.argmax()])
    accuracy = clustering_scores(drawn.labels, found)["matched_accuracy"]
    return (
        f"{len(sizes)} categories, accuracy {accuracy:.3f}, {rare} of {len(drawn.rare)} rare ones"
    )


@contextmanager
def all_exact() -> Iterator[None]:
    """As for a small collection: no approximate search, no sample, and none for rare categories."""
    with ExitStack() as stack:
        for name, module in list(sys.modules.items()):
            if name.startswith("objatlas.") and "MANY_ROWS" in vars(module):
                stack.enter_context(patch.object(module, "MANY_ROWS", sys.maxsize))
        yield


def apart(function: Callable, *arguments: object) -> None:
    """In its own process, since a child's peak memory counts from that of its parent."""
    process = get_context("spawn").Process(target=function, args=arguments)
    process.start()
    process.join()
    if process.exitcode:
        raise RuntimeError(f"{function.__name__} ended with status {process.exitcode}")


class Bench:
    def __init__(self, data: Path, work: Path, sizes: list[int]) -> None:
        work.mkdir(parents=True, exist_ok=True)
        self.real, self.work, self.sizes = Real.load(data, work), work, sorted(sizes)

    def inputs(self) -> None:
        """How closely drawn vectors are as hard as real ones, at the same number."""
        real = self.real
        drawn = real.draw(len(real.labels), rare_classes=0)
        for name, some in {"real": real, "drawn": drawn}.items():
            others, distances = neighbours(some.vectors, 10)
            found = objatlas.AutoCluster().fit_predict(some.vectors)
            print(
                f"{name}: {(some.labels[others] == some.labels[:, None]).mean():.3f} of neighbours "
                f"share the class, at {distances.mean():.2f}; {found.max() + 1} categories, "
                f"accuracy {clustering_scores(some.labels, found)['matched_accuracy']:.3f}"
            )

    def discover(self) -> None:
        times: dict[int, Measured] = {}
        for size in self.sizes:
            shutil.rmtree(out := self.work / f"drawn-{size}.atlas", ignore_errors=True)
            apart(self._file, size)
            times[size] = run_process(*COMMAND, "discover", self._file(size), "--out", out)
            show(f"discover, {size} vectors", times[size])
            apart(self._score, size, out)
            if tenth := times.get(size / 10):
                print(f"  {times[size].seconds / tenth.seconds:.1f} times as long as a tenth")

    def estimator(self) -> None:
        for size in self.sizes:
            apart(self._file, size)
            show(f"AutoCluster, {size} vectors", run_process("-c", FIT, self._file(size)))

    def _file(self, size: int) -> Path:
        return self.real.drawn_file(size, self.work)[0]

    def _score(self, size: int, project: Path) -> None:
        found = np.array([item.category for item in objatlas.open(project).items])
        print(f"  {scores(self.real.drawn_file(size, self.work)[1], found)}")

    def recall(self) -> None:
        for size in self.sizes:
            vectors = np.load(self._file(size))
            with serial_algebra():
                points, rows = Space.fit(vectors).embed(vectors), spread_rows(size, 2000)
                found = near_neighbours(points, 10)[0][rows]
                true = near(points[rows], points, 11)[0][:, 1:]  # exact, for so few
            share = (true[:, :, None] == found[:, None]).any(2).mean()
            print(f"recall of 10 neighbours, {size} vectors: {share:.3f}", flush=True)

    def exact(self) -> None:
        for size in (size for size in self.sizes if size <= MOST_EXACT):
            drawn, estimator = self.real.drawn_file(size, self.work)[1], objatlas.AutoCluster()
            print(f"{size} vectors: {scores(drawn, estimator.fit_predict(drawn.vectors))}")
            with all_exact():
                print(f"  all exact: {scores(drawn, estimator.fit_predict(drawn.vectors))}")

    def project(self) -> None:
        """Commands on a finished project of the largest size, of pictures."""
        apart(self._pictures)
        source, out = project_paths(self.sizes[-1], SIDE, self.work)
        shutil.rmtree(to := self.work / "exported", ignore_errors=True)
        to.mkdir()
        runs = {
            "scan": ("-c", SCAN, source),
            "discover again, with all done": (*COMMAND, "discover", source, "--out", out),
            "search": (*COMMAND, "search", out, self.real.paths[0]),
        }
        for format in ("csv", "parquet"):
            runs[format] = (*COMMAND, "export", out, "--format", format, "--to", to / format)
        for name, arguments in runs.items():
            show(f"{name}, {self.sizes[-1]} pictures", run_process(*arguments))
        shutil.rmtree(to)
        apart(self._atlas, out)

    def _pictures(self) -> None:
        large_project(self.real, self.sizes[-1], SIDE, self.work)

    def _atlas(self, project: Path) -> None:
        start = time.perf_counter()
        with objatlas.open(project).serve(0) as atlas:
            print(f"the atlas starts in {time.perf_counter() - start:.1f} s")
            api = f"{atlas.url}api/"
            first, second = (c["id"] for c in ask(f"{api}overview.json")[1]["categories"][:2])
            page = f"{api}lists/category-{second}-doubtful/0.json"
            taken, listed = ask(page)
            print(f"  a page of members: {taken:.0f} ms")
            shown = [member["id"] for member in listed["members"]]
            for name, request in {
                "the map": (f"{api}map.json",),
                "a move": (f"{api}edits", {"op": "move", "members": shown, "category": first}),
                "undoing it": (f"{api}edits", {"op": "undo"}),
                "the first search": (f"{api}search", {"member": shown[0]}),
                "the next": (f"{api}search", {"member": shown[1]}),
            }.items():
                print(f"  {name}: {ask(*request)[0]:.0f} ms")
        print(f"  peak memory: {megabytes(getrusage(RUSAGE_SELF)):.0f} MB")


if __name__ == "__main__":
    parts = ["discover", "project", "estimator", "recall", "exact", "inputs"]
    parser = folders(__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES)
    arguments = parser.parse_args()
    bench = Bench(arguments.data, arguments.work, arguments.sizes)
    for part in arguments.parts:
        apart(getattr(bench, part))
