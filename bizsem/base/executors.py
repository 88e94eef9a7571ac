"""Run many tasks on local processes or on a Dask cluster.

Either way a task runs in a `ProcessPool`, so a task that raises, hangs or kills its process costs only itself.
Dask alone would repeat such a task, and blame its neighbours too.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import math
import pickle
import queue
import re
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol, TypeVar

from bizsem.base.cache import code_digest
from bizsem.base.cancellation import stop_if_cancelled
from bizsem.base.diagnostics import UsageError, usage_error
from bizsem.base.pool import Crash, ProcessPool, SetUp, cores, do_shared
from bizsem.base.version import __version__
from bizsem.base.workers import POLL_SECONDS

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_JOBS = 256
_ADDRESS = re.compile(r"(?:(?:tcp|tls|wss?)://)?(?:[\w.-]+|\[[0-9A-Fa-f:.]+\]):([0-9]{1,5})")
_CONNECT_SECONDS = 10
_WAIT_FOR_WORKERS_SECONDS = 60
_ROLL_CALL_SECONDS = 1
_LIBRARIES = ("duckdb", "sqlglot", "z3-solver", "tzdata")  # on which a result may depend


class Executor(Protocol):
    def run(
        self, function: Callable[[Item], Result], items: Sequence[Item], seconds: float = math.inf
    ) -> Iterator[tuple[int, Result | Crash]]:
        """Each item's position and result, as they finish. The function must be importable by its name."""

    def share(
        self, here: Callable[[Item], Result], elsewhere: SetUp[Item, Result], items: Sequence[Item]
    ) -> Iterator[tuple[int, Result]]:
        """As `run`, for work that the caller could do alone. What fails elsewhere is done with `here`."""

    def start_helpers(self) -> None:
        """Ahead of `share`, so that their start overlaps the caller's own work."""


@contextlib.contextmanager
def open_executor(jobs: int | None = None, scheduler: str | None = None) -> Iterator[Executor]:
    """One process a core unless `jobs` says otherwise; with a scheduler's address, that cluster's threads."""
    if jobs is not None and not 1 <= jobs <= MOST_JOBS:
        raise usage_error(f"the number of jobs must be between 1 and {MOST_JOBS}")
    executor = ProcessPool(jobs or cores()) if scheduler is None else _Cluster(scheduler)
    with contextlib.closing(executor):
        yield executor


_pools_by_client: dict[str, ProcessPool] = {}  # on a Dask worker


@functools.cache
def _installed() -> dict[str, str]:
    """What two machines must have in common to give the same results."""
    from importlib import metadata

    libraries = {name: metadata.version(name) for name in _LIBRARIES}
    return {"bizsem": __version__, **libraries, "the bizsem build": code_digest().hex()[:12]}


class _Unlike(Exception):
    """A worker has another version of something. Its arguments are that thing, the worker's version and ours."""


def _require(installed: dict[str, str]) -> None:
    for name, version in installed.items():
        if _installed().get(name) != version:
            raise _Unlike(name, _installed().get(name), version)


def _run_for(client: str, installed: dict[str, str], task: bytes, seconds: float) -> bytes:
    _require(installed)  # this worker may have joined after the others were admitted
    return _pools_by_client.setdefault(client, ProcessPool()).run_pickled(task, seconds)


def _share_for(client: str, installed: dict[str, str], item: bytes, set_up: bytes) -> bytes:
    return _run_for(client, installed, pickle.dumps((_do_pickled, (set_up, item))), math.inf)


def _do_pickled(task: tuple[bytes, bytes]) -> object:
    set_up, item = task
    return do_shared((set_up, pickle.loads(item)))


def _release(*clients: str) -> None:
    for client in clients:
        if pool := _pools_by_client.pop(client, None):
            pool.close()


def _admit(present: list[str], installed: dict[str, str]) -> None:
    """Also ends the processes of clients that were killed before they could."""
    _release(*(client for client in list(_pools_by_client) if client not in present))
    _require(installed)


class _Cluster:
    def __init__(self, address: str) -> None:
        try:
            self._dask: Any = importlib.import_module("distributed")
        except ImportError:
            raise usage_error("a scheduler needs Dask", "install bizsem with its extra: bizsem[dask]") from None
        self._address = address
        if not ((match := _ADDRESS.fullmatch(address)) and 0 < int(match[1]) < 2**16):  # Dask would hang on it
            raise usage_error(f"{address!r} is not a scheduler's address", "write it as tcp://HOST:PORT")
        try:
            self._client = self._dask.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            hint = "start one with `dask scheduler`, and write its address as tcp://HOST:PORT"
            raise usage_error(f"cannot reach a Dask scheduler at {address}: {error}", hint) from None
        self._stored = functools.lru_cache(1)(self._store)
        try:
            self._admit_workers()
        except BaseException:
            self._client.close()
            raise

    def _admit_workers(self) -> None:
        with self._reporting_faults():
            self._wait_for_a_worker()
            present = self._client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.clients))
            self._client.run(_admit, present, _installed())

    @contextlib.contextmanager
    def _reporting_faults(self) -> Iterator[None]:
        """Those of the cluster itself. A task's own are a `Crash`."""
        from concurrent.futures import CancelledError

        try:
            yield
        except _Unlike as unlike:
            name, theirs, ours = unlike.args
            raise usage_error(f"a Dask worker has {name} {theirs}", f"each worker needs {name} {ours}") from None
        except (ImportError, AttributeError, TypeError, RuntimeError) as error:
            if self._client.status == "running":
                hint = f"each worker needs bizsem {__version__}"
                raise usage_error(f"a Dask worker cannot run bizsem: {error}", hint) from None
            raise self._lost() from None
        except (CancelledError, OSError, self._dask.client.ClosedClientError):
            raise self._lost() from None

    def _lost(self) -> UsageError:
        return usage_error(f"lost the Dask scheduler at {self._address}")

    def _wait_for_a_worker(self) -> None:
        """Without one, Dask would keep the tasks for ever."""
        deadline = time.monotonic() + _WAIT_FOR_WORKERS_SECONDS
        while not self._client.nthreads():
            stop_if_cancelled()
            if time.monotonic() > deadline:
                raise usage_error(f"the scheduler at {self._address} has no workers", "add one with `dask worker`")
            time.sleep(POLL_SECONDS)

    def run(
        self, function: Callable[[Item], Result], items: Sequence[Item], seconds: float = math.inf
    ) -> Iterator[tuple[int, Result | Crash]]:
        return self._results(_run_for, [(function, item) for item in items], seconds)

    def share(
        self, here: Callable[[Item], Result], elsewhere: SetUp[Item, Result], items: Sequence[Item]
    ) -> Iterator[tuple[int, Result]]:
        for at, result in self._results(_share_for, items, self._stored(elsewhere)):
            yield at, here(items[at]) if isinstance(result, Crash) else result

    def start_helpers(self) -> None:
        """A worker starts its process with its first task."""

    def _store(self, set_up: object) -> Any:
        """It is sent once, as a task's result. Unlike scattered data, that outlives the worker which holds it."""
        with self._reporting_faults():
            return self._submit(bytes, pickle.dumps(set_up))

    def _submit(self, function: Callable[..., bytes], *arguments: object) -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(function, *arguments, pure=False)

    def _results(self, run: Callable[..., bytes], tasks: Sequence[object], last: object) -> Iterator[tuple[int, Any]]:
        """`run` is called on a worker, with each task pickled."""
        finished, positions = queue.Queue[Any](), {}
        try:
            for at, task in enumerate(map(pickle.dumps, tasks)):
                with self._reporting_faults():
                    future = self._submit(run, self._client.id, _installed(), task, last)
                positions[future] = at
                future.add_done_callback(finished.put)
            while positions:
                with self._reporting_faults():
                    future = self._next_of(finished)
                    result = self._result(future)
                yield positions.pop(future), pickle.loads(result)
        finally:
            with contextlib.suppress(Exception):  # the cluster may be gone
                self._client.cancel(list(positions))

    def _next_of(self, finished: queue.Queue[Any]) -> Any:
        while True:
            stop_if_cancelled()
            try:
                return finished.get(timeout=_ROLL_CALL_SECONDS)
            except queue.Empty:
                self._wait_for_a_worker()

    def _result(self, future: Any) -> bytes:
        while True:
            try:
                return bytes(future.result(timeout=_CONNECT_SECONDS))
            except self._dask.KilledWorker:
                return pickle.dumps(Crash("each Dask worker that took it died"))
            except TimeoutError:  # its worker went before the result was fetched, so the task runs again
                stop_if_cancelled()
                self._wait_for_a_worker()

    def close(self) -> None:
        with contextlib.suppress(Exception):
            self._client.run(_release, self._client.id)
        self._client.close()
