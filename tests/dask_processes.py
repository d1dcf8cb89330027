"""A real Dask scheduler and its workers, as processes on loopback."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager

from distributed import Client

# Through its environment, a worker can be made blind to a folder, or die as it finishes a shard.
SABOTEUR = """
import errno, os, signal, sys

def watch(event, arguments):
    if event == "open" and str(arguments[0]).startswith(os.environ.get("HIDDEN", "\\0")):
        raise FileNotFoundError(errno.ENOENT, "No such file or directory", arguments[0])
    if event == "open" and str(arguments[0]).endswith(".png"):
        os.environ["OPENED"] = str(int(os.environ.get("OPENED", 0)) + 1)
    if event == "os.rename" and "SHARDS_LEFT" in os.environ and "exchange-" in str(arguments[0]):
        os.environ["SHARDS_LEFT"] = str(int(os.environ["SHARDS_LEFT"]) - 1)
        if os.environ["SHARDS_LEFT"] == "0":
            os.kill(os.getpid(), signal.SIGKILL)

def dask_setup(worker):
    sys.addaudithook(watch)
"""
# Even with no dashboard, each process serves its health over HTTP, by default on every interface.
LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


class Dask:
    def __init__(self, folder):
        self.folder, self.scheduler, self.workers, self.client = folder, None, [], None

    def _start(self, *arguments):
        command = [sys.executable, "-m", "dask", *map(str, arguments), *LOOPBACK]
        with (self.folder / "dask.log").open("ab") as log:
            return subprocess.Popen(command, stdout=log, stderr=log, cwd=self.folder)

    def staff(self):
        """Start whatever is not running."""
        if not self.scheduler or self.scheduler.poll() is not None:
            self.stop()
            (file := self.folder / "scheduler.json").unlink(missing_ok=True)
            self.scheduler = self._start("scheduler", "--port", 0, "--scheduler-file", file)
            self.until(lambda: file.exists() and file.read_text().endswith("}"))
            self.address = json.loads(file.read_text())["address"]
            self.client = Client(self.address, set_as_default=False)
        self.workers = [worker for worker in self.workers if worker.poll() is None]
        while len(self.workers) < 2:
            options = "--no-nanny", "--nthreads", 1 + len(self.workers), "--memory-limit", 0
            scratch = "--local-directory", self.folder, "--preload", SABOTEUR
            self.workers.append(self._start("worker", self.address, *options, *scratch))
        self.until(lambda: len(self.client.nthreads()) == 2)

    def until(self, condition):
        due = time.monotonic() + 90
        while not condition():
            assert time.monotonic() < due, (self.folder / "dask.log").read_text()
            time.sleep(0.05)

    def stop(self):
        processes = [process for process in (*self.workers, self.scheduler) if process]
        try:
            if self.client:
                self.client.close()
        finally:
            for process in processes:
                process.kill()
                process.wait()

    def set(self, name, value, count=2):
        """Returns the workers that now have the variable."""
        workers = sorted(self.client.nthreads())[:count]
        self.client.run(lambda: os.environ.update({name: str(value)}), workers=workers)
        return workers

    def pop(self, name):
        return list(self.client.run(lambda: os.environ.pop(name, None)).values())

    @contextmanager
    def hiding(self, path):
        """From one worker, whose address it yields."""
        try:
            yield self.set("HIDDEN", path, 1)[0]
        finally:
            self.pop("HIDDEN")
