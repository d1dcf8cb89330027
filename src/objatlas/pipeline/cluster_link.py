"""The connection to a Dask scheduler. Every way in which it fails ends in a clear error."""

import asyncio
import logging
import time
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from importlib.metadata import PackageNotFoundError, version
from itertools import islice
from typing import Any

from objatlas.core.errors import ObjatlasError, UsageError
from objatlas.core.threads import Item, Result, thread_pool
from objatlas.pipeline.cluster_worker import refuse_other_version

CONNECT_SECONDS = 5.0
# How long to wait for the first worker, and later for one to replace the last.
STARTING_SECONDS, REPLACING_SECONDS = 15.0, 120.0
_TASKS_PER_WORKER = 2  # One runs while the other travels.
_WATCH_SECONDS = 1.0
_SENDING_LOG = logging.getLogger("distributed.batched")
_RESUME = "then run the same command again, which carries on from here"


async def _greet(address: str) -> None:
    """Dask's client would wait for ever on a port that accepts a connection and says nothing."""
    from distributed import Security
    from distributed.comm import connect

    async with asyncio.timeout(CONNECT_SECONDS):
        comm = await connect(address, **Security().get_connection_args("client"))
        await comm.close()


class Link:
    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise ObjatlasError(
                "--scheduler needs Dask: install it with pip install 'objatlas[cluster]'"
            ) from error
        self.address = address
        try:
            with thread_pool(1) as aside:  # A notebook's own thread has an event loop already.
                aside.submit(asyncio.run, _greet(address)).result()
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except ValueError as error:
            raise UsageError(f"{address!r} is not a scheduler's address ({error})") from error
        except Exception as error:  # Whatever else listens there may answer anything.
            raise ObjatlasError(
                f"cannot reach a Dask scheduler at {address} ({str(error) or 'no answer'}): check "
                "the address, and that dask scheduler runs there"
            ) from error
        # Sending to a scheduler that has just died logs a traceback, as mere information.
        self._only_problems = lambda record: record.levelno > logging.INFO
        _SENDING_LOG.addFilter(self._only_problems)
        self._executor: Executor = self._client.get_executor(pure=False)
        try:
            self.workers = self._await_workers()
            self._ask(self._check_versions)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """The scheduler then drops the tasks that have not started."""
        # A client that is closed while it seeks a lost scheduler logs a long traceback.
        log = logging.getLogger("distributed.client")
        was_disabled, log.disabled = log.disabled, True
        try:
            self._client.close()
        finally:
            log.disabled = was_disabled
            _SENDING_LOG.removeFilter(self._only_problems)

    def _lost(self) -> ObjatlasError:
        return ObjatlasError(f"lost the scheduler at {self.address}: start it again, {_RESUME}")

    def _ask(self, question: Callable[[], Result]) -> Result:
        if self._client.status != "running":
            raise self._lost()
        try:
            return question()
        except (OSError, AttributeError) as error:  # A client that is cut off has no scheduler.
            raise self._lost() from error

    def _await_workers(self) -> list[str]:
        due = time.monotonic() + STARTING_SECONDS
        while not (workers := list(self._ask(self._client.nthreads))):
            if time.monotonic() > due:
                raise ObjatlasError(
                    f"the scheduler at {self.address} has no workers: start some with "
                    f"dask worker {self.address}"
                )
            time.sleep(0.1)
        return workers

    def _check_versions(self) -> None:
        """With nothing of ours, which a machine without objatlas could not even receive."""
        try:
            self._client.run_on_scheduler(version, "objatlas")
        except PackageNotFoundError:
            raise ObjatlasError(
                f"the scheduler at {self.address} has no objatlas: install it there"
            ) from None
        for worker, found in self._client.run(version, "objatlas", on_error="return").items():
            if not isinstance(found, OSError):  # It has just died, which is no reason to stop.
                theirs = found if isinstance(found, str) else None
                refuse_other_version(f"the worker {worker}", theirs, version("objatlas"))

    def on_each_worker(self, function: Callable[[Item], object], item: Item) -> None:
        places = ({"workers": [worker], "allow_other_workers": True} for worker in self.workers)
        list(self._results(self._submit(function, item, **place) for place in places))

    def unordered(
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Generator[Result]:
        """Dask runs the task of a worker that dies on another."""
        return self._results(self._submit(function, item) for item in items)

    def _submit(
        self, function: Callable[..., Result], item: object, **where: Any
    ) -> Future[Result]:
        return self._ask(lambda: self._executor.submit(function, item, **where))

    def _results(self, futures: Iterable[Future[Result]]) -> Generator[Result]:
        """It draws on `futures` only as far as keeps the workers busy, however many join."""
        waiting = iter(futures)
        running: set[Future[Result]] = set()
        watched = active = time.monotonic()
        while True:
            room = max(_TASKS_PER_WORKER * max(len(self.workers), 1) - len(running), 0)
            running.update(islice(waiting, room))
            if not running:
                return
            done, running = wait(running, _WATCH_SECONDS, FIRST_COMPLETED)
            # What succeeded is kept, even if a task beside it failed.
            for future in sorted(done, key=lambda f: f.cancelled() or f.exception() is not None):
                yield self._result(future)
                active = time.monotonic()
            if (now := time.monotonic()) >= watched + _WATCH_SECONDS:
                self.workers, watched = list(self._ask(self._client.nthreads)), now
                if any(self._ask(self._client.processing).values()):
                    active = now
                elif now > active + REPLACING_SECONDS:
                    raise ObjatlasError(
                        f"the scheduler at {self.address} has no workers left that take tasks: "
                        f"start some, {_RESUME}"
                    )

    def _result(self, future: Future[Result]) -> Result:
        from distributed import KilledWorker

        if future.cancelled():
            raise self._lost()
        try:
            return future.result()
        except ImportError as error:  # One that joined later was not checked.
            raise ObjatlasError(
                f"a worker lacks a package ({error}): install objatlas there, {_RESUME}"
            ) from error
        except KilledWorker as error:
            raise ObjatlasError(
                "one task has killed several workers, perhaps for lack of memory: see their logs, "
                f"raise their --memory-limit or lower --max-pixels, {_RESUME}"
            ) from error
