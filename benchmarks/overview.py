"""Times every feature through the command, Python and the atlas, beside its peer, as one table."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from unittest.mock import patch

from common import Measured, ask, folders, run_process, wait_for
from overview_jobs import Job, all_jobs

HERE = Path(__file__).resolve().parent
COLUMNS = "Job", "Size", "Peer", "Command", "Python", "Again", "Atlas", "Memory", "First run"
SHORT = 2.0  # seconds, under which the best of three runs counts
AGAIN = """
import pathlib, time
start = time.perf_counter()
{}
pathlib.Path("again").write_text(str(time.perf_counter() - start))"""


def reset(copied: str | None = None) -> None:
    for path in Path().glob("out*"):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    if copied:
        shutil.copytree(copied, "out")
    os.sync()  # or writing that out would slow what is timed


def best(run: Callable[[], Measured], copied: str | None = None, least: int = 1) -> Measured:
    runs: list[Measured] = []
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


def run_command(job: Job) -> Measured:
    name, *arguments = job.command.split()
    if name != "view":
        return run_process("-m", "objatlas", name, *arguments)
    start = time.perf_counter()
    with viewing(*arguments) as (server, url):
        ask(f"{url}api/map.json")
        seconds = time.perf_counter() - start
        server.kill()
        return Measured(seconds, wait_for(server)[1])


def run_python(job: Job) -> Measured:
    more = AGAIN.format(job.python.splitlines()[-1]) * job.again
    seconds, megabytes = run_process("-c", f"import objatlas\n{job.python}{more}")
    return Measured(seconds - (second_call() if job.again else 0), megabytes)


def second_call() -> float:
    return float(Path("again").read_text())


@cache
def run_peer(line: str, first: bool) -> Measured:
    """A peer's first input runs twice, so that it too has compiled and read its libraries."""
    script, *arguments = line.split()
    return best(partial(run_process, HERE / script, *arguments), least=1 + first)


def duration(seconds: float) -> str:
    if seconds < 0.1:
        return f"{1000 * seconds:.0f} ms"
    return f"{seconds:.{2 if seconds < 1 else 1 if seconds < 100 else 0}f} s"


def row(job: Job, first: bool) -> list[str]:
    """`first` says that this is the job's smaller input, on which its kernels are compiled."""
    peer, cells = run_peer(job.peer[1], first), dict.fromkeys(COLUMNS, "")
    runs = {"Command": partial(run_command, job)} if job.command else {}
    runs["Python"] = partial(run_python, job)
    with patch.dict(os.environ, NUMBA_CACHE_DIR=str(compiled := Path("compiled").resolve())):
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
    for interface, (seconds, _) in ours.items():
        ratio = peer.seconds / seconds
        cells[interface] = f"{duration(seconds)} ({ratio:.{1 if ratio > 0.95 else 2}f})"
    cells["Job"], cells["Size"] = job.name * first, job.size
    cells["Peer"] = f"{job.peer[0]}: " * first + duration(peer.seconds)
    cells["Again"] = duration(second_call()) if job.again else ""
    cells["Memory"] = f"{max(m for _, m in ours.values()):,.0f} ({peer.megabytes:,.0f})"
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
