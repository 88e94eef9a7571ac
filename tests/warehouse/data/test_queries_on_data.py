"""Users' queries on real data: their answers, their containment, and what the report says of them."""

from dataclasses import replace

import duckdb
import pytest
from support import definition, write

from bizsem.app.report.data import run_report
from bizsem.base.diagnostics import Source
from bizsem.engines import Limits
from bizsem.engines.data.client import RealData
from bizsem.engines.data.duckdb_session import DuckDbDataSession
from bizsem.engines.duckdb_session import DuckDbSession
from bizsem.evidence.trials import MetricQuestion
from bizsem.evidence.verdict import Verdict
from bizsem.warehouse.data import DataOptions, run_on_data
from bizsem.warehouse.data.results import BrokenRule, RuleReport

POLICY = """
table books.sales { id int key  sold_on date  is_void bool  amount decimal(18, 2)  note text or null }
table spare { id int }
metric revenue { add s in sales where not s.is_void on s.sold_on amount s.amount }
"""
SALES = """id,sold_on,is_void,amount
1,2026-03-01,no,900000000000.01
2,2026-03-02,no,0.10
3,2026-03-03,no,-900000000000.00
4,2026-04-01,no,5
"""
MARCH = "FROM books.sales WHERE sold_on < :period_end"
QUERIES = {
    "lucky": f"SELECT sum(amount) {MARCH}",
    "wrong": "SELECT sum(amount) FROM sales",
    "endless": "WITH RECURSIVE r(n) AS (SELECT id FROM sales UNION ALL SELECT n FROM r) SELECT sum(n) FROM r",
    "floats": f"SELECT sum(amount::DOUBLE) {MARCH}",
    "writes": "DELETE FROM sales",
    "reads a file": "SELECT count(*) FROM read_csv('sales.csv')",
    "raises": "SELECT sum((id * 100)::TINYINT) FROM sales",
    "lacks a table": "SELECT count(*) FROM spare",
    "lacks a column": "SELECT count(note) FROM sales",
    "misshapen": "SELECT amount FROM sales",
}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    write(folder, "sales.csv", SALES)
    question = MetricQuestion(definition(write(folder, "p.bz", POLICY), period="2026-03"))
    sources = [Source(name, sql) for name, sql in QUERIES.items()]
    return dict(zip(QUERIES, run_on_data(question, sources, DataOptions(folder), Limits(seconds=2)), strict=True))


def text(run, verdict):
    return "\n".join(line.text for line in run_report(run, verdict))


@pytest.mark.slow
def test_answers_are_compared_exactly(runs):
    assert (runs["lucky"].agrees, runs["wrong"].agrees) == (True, False)
    document = runs["wrong"].to_json()
    assert (document["expected"], document["actual"]) == ([{"by": {}, "value": "0.11"}], [{"by": {}, "value": "5.11"}])


@pytest.mark.slow
def test_float_noise_is_measured_against_the_amounts_that_cancel(runs):
    run = runs["floats"]
    assert abs(run.answer[0][1] - 0.11) > 1e-6
    assert (run.agrees, run.inexact) == (True, True)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("endless", "timed out"),
        ("writes", "may only read"),
        ("reads a file", "read_csv"),
        ("raises", "raises an error on the data"),
        ("lacks a table", "reads the table spare"),
        ("lacks a column", "no column note"),
        ("misshapen", "several rows"),
    ],
)
def test_a_query_without_an_answer(name, reason, runs):
    assert runs[name].agrees is None
    assert reason in runs[name].to_json()["reason"]
    assert "gave no answer" in text(runs[name], Verdict.UNRESOLVED)


def test_the_session_is_locked_down_like_the_one_for_ledgers(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.setrecursionlimit", lambda limit: None)
    duckdb.connect(tmp_path / "copy.duckdb").execute("CREATE TABLE t (a INT)").close()
    on_ledgers, on_data = DuckDbSession(), DuckDbDataSession()
    on_data.point_at(RealData(tmp_path / "copy.duckdb"))
    settings = []
    for session in (on_ledgers, on_data):
        session.open([], 2**28)
        settings.append(dict(session._db.execute("SELECT name, value FROM duckdb_settings()").fetchall()))
    # DuckDB allows itself the files of the database that it has open.
    differing = {name for name, value in settings[0].items() if settings[1][name] != value}
    assert differing <= {"access_mode", "allowed_paths"}
    assert settings[1]["access_mode"] == "read_only"


def test_luck_is_called_luck(runs):
    assert "right today, by luck" in text(runs["lucky"], Verdict.NONCONFORMING)
    assert "luck" not in text(replace(runs["lucky"], source=Source("q.sql", "")), Verdict.AGREES)


@pytest.mark.parametrize(
    ("rules", "said"),
    [
        (RuleReport(3, (), {}), "obeys every rule: the query is wrong"),
        (RuleReport(3, (BrokenRule("r", None, 1, ()),), {}), "this data breaks 1 rule"),
        (RuleReport(3, (), {"r": ["spare"]}), "Not all rules were checked"),
        (None, "Not all rules were checked"),
    ],
)
def test_a_query_that_agreed_on_ledgers_but_differs_here(rules, said, runs):
    report = text(replace(runs["wrong"], rules=rules), Verdict.AGREES)
    assert "It agreed on every ledger tried" in report
    assert said in report
    assert report.index("0.11") < report.index("5.11")
