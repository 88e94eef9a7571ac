import psutil
import pytest
from chores import chore, visits
from extras import needs
from studies import SMALL
from support import definition

from bizsem.base.diagnostics import UsageError
from bizsem.base.executors import open_executor
from bizsem.base.pool import Crash, TaskProcess
from bizsem.search.ledgers import parallel
from bizsem.search.ledgers.roles import Roles
from bizsem.search.ledgers.suite import build_suite


@pytest.fixture(params=["local", "dask"])
def where(request):
    return {"jobs": 2} if request.param == "local" else {"scheduler": request.getfixturevalue("scheduler")}


@pytest.mark.slow
def test_a_task_that_fails_in_any_way_costs_only_itself(where):
    with open_executor(**where) as executor:
        results = dict(executor.run(chore, [1, "raise", 2, "die", 3, "refuse", "unpicklable", 4]))
    assert [results[at] for at in (0, 2, 4, 7)] == [2, 4, 6, 8]
    assert results[1] == Crash("ValueError: no good") and "chores.py" in results[1].trace
    assert results[3].reason.startswith("its process died")
    assert results[5].reason == "not this one" and isinstance(results[5].error, UsageError)
    assert "pickle" in results[6].reason or "local object" in results[6].reason


def test_a_task_that_hangs_is_stopped():
    with open_executor(jobs=1) as executor:
        results = list(executor.run(chore, ["hang", 1], seconds=2))
    assert results == [(0, Crash("it did not end within 2 seconds")), (1, 2)]


def test_results_come_as_they_finish_and_leaving_early_ends_every_process(child_workers):
    before = set(psutil.Process().children())
    with open_executor(jobs=2) as executor:
        assert next(executor.run(chore, ["hang", 1])) == (1, 2)
    assert set(psutil.Process().children()) <= before


@pytest.mark.slow
def test_a_process_keeps_its_state_between_tasks_and_ends_with_the_executor(where):
    with open_executor(**where) as executor:
        seen = [result for _ in range(2) for _, result in executor.run(visits, ["a"] * 3)]
    processes = {pid for pid, _ in seen}
    assert len(processes) <= 2
    assert sum(max(count for pid, count in seen if pid == each) for each in processes) == 6
    assert not any(map(psutil.pid_exists, processes))


@pytest.mark.parametrize("jobs", [0, -1, 257])
def test_a_number_of_jobs_out_of_range_is_refused(jobs):
    with pytest.raises(UsageError, match="between 1 and 256"), open_executor(jobs):
        pass


@pytest.mark.parametrize("address", ["", "nonsense", "tcp://127.0.0.1:99999", "http://127.0.0.1:8787"])
def test_a_malformed_address_is_refused_at_once(address):
    needs("distributed")
    with pytest.raises(UsageError, match="is not a scheduler's address"), open_executor(scheduler=address):
        pass


@pytest.mark.slow
def test_a_suite_is_the_same_in_a_task_as_outside(monkeypatch):
    monkeypatch.setattr(parallel, "_WORTH_A_PROCESS", 1)
    roles = Roles(definition(SMALL / "families" / "tax.bz"))
    outside = build_suite(roles, lambda *_: None)
    monkeypatch.setattr(TaskProcess, "has_started", True)
    monkeypatch.delattr("bizsem.base.pool.Worker")
    assert build_suite(roles, lambda *_: None) == outside
