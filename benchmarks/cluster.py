"""What a Dask cluster costs beside a local run, on the same cores; and each recipe's rates."""

import shutil
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
from common import folders, link_folder
from distributed import Client, LocalCluster
from suite import HEADLINE

import objatlas
from objatlas.core.options import Running
from objatlas.pipeline.ingest import ingest_pictures

RECIPES = {
    "dino": (600, {}),
    "objects": (60, {"objects": True}),
    "bof": (200, {"recipe": "bof"}),
    "constellation": (40, {"recipe": "constellation"}),
}
WARM_UP = 34  # pictures: enough for a task on each of two workers


def clocks(client: Client) -> np.ndarray:
    """The wall, then the processor time of the workers, the scheduler and the client."""
    workers = sum(client.run(time.process_time).values())
    scheduler = client.run_on_scheduler(time.thread_time)  # It is a thread of this process.
    return np.array([time.perf_counter(), workers, scheduler, time.process_time() - scheduler])


def measure(client: Client, source: Path, out: Path, **options: object) -> np.ndarray:
    """The `clocks` of a whole run, then the client's time while the pictures were read."""
    reading = []

    def timed(*arguments: object) -> object:
        start, result = clocks(client), ingest_pictures(*arguments)
        reading.append((clocks(client) - start)[-1])
        return result

    shutil.rmtree(out, ignore_errors=True)
    before = clocks(client)
    with patch("objatlas.pipeline.discover.ingest_pictures", timed):
        objatlas.discover(source, out, progress=False, **options)
    return np.append(clocks(client) - before, reading)


def compare(client: Client, name: str, pictures: list[Path], work: Path) -> None:
    (count, options), address = RECIPES[name], client.scheduler.address
    here, there = work / "local.atlas", work / "cluster.atlas"
    for some in (WARM_UP, count):  # The first loads models and compiles kernels.
        source = link_folder(pictures[:some], work / "cluster-links")
        local = measure(client, source, here, **options)
        shared = measure(client, source, there, scheduler=address, **options)
    ours, theirs = objatlas.open(here), objatlas.open(there)
    same = ours.items == theirs.items and np.array_equal(ours.vectors(), theirs.vectors())
    stored = sum(path.stat().st_size for path in there.glob("shards/*"))
    times = (f"{1000 * seconds / count:.2f}" for seconds in (local[3], *shared[1:]))
    walls = f"{local[0]:.1f}", f"{shared[0]:.1f}"
    print(name, count, *walls, *times, f"{stored / count / 1000:.1f}", same, sep=" | ", flush=True)


def main() -> None:
    parser = folders(__doc__)
    parser.add_argument("--recipes", nargs="+", choices=RECIPES, default=list(RECIPES))
    given = parser.parse_args()
    pictures = sorted((given.data / HEADLINE["caltech101"]).glob("*/*"))
    pictures = [pictures[i] for i in np.random.default_rng(0).permutation(len(pictures))]
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=Running().threads, threads_per_worker=1, **loopback) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        print(
            "recipe | pictures | wall s: local | cluster | processor ms a picture: local | "
            "workers | scheduler | client | of that, while reading | KB a picture | same result"
        )
        for name in given.recipes:
            compare(client, name, pictures, given.work)


if __name__ == "__main__":
    main()
