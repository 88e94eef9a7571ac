"""An object that lives in another process, under a time and memory cap.

Some engine calls cannot be interrupted, so the only sure way to stop one is to end its process.
"""

from __future__ import annotations

import contextlib
import gc
import importlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from typing import IO, Any

from bizsem.base.cancellation import stop_if_cancelled

POLL_SECONDS = 0.05
_START_SECONDS = 120
_LEAVING_SECONDS = 10
_OBJECTS_BETWEEN_COLLECTIONS = 400_000  # more than a usual check leaves
_CLOSED = object()
# Takes the parent's import path, so that files in the current folder cannot stand in for modules.
_BOOT = "import sys; sys.path[:] = sys.argv[2:]; from bizsem.base.workers import serve; serve(sys.argv[1])"

ENGINE = "bizsem.engines.duckdb_session:DuckDbSession"
# How a CI runner, `timeout` or a closed terminal stops a command. Windows has no SIGHUP.
STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]

_waiting: dict[str, subprocess.Popen[bytes]] = {}


class WorkerStopped(Exception):
    """The worker is gone; the next call starts a new one."""


class OutOfTime(WorkerStopped):
    pass


class OutOfMemory(WorkerStopped):
    pass


def _launch(target: str) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-P", "-c", _BOOT, target, *sys.path]
    errors = None if sys.__stderr__ else subprocess.DEVNULL
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors)


@contextlib.contextmanager
def head_start(target: str) -> Iterator[None]:
    """Launch a process now for the next worker to take, so that its imports overlap ours."""
    _waiting[target] = _launch(target)
    try:
        yield
    finally:
        if unused := _waiting.pop(target, None):
            unused.kill()
            unused.communicate()


class Worker:
    """Calls the methods of `module:Class`, built in a child process. Exceptions of `passes` reach the caller."""

    def __init__(self, target: str, most_bytes: int, passes: type[Exception], grace: float = 0) -> None:
        """With `grace`, the object's `abandon` method has so many seconds to tidy up before the process is killed."""
        self._target, self._most_bytes, self._passes, self._grace = target, most_bytes, passes, grace
        self._process: subprocess.Popen[bytes] | None = None
        self._replies: queue.Queue[Any] = queue.Queue()
        self._ready = False
        self._is_retired = False
        self._starting = threading.Lock()

    def start(self) -> None:
        """Returns at once, so that the child's imports overlap the caller's own work."""
        with self._starting:
            if self._is_retired:
                raise WorkerStopped("the run was stopped")
            if self._process is None:
                self._process = _waiting.pop(self._target, None) or _launch(self._target)
                self._replies, self._ready = queue.Queue(), False
                arguments = (self._process.stdout, self._replies.put)
                threading.Thread(target=_receive, args=arguments, daemon=True).start()

    def retire(self) -> None:
        """Stops it for good, even if another thread is about to call it."""
        with self._starting:
            self._is_retired = True
        self.stop()

    @property
    def has_died(self) -> bool:
        """Whether its process has ended without being told to."""
        return self._process is not None and self._process.poll() is not None

    def call(self, method: str, *arguments: object, seconds: float) -> Any:
        self.start()
        assert self._process and self._process.stdin
        if not self._ready:
            try:
                self._reply(_START_SECONDS)
            except WorkerStopped as stop:
                raise RuntimeError(f"the worker process did not start: {stop!r}") from None
            self._ready = True
        with contextlib.suppress(OSError):  # a dead worker shows in the missing reply
            _send(self._process.stdin, (method, arguments))
        return self._reply(seconds)

    def _reply(self, seconds: float) -> Any:
        try:
            result, error, trace = self._wait(time.monotonic() + seconds)
        except BaseException:
            self.stop()
            raise
        if isinstance(error, self._passes):
            raise error
        if trace:
            raise RuntimeError(f"the worker process failed:\n{trace}")
        return result

    def _wait(self, deadline: float) -> Any:
        assert self._process
        while True:
            stop_if_cancelled()
            try:
                reply = self._replies.get(timeout=POLL_SECONDS)
            except queue.Empty:
                if self._ready and _resident_bytes(self._process.pid) > self._most_bytes:
                    raise OutOfMemory from None
                if time.monotonic() > deadline:
                    raise OutOfTime from None
                continue
            if reply is _CLOSED:
                raise WorkerStopped(f"exit status {self._process.wait()}")
            return reply

    def stop(self) -> None:
        process, self._process = self._process, None
        if process is None:
            return
        assert process.stdin
        try:
            if self._grace and self._ready:
                with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                    process.stdin.close()
                    process.wait(self._grace)
        finally:
            process.kill()
            process.wait()
            with contextlib.suppress(OSError):
                process.stdin.close()


def _resident_bytes(pid: int) -> int:
    import psutil

    try:
        # On Windows a virtual environment's interpreter is a launcher, and the real one its child.
        process = psutil.Process(pid)
        family = [process, *process.children()] if os.name == "nt" else [process]
        return sum(member.memory_info().rss for member in family)
    except psutil.Error:
        return 0


def _send(stream: IO[bytes], message: object) -> None:
    stream.write(pickle.dumps(message))
    stream.flush()


def _receive(stream: IO[bytes], deliver: Callable[[object], None]) -> None:
    try:
        with stream, contextlib.suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                deliver(pickle.load(stream))
    finally:
        deliver(_CLOSED)


def _leave(served: object) -> None:
    threading.Timer(_LEAVING_SECONDS, os._exit, [0]).start()
    with contextlib.suppress(Exception):
        getattr(served, "abandon", lambda: None)()
    os._exit(0)


def serve(target: str) -> None:
    """The child's main loop."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # stray prints must not mix with replies
    module, _, name = target.partition(":")
    served = getattr(importlib.import_module(module), name)()
    if hasattr(served, "abandon"):
        # Dying with its group, it would leave its query running on a server. It leaves when the parent does.
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
    requests: queue.Queue[Any] = queue.Queue()

    def deliver(request: object) -> None:
        if request is _CLOSED:
            _leave(served)  # the parent is gone, perhaps in the middle of an endless call
        requests.put(request)

    threading.Thread(target=_receive, args=(sys.stdin.buffer, deliver), daemon=True).start()
    try:
        _answer(served, requests, replies)
    except OSError:  # the parent went while a reply was on its way
        _leave(served)


def _answer(served: object, requests: queue.Queue[Any], replies: IO[bytes]) -> None:
    _send(replies, (None, None, None))
    while True:
        method, arguments = requests.get()
        try:
            reply = pickle.dumps((getattr(served, method)(*arguments), None, None))
        except Exception as error:
            ours = type(error).__module__.startswith("bizsem.")
            reply = pickle.dumps((None, error if ours else None, traceback.format_exc()))
        replies.write(reply)
        replies.flush()


def collect_seldom() -> None:
    """For a process that is ours. It builds millions of small objects, and few cycles."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)


@contextlib.contextmanager
def collecting_seldom() -> Iterator[None]:
    """As `collect_seldom`, for one call in a process that is another program's."""
    usual = gc.get_threshold()
    is_ours_to_change = 0 < usual[0] < _OBJECTS_BETWEEN_COLLECTIONS  # else it is off, or another call has changed it
    if is_ours_to_change:
        collect_seldom()
    try:
        yield
    finally:
        if is_ours_to_change:
            gc.set_threshold(*usual)
