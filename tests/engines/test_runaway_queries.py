"""A query cannot hang the tool, exhaust its memory or outlive it."""

import contextlib
import subprocess
import sys
import time

import psutil
import pytest
from tiny import POLICY, RIGHT, verdicts

from bizsem.engines.protocol import timed_out

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"


def test_queries_after_a_time_out_are_still_judged(child_workers):
    before = set(psutil.Process().children())
    found = verdicts({"before": RIGHT, "endless": ENDLESS, "right": RIGHT, "wrong": "SELECT 1"}, timeout=2)
    assert "did not end within 2 seconds" in found.pop("endless")
    assert found == {"before": "agrees", "right": "agrees", "wrong": "nonconforming"}
    assert set(psutil.Process().children()) <= before


@pytest.mark.parametrize(("seconds", "words"), [(0.5, "0.5 seconds"), (1.0, "1 second"), (30, "30 seconds")])
def test_a_time_out_names_its_limit(seconds, words):
    assert timed_out(seconds).message.endswith(f"within {words}")


@pytest.mark.slow
def test_queries_after_running_out_of_memory_are_still_judged():
    greedy = {
        "list": "SELECT len(list(i)) FROM range(200000000) t(i)",
        "text": "SELECT length(repeat('x', 900000000 + count(*))) FROM sales",  # DuckDB's own cap misses this one
    }
    found = verdicts(greedy | {"right": RIGHT}, memory=64, timeout=120)
    assert [name for name in greedy if "ran out of memory" not in found[name]] == []
    assert found["right"] == "agrees"


def eventually(condition):
    deadline = time.monotonic() + 120
    while not (met := condition()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return met


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_busy_worker_dies_with_its_parent():
    script = (
        "import bizsem, sys; bizsem.check(sql=sys.argv[1], policy=sys.argv[2], timeout=600,"
        " progress=lambda stage, *_: stage == 'Checking queries' and print(flush=True))"
    )
    with subprocess.Popen([sys.executable, "-c", script, ENDLESS, POLICY], stdout=subprocess.PIPE) as parent:
        try:
            parent.stdout.readline()
            (worker,) = psutil.Process(parent.pid).children()
            idle = worker.cpu_times().user
            assert eventually(lambda: worker.cpu_times().user > idle + 0.3)
        finally:
            parent.kill()
    try:
        assert eventually(lambda: has_ended(worker))
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            worker.kill()
