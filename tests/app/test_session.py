"""A session gives what fresh calls give, keeps its parts warm, and can be cancelled."""

import inspect
import itertools
import pickle
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import duckdb
import psutil
import pytest
from support import write

import bizsem
from bizsem.base import workers
from bizsem.base.cancellation import Cancellation, cancellable
from bizsem.search.ledgers import stock
from bizsem.smt.solver import Solver
from bizsem.smt.terms import Terms
from bizsem.warehouse.data.stored import Workspace

TABLES = "table sales {\n  id int key\n  sold_on date\n  amount int\n}\n"
METRIC = 'use "tables.bz"\nmetric total {\n  add s in sales on s.sold_on amount s.amount\n}\n'
RIGHT, WRONG = "SELECT sum(amount) FROM sales", "SELECT sum(DISTINCT amount) FROM sales"
ENDLESS = "WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT 1 FROM up) SELECT sum(n) FROM up"


@pytest.fixture
def policy(tmp_path):
    write(tmp_path, "tables.bz", TABLES)
    return write(tmp_path, "total.bz", METRIC)


@pytest.fixture(scope="module")
def session():
    with bizsem.Session() as shared:
        yield shared


@pytest.fixture
def launched(monkeypatch):
    """The processes that start during the test."""
    processes, launch = [], workers._launch

    def recording(target):
        processes.append(launch(target))
        return processes[-1]

    monkeypatch.setattr(workers, "_launch", recording)
    return processes


def verdict(session, policy, sql, **options):
    return session.check(policy=policy, sql=sql, **options).results[0].verdict


@pytest.mark.parametrize("name", ["check", "compare"])
def test_a_function_has_the_arguments_of_its_method(session, name):
    function = getattr(bizsem, name)
    assert inspect.signature(function) == inspect.signature(getattr(session, name))
    assert pickle.loads(pickle.dumps(function)) is function


@pytest.mark.slow
def test_results_do_not_depend_on_what_ran_before(session, policy, tmp_path):
    schema = write(tmp_path, "schema.sql", "CREATE TABLE sales (amount TEXT)")
    pair = {"gold_sql": "SELECT amount FROM sales", "candidate_sql": "SELECT DISTINCT amount FROM sales"}
    calls = [
        lambda on: on.check(policy=policy, sql={"right": RIGHT, "wrong": WRONG}),
        lambda on: on.check(policy=policy, sql=RIGHT, period="2026-02"),
        lambda on: on.compare(schema=schema, **pair),
    ]
    fresh = [call(bizsem).to_json() for call in calls]
    for at in (0, 1, 0, 2, 2, 0):
        assert calls[at](session).to_json() == fresh[at]


def test_a_second_call_starts_no_process_and_builds_no_ledger(session, policy, launched, monkeypatch):
    assert verdict(session, policy, RIGHT) == "agrees"
    launched.clear()
    monkeypatch.delattr(stock, "suite_for")
    monkeypatch.delattr(stock, "opening_ledgers")
    assert verdict(session, policy, WRONG) == "nonconforming"
    assert launched == []


def test_a_changed_policy_is_read_again_and_so_is_a_file_that_it_uses(session, policy, tmp_path):
    assert verdict(session, policy, RIGHT) == "agrees"
    policy.write_text(METRIC.replace("add", "subtract"))
    assert verdict(session, policy, RIGHT) == "nonconforming"
    write(tmp_path, "tables.bz", TABLES.replace("amount", "volume"))
    with pytest.raises(bizsem.PolicyError, match="amount"):
        verdict(session, policy, RIGHT)


def test_cancel_stops_a_running_query_and_the_session_goes_on(policy, launched, monkeypatch):
    running, send = threading.Event(), workers._send

    def announcing(stream, message):
        send(stream, message)
        if message[0] == "run_alone":
            running.set()

    monkeypatch.setattr(workers, "_send", announcing)
    with ThreadPoolExecutor(1) as thread, bizsem.Session() as session:
        call = thread.submit(verdict, session, policy, ENDLESS, timeout=10**6)
        call.add_done_callback(lambda _: running.set())
        running.wait()
        session.cancel()
        assert isinstance(call.exception(), bizsem.Cancelled)
        assert all(process.poll() is not None for process in launched)
        assert verdict(session, policy, RIGHT, timeout=10**6) == "agrees"


def test_cancel_stops_a_solver_even_if_it_comes_just_before_the_search(monkeypatch):
    """No solver shows in a lifetime that 21 pigeons do not fit into 20 holes."""
    cancellation, solver = Cancellation(), Solver(Terms(), effort=2**31)
    solver.deadline = time.monotonic() + 10**6
    sits = [[f"p{pigeon}h{hole}" for hole in range(20)] for pigeon in range(21)]
    script = [f"(declare-const {name} Bool)" for row in sits for name in row]
    script += [f"(assert (or {' '.join(row)}))" for row in sits]
    for hole in zip(*sits, strict=True):
        script += [f"(assert (not (and {one} {other})))" for one, other in itertools.combinations(hole, 2)]
    ask = solver._ask
    ask("".join(script))

    def cancelling(command):
        cancellation.cancel()
        return ask(command)

    monkeypatch.setattr(solver, "_ask", cancelling)
    with pytest.raises(bizsem.Cancelled), cancellable(cancellation):
        solver.check()
    assert int(ask("(get-info :rlimit)").strip("()\n").split()[-1]) < 2**31, "it stopped before its budget was spent"


def test_cancel_while_idle_does_not_touch_the_next_call(session, policy):
    session.cancel()
    assert verdict(session, policy, RIGHT) == "agrees"


def test_a_query_is_not_blamed_for_an_engine_that_died_while_idle(policy, launched):
    with bizsem.Session() as session:
        assert verdict(session, policy, RIGHT) == "agrees"
        launched[0].kill()
        launched[0].wait()
        assert verdict(session, policy, RIGHT) == "agrees"
    assert not any(psutil.pid_exists(process.pid) for process in launched)
    with pytest.raises(bizsem.UsageError, match="closed"):
        verdict(session, policy, RIGHT)


def test_a_call_from_the_progress_function_is_refused(session, policy):
    with pytest.raises(bizsem.UsageError, match="its own progress function"):
        session.check(policy=policy, sql=RIGHT, progress=lambda *_: verdict(session, policy, RIGHT))


def test_cancel_stops_our_own_sql_on_real_data(tmp_path):
    cancellation = Cancellation()
    with duckdb.connect() as connection:
        connection.create_function("cancel", lambda: cancellation.cancel() or 1, [], "INTEGER", side_effects=True)
        with pytest.raises(bizsem.Cancelled), cancellable(cancellation):
            Workspace(connection, tmp_path).rows(ENDLESS.replace("SELECT 1", "SELECT cancel()", 1))


def test_a_project_reads_its_changed_policy_again(session, policy, tmp_path):
    write(tmp_path, "q.sql", RIGHT)
    config = write(tmp_path, "bizsem.toml", 'format = 1\n[[check]]\npolicy = "total.bz"\nqueries = ["q.sql"]\n')
    assert session.check(config=config).exit_code == 0
    policy.write_text(METRIC.replace("add", "subtract"))
    assert session.check(config=config).exit_code == 1
