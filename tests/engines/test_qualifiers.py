"""`live.sales` and `archive.sales` are two tables, wherever a query is read."""

import json

import duckdb
import pytest
from support import run

import bizsem

COLUMNS = "{ id int key  amount decimal(12, 2) in 0..100 }"
METRIC = "metric takings { add s in sales amount s.amount }"
SUM = "SELECT sum(a.amount) FROM {} a JOIN {} b ON a.id = b.id"
DDL = "CREATE TABLE {} (id INTEGER PRIMARY KEY, amount INTEGER NOT NULL);"


def told(folder, queries, tables=f"table sales {COLUMNS}", **options):
    (folder / "p.bz").write_text(f"{tables}\n{METRIC}")
    report = bizsem.check(policy=folder / "p.bz", sql={sql: sql for sql in queries}, jobs=1, **options)
    return [result.reason or result.verdict for result in report.results]


@pytest.mark.parametrize("dialect", ["duckdb", "snowflake", "sqlite"])
def test_a_table_without_a_schema_takes_one_qualifier(tmp_path, dialect):
    right = [
        SUM.format("live.sales", "LIVE.sales"),
        SUM.format("sales", "main.sales"),
        "WITH sales AS (SELECT * FROM live.sales) SELECT sum(amount) FROM sales",
    ]
    wrong = [SUM.format("live.sales", "archive.sales"), SUM.format("sales", "archive.sales")]
    *agreeing, other, bare = told(tmp_path, right + wrong, dialect=dialect, ledgers=2)
    assert agreeing == ["agrees"] * len(right)
    assert "live.sales and archive.sales are two tables" in other
    assert "sales and archive.sales may be two tables" in bare


def test_a_declared_schema_must_not_be_contradicted(tmp_path):
    queries = [
        SUM.format("sales", "live.sales"),
        SUM.format("live.sales", "archive.sales"),
        SUM.format("prod.live.sales", "dev.live.sales"),
        "SELECT sum(dev.live.sales.amount) FROM prod.live.sales",
    ]
    same, archive, *databases = told(tmp_path, queries, f"table live.sales {COLUMNS}", ledgers=2)
    assert same == "agrees"
    assert "the policy has no table archive.sales" in archive
    assert all("prod.live.sales and dev.live.sales are two tables" in each for each in databases)


def test_two_declared_tables_have_their_own_rows(tmp_path):
    tables = f"table sales {COLUMNS}\ntable archive.sales as old {COLUMNS}"
    queries = ["SELECT sum(amount) FROM sales", SUM.format("sales", "archive.sales")]
    assert told(tmp_path, queries, tables) == ["agrees", "nonconforming"]


@pytest.mark.slow
def test_two_compared_queries_must_mean_the_same_table(tmp_path):
    def compared(ddl, gold, candidate):
        (tmp_path / "schema.sql").write_text(ddl)
        sql = {"gold_sql": f"SELECT id FROM {gold}", "candidate_sql": f"SELECT id FROM {candidate}"}
        result = bizsem.compare(schema=tmp_path / "schema.sql", **sql)
        return result.reason or result.verdict

    assert compared(DDL.format("sales"), "sales", "live.sales") == "agrees"
    assert "are two tables" in compared(DDL.format("sales"), "live.sales", "archive.sales")
    both = DDL.format("live.sales") + DDL.format("archive.sales")
    assert compared(both, "live.sales", "archive.sales") == "nonconforming"


@pytest.fixture
def database(tmp_path):
    with duckdb.connect(tmp_path / "shop.duckdb") as db:
        db.execute(f"CREATE SCHEMA archive; {DDL.format('sales')} {DDL.format('archive.sales')}")
        db.execute("INSERT INTO sales VALUES (1, 5); INSERT INTO archive.sales VALUES (1, 5)")
    return tmp_path / "shop.duckdb"


def test_real_data_knows_which_table_is_meant(tmp_path, database):
    queries = [f"SELECT sum(amount) FROM {table}" for table in ("main.sales", "archive.sales")]
    live, archive = told(tmp_path, queries, data=database, ledgers=2)
    assert live == "agrees"
    assert "table archive.sales, but the policy's sales is" in archive


def test_a_score_tells_the_tables_apart(tmp_path, database):
    record = {"gold": "SELECT id FROM sales", "predicted": "SELECT id FROM archive.sales"}
    (tmp_path / "bank.jsonl").write_text(json.dumps(record))
    done = run("score", "bank.jsonl", "--data", database, "--jobs", "1", "--rows", "rows.jsonl", cwd=tmp_path)
    row = json.loads((tmp_path / "rows.jsonl").read_text())
    assert (row["outcome"], row["verdict"]) == ("match", "nonconforming"), done.stdout
