"""Run many tasks on local processes or on a Dask cluster.

Either way a task runs in a child process that runs one task at a time, so a task that raises, hangs or
kills its process costs only itself. Dask alone would repeat such a task, and blame its neighbours too.
"""

from __future__ import annotations

import contextlib
import gc
import importlib
import math
import os
import pickle
import queue
import re
import threading
import traceback
from collections import OrderedDict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from bizsem.base.diagnostics import BizsemError, usage_error
from bizsem.base.values import duration
from bizsem.base.version import __version__
from bizsem.base.workers import OutOfTime, Worker, WorkerStopped

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_JOBS = 256
_ADDRESS = re.compile(r"(?:(?:tcp|tls|wss?)://)?(?:[\w.-]+|\[[0-9A-Fa-f:.]+\]):([0-9]{1,5})")
_MOST_KEPT = 8
_CONNECT_SECONDS = 10
_WAIT_FOR_WORKERS_SECONDS = 60


@dataclass(frozen=True)
class Crash:
    """What a task gives in place of a result."""

    reason: str
    error: BizsemError | None = field(default=None, compare=False)  # if that is what it raised
    trace: str = field(default="", compare=False, repr=False)


class Executor(Protocol):
    def run(
        self, function: Callable[[Item], Result], items: Sequence[Item], seconds: float = math.inf
    ) -> Iterator[tuple[int, Result | Crash]]:
        """Each item's position and result, as they finish. The function must be importable by its name."""


@contextlib.contextmanager
def open_executor(jobs: int | None = None, scheduler: str | None = None) -> Iterator[Executor]:
    """One process a core unless `jobs` says otherwise; with a scheduler's address, that cluster's threads."""
    if jobs is not None and not 1 <= jobs <= MOST_JOBS:
        raise usage_error(f"the number of jobs must be between 1 and {MOST_JOBS}")
    executor = _Local(jobs or cores()) if scheduler is None else _Cluster(scheduler)
    with contextlib.closing(executor):
        yield executor


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


_kept: OrderedDict[Hashable, tuple[Any, ExitStack]] = OrderedDict()


def kept(key: Hashable, make: Callable[[], AbstractContextManager[Result]]) -> Result:
    """Inside a task: what `make` opens, once for this process. The least recently used of eight is closed."""
    if key not in _kept:
        stack = ExitStack()
        _kept[key] = stack.enter_context(make()), stack
    _kept.move_to_end(key)
    while len(_kept) > _MOST_KEPT:
        _kept.popitem(last=False)[1][1].close()
    found: Result = _kept[key][0]
    return found


class Runner:
    """The child's side. Tasks and results travel as bytes, so that one that cannot be unpickled is only a crash."""

    has_started = False

    def __init__(self) -> None:
        Runner.has_started = True
        gc.set_threshold(50_000)  # tasks build millions of small objects, and few cycles

    def run(self, task: bytes) -> bytes:
        try:
            function, item = pickle.loads(task)
            return pickle.dumps(function(item))
        except (Exception, SystemExit) as error:
            while _kept:  # the task may have left them in any state
                with contextlib.suppress(Exception):
                    _kept.popitem()[1][1].close()
            if isinstance(error, BizsemError):
                return pickle.dumps(Crash(error.diagnostics[0].summary(), error))
            last_line = str(error).strip().rpartition("\n")[2]
            return pickle.dumps(Crash(f"{type(error).__name__}: {last_line}", None, traceback.format_exc()))


def is_in_task() -> bool:
    """Then the other cores have tasks of their own, and a further process would only add its start-up."""
    return Runner.has_started


class _Children:
    """Processes that are started as they are needed, and used again."""

    def __init__(self) -> None:
        self._lock, self._is_closed = threading.Lock(), False
        self._idle: list[Worker] = []
        self._all: list[Worker] = []

    def _take(self) -> Worker:
        with self._lock:
            if self._is_closed:
                raise WorkerStopped("the run was stopped")
            if not self._idle:
                self._all.append(Worker("bizsem.base.executors:Runner", 2**62, passes=BizsemError))
                self._idle.append(self._all[-1])
            self._idle[-1].start()
            return self._idle.pop()

    def run(self, task: bytes, seconds: float) -> bytes:
        try:
            worker = self._take()
            try:
                result: bytes = worker.call("run", task, seconds=seconds)
            finally:
                self._idle.append(worker)
        except OutOfTime:
            return pickle.dumps(Crash(f"it did not end within {duration(seconds)}"))
        except WorkerStopped as stop:
            return pickle.dumps(Crash(f"its process died ({stop})"))
        return result

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            for worker in self._all:
                worker.stop()


class _Local:
    def __init__(self, jobs: int) -> None:
        self._jobs, self._children = jobs, _Children()

    def run(
        self, function: Callable[[Item], Result], items: Sequence[Item], seconds: float = math.inf
    ) -> Iterator[tuple[int, Result | Crash]]:
        waiting, finished = deque(enumerate(items)), queue.Queue[tuple[int, bytes] | Exception]()

        def work() -> None:
            while True:
                try:
                    at, item = waiting.popleft()
                except IndexError:
                    return
                try:
                    finished.put((at, self._children.run(pickle.dumps((function, item)), seconds)))
                except Exception as error:  # no task's fault: a process that cannot start, say
                    finished.put(error)

        for _ in range(min(self._jobs, len(items))):
            threading.Thread(target=work, daemon=True).start()
        try:
            for _ in items:
                if isinstance(reply := finished.get(), Exception):
                    raise reply
                yield reply[0], pickle.loads(reply[1])
        finally:
            waiting.clear()

    def close(self) -> None:
        self._children.close()


_children_by_client: dict[str, _Children] = {}  # on a Dask worker


def _run_for(client: str, task: bytes, seconds: float) -> bytes:
    return _children_by_client.setdefault(client, _Children()).run(task, seconds)


def _release(*clients: str) -> None:
    for client in clients:
        if children := _children_by_client.pop(client, None):
            children.close()


def _admit(present: list[str]) -> str:
    """Ends the processes of clients that were killed before they could, and gives this worker's version."""
    _release(*(client for client in list(_children_by_client) if client not in present))
    return __version__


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
        try:
            self._check_workers()
        except BaseException:
            self._client.close()
            raise

    def _check_workers(self) -> None:
        hint = f"each worker needs bizsem {__version__}"
        try:
            self._client.wait_for_workers(1, timeout=_WAIT_FOR_WORKERS_SECONDS)
        except TimeoutError:
            raise usage_error(
                f"the scheduler at {self._address} has no workers", "add one with `dask worker`"
            ) from None
        present = self._client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.clients))
        try:
            versions = self._client.run(_admit, present)
        except (ImportError, AttributeError, RuntimeError) as error:
            raise usage_error(f"a Dask worker cannot run bizsem: {error}", hint) from None
        for worker, version in versions.items():
            if version != __version__:
                raise usage_error(f"the Dask worker {worker} has bizsem {version}", hint)

    def run(
        self, function: Callable[[Item], Result], items: Sequence[Item], seconds: float = math.inf
    ) -> Iterator[tuple[int, Result | Crash]]:
        client, finishing, positions = self._client, self._dask.as_completed(loop=self._client.loop), {}
        try:
            for at, item in enumerate(items):
                future = client.submit(_run_for, client.id, pickle.dumps((function, item)), seconds, pure=False)
                positions[future] = at
                finishing.add(future)
            for future in finishing:
                yield positions.pop(future), self._result(future)
        finally:
            with contextlib.suppress(Exception):  # the cluster may be gone
                client.cancel(list(positions))

    def _result(self, future: Any) -> Any:
        from concurrent.futures import CancelledError

        try:
            return pickle.loads(future.result())
        except self._dask.KilledWorker:
            return Crash("each Dask worker that took it died")
        except (CancelledError, OSError):
            raise usage_error(f"lost the Dask scheduler at {self._address}") from None

    def close(self) -> None:
        with contextlib.suppress(Exception):
            self._client.run(_release, self._client.id)
        self._client.close()
