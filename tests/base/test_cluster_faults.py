"""What a Dask cluster can do wrong. Its worker is a thread of this process, so that a test can change it."""

import contextlib
import math
import threading
from functools import partial

import pytest
from extras import needs

from bizsem.base import executors
from bizsem.base.cancellation import Cancellation, Cancelled, cancellable
from bizsem.base.diagnostics import UsageError
from bizsem.base.executors import open_executor

pytestmark = pytest.mark.slow


@pytest.fixture
def cluster():
    options = {"processes": False, "protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": None}
    with needs("distributed").LocalCluster(n_workers=1, threads_per_worker=1, **options) as running:
        yield running


@pytest.fixture
def executor(cluster):
    with open_executor(scheduler=cluster.scheduler_address) as opened:
        yield opened


def test_the_caller_does_what_fails_on_the_cluster(executor):
    assert dict(executor.share(abs, partial(contextlib.nullcontext, math.sqrt), [9, -9])) == {0: 3, 1: 9}


def test_another_version_is_refused_at_the_start_and_in_each_task(cluster, executor, monkeypatch):
    ours = executors._installed()
    theirs = {**ours, "duckdb": "0.0"}
    caller = threading.current_thread()
    monkeypatch.setattr(executors, "_installed", lambda: ours if threading.current_thread() is caller else theirs)
    with pytest.raises(UsageError, match=r"has duckdb 0\.0"):
        list(executor.run(abs, [1]))
    with pytest.raises(UsageError, match=r"has duckdb 0\.0"), open_executor(scheduler=cluster.scheduler_address):
        pass


def test_a_lost_worker_is_replaced_or_reported(cluster, executor, monkeypatch):
    set_up = partial(contextlib.nullcontext, abs)
    assert list(executor.share(str, set_up, [-1])) == [(0, 1)]
    cluster.sync(cluster.workers.popitem()[1].close)
    with monkeypatch.context() as patch, pytest.raises(UsageError, match="has no workers"):
        patch.setattr(executors, "_WAIT_FOR_WORKERS_SECONDS", 0)
        list(executor.share(str, set_up, [-2]))
    cluster.scale(1)
    assert list(executor.share(str, set_up, [-3])) == [(0, 3)]


def test_a_lost_scheduler_is_reported(cluster, executor, monkeypatch):
    monkeypatch.setattr(executor._client, "_timeout", 0)  # it does not wait for the scheduler to come back
    results = executor.run(abs, [1])
    cluster.close()
    with pytest.raises(UsageError, match="lost the Dask scheduler"):
        list(results)


def test_a_cancelled_caller_stops_waiting(executor):
    cancellation = Cancellation()
    with pytest.raises(Cancelled), cancellable(cancellation):
        cancellation.cancel()
        next(executor.run(abs, [1]))
