"""A worker keeps its database for the next schema, and loads only what a query reads. Neither changes a result."""

import duckdb
import pytest

from bizsem.base.diagnostics import QueryError, Source
from bizsem.base.workers import Worker
from bizsem.engines import Clock, Engine, Limits
from bizsem.engines.client import layouts
from bizsem.engines.duckdb_session import DuckDbSession
from bizsem.evidence.schema_spec import SchemaSpec

CLOCK = Clock({}, None)
NUMBERS = SchemaSpec.compiled("numbers", "table a {\n x int\n}\ntable b {\n y int\n}\n").schema
TEXTS = SchemaSpec.compiled("texts", "table a {\n x text\n}\n").schema
MOST_BYTES = 2**30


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


def test_a_run_alone_sends_only_the_tables_that_it_reads(monkeypatch):
    sent, call = [], Worker.call

    def noting(worker, method, *arguments, seconds):
        if method == "run_alone":
            sent.append(list(arguments[1]))
        return call(worker, method, *arguments, seconds=seconds)

    monkeypatch.setattr(Worker, "call", noting)
    with Engine(Limits()) as engine:
        engine.use(NUMBERS)
        of_a, of_b = (engine.prepare(Source("q", f"FROM {name}"), CLOCK) for name in "ab")
        assert engine.run_alone(of_b, {"a": [], "b": [{"y": 1}]}) == [(1,)]
        assert engine.run_alone(of_a, {"a": [{"x": 2}], "b": []}) == [(2,)]
        assert engine.run_alone(of_b, {"a": [{"x": 2}], "b": []}) == []
    assert sent == [["b"], ["a"], ["b"]]
