"""A witness script gives the reported value on the engine that ran the query, and leaves nothing there."""

import sqlite3
from fractions import Fraction

from warehouses import TILL

import bizsem

WRONG = {
    "clock": "SELECT sum(amount) FROM shop.sales WHERE sold_on < current_date -- to date",
    "twice": "WITH s AS (SELECT * FROM sales) SELECT 2 * sum(s.amount) FROM s, s t WHERE s.id = t.id",
}


def replayed(address, execute):
    report = bizsem.check(sql=WRONG, policy=TILL, engine=address, ledgers=4)
    results = [execute(statement) for statement in report.witness_sql().split(";\n") if statement.strip()]
    values = [rows[0][0] for rows in results if rows and len(rows[0]) == 1]
    assert values == [Fraction(result.witness["actual"][0]["value"]) for result in report.results]


def test_on_sqlite():
    database = sqlite3.connect(":memory:", isolation_level=None)
    replayed("sqlite", lambda sql: database.execute(sql).fetchall())
    assert database.execute("SELECT * FROM sqlite_master").fetchall() == []


def test_on_a_server(warehouse):
    warehouse("CREATE TABLE sales (kept INT)")
    replayed(warehouse.address, warehouse)
    assert warehouse("SELECT kept FROM sales") == []
