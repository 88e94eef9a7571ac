"""A worker keeps its database for the next schema, and loads only what a query reads. Neither changes a result."""

import subprocess
import sys

import duckdb
import pytest

from bizsem.base.diagnostics import QueryError, Source
from bizsem.engines import Clock, Engine, Limits
from bizsem.engines.client import layouts
from bizsem.engines.duckdb_session import DuckDbSession
from bizsem.evidence.schema_spec import SchemaSpec

CLOCK = Clock({}, None)
NUMBERS = SchemaSpec.compiled("numbers", "table a {\n x int\n}\ntable b {\n y int\n}\n").schema
TEXTS = SchemaSpec.compiled("texts", "table a {\n x text\n}\n").schema
MOST_BYTES = Limits().megabytes * 2**20


@pytest.fixture
def session(monkeypatch):
    """In this process, and without the settings that it makes for a process of its own."""
    monkeypatch.setattr("bizsem.engines.duckdb_session._set_up_process", lambda: None)
    return DuckDbSession()


@pytest.fixture
def connections(monkeypatch):
    made, connect = [], duckdb.connect
    monkeypatch.setattr(duckdb, "connect", lambda **named: made.append(connect(**named)) or made[-1])
    return made


def test_another_schema_gets_the_same_database_with_only_its_own_tables(connections, session):
    session.open(layouts(NUMBERS), MOST_BYTES)
    session.store("scratch", Engine.payload([{"a": [{"x": 1}], "b": []}], layouts(NUMBERS)))
    session.open(layouts(TEXTS), MOST_BYTES)

    (database,) = connections
    columns = "SELECT table_name, data_type FROM duckdb_columns() WHERE NOT internal"
    assert database.execute(columns).fetchall() == [("a", "VARCHAR")]
    with pytest.raises(duckdb.Error, match="locked"):
        database.execute("SET enable_external_access = true")


def test_a_new_worker_connects_before_it_is_asked_and_again_only_for_another_cap(connections, session):
    assert len(connections) == 1
    session.open(layouts(NUMBERS), 2**27)
    assert connections[1].execute("SELECT current_setting('memory_limit')").fetchall() == [("128.0 MiB",)]


def test_a_worker_starts_without_the_ir_or_the_dialects():
    script = "import sys, bizsem.engines.duckdb_session as engine; engine.DuckDbSession(); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"bizsem.ir.nodes", "bizsem.sql.dialects.semantics"}.intersection(modules)


def test_a_broken_database_is_replaced(connections, session):
    session.open(layouts(NUMBERS), MOST_BYTES)
    connections[0].close()
    session.open(layouts(NUMBERS), MOST_BYTES)
    assert len(connections) == 2
    assert session.is_alive()


def test_rows_and_tables_of_an_earlier_schema_are_gone():
    with Engine(Limits()) as engine:
        engine.use(NUMBERS)
        query = engine.prepare(Source("q", "FROM a, b"), CLOCK)
        assert engine.run_alone(query, {"a": [{"x": 1}], "b": [{"y": 2}]}) == [(1, 2)]

        engine.use(TEXTS)
        assert engine.run_alone(engine.prepare(Source("q", "FROM a"), CLOCK), {"a": []}) == []
        with pytest.raises(QueryError):
            engine.prepare(Source("q", "FROM b"), CLOCK)


def test_a_run_alone_sends_only_the_tables_that_it_reads(worker_calls):
    with Engine(Limits()) as engine:
        engine.use(NUMBERS)
        of_a, of_b = (engine.prepare(Source("q", f"FROM {name}"), CLOCK) for name in "ab")
        assert engine.run_alone(of_b, {"a": [], "b": [{"y": 1}]}) == [(1,)]
        assert engine.run_alone(of_a, {"a": [{"x": 2}], "b": []}) == [(2,)]
        assert engine.run_alone(of_b, {"a": [{"x": 2}], "b": []}) == []
    sent = [list(arguments[1]) for method, arguments in worker_calls if method == "run_alone"]
    assert sent == [["b"], ["a"], ["b"]]


def ledger_of(*numbers):
    return {"a": [{"x": number} for number in numbers], "b": []}


@pytest.mark.parametrize(
    ("batch_name", "zone", "rows", "methods"),
    [
        ("scratch", "UTC", 40, ["run_passed", "run_passed"]),
        ("scratch", "UTC", 41, ["store", "run_stored", "run_stored"]),
        ("scratch", "Asia/Tokyo", 1, ["store", "run_stored", "run_stored"]),
        ("suite", "UTC", 1, ["store", "run_stored", "run_stored"]),
    ],
)
def test_only_small_scratch_batches_are_passed(batch_name, zone, rows, methods, worker_calls):
    ledgers = [ledger_of(), ledger_of(*range(rows))]
    with Engine(Limits()) as engine:
        engine.use(NUMBERS)
        query = engine.prepare(Source("q", "SELECT count(*) FROM a"), Clock({}, None, zone))
        worker_calls.clear()
        for _ in range(2):
            assert engine.run_batch(query, ledgers, batch_name) == [[(0,)], [(rows,)]]
    assert [method for method, _ in worker_calls] == methods


def passed(session, sql, *ledgers):
    return session.run_passed(sql, Engine.payload(ledgers, layouts(NUMBERS)), len(ledgers))


def plans(database):
    return database.execute("SELECT name FROM duckdb_prepared_statements()").fetchall()


def test_a_query_is_planned_once_for_all_its_batches(connections, session):
    session.open(layouts(NUMBERS), MOST_BYTES)
    top = "SELECT x FROM a ORDER BY x DESC LIMIT 1"
    assert passed(session, top, ledger_of(7, 9)) == [[(9,)]]
    first = plans(connections[0])
    assert passed(session, top, ledger_of(1, 2), ledger_of(), ledger_of(3)) == [[(2,)], [], [(3,)]]
    assert plans(connections[0]) == first


def test_a_plan_outlives_a_batch_that_fails(session):
    session.open(layouts(NUMBERS), MOST_BYTES)
    assert passed(session, "SELECT no_such_column FROM a", ledger_of(1)) is None
    narrowed = "SELECT CAST(x AS TINYINT) FROM a"
    assert passed(session, narrowed, ledger_of(1000)) is None
    assert passed(session, narrowed, ledger_of(1)) == [[(1,)]]


def test_no_plan_holds_memory_during_a_run_alone(connections, session):
    session.open(layouts(NUMBERS), MOST_BYTES)
    passed(session, "FROM a", ledger_of(1))
    payload = Engine.payload([ledger_of(2)], layouts(NUMBERS))
    assert session.run_once(Source("q", "FROM a"), CLOCK, "duckdb", None, payload) == [(2,)]
    assert plans(connections[0]) == []


def test_plans_do_not_pile_up_or_outlive_their_schema(connections, session):
    session.open(layouts(NUMBERS), MOST_BYTES)
    for number in range(40):
        assert passed(session, f"SELECT x + {number} FROM a", ledger_of(1)) == [[(number + 1,)]]
    assert len(plans(connections[0])) == 16
    session.open(layouts(TEXTS), MOST_BYTES)
    assert plans(connections[0]) == []
