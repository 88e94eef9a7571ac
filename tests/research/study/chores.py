"""Tasks for the executors' tests. Child processes import them by name."""

import contextlib
import os
import signal
import time

from bizsem.base.diagnostics import usage_error
from bizsem.base.pool import kept


def chore(item):
    if item == "raise":
        raise ValueError("no good")
    if item == "refuse":
        raise usage_error("not this one")
    if item == "die":
        os.kill(os.getpid(), signal.SIGKILL if hasattr(signal, "SIGKILL") else signal.SIGTERM)
    if item == "hang":
        time.sleep(600)
    if item == "unpicklable":
        return lambda: None
    return item * 2


def visits(key):
    seen = kept(key, lambda: contextlib.nullcontext([]))
    seen.append(key)
    return os.getpid(), len(seen)
