"""The one pool of processes. Each runs one task at a time, so a task that raises, hangs or dies costs only itself.

`run` gives every task to a process, and reports a failed one as a `Crash`. `share` is for work that the caller could
do alone: it works too, and other processes only help. Both give results as they finish, with their positions, so a
caller that sorts them gets the same output from any number of processes.
"""

from __future__ import annotations

import contextlib
import functools
import math
import os
import pickle
import queue
import threading
import traceback
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, Self, TypeAlias, TypeVar

from bizsem.base.cancellation import stop_if_cancelled
from bizsem.base.diagnostics import BizsemError
from bizsem.base.recent import RecentlyUsed
from bizsem.base.values import duration
from bizsem.base.workers import POLL_SECONDS, OutOfTime, Worker, WorkerStopped, collect_seldom

Item = TypeVar("Item")
Result = TypeVar("Result")
# Sets another process up for shared work, and gives the function that does one item there. It must pickle.
SetUp: TypeAlias = Callable[[], AbstractContextManager[Callable[[Item], Result]]]

_MOST_KEPT = 8
_NO_MEMORY_CAP = 2**62  # a task runs queries in an engine, which has a cap of its own


@dataclass(frozen=True)
class Crash:
    """What a task gives in place of a result."""

    reason: str
    error: BizsemError | None = field(default=None, compare=False)  # if that is what it raised
    trace: str = field(default="", compare=False, repr=False)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class ProcessPool:
    """Runs up to `jobs` tasks at once. Its processes start as they are needed, are used again, and end on `close`."""

    def __init__(self, jobs: int = 1) -> None:
        self._jobs = jobs
        # Inside a task the other cores have tasks of their own, so a helper would only add its start-up.
        self._helpers = 0 if TaskProcess.has_started else jobs - 1
        self._lock = threading.Lock()
        self._is_closed = False
        self._idle: list[Worker] = []
        self._all: list[Worker] = []
        self._pickled = functools.lru_cache(1)(pickle.dumps)  # one set-up may be large, and serve many calls of `share`

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            for worker in self._all:
                worker.retire()

    def run(
        self, function: Callable[[Item], Result], items: Sequence[Item], seconds: float = math.inf
    ) -> Iterator[tuple[int, Result | Crash]]:
        """The function must be importable by its name. Each task may take `seconds`."""
        waiting = deque(range(len(items)))
        finished = queue.Queue[tuple[int, bytes] | Exception]()

        def work() -> None:
            for at in _taken_from(waiting):
                try:
                    finished.put((at, self.run_pickled(pickle.dumps((function, items[at])), seconds)))
                except Exception as error:  # no task's fault: a process that cannot start, say
                    finished.put(error)

        with _in_threads(work, min(self._jobs, len(items)), waiting):
            for _ in items:
                reply = _next_of(finished)
                if isinstance(reply, Exception):
                    raise reply
                yield reply[0], pickle.loads(reply[1])

    def start_helpers(self) -> None:
        """Ahead of `share`, so that their imports overlap the caller's own work."""
        self._idle += [self._take() for _ in range(self._helpers)]

    def share(
        self, here: Callable[[Item], Result], elsewhere: SetUp[Item, Result], items: Sequence[Item]
    ) -> Iterator[tuple[int, Result]]:
        """The caller is one of the jobs, and does its items with `here`.

        A helper takes no item until it is set up, so the caller never waits for one to start. If a helper fails, the
        caller does that item itself, so an error is raised just as it would be without helpers.
        """
        waiting = deque(range(len(items)))
        finished = queue.Queue[tuple[int, Any]]()
        set_up = self._pickled(elsewhere) if self._helpers else b""

        def help_out() -> None:
            if isinstance(self._attempt(_set_up, set_up), Crash):
                return
            for at in _taken_from(waiting):
                result = self._attempt(do_shared, (set_up, items[at]))
                finished.put((at, result))
                if isinstance(result, Crash):
                    return

        with _in_threads(help_out, self._helpers, waiting):
            for _ in items:
                own = next(_taken_from(waiting), None) if finished.empty() else None
                if own is not None:
                    yield own, here(items[own])
                    continue
                at, result = _next_of(finished)
                yield at, here(items[at]) if isinstance(result, Crash) else result

    def _attempt(self, function: Callable[[Item], Result], item: Item) -> Result | Crash:
        try:
            result: Result | Crash = pickle.loads(self.run_pickled(pickle.dumps((function, item)), math.inf))
        except Exception as error:
            return Crash(repr(error))
        return result

    def run_pickled(self, task: bytes, seconds: float) -> bytes:
        """One function and its item, on an idle process or a new one. Any thread may call this."""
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

    def _take(self) -> Worker:
        with self._lock:
            if self._is_closed:
                raise WorkerStopped("the run was stopped")
            if self._idle:
                worker = self._idle.pop()
            else:
                worker = Worker("bizsem.base.pool:TaskProcess", _NO_MEMORY_CAP, passes=BizsemError)
                self._all.append(worker)
            worker.start()
            return worker


def _taken_from(waiting: deque[int]) -> Iterator[int]:
    """Several threads may take from one queue."""
    with contextlib.suppress(IndexError):
        while True:
            yield waiting.popleft()


def _next_of(finished: queue.Queue[Item]) -> Item:
    while True:
        stop_if_cancelled()
        with contextlib.suppress(queue.Empty):
            return finished.get(timeout=POLL_SECONDS)


@contextlib.contextmanager
def _in_threads(work: Callable[[], None], count: int, waiting: deque[int]) -> Iterator[None]:
    """Each thread feeds one process. Once the block is left, they find nothing more to take."""
    for _ in range(count):
        threading.Thread(target=work, daemon=True).start()
    try:
        yield
    finally:
        waiting.clear()


# The rest runs in the pool's processes.

_kept = RecentlyUsed[Any](_MOST_KEPT)


def kept(key: Hashable, make: Callable[[], AbstractContextManager[Result]]) -> Result:
    """Inside a task: what `make` opens, once for this process. The least recently used of eight is closed."""
    found: Result = _kept.opened(key, make)
    return found


def _set_up(set_up: bytes) -> None:
    kept(set_up, lambda: pickle.loads(set_up)())


def do_shared(task: tuple[bytes, object]) -> object:
    """One item, with the pickled set-up that it needs."""
    set_up, item = task
    function: Callable[[object], object] = kept(set_up, lambda: pickle.loads(set_up)())
    return function(item)


class TaskProcess:
    """Tasks and results travel as bytes, so that one that cannot be unpickled is only a crash."""

    has_started = False

    def __init__(self) -> None:
        TaskProcess.has_started = True
        collect_seldom()

    def run(self, task: bytes) -> bytes:
        try:
            function, item = pickle.loads(task)
            return pickle.dumps(function(item))
        except (Exception, SystemExit) as error:
            with contextlib.suppress(Exception):
                _kept.close()  # the task may have left them in any state
            if isinstance(error, BizsemError):
                return pickle.dumps(Crash(error.diagnostics[0].summary(), error))
            last_line = str(error).strip().rpartition("\n")[2]
            return pickle.dumps(Crash(f"{type(error).__name__}: {last_line}", None, traceback.format_exc()))
