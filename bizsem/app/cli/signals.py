"""Stopping on SIGTERM or SIGHUP as on Ctrl-C, so that workers end and copies of data are removed first."""

from __future__ import annotations

import contextlib
import signal
import sys
import threading
from collections.abc import Iterator

from bizsem.base.workers import STOP_SIGNALS


@contextlib.contextmanager
def stopping_tidily() -> Iterator[None]:
    """After the block has unwound, the process dies of the signal, which is what a shell or a CI runner expects."""
    received: list[int] = []

    def interrupt(number: int, frame: object) -> None:
        if not received:  # a second signal must not cut the tidying short
            received.append(number)
            raise KeyboardInterrupt

    # A signal that is ignored, as under nohup, or that the caller handles, is left alone.
    taken = [number for number in STOP_SIGNALS if signal.getsignal(number) == signal.SIG_DFL]
    if threading.current_thread() is not threading.main_thread():
        taken = []
    for number in taken:
        signal.signal(number, interrupt)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)
        if received:
            with contextlib.suppress(OSError):  # after a hang-up there is no terminal
                sys.stdout.flush()
            signal.raise_signal(received[0])
            sys.exit(128 + received[0])  # a container's first process does not die of a signal
