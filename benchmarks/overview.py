"""Times every feature through the command, Python and the atlas, beside its peer, as one table."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from common import ask, folders, run_process, wait_for
from overview_jobs import SCHEDULER, Job, all_jobs

HERE = Path(__file__).resolve().parent
COLUMNS = "Job", "Size", "Peer", "Command", "Python", "Again", "Atlas", "MB", "First run"
SHORT = 2.0  # seconds, under which the best of three runs counts
AGAIN = """
import pathlib, time
start = time.perf_counter()
{}
pathlib.Path("again").write_text(str(time.perf_counter() - start))"""

CLUSTER = """
import os, sys
from distributed import LocalCluster
loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
with LocalCluster(n_workers=os.cpu_count(), threads_per_worker=1, **loopback) as started:
    print(started.scheduler_address, flush=True)
    sys.stdin.read()"""


class Timed(NamedTuple):
    seconds: float
    megabytes: float
    again: float = 0.0  # the seconds of a second call, which are not among the first


def reset(copied: str | None = None) -> None:
    for path in Path().glob("out*"):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    if copied:
        shutil.copytree(copied, "out")
    os.sync()  # or writing that out would slow what is timed


def best(run: Callable[[], Timed], copied: str | None = None, least: int = 1) -> Timed:
    runs: list[Timed] = []
    while len(runs) < least or (len(runs) < 3 and min(runs).seconds < SHORT):
        reset(copied)
        runs.append(run())
    return min(runs)


@contextmanager
def viewing(project: str) -> Iterator[tuple[subprocess.Popen, str]]:
    command = sys.executable, "-m", "objatlas", "view", project, "--port", "0", "--no-browser"
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            yield server, server.stdout.readline().decode().strip()
        finally:
            server.kill()


def run_command(job: Job) -> Timed:
    name, *arguments = job.command.split()
    if name != "view":
        return run_program(False, "-m", "objatlas", name, *arguments)
    start = time.perf_counter()
    with viewing(*arguments) as (server, url):
        ask(f"{url}api/map.json")
        seconds = time.perf_counter() - start
        server.kill()
        return Timed(seconds, wait_for(server)[1])


def run_program(again: bool, *arguments: object) -> Timed:
    seconds, megabytes = run_process(*arguments)
    second = float(Path("again").read_text()) if again else 0.0
    return Timed(seconds - second, megabytes, second)


def run_python(job: Job) -> Timed:
    more = AGAIN.format(job.python.splitlines()[-1]) * job.again
    return run_program(job.again, "-c", f"import objatlas\n{job.python}{more}")


@cache
def run_peer(line: str, again: bool, first: bool) -> Timed:
    """A peer's first input runs twice, so that it too has compiled and read its libraries."""
    script, *arguments = line.split() + ["--again"] * again
    return best(partial(run_program, again, HERE / script, *arguments), least=1 + first)


@contextmanager
def with_cluster(job: Job) -> Iterator[Job]:
    if SCHEDULER not in job.python:
        yield job
        return
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", CLUSTER], **pipes) as cluster:
        address = cluster.stdout.readline().decode().strip()
        command, python = (text.replace(SCHEDULER, address) for text in (job.command, job.python))
        job = replace(job, command=command, python=python)
        best(partial(run_command, job))  # Workers load the model once.
        yield job


def duration(seconds: float, peer: float = 0.0) -> str:
    text = f"{seconds:.{2 if seconds < 1 else 1 if seconds < 100 else 0}f} s"
    text = f"{1000 * seconds:.0f} ms" if seconds < 0.1 else text
    return f"{text} ({peer / seconds:.{1 if peer > seconds else 2}f})" if peer else text


def row(job: Job, first: bool) -> list[str]:
    """`first` says that this is the job's smaller input, on which its kernels are compiled."""
    peer, cells = run_peer(job.peer[1], job.again, first), dict.fromkeys(COLUMNS, "")
    compiled = Path("compiled").resolve()
    with with_cluster(job) as job, patch.dict(os.environ, NUMBA_CACHE_DIR=str(compiled)):
        runs = {"Command": partial(run_command, job)} if job.command else {}
        runs["Python"] = partial(run_python, job)
        if first:
            shutil.rmtree(compiled, ignore_errors=True)
            reset(job.copied)
            cold = next(iter(runs.values()))().seconds
            cells["First run"] = duration(cold) if any(compiled.rglob("*.nbi")) else ""
        ours = {interface: best(run, job.copied) for interface, run in runs.items()}
        if job.atlas:
            reset(job.copied)
            with viewing(job.atlas[0]) as (_, url):
                times = sorted(job.atlas[1](url) for _ in range(5))
            cells["Atlas"] = duration(times[2] / 1000)
    cells |= {interface: duration(run.seconds, peer.seconds) for interface, run in ours.items()}
    cells["Job"], cells["Size"] = job.name * first, job.size
    cells["Peer"] = f"{job.peer[0]}: " * first + duration(peer.seconds)
    cells["Again"] = duration(ours["Python"].again, peer.again) if job.again else ""
    cells["MB"] = f"{next(iter(ours.values())).megabytes:,.0f} ({peer.megabytes:,.0f})"
    return list(cells.values())


def main() -> None:
    parser = folders(__doc__)
    parser.add_argument("--only", nargs="+", default=[""], help="words in the jobs' names")
    parser.add_argument("--seed", type=int, default=1, help="draws the inputs")
    given = parser.parse_args()
    data, work = given.data.resolve(), given.work.resolve()
    if not ((inputs := work / f"overview-{given.seed}") / "complete").exists():
        # In a process of its own, since a child's peak memory starts from its parent's.
        run_process(HERE / "overview_inputs.py", "--data", data, "--work", work, inputs, given.seed)
    os.chdir(inputs)
    print("|", " | ".join(COLUMNS), "|\n" + "|---" * len(COLUMNS) + "|")
    name = None
    for job in all_jobs():
        if any(word in job.name for word in given.only):
            print("|", " | ".join(row(job, first=job.name != name)), "|", flush=True)
            name = job.name


if __name__ == "__main__":
    main()
