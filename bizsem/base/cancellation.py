"""Stopping a call from another thread.

Work that can take long does one of two things. If it waits or loops, it calls `stop_if_cancelled` as it goes. If it is
inside a library, it says how to interrupt that library, with `interruptible`. Either way it ends by raising `Stopped`.
"""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar

from bizsem.base.diagnostics import BizsemError, Diagnostic

_REPEAT_SECONDS = 0.02


class Cancelled(BizsemError):
    """`Session.cancel` stopped the call. The session is still usable."""


class Stopped(BaseException):
    """Unwinds a cancelled call. Like KeyboardInterrupt, it passes the handlers that turn errors into verdicts."""


class Cancellation:
    """Once cancelled, it stays so."""

    def __init__(self) -> None:
        self.is_cancelled = False
        self.interrupts: list[Callable[[], None]] = []  # one for each library call under way
        self.changed = threading.Condition()  # guards `interrupts`

    def cancel(self) -> None:
        """Returns at once."""
        self.is_cancelled = True
        threading.Thread(target=self._interrupt, daemon=True).start()

    def _interrupt(self) -> None:
        """Again and again, since a library forgets an interrupt that comes just before its work begins."""
        with self.changed:
            while self.interrupts:
                for interrupt in self.interrupts:
                    with contextlib.suppress(Exception):  # Z3 raises the error of the call that it has just stopped
                        interrupt()
                self.changed.wait(_REPEAT_SECONDS)


_current: ContextVar[Cancellation | None] = ContextVar("cancellation", default=None)


@contextlib.contextmanager
def cancellable(cancellation: Cancellation) -> Iterator[None]:
    """Raises Cancelled if it is cancelled before the block has ended."""
    token = _current.set(cancellation)
    try:
        stop_if_cancelled()
        yield
        stop_if_cancelled()
    except Stopped:
        raise Cancelled(Diagnostic("the call was cancelled")) from None
    finally:
        _current.reset(token)


def stop_if_cancelled() -> None:
    cancellation = _current.get()
    if cancellation and cancellation.is_cancelled:
        raise Stopped


@contextlib.contextmanager
def interruptible(interrupt: Callable[[], None]) -> Iterator[None]:
    """On a cancellation, another thread calls `interrupt`. Whatever the block then returns or raises is dropped."""
    cancellation = _current.get()
    if cancellation is None:
        yield
        return
    with cancellation.changed:
        cancellation.interrupts.append(interrupt)
    try:
        stop_if_cancelled()
        yield
    finally:
        with cancellation.changed:
            cancellation.interrupts.remove(interrupt)
        stop_if_cancelled()
