"""What the benchmarks share."""

import argparse
import json
import os
import platform
import shutil
import subprocess
import sys
import time
import urllib.request
from pathlib import Path
from resource import struct_rusage
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, NamedTuple

import objatlas

if TYPE_CHECKING:  # Their memory would count as that of every process which is timed.
    import numpy as np


class Measured(NamedTuple):
    seconds: float
    megabytes: float


def folders(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    parser.add_argument("--work", type=Path, required=True, help="scratch space and caches")
    return parser


def link_folder(paths: list[Path], folder: Path) -> Path:
    """A flat folder of links with numbers for names, so that no name gives a class away."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for number, path in enumerate(paths):
        (folder / f"{number:06}{path.suffix}").symlink_to(path.resolve())
    return folder


def discover_cached(paths: list[Path], work: Path, **options: object) -> "objatlas.Project":
    """The product's own path. All collections share one project, so a picture is encoded once."""
    source = link_folder(paths, work / "links")
    return objatlas.discover(source, work / "suite.atlas", regroup=True, progress=False, **options)


def our_vectors(paths: list[Path], work: Path) -> "dict[Path, np.ndarray]":
    return dict(zip(paths, discover_cached(paths, work).vectors(), strict=True))


def run_process(*arguments: object) -> Measured:
    """Wall time and peak memory of a whole Python process."""
    with TemporaryFile() as log:
        start = time.perf_counter()
        command = [sys.executable, *map(str, arguments)]
        status, peak = wait_for(subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=log))
        if status:
            log.seek(0)
            raise RuntimeError(f"{arguments} failed: {log.read()[-2000:].decode(errors='replace')}")
        return Measured(time.perf_counter() - start, peak)


def wait_for(process: subprocess.Popen) -> tuple[int, float]:
    """Its exit status, and its peak memory."""
    _, process.returncode, usage = os.wait4(process.pid, 0)
    return process.returncode, megabytes(usage)


def megabytes(usage: struct_rusage) -> float:
    return usage.ru_maxrss * (1 if platform.system() == "Darwin" else 1024) / 1e6


def ask(url: str, body: dict | bytes | None = None) -> tuple[float, dict]:
    """The milliseconds that the atlas takes, and its answer. Bytes are a picture."""
    data, kind = body, "image/jpeg"
    if isinstance(body, dict):
        data, kind = json.dumps(body).encode(), "application/json"
    headers = {"X-Objatlas": "1", "Content-Type": kind}
    request, start = urllib.request.Request(url, data, headers), time.perf_counter()
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
        answer = json.load(response)
    return 1000 * (time.perf_counter() - start), answer
