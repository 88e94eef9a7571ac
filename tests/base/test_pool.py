"""Work that the caller shares with helpers. Helpers import their set-up from this file by name."""

import contextlib
import os
import threading
from functools import partial

import psutil
import pytest

from bizsem.base import pool
from bizsem.base.cancellation import Cancellation, Cancelled, cancellable
from bizsem.base.pool import ProcessPool


def doubled(item):
    return item * 2, os.getpid()


@contextlib.contextmanager
def helper(fault=None):
    if fault == "never ready":
        threading.Event().wait()
    faults = {"raises": lambda _: 1 / 0, "dies": lambda _: os._exit(1), "hangs": lambda _: threading.Event().wait()}
    yield faults.get(fault, doubled)


@pytest.fixture
def taken(monkeypatch):
    """Set once a helper has taken an item."""
    event, attempt = threading.Event(), ProcessPool._attempt

    def announcing(self, function, item):
        if function is pool.do_shared:
            event.set()
        return attempt(self, function, item)

    monkeypatch.setattr(ProcessPool, "_attempt", announcing)
    return event


@pytest.mark.parametrize(("fault", "processes"), [(None, 2), ("raises", 1), ("dies", 1)])
def test_the_caller_works_too_and_repeats_what_a_helper_fails_at(fault, processes, taken):
    def here(item):
        taken.wait()
        return doubled(item)

    with ProcessPool(2) as shared:
        results = sorted(shared.share(here, partial(helper, fault), [1, 2, 3]))
    assert [(at, value) for at, (value, _) in results] == [(0, 2), (1, 4), (2, 6)]
    assert len({os.getpid(), *(pid for _, (_, pid) in results)}) == processes


def test_the_caller_does_not_wait_for_a_helper_to_start():
    with ProcessPool(3) as shared:
        results = dict(shared.share(abs, partial(helper, "never ready"), [-1, -2]))
    assert results == {0: 1, 1: 2}


def test_a_cancelled_caller_stops_waiting_and_its_helpers_end(taken):
    before, cancellation = set(psutil.Process().children()), Cancellation()

    def here(item):
        taken.wait()
        cancellation.cancel()

    with pytest.raises(Cancelled), cancellable(cancellation), ProcessPool(2) as shared:
        list(shared.share(here, partial(helper, "hangs"), [1, 2]))
    assert not any(child.is_running() for child in set(psutil.Process().children()) - before)
